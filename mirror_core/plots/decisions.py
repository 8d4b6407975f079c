"""The change from a baseline, outcomes by setting, and the trade-off behind a recommendation."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from mirror_core.dataset.conditions import parse_number
from mirror_core.explore.decisions import DecisionSummary
from mirror_core.plots import style
from mirror_core.plots.estimates import (
    MAX_ERROR_BAR_COUNT,
    MAX_ROW_COUNT,
    Estimates,
    build_hover_markers,
    build_interval_bars,
    build_setting_axis,
    build_value_axis,
    draw_estimates,
    format_estimate_hover,
    format_setting_hover,
)
from mirror_core.sentences.decisions import format_baseline
from mirror_core.sentences.naming import format_setting_name
from mirror_core.study.cells import list_settings
from mirror_core.study.comparison import Comparison
from mirror_core.study.outcomes import get_outcome_label
from mirror_core.study.recommendation import Objective, Recommendation
from mirror_core.study.study import Study

_MAX_LABEL_LINES = 3
_TOLERANCE_COLOUR = "rgba(18,163,127,0.12)"


def plot_decision(study: Study, summary: DecisionSummary) -> list[go.Figure]:
    """Return the figures of the recommendation and of the comparison, where each exists."""
    figures = []
    if summary.recommendation:
        figures.append(plot_recommendation(study, summary.recommendation))
    if summary.comparison:
        figures.append(plot_change(study, summary.comparison))
    return figures


def plot_change(study: Study, comparison: Comparison) -> go.Figure:
    """Draw each setting's change along a parameter of the baseline, or else a row per setting."""
    changes = comparison.settings
    baselines = sorted({change.baseline_index for change in changes})
    table = np.array([[c.change, *c.interval] for c in changes] + [[0, 0, 0]] * len(baselines))
    estimates = Estimates(
        [change.index for change in changes] + baselines,
        table[:, 0],
        table[:, 1:],
        None,
        [change.verdict for change in changes] + ["baseline"] * len(baselines),
    )
    traces, layout, value_axis = draw_estimates(study, estimates, list(comparison.baseline))
    other_axis = "x" if value_axis == "y" else "y"
    tolerance_band = {
        "type": "rect",
        "layer": "below",
        "fillcolor": _TOLERANCE_COLOUR,
        "line": {"width": 0},
        f"{other_axis}ref": "paper",
        f"{other_axis}0": 0,
        f"{other_axis}1": 1,
        f"{value_axis}0": 0,
        f"{value_axis}1": comparison.tolerance,
    }
    return style.build_figure(
        traces,
        f"Change from {format_baseline(study, comparison)}",
        "From 0 to 1, with 95% intervals. ●\xa0differs, ◇\xa0undecided, ○\xa0equivalent: its whole "
        f"interval is in the green band, under {comparison.tolerance:g}.",
        shapes=[tolerance_band],
        **layout,
    )


def plot_outcome(study: Study, name: str, parameter: str | None = None) -> go.Figure:
    """Draw the mean of the outcome `name` along `parameter`, or the one that moves it most."""
    outcome, settings = study.outcomes[name], study.responses.all_settings
    rows = np.flatnonzero(np.isfinite(outcome.means))
    estimates = Estimates(rows.tolist(), outcome.means[rows], outcome.intervals[rows], name)
    means = settings.index.to_series().map(outcome.means.__getitem__)
    candidates = [parameter] if parameter else list(settings.columns)
    candidates.sort(key=lambda each: -np.nan_to_num(means.groupby(settings[each]).mean().var()))
    traces, layout, _ = draw_estimates(study, estimates, candidates, keep_order=True)
    return style.build_figure(
        traces,
        f"{get_outcome_label(study, name)}, by setting",
        "Means with 95% intervals."
        + (" Rows with an empty response are included." if len(study.responses.empty) else ""),
        **layout,
    )


