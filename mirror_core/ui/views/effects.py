"""The Effects page."""

from typing import Any

import streamlit as st

from mirror_core import explore, plots
from mirror_core.explore.contrasts import split_outer_thirds
from mirror_core.plots.effects import get_mapped_parameters
from mirror_core.plots.rate_profile import plot_rate_profile
from mirror_core.runtime.progress import Progress
from mirror_core.sentences import effects as effect_sentences
from mirror_core.sentences.naming import format_quantity, get_display_name
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, text
from mirror_core.ui.state import jobs, query_parameters, session
from mirror_core.ui.views.explore.comparison import render_phrase_chart

_MAX_BUTTONS, _MAX_LISTED_PARAMETERS, _PHRASE_COUNT = 4, 5, 6
_CHART_HEIGHT = f"min({charts.get_viewport_height(330)}, 560px)"
_METHOD = (
    "A share is of the change that is left once sampling noise is taken out.",
    "Each p-value comes from shuffling one parameter while allowing for the others, and is "
    "adjusted for the number of parameters. “No detectable effect” means too small for these "
    "responses to show. “No consistent effect” means that settings differ, but no more along this "
    "parameter than irregular differences between settings explain.",
    "The rate of change is how far the average response would move over the parameter's whole "
    "range, relative to the spread of one setting's responses. A peak is marked only if a test "
    "rejects a constant rate.",
    "Phrases are compared where the prompt and, if the design allows, the other parameters are "
    "the same. At most 5% of those found are expected to be chance.",
)


def render_effects(study: Study) -> None:
    ranked = effect_sentences.rank_parameters(study)
    detected = [name for name in ranked if study.effects.parameters[name].detected]
    text.show_lead(effect_sentences.describe_main_effects(study)[0])
    if len(ranked) == 1:
        name = ranked[0]
        _render_location(study, name)
        _render_tests(study, ranked)
    else:
        left, right = st.columns([2, 3], gap="large")
        with left:
            charts.render_chart(plots.effect_shares(study), "shares", height=130 + 34 * len(ranked))
            _render_tests(study, ranked)
        with right:
            name = _select_parameter(study, detected or ranked[:1])
            _render_location(study, name)
    if detected:
        _render_details(study, name)
        _prefetch_phrases(study, detected)
    with st.expander("Method"):
        text.show_bullets(filter(None, [*_METHOD, effect_sentences.describe_noise_share(study)]))


def _render_tests(study: Study, ranked: list[str]) -> None:
    """List the result of each test. Of many parameters, the bars already name the undetected."""
    sentences: list[str | None] = []
    for name in ranked:
        effect = study.effects.parameters[name]
        if not effect.detected and len(ranked) > _MAX_LISTED_PARAMETERS:
            continue
        sentence = effect_sentences.describe_parameter(study, name)
        if effect.p_value is not None:
            sentence = f"{sentence[:-1]} (p = {effect.p_value:.2g})."
        sentences += [sentence, effect_sentences.describe_effect_within(study, name)]
    text.show_bullets(filter(None, [*sentences, effect_sentences.describe_interaction(study)]))


def _prefetch_phrases(study: Study, names: list[str]) -> None:
    """Find the other parameters' phrases in the background, so that switching to one is quick."""

    def find_phrases(progress: Progress) -> None:
        numeric = [name for name in names if name in study.design.numeric]
        for index, name in enumerate(numeric):
            progress("Phrases", index, len(numeric))
            explore.parameter_phrases(study, name, *_split_levels(study, name), _PHRASE_COUNT)

    jobs.schedule_job((session.get_study_id(), "phrases"), "Finding phrases", find_phrases)


def _select_parameter(study: Study, names: list[str]) -> str:
    if len(names) == 1:
        return names[0]

    def get_label(name: str) -> str:
        return get_display_name(study, name)

    if len(names) > _MAX_BUTTONS:
        return query_parameters.select_option(
            "Parameter", names, "parameter", format_func=get_label
        )
    return query_parameters.select_segment(
        "Parameter",
        names,
        "parameter",
        format_func=lambda name: text.format_label(get_label(name)),
        label_visibility="collapsed",
    )


def _render_location(study: Study, name: str) -> None:
    """Show the rate profile of `name`, or else the mirror coloured by it."""
    figure = plot_rate_profile(study, name)
    if figure is None:
        figure = plots.space(study, name, flat=True, overlay=session.build_overlay())
        charts.render_chart(figure, "map", height=_CHART_HEIGHT)
        return
    charts.render_chart(figure, "profile", height=_CHART_HEIGHT, on_click=None)
    text.show_paragraph(effect_sentences.describe_sensitivity(study, name) or "")
    # On scattered settings the spline's derivative is too noisy to show without a band.
    is_grid = 2 * len(study.design.get_levels(name)) <= len(study.responses)
    has_map = is_grid and name in get_mapped_parameters(study) and study.mirror.design.rank == 2
    if (
        has_map
        and query_parameters.show_toggle("Map of the rate over the settings", "map")
        and (rate_map := plots.effect_map(study, name, session.build_overlay()))
    ):
        charts.render_chart(rate_map, "map", height=_CHART_HEIGHT)


def _render_details(study: Study, name: str) -> None:
    prompts, has_text = plots.prompt_sensitivity(study), study.responses.texts is not None
    columns = st.columns(2 if prompts and has_text else 1, gap="large")
    if has_text:
        with columns[0]:
            _render_phrases(study, name)
    if prompts:
        with columns[-1]:
            charts.render_chart(prompts, "prompts", height=400)
            text.show_paragraph(effect_sentences.describe_sensitive_prompts(study) or "")


def _split_levels(study: Study, name: str) -> tuple[list[Any], list[Any]]:
    """Return the low and high values of a numeric parameter, or unset and its only value."""
    levels = study.design.get_levels(name)
    return split_outer_thirds(levels) if len(levels) > 1 else ([None], levels)


def _render_phrases(study: Study, name: str) -> None:
    label = get_display_name(study, name)
    if name in study.design.numeric:
        groups = _split_levels(study, name)
        ends = [[format_quantity(study, name, group[end]) for end in (0, -1)] for group in groups]
        labels = [f"{label} {' to '.join(dict.fromkeys(pair))}" for pair in ends]
    else:
        levels = study.design.get_levels(name)
        with st.container(horizontal=True):
            first = query_parameters.select_option("Compare", levels, "first")
            second = query_parameters.select_option(
                "with", [each for each in levels[::-1] if each != first], "second"
            )
        groups, labels = ([first], [second]), [first, second]
    phrases = explore.parameter_phrases(study, name, *groups, _PHRASE_COUNT)
    render_phrase_chart(
        phrases, dict(zip("ab", labels, strict=True)), f"What {label} changes in the text"
    )
