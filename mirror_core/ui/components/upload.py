"""Inputs for response files: an upload, or a path on the owner's machine."""

from collections.abc import Callable

import streamlit as st

from mirror_core.io import Upload
from mirror_core.ui import page_layout
from mirror_core.ui.components import text
from mirror_core.ui.state import access, draft_jobs
from mirror_core.ui.state.draft import DraftSource

type SourceCallback = Callable[[DraftSource], None]

_SCROLL_SCRIPT = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"
_FORMATS_HELP = (
    "One row per response with a column per parameter, or one file per setting, all chosen at "
    "once. CSV, Excel, JSON, Parquet, text or NumPy; batch and evaluation logs; a zip of these; "
    "or a .mirror study."
)


def show_uploader(name: str = "upload", on_source: SourceCallback = draft_jobs.add_draft) -> None:
    # A new key empties the uploader, which would otherwise hold a second copy of the files.
    count = st.session_state.get(f"{name} count", 0)
    key = f"{name}-{count}"

    def receive_files() -> None:
        files = st.session_state[key] or []
        file_ids = [file.file_id for file in files]
        # The callback runs again with the same files if its first run was interrupted.
        if files and file_ids != st.session_state.get("received file IDs"):
            st.session_state["received file IDs"] = file_ids
            on_source([Upload(file.name, file.getvalue()) for file in files])
            st.session_state[f"{name} count"] = count + 1
            mark_received()

    st.file_uploader(
        "Files of responses",
        accept_multiple_files=True,
        key=key,
        on_change=receive_files,
        label_visibility="collapsed",
    )


def show_path_input(name: str = "path", on_source: SourceCallback = draft_jobs.add_draft) -> None:
    def receive_path() -> None:
        if path := st.session_state[name].strip().strip('"'):
            on_source(path)
            mark_received()

    if access.is_guest():
        return
    # A form submits on Enter even when the text has not changed.
    form = st.form(f"{name}-form", border=False)
    with form, st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        st.text_input(
            "Or a file or directory on this machine",
            key=name,
            placeholder="~/sweeps/temperature",
            persist_state="session",
        )
        st.form_submit_button("Read", key=f"{name}-submit", on_click=receive_path)


def show_sources() -> None:
    """Show the inputs for a new study, and the formats that they accept."""
    show_uploader()
    text.show_caption(_FORMATS_HELP)
    show_path_input()
    st.caption("No responses yet? **mirror collect** samples them from your own model server.")


def mark_received() -> None:
    """Bring the visitor to the top of Data, where the answer to their input appears."""
    st.session_state["received"] = True


def redirect_to_data_page() -> None:
    if st.session_state.pop("received", False):
        page_layout.switch_page("Data")


def scroll_to_top() -> None:
    if st.session_state.pop("received", False):
        st.html(_SCROLL_SCRIPT, unsafe_allow_javascript=True)
