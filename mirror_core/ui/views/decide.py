"""The Decide page."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from mirror_core.dataset.conditions import Value
from mirror_core.dataset.settings import Setting
from mirror_core.explore import decisions
from mirror_core.plots import decisions as plots
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.labels import shorten_labels
from mirror_core.runtime.memo import memoize
from mirror_core.sentences.decisions import describe_tracking_axis
from mirror_core.sentences.naming import format_quantity, get_display_name
from mirror_core.study.cells import list_settings
from mirror_core.study.comparison import Comparison
from mirror_core.study.decision import is_usable_baseline, propose_decision
from mirror_core.study.options import Decision
from mirror_core.study.outcomes import get_outcome_label
from mirror_core.study.recommendation import Recommendation, list_objectives, propose_direction
from mirror_core.study.study import Study
from mirror_core.ui import page_layout
from mirror_core.ui.components import charts, text
from mirror_core.ui.components.table_expander import show_table_expander
from mirror_core.ui.state import query_parameters, session

_MATCHING = -1
"""The option of a parameter that the baseline leaves out."""
_MIN_CONTROL_WIDTH, _MAX_CONTROL_WIDTH = 150, 240
_CHART_HEIGHT = "clamp(360px, 100vh - 310px, 600px)"
_CONDITION_ERROR_KEY = "condition error"
_METHOD = (
    "The change compares how far apart two settings' responses are with how far apart the "
    "responses of one setting are, prompt by prompt. It is corrected for sampling noise, and an "
    "empty response counts as a response.",
    "“Equivalent” needs the whole 95% interval under the tolerance. “Differs” needs a test that "
    "allows for the number of settings compared. Everything else is undecided.",
    "With five or more prompts, intervals also cover the choice of prompts.",
    "The recommended setting and those tied with it include the truly best one at least 95% of "
    "the time. A condition applies to a setting's mean.",
)


def render_decisions(study: Study) -> None:
    decision = propose_decision(study)
    tables: dict[str, Callable[[], pd.DataFrame]] = {}
    left, right = st.columns(2, gap="large")
    with left, page_layout.catch_errors():
        comparison = _render_comparison(study, decision)
        tables["Change from the baseline"] = partial(decisions.tabulate_comparison, comparison)
    with right:
        with st.container(), page_layout.catch_errors():
            _render_objective_controls(study, decision)
            if recommendation := decisions.compute_recommendation(study, decision):
                _render_recommendation(study, recommendation)
                tables["Qualifying settings"] = partial(
                    decisions.tabulate_recommendation, study, recommendation
                )
        with page_layout.catch_errors():
            _render_outcome(study)
    tables["Outcomes"] = partial(decisions.tabulate_outcomes, study)
    for title, build_table in tables.items():
        show_table_expander(title, build_table)
    with st.expander("Method"):
        text.show_bullets(_METHOD)


def _render_comparison(study: Study, decision: Decision) -> Comparison:
    baseline = decision.baseline or {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in study.design.parameters:
            _render_baseline_control(study, decision, name)
        st.number_input(
            "Tolerance",
            0.001,
            0.999,
            step=0.01,
            format="%g",
            width=130,
            **_bind_field(decision, "tolerance", min(max(decision.tolerance, 0.001), 0.999)),
        )
    comparison = study.compare(baseline, decision.tolerance)
    lead, *details = decisions.describe_comparison(study, comparison)
    text.show_lead(lead)
    figure = _plot_change(study, tuple(baseline.items()), decision.tolerance)
    charts.render_chart(figure, "change", height=_CHART_HEIGHT, on_click=None)
    text.show_bullets([*details, *comparison.notes])
    return comparison


def _render_recommendation(study: Study, recommendation: Recommendation) -> None:
    lead, *details = decisions.describe_recommendation(study, recommendation)
    text.show_lead(lead)
    figure = plots.plot_recommendation(study, recommendation)
    charts.render_chart(figure, "recommendation", height=_CHART_HEIGHT, on_click=None)
    text.show_bullets(details)


def _render_baseline_control(study: Study, decision: Decision, name: str) -> None:
    baseline = decision.baseline or {}
    column = study.responses.all_settings[name].drop_duplicates()
    rows = (column.sort_values() if name in study.design.numeric else column).index
    levels = [list_settings(study)[row][name] for row in rows]
    labels = shorten_labels(format_quantity(study, name, level) for level in levels)
    is_only_name = list(baseline) == [name]

    def update_baseline(index: int) -> None:
        others = {key: value for key, value in baseline.items() if key != name}
        updated = (
            others if index == _MATCHING else _complete_baseline(study, others, name, levels[index])
        )
        _save_decision(replace(decision, baseline=updated))

    selected = levels.index(baseline[name]) if name in baseline else _MATCHING
    display_name = get_display_name(study, name)
    st.selectbox(
        f"Baseline {text.format_label(display_name)}",
        [*([] if is_only_name else [_MATCHING]), *range(len(levels))],
        format_func=lambda index: "Matching" if index == _MATCHING else labels[index],
        width=min(max(_MIN_CONTROL_WIDTH, 80 + 7 * len(display_name)), _MAX_CONTROL_WIDTH),
        **query_parameters.bind_widget(f"baseline {name}", selected, update_baseline),
    )


def _complete_baseline(study: Study, others: Setting, name: str, level: Value) -> Setting:
    """Add `name` = `level` to `others`; if that was not sampled, take a setting with `level`."""
    baseline = others | {name: level}
    if is_usable_baseline(study, baseline):
        return baseline
    return next(setting for setting in list_settings(study) if setting[name] == level)


def _render_objective_controls(study: Study, decision: Decision) -> None:
    names = list_objectives(study)
    # Each name is offered first in the direction that it suggests.
    goals = [
        (name, maximize)
        for name in names
        for maximize in ((False, True) if propose_direction(name) is False else (True, False))
    ]
    current = decision.maximize or decision.minimize

    def format_goal(index: int) -> str:
        name, maximize = goals[index]
        return f"{'Highest' if maximize else 'Lowest'} {get_outcome_label(study, name)}"

    def update_goal(index: int) -> None:
        name, maximize = goals[index]
        pair = (name, None) if maximize else (None, name)
        _save_decision(replace(decision, maximize=pair[0], minimize=pair[1], against=None))

    def update_conditions(value: str) -> None:
        conditions = tuple(filter(None, map(str.strip, value.split(";"))))
        try:
            study.recommend(maximize=current, require=conditions)
        except MirrorError as error:
            st.session_state[_CONDITION_ERROR_KEY] = value, error.note
        else:
            _save_decision(replace(decision, require=conditions))

    def update_against(index: int | None) -> None:
        against = (
            None if index is None else f"{'max' if goals[index][1] else 'min'}:{goals[index][0]}"
        )
        _save_decision(replace(decision, against=against))

    typed, error = st.session_state.pop(_CONDITION_ERROR_KEY, ("; ".join(decision.require), None))
    selected = goals.index((current, bool(decision.maximize))) if current else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Goal",
            range(len(goals)),
            index=None if selected is None else 0,
            format_func=format_goal,
            placeholder="Choose a goal to get a recommendation",
            **query_parameters.bind_widget("goal", selected, update_goal),
        )
        if current is None:
            return
        st.text_input(
            "Conditions",
            placeholder=f"{names[0]} >= 0.7; …",
            **query_parameters.bind_widget("conditions", typed, update_conditions),
        )
        with st.popover("More"):
            st.toggle(
                "Only settings equivalent to the baseline",
                **_bind_field(decision, "require_equivalence", decision.require_equivalence),
            )
            prefix, _, name = (decision.against or "").partition(":")
            second = (name, prefix == "max")
            st.selectbox(
                "Trade off against",
                range(len(goals)),
                index=None,
                format_func=format_goal,
                placeholder="Automatic",
                **query_parameters.bind_widget(
                    "against", goals.index(second) if second in goals else None, update_against
                ),
            )
    if error:
        text.show_error(error)


def _render_outcome(study: Study) -> None:
    outcomes = list(study.outcomes)
    default = next((name for name in outcomes if not study.outcomes[name].is_exact), outcomes[0])
    name = query_parameters.select_option(
        "Outcome",
        outcomes,
        "outcome",
        default,
        width=300,
        format_func=partial(get_outcome_label, study),
    )
    charts.render_chart(_plot_outcome(study, name), "outcome", height=_CHART_HEIGHT, on_click=None)
    text.show_bullets(filter(None, [describe_tracking_axis(study, name)]))


# These figures have dozens of traces, and most controls leave one of them or both unchanged.
@memoize("choices.log", "presentation")
def _plot_change(
    study: Study, baseline: tuple[tuple[str, Value], ...], tolerance: float
) -> go.Figure:
    return plots.plot_change(study, study.compare(dict(baseline), tolerance))


@memoize("choices.log", "presentation")
def _plot_outcome(study: Study, name: str) -> go.Figure:
    return plots.plot_outcome(study, name)


def _bind_field(decision: Decision, field: str, value: Any) -> dict[str, Any]:
    """Return widget arguments that show `value` and write each new one to `decision.field`."""
    return query_parameters.bind_widget(
        field, value, lambda new: _save_decision(replace(decision, **{field: new}))
    )


def _save_decision(decision: Decision) -> None:
    session.update_decision(**asdict(decision))
