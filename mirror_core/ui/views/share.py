"""The Share page: a report, figures, tables and the study file."""

import io
from collections.abc import Callable
from typing import Any

import streamlit as st

from mirror_core.report import csv_bytes, excel_bytes, render_report, result_tables
from mirror_core.report.export import slugify
from mirror_core.report.figures import list_result_figures
from mirror_core.report.labels import describe_disclosure, list_free_text_parameters
from mirror_core.report.results import prepare_view
from mirror_core.runtime.progress import Progress
from mirror_core.sentences.naming import describe_embedder, get_display_name
from mirror_core.study.file_format import STUDY_SUFFIX
from mirror_core.study.recovery import compute_recovery_errors, validate_calibration
from mirror_core.study.saving import write_study
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import charts, text
from mirror_core.ui.components.job_button import run_job_on_click
from mirror_core.ui.components.wording_editor import render_editor_button
from mirror_core.ui.state import jobs, query_parameters, session, statistics

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 500, 100


def render_page(study: Study) -> None:
    text.show_lead(
        "Take these results with you: as a report, as figures, as tables or as the study."
    )
    figure_column, download_column = st.columns([3, 2], gap="large")
    with download_column:
        with st.container(border=True):
            text.show_heading("Report")
            include_text, show_labels = _render_privacy_controls(study)
            _render_report_download(study, include_text, show_labels)
        _render_study_download(study)
    with figure_column, page_layout.catch_errors():
        _render_figure_picker(study, show_labels, include_text)
    _render_tables(study, include_text, show_labels)


def _render_privacy_controls(study: Study) -> tuple[bool, tuple[str, ...]]:
    """Return `include_text` and `show_labels`, which also apply to the figures and tables."""
    include_text = study.responses.texts is not None and query_parameters.show_toggle(
        "Include responses, phrases and prompts", "quote"
    )
    show_labels = tuple(
        name
        for name in ([] if include_text else list_free_text_parameters(study))
        if query_parameters.show_toggle(
            f"Show the labels of {text.format_label(get_display_name(study, name))}",
            f"labels {name}",
        )
    )
    disclosure = " ".join(describe_disclosure(study, include_text, show_labels))
    text.show_caption(
        f"One HTML file that opens offline. {disclosure} The figures and tables here do the same."
    )
    return include_text, show_labels


def _render_report_download(study: Study, include_text: bool, show_labels: tuple[str, ...]) -> None:
    key, entry = _build_job_key(study, "report", include_text, show_labels), session.get_entry()

    def build_report(progress: Progress) -> bytes:
        page = render_report(study, include_text, progress, show_labels=show_labels)
        entry.save()
        return page.encode()

    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        if page := run_job_on_click("Write the report", key, "Writing the report", build_report):
            _render_download_button(
                "Download the report", study, ".html", lambda: page, type="primary"
            )
        render_editor_button(study)


def _render_study_download(study: Study) -> None:
    def serialize_study() -> bytes:
        file = io.BytesIO()
        write_study(study, file)
        return file.getvalue()

    with st.container(border=True):
        text.show_heading("Study file")
        text.show_caption(
            "Everything, to open in another copy of Response Mirror. It always holds all the "
            "responses and prompts."
        )
        _render_download_button("Download the study", study, STUDY_SUFFIX, serialize_study)


def _render_figure_picker(study: Study, show_labels: tuple[str, ...], include_text: bool) -> None:
    key = _build_job_key(study, "figures", include_text, show_labels, *_list_cached(study))
    figures = jobs.run_job(
        key,
        "Preparing the figures",
        lambda progress: list_result_figures(
            prepare_view(study, include_text, show_labels, progress)
        ),
        is_blocking=True,
    )
    if not figures:
        return
    name = query_parameters.select_option(
        "Figure", list(figures), "figure", label_visibility="collapsed"
    )
    if figure := figures[name]():
        charts.render_chart(figure, "figure", height=charts.get_viewport_height(330), on_click=None)
        text.show_caption("Download gives a PNG of any size, or an SVG if the figure is flat.")
    else:
        text.show_note("This study has nothing to show in this figure.")


def _render_tables(study: Study, include_text: bool, show_labels: tuple[str, ...]) -> None:
    text.show_heading("Tables")
    if not statistics.ensure_results(study, compute_effects, compute_recovery_errors):
        return
    tables = jobs.run_job(
        _build_job_key(study, "tables", include_text, show_labels, *_list_cached(study)),
        "Making the tables",
        lambda _: result_tables(study, include_text, show_labels=show_labels),
        is_blocking=True,
    )
    if not tables:
        return
    with st.container(horizontal=True):
        name = query_parameters.select_option(
            "Table", list(tables), "table", label_visibility="collapsed", width=280
        )
        # A CSV file has no room for the model's name but its own.
        suffix = f"-{slugify(name)}-{slugify(describe_embedder(study))}.csv"
        _render_download_button("This table as CSV", study, suffix, lambda: csv_bytes(tables[name]))
        _render_download_button("All tables for Excel", study, ".xlsx", lambda: excel_bytes(tables))
    preview = tables[name].iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    st.dataframe(preview, hide_index=True, placeholder="")
    if preview.shape != tables[name].shape:
        text.show_caption("This is the start of the table. The downloads hold all of it.")


def _list_cached(study: Study) -> list[bool]:
    return [compute_effects.is_cached(study), validate_calibration.is_cached(study)]


def _build_job_key(study: Study, *arguments: object) -> tuple:
    wording = study.name, study.presentation
    return session.get_study_id(), *wording, study.choices, study.decision, *arguments


def _render_download_button(
    label: str, study: Study, suffix: str, get_contents: Callable[[], bytes], **options: Any
) -> None:
    file_name = slugify(study.title) + suffix
    st.download_button(label, get_contents, file_name, on_click="ignore", **options)