def plot_recommendation(study: Study, recommendation: Recommendation) -> go.Figure:
    """Draw the objective against the second outcome, or else the ranking."""
    objective, against = recommendation.objective, recommendation.against
    if against is None:
        return _plot_ranking(study, recommendation)
    qualifying = recommendation.qualifying_indices
    # The noisy outcome reads best on the vertical axis.
    is_exact = (objective.intervals[:, 0] == objective.intervals[:, 1]).all()
    x, y = (objective, against) if is_exact else (against, objective)
    front = list(recommendation.pareto_indices)
    traces: list[style.Trace] = []
    if len(front) > 1:
        line = {"color": style.ACCENT, "width": 2, "dash": "dot"}
        traces.append(
            {"type": "scatter", "mode": "lines", "name": "Best trade-offs", "hoverinfo": "skip"}
            | {"x": x.means[front], "y": y.means[front], "line": line}
        )
    for label, rows, marker in _group_by_rank(recommendation):
        hover = [
            "<br>".join(
                [
                    format_setting_hover(study, row),
                    *(_format_mean(study, each, row) for each in (y, x)),
                ]
            )
            for row in rows
        ]
        trace = build_hover_markers(x.means[rows], y.means[rows], rows, hover, marker, label)
        if rows[0] in qualifying and len(qualifying) <= MAX_ERROR_BAR_COUNT:
            trace["error_y"] = build_interval_bars(y.means[rows], y.intervals[rows], style.FAINT)
        traces.append(trace)
    annotations = []
    if (best := recommendation.best_index) is not None and np.isfinite(against.means[best]):
        is_left = x.means[best] < (np.nanmin(x.means) + np.nanmax(x.means)) / 2
        is_low = y.means[best] < (np.nanmin(y.means) + np.nanmax(y.means)) / 2
        # One line per parameter keeps the label inside a narrow figure.
        lines = [
            style.escape_text(format_setting_name(study, {name: value}), 26)
            for name, value in list_settings(study)[best].items()
        ]
        annotations.append(
            {
                "x": x.means[best],
                "y": y.means[best],
                "text": "<br>".join(
                    lines[:_MAX_LABEL_LINES] + ["…"] * (len(lines) > _MAX_LABEL_LINES)
                ),
                "align": "left",
                "yanchor": "bottom" if is_low else "top",
                "bgcolor": style.BACKGROUND_COLOUR,
                "xanchor": "left" if is_left else "right",
                "ax": 20 if is_left else -20,
                "ay": -55 if is_low else 55,
                "arrowcolor": style.HIGHLIGHT,
                "arrowwidth": 1,
                "standoff": 8,
                "font": {"color": style.HIGHLIGHT},
            }
        )
    limit_lines = _build_limit_lines(recommendation, {"x": x, "y": y})
    caption = "Each point is a setting."
    if len(front) > 1:
        caption += " No qualifying setting beats one on the dotted line in both respects."
    if limit_lines:
        caption += " A dashed line is a condition."
    return style.build_figure(
        traces,
        "The trade-off",
        caption,
        xaxis=build_value_axis(study, x.name),
        yaxis=build_value_axis(study, y.name),
        shapes=limit_lines,
        annotations=annotations,
    )


def _plot_ranking(study: Study, recommendation: Recommendation) -> go.Figure:
    objective = recommendation.objective
    others = np.argsort(-objective.scores, kind="stable")[: np.isfinite(objective.means).sum()]
    shown = list(dict.fromkeys([*recommendation.qualifying_indices, *others.tolist()]))[
        :MAX_ROW_COUNT
    ]
    traces = []
    for label, members, marker in _group_by_rank(recommendation):
        if rows := [row for row in members if row in shown]:
            hover = [
                f"{format_setting_hover(study, row)}<br>{_format_mean(study, objective, row)}"
                for row in rows
            ]
            means, positions = objective.means[rows], list(map(shown.index, rows))
            error_bars = build_interval_bars(means, objective.intervals[rows], style.FAINT)
            traces.append(
                build_hover_markers(means, positions, rows, hover, marker, label)
                | {"error_x": error_bars}
            )
    return style.build_figure(
        traces,
        "The leading settings",
        "Means with 95% intervals, best first.",
        xaxis=build_value_axis(study, objective.name),
        yaxis=build_setting_axis(study, shown),
        shapes=_build_limit_lines(recommendation, {"x": objective}),
        legend={"traceorder": "reversed"},
    )


def _group_by_rank(recommendation: Recommendation) -> list[tuple[str, list[int], dict[str, Any]]]:
    """Return the non-empty groups of settings in drawing order, with a label and a marker each."""
    qualifying, tied = list(recommendation.qualifying_indices), list(recommendation.tied_indices)
    excluded = sorted(set(range(len(recommendation.settings))) - set(qualifying))
    others = sorted(set(qualifying[1:]) - set(tied))
    groups: list[tuple[str, list[int], dict[str, Any]]] = [
        ("Ruled out", excluded, {"color": style.MUTED, "symbol": "x-thin-open", "size": 7}),
        ("Qualifies" if excluded else "Other", others, {"color": style.ACCENT, "size": 9}),
        ("Tied", tied, {"color": style.HIGHLIGHT, "symbol": "diamond", "size": 9}),
        ("Recommended", qualifying[:1], {"color": style.HIGHLIGHT, "symbol": "star", "size": 18}),
    ]
    return [group for group in groups if group[1]]


def _build_limit_lines(
    recommendation: Recommendation, axes: dict[str, Objective]
) -> list[dict[str, Any]]:
    """Draw each limit on an outcome that is on one of `axes`, which are keyed by "x" and "y"."""
    limits = [
        (condition.name, parse_number(condition.name, condition.operand))
        for condition in recommendation.conditions
        if condition.operator[0] in "<>"
    ]
    return [
        {
            "type": "line",
            "layer": "below",
            "line": {"color": style.MUTED, "dash": "dash", "width": 1},
        }
        | {f"{axis}0": limit, f"{axis}1": limit}
        | {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
        for axis, other in ("xy", "yx")
        for name, limit in limits
        if axis in axes and axes[axis].name == name
    ]


def _format_mean(study: Study, objective: Objective, index: int) -> str:
    return format_estimate_hover(
        study, objective.name, objective.means[index], objective.intervals[index]
    )
