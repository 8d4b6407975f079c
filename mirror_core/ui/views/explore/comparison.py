"""Two settings: their distance, their distinguishing phrases and their paired responses."""

from functools import partial

import pandas as pd
import streamlit as st

from mirror_core import explore, plots
from mirror_core.plots import exploring
from mirror_core.runtime.threads import prefetch_result
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, response_cards, responses, text
from mirror_core.ui.state import query_parameters, session
from mirror_core.ui.views.explore import selectors

_SECOND_SETTING_KEY = "other"
_PHRASE_COUNT, _PAIR_COUNT = 7, 12


def render_comparison(study: Study) -> None:
    a, b = _get_selected_pair(study)
    lead, (left, right) = st.container(), st.columns(selectors.COLUMN_WIDTHS, gap="medium")
    with right:
        first, second = st.columns(2, gap="xsmall")
        with first:
            selectors.render_setting_selector(
                study,
                "Click two points, or choose a setting",
                a,
                on_change=lambda index: _select_pair(index, b),
            )
        with second:
            selectors.render_setting_selector(
                study,
                "and one to compare it with",
                b,
                _SECOND_SETTING_KEY,
                partial(_select_pair, a),
            )
        prompt = selectors.render_prompt_selector(study, a, b)
    if a != b:
        prefetch_result(partial(explore.compare, study, a, b, prompt))
    with left:
        figure = exploring.plot_setting_map(study, session.build_overlay(selected=(a, b)))
        height = charts.get_viewport_height(400)
        charts.render_chart(figure, "settings", height=height, on_click=_select_clicked_setting)
    if a == b:
        with lead:
            text.show_lead("Both sides show the same setting. Choose another on either side.")
        return
    phrases = explore.distinguishing_phrases(study, a, b, _PHRASE_COUNT, prompt)
    names = {"a": responses.get_setting_names(study)[a], "b": responses.get_setting_names(study)[b]}
    pairs = explore.paired_responses(study, a, b, prompt)
    comparison = explore.compare(study, a, b, prompt)
    with lead:
        text.show_lead(comparison.sentence)
    with left:
        if gauge := exploring.plot_distance_against_noise(comparison):
            charts.render_chart(gauge, "noise", height=130)
        if study.responses.texts is not None:
            render_phrase_chart(phrases, names, "Words that tell them apart")
    with right:
        kinds = ["Typical", "Closest", "Farthest"]
        with st.container(horizontal=True, vertical_alignment="center"):
            kind = query_parameters.select_segment(
                "Pairs", kinds, "pairs", label_visibility="collapsed"
            )
            text.show_caption("Each response is beside its closest counterpart overall.")
        response_cards.render_pairs(
            explore.select_pairs(pairs, _PAIR_COUNT, kind.lower()), names, phrases
        )


def render_phrase_chart(phrases: pd.DataFrame, names: dict[str, str], title: str) -> None:
    if phrases.empty:
        text.show_heading(title)
        text.show_caption("No word or phrase differs between the two by more than chance.")
    else:
        figure = plots.set_heading(exploring.plot_phrase_shares(phrases, names), title)
        charts.render_chart(figure, "phrases", height=130 + 23 * len(phrases))


def _get_selected_pair(study: Study) -> tuple[int, int]:
    """Default to the ends of the design; the farthest pair would have a selection bias."""
    a, b, last = (
        session.get_selected_index() or 0,
        session.get_selected_index(_SECOND_SETTING_KEY),
        len(study.responses) - 1,
    )
    return a, b if b is not None else last if 2 * a <= last else 0


def _select_clicked_setting(index: int) -> None:
    """The last two settings that were clicked are compared."""
    a, b = session.get_selected_index(), session.get_selected_index(_SECOND_SETTING_KEY)
    previous = a if b is None else b
    if previous is None:
        session.select_setting(index)
    elif index != previous:
        _select_pair(previous, index)


def _select_pair(a: int, b: int) -> None:
    """Store both sides, so that changing one never moves the other's default."""
    session.select_setting(a)
    session.select_setting(b, _SECOND_SETTING_KEY)
