"""The Mirror page: how the responses move as the parameters change."""

import streamlit as st

from mirror_core import explore
from mirror_core.dataset.limits import MAX_SURFACE_PARAMETERS
from mirror_core.sentences.dimension import describe_falsely_close_pairs, describe_noise_floor
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import mirror_viewer, study_options, text
from mirror_core.ui.state import statistics

METHOD = """
Each setting becomes a point, placed so that the distance between two points matches the distance
between their sets of responses. An axis has no unit, and its sign is arbitrary.

- Along a **white line**, the panel's parameter is constant. Where the lines lie far apart, a small
  step in that parameter changes the responses a lot.
- A **Delaunay** surface joins the points with flat triangles, so it passes through each one.
- A **B-spline** surface smooths them, and so leaves out some of the noise.
- **Uncertainty** bars hold 95% of where a point would land if its responses were sampled again.
- The **phrases** above a panel distinguish two ends of its parameter, beyond chance. A parameter
  with no detected effect has none.
"""
_HEADER_HEIGHT, _MESSAGE_HEIGHT = 64, 64


def render_page(study: Study) -> None:
    has_warning = not study.noise.has_signal
    has_too_many_parameters = study.design.rank > MAX_SURFACE_PARAMETERS
    if has_warning:
        text.show_warning(describe_noise_floor(study))
    height = f"max(440px, 100vh - {_HEADER_HEIGHT + _MESSAGE_HEIGHT * has_warning}px)"
    mirror_viewer.render_mirror(study, "mirror", height=height, controls=True)
    notes = [*study.mirror.design.notes, describe_falsely_close_pairs(study, 3)]
    text.show_bullets(filter(None, notes))
    if has_too_many_parameters:
        study_options.show_study_scales(study)
    mirror_viewer.complete_scene(study)
    with st.expander("What each axis means"):
        _render_axis_meanings(study)
        page_layout.show_page_link(
            "Dimension", f"The mirror's dimension is {study.dimension}. Change it"
        )
    with st.expander("Scales and method"):
        if not has_too_many_parameters:
            study_options.show_study_scales(study)
        st.markdown(METHOD)
    # The phrases above the panels wait for the effects.
    if study.responses.texts is not None and statistics.ensure_results(
        study, compute_effects, is_deferred=True
    ):
        mirror_viewer.complete_scene(study)


def _render_axis_meanings(study: Study) -> None:
    dimension = max(3, study.dimension)
    axis_count = study.noise.count_interpretable_axes(dimension, 3)
    for axis in range(axis_count):
        meaning = explore.explain_axis(study, axis)
        text.show_paragraph(" ".join(filter(None, [meaning.sentence, meaning.phrase_sentence])))
    if study.noise.is_noise_axis(axis_count):
        text.show_paragraph("The other axes do not stand above noise.")
