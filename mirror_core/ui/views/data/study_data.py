"""The open study on the Data page, with the controls that extend or correct it."""

from functools import partial

import streamlit as st

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import format_setting
from mirror_core.distances import METRIC_LABELS
from mirror_core.study.study import Study
from mirror_core.ui.components import responses, study_options, text, upload
from mirror_core.ui.state import draft_jobs, session
from mirror_core.ui.views.data import summary


def show_study(study: Study) -> None:
    sets, source = study.responses, session.get_source()
    text.show_lead(summary.describe_sets(sets))
    picture, side = st.columns([3, 2], gap="large")
    with picture:
        summary.show_counts(sets, study)
        summary.show_details(sets, study.notes)
    with side:
        with st.container():
            if session.get_selected_index() is not None:
                responses.render_response_panel(study, 2)
        text.show_heading("Columns")
        text.show_definitions(_list_roles(sets))
        with st.container(horizontal=True):
            st.button("Correct roles or labels", on_click=draft_jobs.add_correction, args=[source])
            popover = st.popover("Add responses", key="add-responses", on_change="rerun")
        if popover.open:
            with popover, st.container(width=400):
                text.show_caption("Files with this study's columns. Only new text is embedded.")
                extend_study = partial(draft_jobs.add_draft, base=source)
                upload.show_uploader("extend", extend_study)
                upload.show_path_input("extend-path", extend_study)
        with st.expander("Model, distance and scales"):
            model = study.embedder.model if study.embedder else "Your own"
            distance = METRIC_LABELS[study.distance_config.metric]
            text.show_definitions({"Vectors": model, "Distance": distance})
            study_options.show_study_scales(study)


def _list_roles(sets: ResponseSets) -> dict[str, str]:
    roles = {
        "Parameters": ", ".join(sets.settings.columns),
        "Constant": format_setting(sets.constants),
        "Text": sets.columns.text,
        "Prompt": sets.columns.prompt,
        "Outcomes": ", ".join(sets.outcomes),
        "Vectors": sets.columns.vectors,
    }
    return {role: names for role, names in roles.items() if names}
