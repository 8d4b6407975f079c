"""The top of Home: a welcome, or the open study's findings beside its mirror."""

from dataclasses import replace

import streamlit as st

from mirror_core import examples, explore, plots
from mirror_core.explore.findings import get_leading_parameter
from mirror_core.plots.mirror_space import describe_default_view
from mirror_core.sentences.dimension import describe_noise_floor
from mirror_core.study.recovery import can_calibrate
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import charts, finding_cards, response_cards, responses, text
from mirror_core.ui.components.mirror_viewer import render_mirror
from mirror_core.ui.components.wording_editor import render_editor_button
from mirror_core.ui.state import query_parameters, session, shared_studies, statistics
from mirror_core.ui.views.home import background_validation, gallery, tour

_PRODUCT_DESCRIPTION = (
    "Sample many responses at each of several settings: temperatures, prompts, models. "
    "Response Mirror draws them as a surface on which distance is how far the responses moved."
)
_EVIDENCE_LINKS = {
    "noise": ("Dimension", "See the test against noise"),
    "text": ("Explore", "See the words that changed"),
    "effects": ("Effects", "See each parameter’s effect"),
    "decision": ("Decide", "Compare the settings"),
    "recovery": ("Recover", "Try recovering a setting"),
}


def render_welcome() -> None:
    st.title("See how a language model’s responses move", anchor=False)
    text.show_paragraph(_PRODUCT_DESCRIPTION)
    with st.container(horizontal=True):
        page_layout.show_demo_button()
        st.button("Take the tour", on_click=_present_demo)


def render_findings(study: Study) -> None:
    if simulation := shared_studies.SIMULATIONS.get(session.get_study_id() or ""):
        _render_simulation(study, *simulation)
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        finding_cards.render_title(study.title)
        render_editor_button(study)
        st.button("Present", on_click=tour.start_tour)
        if st.button("Explore the mirror", type="primary"):
            page_layout.switch_page("Mirror")
    text_column, chart_column = st.columns(2, gap="large")
    with chart_column:
        index = session.get_selected_index()
        render_mirror(
            study,
            "overview",
            colours=[get_leading_parameter(study)],
            overlay=session.build_overlay(),
            height=charts.get_viewport_height(200 if index is None else 380),
        )
        if index is None:
            text.show_caption(gallery.get_example_description() or describe_default_view(study))
        elif study.responses.texts is not None:
            text.show_caption(f"Typical at {responses.get_setting_names(study)[index]}")
            response_cards.render_responses(explore.typical_responses(study, index, 2))
    with text_column:
        _render_finding_list(study)


def render_noise_warning(study: Study) -> None:
    if not study.noise.has_signal:
        text.show_warning(describe_noise_floor(study))


def _render_finding_list(study: Study) -> None:
    if not statistics.ensure_results(study, compute_effects):
        render_noise_warning(study)
        return
    findings = explore.list_findings(study)
    with st.container(key="findings", gap=None):
        if study.presentation.conclusion:
            finding_cards.render_conclusion(study.presentation.conclusion)
        for index, finding in enumerate(findings):
            finding_cards.render_finding(finding, is_lead=index == 0)
            _render_evidence_link(finding.topic)
        has_consequence = any(finding.topic in ("decision", "recovery") for finding in findings)
        if not has_consequence and study.noise.has_signal and can_calibrate(study):
            if background_validation.is_affordable(study):
                background_validation.render_recovery_finding(study)
            _render_evidence_link("recovery")


def _render_evidence_link(topic: str) -> None:
    page, label = _EVIDENCE_LINKS[topic]
    values = {"explore": "What changed"} if topic == "text" else {}
    page_layout.show_page_link(page, f"{label} →", **values)


def _render_simulation(study: Study, name: str, size: int) -> None:
    def set_sample_size(n: int) -> None:
        query_parameters.set_value("study", f"{name}-{n}")

    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        text.show_lead(examples.SIMULATIONS[name].description)
        axis = query_parameters.select_axis(study.dimension)
        st.select_slider(
            "Samples per setting, n",
            shared_studies.SAMPLE_SIZES,
            width=320,
            **query_parameters.bind_widget("n", size, set_sample_size),
        )
    overlay = session.build_overlay()
    without_truth = replace(overlay, truth=None)
    figures = {
        "overview": lambda flat: plots.surface(study, axis, flat=flat, overlay=without_truth),
        "truth": lambda flat: plots.plot_true_surface(study, axis, flat=flat, overlay=overlay),
    }
    for column, (key, figure) in zip(st.columns(2, gap="large"), figures.items(), strict=True):
        with column:
            charts.render_chart(figure, key, height=charts.get_viewport_height(330), camera=name)
    _render_finding_list(study)


def _present_demo() -> None:
    session.open_study(shared_studies.DEMO_ID)
    tour.start_tour()
