"""The frame of every page: navigation, the open study, and error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.paths import get_app_directory
from mirror_core.runtime.threads import limit_blas_threads
from mirror_core.study.statistics import compute_noise_floor
from mirror_core.study.study import Study
from mirror_core.ui.components import build_status, charts, preview_status, row_filter, text
from mirror_core.ui.process_settings import configure_process
from mirror_core.ui.state import (
    access,
    foreground,
    jobs,
    previews,
    query_parameters,
    session,
    shared_studies,
    statistics,
)
from mirror_core.ui.state.app_state import app_state

_ASSETS = Path(__file__).with_name("assets")
_STYLESHEETS = [path.read_text("utf-8") for path in sorted(_ASSETS.glob("styles/*.css"))]
_STYLE = f"<style>{''.join(_STYLESHEETS)}</style>"
_ICON = (_ASSETS / "icon.svg").read_text("utf-8")
PAGES = {"Home": "app.py"} | {
    path.stem.partition("_")[2]: f"pages/{path.name}"
    for path in sorted((get_app_directory() / "pages").glob("*.py"))
}
# A link or the Back button can change these keys; for all others the session overrides the URL.
_URL_KEYS = "tour", "explore"
_PAGE_ORDER = (
    "Home",
    "Data",
    "Dimension",
    "Mirror",
    "Effects",
    "Decide",
    "Explore",
    "Recover",
    "Share",
)


@contextmanager
def open_study_page(name: str) -> Iterator[Study]:
    """Open a page that needs a study. If none is open, offer one and stop the script."""
    with open_page(name) as study:
        if study is None:
            text.show_lead("No study is open.")
            with st.container(horizontal=True, vertical_alignment="center"):
                show_demo_button()
                show_page_link("Data", "Upload responses")
                show_page_link("Home", "Reopen a saved study")
            st.stop()
        yield study


@contextmanager
def open_page(name: str) -> Iterator[Study | None]:
    configure_process()
    foreground.claim_priority()
    # Idle BLAS threads busy-wait, which would take a core from the browser as it renders.
    with limit_blas_threads():
        study = _show_header(name)
        with catch_errors():
            yield study
    foreground.claim_priority()
    if study:
        statistics.precompute_statistics(study)


@contextmanager
def catch_errors() -> Iterator[None]:
    """Show a `MirrorError` in the current container, and continue with the rest of the page."""
    try:
        yield
    except MirrorError as error:
        text.show_error(error)


def show_page_link(name: str, label: str | None = None, **values: str) -> None:
    """Link to a page with the current view state, and with `values` for `_URL_KEYS`."""
    query = query_parameters.encode_values() | values
    st.page_link(PAGES[name], label=label or name, query_params=query)


def switch_page(name: str) -> None:
    st.switch_page(PAGES[name], query_params=query_parameters.encode_values())


def show_demo_button() -> None:
    demo_id = shared_studies.DEMO_ID
    st.button("Open the demo", type="primary", on_click=session.open_study, args=[demo_id])


def _show_header(name: str) -> Study | None:
    st.set_page_config(f"{name} · Response Mirror", _ICON, layout="wide")
    st.html(_STYLE)
    with st.container(key="hidden"):
        charts.preload_plotly()
        if access.is_guest():
            access.set_guest_cookie()
    if "initialized" not in st.session_state:
        st.session_state["initialized"] = True
        if session.get_source_id() is None and app_state.launch_studies:
            session.open_study(next(iter(app_state.launch_studies)))
    query_parameters.read_history_values(_URL_KEYS)
    query_parameters.write_url()
    jobs.enter_view((name, session.get_study_id(), query_parameters.get_value("tour")))
    controls = _show_navigation()
    with st.container():
        build_status.show_builds(is_data_page=name == "Data")
        if callback_error := st.session_state.pop("callback error", None):
            text.show_error(callback_error)
        source = _load_source()
        if source is None:
            return None
        with controls:
            text.show_caption(source.title)
            if previews.is_preview(source):
                preview_status.show_preview_status()
            row_filter.show_filter(source)
        return _load_study()


def _show_navigation() -> st.delta_generator.DeltaGenerator:
    """Show a link to each page, and return the container for the study's name.

    `st.navigation` is not used: its links drop the query string, so a new tab would lose the study.
    """
    row: dict[str, Any] = {"horizontal": True, "vertical_alignment": "center", "wrap": False}
    with st.container(key="header", horizontal=True, vertical_alignment="center", gap=None):
        with st.container(key="navigation", width="content", gap=None, **row):
            st.html('<b class="mirror-brand">Response Mirror</b>', width="content")
            for name in sorted(PAGES, key=_PAGE_ORDER.index):
                show_page_link(name)
        return st.container(key="study-controls", horizontal_alignment="right", gap="xsmall", **row)


def _load_source() -> Study | None:
    if session.get_source_id() is None:
        return None
    try:
        source = session.load_source()
    except MirrorError as error:
        # The ID stays in the URL, and so the message stays, until the user acts.
        with st.container(horizontal=True, vertical_alignment="center"):
            text.show_error(error)
            st.button("Dismiss", key="dismiss-study", on_click=session.open_study, args=[None])
        return None
    if source is None:
        _stop_until_ready()
    if cause := session.get_source_entry().save_error:
        template = t"This study is not saved. {cause} Meanwhile, download it from Share."
        text.show_warning(Note("study_not_saved", template))
    return source


def _load_study() -> Study:
    study = session.load_study()
    if study is None or not statistics.ensure_results(study, compute_noise_floor):
        _stop_until_ready()
    return study


def _stop_until_ready() -> NoReturn:
    with st.container(horizontal=True):
        if session.get_conditions():
            row_filter.show_clear_button("page")
        st.button("Open another study", on_click=session.open_study, args=[None])
    st.stop()
