"""Present: a study in full screen, with one picture and one sentence per step."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files

import plotly.graph_objects as go
import streamlit as st

from mirror_core import explore, plots
from mirror_core.explore.decisions import summarize_decision
from mirror_core.explore.findings import get_leading_parameter
from mirror_core.plots.decisions import plot_decision
from mirror_core.plots.mirror_space import describe_default_view
from mirror_core.runtime.text import format_count
from mirror_core.sentences.effects import describe_peak
from mirror_core.sentences.formatting import format_list
from mirror_core.sentences.naming import get_display_name
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import charts, finding_cards, response_cards, text
from mirror_core.ui.components.mirror_viewer import render_mirror
from mirror_core.ui.state import query_parameters, session, statistics
from mirror_core.ui.views.home import gallery, guessing_game

type Step = Callable[[], None]

_SCRIPT = (files("mirror_core.ui") / "assets" / "presentation.js").read_text("utf-8")
# Sent only while presenting: a permanent `body:has(...)` rule would slow every Plotly draw.
_HIDE_HEADER_STYLE = (
    '<style>[data-testid="stHeader"], [data-testid="stLayoutWrapper"]:has(> .st-key-header) '
    "{ display: none; }</style>"
)
_PICTURE_HEIGHT = "max(300px, 70vh)"
_CHART_FONT_SIZE = 18
_MAX_PANEL_COUNT = 3


def start_tour() -> None:
    query_parameters.set_value("tour", 1)


def render_tour(study: Study) -> None:
    st.html(_HIDE_HEADER_STYLE)
    with st.container(key="presentation"):
        st.components.v2.component("presentation", js=_SCRIPT)(key="presentation-keys")
        toolbar = st.container(key="toolbar", horizontal=True, vertical_alignment="center")
        steps = _list_steps(study) if statistics.ensure_results(study, compute_effects) else []
        number = query_parameters.get_value("tour")
        number = int(number) if number in range(1, len(steps) + 1) else 1
        with toolbar:
            _render_toolbar(study, number, len(steps))
        if number < len(steps):
            guessing_game.reset_game(study)
        if steps:
            with st.container(key=f"step-{number}"), page_layout.catch_errors():
                steps[number - 1]()


def _render_toolbar(study: Study, number: int, step_count: int) -> None:
    def move_by(offset: int) -> None:
        current = query_parameters.get_value("tour")
        current = current if current in range(1, step_count + 1) else number
        query_parameters.set_value("tour", min(max(current + offset, 1), step_count))

    def leave_tour() -> None:
        guessing_game.reset_game(study)
        query_parameters.set_value("tour", None)

    is_last = number >= step_count
    text.show_caption(f"Step {number} of {step_count}" if step_count else "Preparing")
    st.button("Back", key="previous-step", on_click=move_by, args=[-1], disabled=number == 1)
    st.button("Next", key="next-step", on_click=move_by, args=[1], disabled=is_last)
    st.button("Finish" if is_last else "Leave", key="leave-presentation", on_click=leave_tour)


def _list_steps(study: Study) -> list[Step]:
    findings = {finding.topic: finding for finding in explore.list_findings(study)}
    name = get_leading_parameter(study)
    steps: list[Step] = [partial(_render_introduction, study)]
    if "noise" in findings:
        steps.append(partial(_render_chart_step, findings["noise"].sentence, plots.scree, study))
    if "text" in findings:
        steps.append(partial(_render_text_step, findings["text"]))
    if "effects" in findings and len(study.design.parameters) > 1:
        sentence = findings["effects"].sentence
        steps.append(partial(_render_chart_step, sentence, plots.effect_shares, study))
    if study.effects.parameters[name].detected:
        steps.append(partial(_render_sweep_step, study, name))
    if "decision" in findings:
        sentence = findings["decision"].sentence
        steps.append(partial(_render_chart_step, sentence, _plot_main_decision, study))
    if conclusion := study.presentation.conclusion:
        steps.append(partial(_render_conclusion, study, conclusion))
    if guessing_game.is_playable(study):
        steps.append(partial(guessing_game.render_game, study))
    return steps


def _render_introduction(study: Study) -> None:
    sets = study.responses
    names = format_list([get_display_name(study, name) for name in study.design.parameters])
    finding_cards.render_title(study.title)
    description = gallery.get_example_description() or (
        f"{format_count(int(sets.counts.sum()), 'response')} at {len(sets):,} settings of {names}."
    )
    text.show_paragraph(f"{description} {describe_default_view(study)}")
    _render_mirror(study, "introduction", list(study.design.parameters[:_MAX_PANEL_COUNT]))


def _render_text_step(finding: explore.Finding) -> None:
    text.show_lead(finding.sentence)
    st.html(response_cards.format_quotes(finding.quotes))
    if finding.detail:
        text.show_paragraph(finding.detail)


def _render_chart_step(sentence: str, plot: Callable[[Study], go.Figure], study: Study) -> None:
    text.show_lead(sentence)
    font = {"font": {"size": _CHART_FONT_SIZE}}
    titled = {"title": font}
    figure = plot(study).update_layout(font, xaxis=titled, yaxis=titled, legend=font | titled)
    charts.render_chart(figure, "step", height="max(280px, 66vh)", on_click=None)


def _render_sweep_step(study: Study, name: str) -> None:
    label = get_display_name(study, name)
    text.show_lead(describe_peak(study, name) or f"Watch the responses change with {label}.")
    _render_mirror(study, "sweep", [name], autoplay=name)


def _render_conclusion(study: Study, conclusion: str) -> None:
    text.show_lead(conclusion)
    _render_mirror(study, "conclusion", [get_leading_parameter(study)])


def _render_mirror(study: Study, key: str, colours: list[str], autoplay: str | None = None) -> None:
    overlay = session.build_overlay()
    render_mirror(
        study, key, colours=colours, overlay=overlay, height=_PICTURE_HEIGHT, autoplay=autoplay
    )


def _plot_main_decision(study: Study) -> go.Figure:
    return plot_decision(study, summarize_decision(study))[0]
