"""A draft on the Data page: how it was read, what that gives, and the button that builds it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mirror_core import sentences
from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.distances import METRIC_LABELS
from mirror_core.embedding import PRESETS
from mirror_core.runtime.text import format_count, truncate_label
from mirror_core.study.measuring import require_fittable
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import study_options, text, upload
from mirror_core.ui.components.table_expander import show_table_expander
from mirror_core.ui.state import access, draft_jobs, jobs, previews
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.draft import Draft, Reading
from mirror_core.ui.state.query_parameters import bind_widget
from mirror_core.ui.views.data import files, roles, summary

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_CHARACTERS = 50, 40, 300


def start_requested_build(draft: Draft) -> None:
    """Start the build after all callbacks, so that it includes an edit sent with the click."""
    if st.session_state.pop("build requested", None) == draft.id:
        with page_layout.catch_errors():
            draft_jobs.start_building(draft)


def show_draft(draft: Draft, reading: Reading, open_study: Study | None) -> None:
    top, question_area = st.container(gap="xsmall"), st.container()
    form, result = st.columns(2, gap="large")
    sets, is_buildable = None, False
    has_labels = _has_labels(draft, reading)
    with question_area, page_layout.catch_errors():
        if question := reading.proposal.question:
            # The remaining lines list the readings, which are shown as cards.
            text.show_warning(text.format_message(question).partition("\n- ")[0])
            roles.show_alternatives(draft, reading)
        else:
            sets = reading.sets
            require_fittable(sets, draft.options["distance"])
            is_buildable = True
    with top:
        _show_header(draft, reading, sets, is_buildable)
    with form:
        with st.container():
            files.show_split_rule(draft, reading)
            if has_labels:
                files.show_labels(draft)
        text.show_heading("Columns")
        with st.container(), page_layout.catch_errors():
            roles.show_roles(draft, reading)
        _show_reasoning_switch(draft, reading, sets)
        if sets is not None and draft.purpose == "new":
            with st.expander("Model, distance and scales"), page_layout.catch_errors():
                _show_options(draft, sets)
        _show_source_controls(draft, open_study)
    with result:
        if sets is not None:
            summary.show_counts(sets)
            summary.show_samples(sets, 3)
            summary.show_details(sets, sets.notes)
        show_table_expander(
            "The first records", lambda: _build_preview(reading), expanded=sets is None, height=250
        )
    st.divider()


def _has_labels(draft: Draft, reading: Reading) -> bool:
    """Whether the files can be labelled: there are several, or one that extends a study may."""
    return len(reading.table.files) > 1 or bool(draft.base and draft.get_labels().shape[1] > 1)


def _show_header(
    draft: Draft, reading: Reading, sets: ResponseSets | None, is_buildable: bool
) -> None:
    table = reading.table
    origin = f"Read {format_count(len(table), 'record')} from {table.title}."
    if draft.base:
        action = "Correcting" if draft.purpose == "correct" else f"{origin} Adding them to"
        origin = f"{action} “{draft.base.name}”, which is kept as it is."
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None, key="draft-summary"):
            text.show_lead(origin if sets is None else summary.describe_sets(sets))
            caption = st.empty()
        st.text_input(
            "Name of the study",
            placeholder="Name of the study",
            label_visibility="collapsed",
            width=240,
            **_bind_option(draft, "name"),
        )
        st.button(
            "Build the mirror",
            type="primary",
            # A label that is still being typed may be what the draft lacks.
            disabled=not is_buildable and not _has_labels(draft, reading),
            on_click=st.session_state.update,
            args=[{"build requested": draft.id}],
        )
    if sets is not None:
        duration = _describe_duration(draft, reading) if is_buildable else ""
        with caption:
            text.show_caption(f"{origin} {duration}")


def _describe_duration(draft: Draft, reading: Reading) -> str:
    if draft.base:
        return ""
    if app_state.scheduler:
        return "The work will run on the Dask cluster."
    options = draft.options.copy()
    key = "estimate", reading.id, options.get("model"), options.get("prefix"), options["distance"]
    estimate = jobs.run_job(
        key,
        "Estimating the time",
        lambda _: previews.estimate_seconds(reading.sets, options),
        retry=False,
    )
    if estimate is None:
        return ""
    seconds, has_preview = estimate
    preview = ", with a preview from the fast model first" if has_preview else ""
    return f"Building should take {sentences.format_duration(seconds)}{preview}."


def _show_reasoning_switch(draft: Draft, reading: Reading, sets: ResponseSets | None) -> None:
    def set_keep_reasoning(keep: bool) -> None:
        draft.reading = draft.reading and replace(draft.reading, keep_reasoning=keep)

    was_removed = sets is not None and any(note.code == "reasoning_removed" for note in sets.notes)
    if draft.purpose == "new" and (was_removed or reading.keep_reasoning):
        binding = bind_widget(f"{draft.id} reasoning", reading.keep_reasoning, set_keep_reasoning)
        st.toggle("Keep reasoning", **binding)


def _bind_option(draft: Draft, name: str) -> dict[str, Any]:
    return bind_widget(
        f"{draft.id} {name}",
        draft.options.get(name),
        lambda value: draft.options.update({name: value if name == "name" else value or None}),
    )


def _show_options(draft: Draft, sets: ResponseSets) -> None:
    options, has_vectors = draft.options, sets.vectors is not None
    if not access.is_guest():
        st.selectbox(
            "The model that made your vectors" if has_vectors else "Embedding model",
            list(dict.fromkeys(filter(None, [*PRESETS.values(), options.get("model")]))),
            index=None,
            placeholder="Unknown" if has_vectors else "The default for the responses' language",
            accept_new_options=True,
            help="Choose one, or type a Hugging Face name or a directory.",
            **_bind_option(draft, "model"),
        )
        st.text_input(
            "Prefix",
            None,
            placeholder="The model's own",
            help="Text that the model expects before every response.",
            **_bind_option(draft, "prefix"),
        )
    binding = _bind_option(draft, "distance")
    st.selectbox("Distance", list(METRIC_LABELS), format_func=METRIC_LABELS.__getitem__, **binding)
    study_options.show_scale_controls(
        Design.from_settings(sets.settings),
        options.get("log", ()),
        options.get("surface_params", ()),
        lambda names: options.update(log=names),
        lambda names: options.update(surface_params=names),
    )


def _show_source_controls(draft: Draft, open_study: Study | None) -> None:
    with st.container(horizontal=True):
        if draft.source and not isinstance(uploads := draft.source, str):
            popover = st.popover("Add more files", key="add-files", on_change="rerun")
            if popover.open:
                with popover, st.container(width=400):
                    upload.show_uploader(
                        "more-files",
                        lambda more: draft_jobs.start_reading(
                            draft, [*uploads, *more], draft.split
                        ),
                    )
        if draft.purpose == "correct" and draft_jobs.has_saved_source(draft):
            st.button(
                "Start from the uploaded files",
                help="To use another text column, a column that was not used, or another split.",
                on_click=draft_jobs.reopen_saved_source,
                args=[draft],
            )
        label = "Discard the corrections" if draft.purpose == "correct" else "Discard these files"
        st.button(label, on_click=draft_jobs.discard_draft, args=[draft])
        if open_study:
            st.button("Show the open study", on_click=draft_jobs.open_draft, args=[None])


def _build_preview(reading: Reading) -> pd.DataFrame:
    head = reading.table.take(np.arange(min(len(reading.table), _PREVIEW_ROWS))).columns
    return pd.DataFrame(
        {
            name: [
                "" if cell is None else truncate_label(str(cell), _PREVIEW_CHARACTERS)
                for cell in column.to_pylist()
            ]
            for name, column in list(head.items())[:_PREVIEW_COLUMNS]
        }
    )
