"""Which setting produced some responses, and how sure that is."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import pandas as pd
import streamlit as st

from mirror_core import explore, plots
from mirror_core.dataset.settings import format_setting
from mirror_core.plots.recovery import build_answer_pins
from mirror_core.report import csv_bytes
from mirror_core.sentences.formatting import format_list
from mirror_core.sentences.naming import format_axis_title, get_display_name
from mirror_core.sentences.recovery import (
    describe_recovery,
    format_estimate,
    format_recovery_row,
    format_verdict,
)
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, response_cards, text
from mirror_core.ui.components.mirror_viewer import render_mirror
from mirror_core.ui.state import query_parameters, session
from mirror_core.ui.views.recover import sources

_MAX_VISIBLE_ROWS, _ROW_HEIGHT = 6, 30
_METHOD = (
    "The calibrated estimate learns how the study's responses vary with each parameter, and gives "
    "95% intervals and a verdict. It assumes independent responses from one setting.",
    "“Fits” means that no difference was found, not that model and prompt are proved the same.",
    "Algorithm 2 is the published method: it places the responses on the mirror and reads off the "
    "nearest point of the surface. It gives an answer for any input, with no interval or verdict.",
)


def render_view(study: Study) -> None:
    lead, (left, right) = st.container(), st.columns([3, 9], gap="medium")
    with left:
        result = sources.render_source(study)
    if not result:
        with lead:
            text.show_lead(
                "Give some responses, and see which setting of this study produced them."
            )
        with right:
            height = charts.get_viewport_height(260)
            render_mirror(study, "settings", colours=study.design.parameters[:1], height=height)
        return
    answers, answer = result.answers, result.answers[0]
    if len(answers) > 1:
        with lead:
            text.show_lead(_summarize_sets(result))
        with right:
            answer = _select_answer(answers)
            text.show_paragraph(" ".join(describe_recovery(answer.best, study)))
        with left:
            table = pd.DataFrame([format_recovery_row(each.best) for each in answers])
            st.download_button(
                "Download as CSV", csv_bytes(table), "estimates.csv", on_click="ignore"
            )
    else:
        with lead:
            text.show_lead(" ".join(describe_recovery(answer.best, study)))
            text.show_caption(f"From {result.input_name}.")
    with right:
        if answer.best.misfit != "unrelated":
            _render_figures(study, answer, 380 if len(answers) > 1 else 300)
            st.dataframe(answer.table().rename(index=lambda name: format_axis_title(study, name)))
            notes = (note for recovery in answer.recoveries for note in recovery.notes)
            text.show_bullets(dict.fromkeys(notes))
        if len(answers) > 1:
            text.show_heading("All sets")
            _render_all_sets(study, answers)
        if answer.best.worst:
            text.show_heading("The responses that fit worst")
            response_cards.render_texts(answer.best.worst)
        with st.expander("Method"):
            text.show_bullets(_METHOD)


def _summarize_sets(result: sources.Result) -> str:
    counts: Counter[str | None] = Counter(answer.best.verdict for answer in result.answers)
    subject = f"{len(result.answers):,} sets in {result.input_name}"
    if counts[None]:
        return f"Estimates for the {subject}."
    phrases = {
        "fits": ("fits the study", "fit the study"),
        "fits_no_setting": ("fits no setting", "fit no setting"),
        "too_little_data": ("is too small to tell", "are too small to tell"),
    }
    clauses = [
        f"{counts[key]:,} {forms[counts[key] > 1]}" for key, forms in phrases.items() if counts[key]
    ]
    return f"Of the {subject}, {format_list(clauses)}."


def _render_all_sets(study: Study, answers: list[explore.Answer]) -> None:
    rows = [
        {"Set": format_setting(best.group), "Responses": best.n}
        | ({"Verdict": format_verdict(best)} if best.verdict else {})
        | {
            f"Estimated {get_display_name(study, name)}": ""
            if best.verdict == "fits_no_setting"
            else format_estimate(best, name)
            for name in best.estimate
        }
        for best in (answer.best for answer in answers)
    ]
    height = 38 + _ROW_HEIGHT * min(len(rows), _MAX_VISIBLE_ROWS)
    st.dataframe(pd.DataFrame(rows), hide_index=True, height=height, row_height=_ROW_HEIGHT)


def _select_answer(answers: list[explore.Answer]) -> explore.Answer:
    index = query_parameters.select_option(
        "Set to show in detail",
        range(len(answers)),
        "set",
        format_func=lambda index: format_setting(answers[index].best.group),
    )
    return answers[index]


def _render_figures(study: Study, answer: explore.Answer, reserved_height: int) -> None:
    design, best = study.design, answer.best
    height = f"max({charts.get_viewport_height(reserved_height)}, 340px)"
    overlay = session.build_overlay(pins=build_answer_pins(study, answer))
    if overlay.selected and study.responses.get_setting(overlay.selected[0]) == answer.truth:
        overlay = replace(overlay, selected=())
    left, right = st.columns(2)
    with left:
        if design.numeric:
            figure = plots.region(study, best, over=_select_axes(study), overlay=overlay)
            charts.render_chart(figure, "region", height=height)
        for name in design.categories:
            row_count = min(len(design.get_levels(name)), 12)
            figure = plots.probabilities(best, name, study)
            charts.render_chart(figure, f"probabilities {name}", height=110 + 26 * row_count)
    with right:
        render_mirror(
            study, "estimate", colours=design.parameters[:1], overlay=overlay, height=height
        )


def _select_axes(study: Study) -> list[str] | None:
    names = study.design.numeric
    if len(names) <= 2:
        return None
    size = 1 if study.design.one_at_a_time else 2
    return query_parameters.select_option(
        "Show the estimate of",
        [list(axes) for axes in combinations(names, size)],
        "region",
        format_func=lambda axes: " and ".join(get_display_name(study, name) for name in axes),
    )
