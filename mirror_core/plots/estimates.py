"""One estimate per setting with its interval, as lines over a parameter or as rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from plotly.colors import hex_to_rgb, unlabel_rgb

from mirror_core.dataset.settings import sort_naturally
from mirror_core.geometry.arrays import FloatArray
from mirror_core.plots import style
from mirror_core.plots.scales import build_parameter_scale
from mirror_core.runtime.labels import shorten_labels
from mirror_core.sentences.decisions import format_outcome, format_outcome_title, is_proportion
from mirror_core.sentences.naming import (
    format_axis_title,
    format_quantity,
    format_setting_name,
    get_display_name,
)
from mirror_core.study.cells import list_settings
from mirror_core.study.decision import find_base_setting
from mirror_core.study.outcomes import get_outcome_label
from mirror_core.study.study import Study

MAX_ROW_COUNT = 20
MAX_ERROR_BAR_COUNT = 60
_MAX_LINE_COUNT = 12
_MAX_TICK_COUNT = 10
_MIN_POINTS_PER_LINE = 2.5
_LABEL_STANDOFF = {"ticklabelstandoff": 10}
_VERDICT_SYMBOLS = {
    "differs": "circle",
    "undecided": "diamond-open",
    "equivalent": "circle-open",
    "baseline": "square",
}


@dataclass(frozen=True, eq=False)
class Estimates:
    """A quantity at k settings."""

    indices: list[int]
    """Rows of `responses.all_settings`."""
    values: FloatArray
    intervals: FloatArray
    name: str | None
    """An outcome or a parameter; None for the change from the baseline."""
    verdicts: Sequence[str] = ()

    def get_markers(self, rows: Sequence[int]) -> list[str]:
        return [_VERDICT_SYMBOLS[self.verdicts[row]] if self.verdicts else "circle" for row in rows]


def draw_estimates(
    study: Study, estimates: Estimates, candidates: Sequence[str], keep_order: bool = False
) -> tuple[list[style.Trace], dict[str, Any], str]:
    """Return traces, their layout, and the letter of the axis that holds the values."""
    table = study.responses.all_settings.iloc[estimates.indices].reset_index(drop=True)
    for name in study.design.categories:
        # Lines follow the natural order of the levels, as in every other legend.
        table[name] = pd.Categorical(table[name], sort_naturally(table[name].dropna().unique()))
    numeric = [name for name in candidates if name in study.design.numeric]
    if not keep_order:
        numeric.sort(key=lambda name: -table[name].nunique())
    value_axis = build_value_axis(study, estimates.name)
    for name in numeric:
        others = [other for other in table if other != name]
        # An unset level has no position, unless it is a baseline at zero change.
        is_placed = table[name].notna().to_numpy()
        is_baseline = np.array([verdict == "baseline" for verdict in estimates.verdicts] or False)
        if not (is_placed | is_baseline).all() and len(table) <= MAX_ROW_COUNT:
            continue
        placed = table[is_placed].sort_values(name, kind="stable")
        groups = placed.groupby(others, dropna=False, observed=True) if others else [((), placed)]
        lines = [group.index.tolist() for _, group in groups]
        has_lines = len(lines) <= min(_MAX_LINE_COUNT, len(placed) / _MIN_POINTS_PER_LINE)
        if has_lines or len(table) > MAX_ROW_COUNT:
            layout = {"xaxis": _build_parameter_axis(study, name), "yaxis": value_axis}
            x = table[name].to_numpy()
            if has_lines:
                if others:
                    title = ", ".join(get_display_name(study, other) for other in others)
                    layout["legend"] = style.build_legend_title(title)
                return _draw_lines(study, estimates, x, lines, name, others), layout, "y"
            rows = placed.index.tolist()
            trace = _build_estimate_markers(study, estimates, rows, style.ACCENT) | {"x": x[rows]}
            if len(rows) <= MAX_ERROR_BAR_COUNT:
                trace["error_y"] = build_interval_bars(
                    trace["y"], estimates.intervals[rows], style.FAINT
                )
            return [trace], layout | {"showlegend": False}, "y"
    rows = np.argsort(-estimates.values, kind="stable")[:MAX_ROW_COUNT].tolist()
    trace = _build_estimate_markers(study, estimates, rows, style.ACCENT)
    trace |= {
        "x": trace["y"],
        "y": list(range(len(rows))),
        "error_x": build_interval_bars(trace["y"], estimates.intervals[rows], style.ACCENT),
    }
    setting_axis = build_setting_axis(study, [estimates.indices[row] for row in rows])
    if len(rows) < len(table):
        setting_axis |= style.build_axis_title(
            f"The highest {len(rows)} of {len(table):,} settings"
        )
    return [trace], {"xaxis": value_axis, "yaxis": setting_axis, "showlegend": False}, "x"


def _draw_lines(
    study: Study,
    estimates: Estimates,
    x: FloatArray,
    lines: list[list[int]],
    name: str,
    others: list[str],
) -> list[style.Trace]:
    """Draw a line with a band through each list of rows, coloured by the other parameters."""
    first_indices = [estimates.indices[rows[0]] for rows in lines]
    settings = [list_settings(study)[index] for index in first_indices]
    labels = shorten_labels(
        [", ".join(format_quantity(study, n, setting[n]) for n in others) for setting in settings],
        22,
    )
    if not others:
        colours = [style.get_parameter_colour(study.design, name)]
    elif len(others) == 1:
        scale = build_parameter_scale(study, others[0])
        positions = dict(zip(study.design.settings[others[0]].tolist(), scale.values, strict=True))
        colours = [scale.get_colour(positions.get(each[others[0]], np.nan)) for each in settings]
    else:
        colours = [style.get_category_marker(index)["color"] for index in range(len(lines))]
    bands, traces = [], []
    band_opacity = round(0.3 / np.sqrt(len(lines) + 1), 2)
    for rows, label, colour in zip(lines, labels, colours, strict=True):
        limits = np.where(
            np.isfinite(estimates.intervals), estimates.intervals, estimates.values[:, None]
        )
        red, green, blue = hex_to_rgb(colour) if colour[0] == "#" else unlabel_rgb(colour)
        shared = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "legendgroup": label}
        reversed_rows = rows[::-1]
        bands.append(
            shared
            | {
                "x": x[rows + reversed_rows],
                "y": np.append(limits[rows, 1], limits[reversed_rows, 0]),
                "fill": "toself",
                "fillcolor": f"rgba({red:.0f},{green:.0f},{blue:.0f},{band_opacity})",
                "line": {"width": 0},
                "showlegend": False,
            }
        )
        traces += [
            shared
            | {"x": x[rows], "y": estimates.values[rows], "line": {"color": colour, "width": 2.5}}
            | {"name": style.escape_text(label), "showlegend": bool(others)},
            _build_estimate_markers(study, estimates, rows, colour)
            | {"x": x[rows], "legendgroup": label},
        ]
    return bands + traces


def _build_estimate_markers(
    study: Study, estimates: Estimates, rows: list[int], colour: str
) -> style.Trace:
    """Build markers with the values as `y`; the caller supplies the other coordinate."""
    indices = [estimates.indices[row] for row in rows]
    hover = [
        f"{format_setting_hover(study, index)}<br>"
        + format_estimate_hover(
            study, estimates.name, estimates.values[row], estimates.intervals[row]
        )
        + (f"<br>{estimates.verdicts[row]}" if estimates.verdicts else "")
        for row, index in zip(rows, indices, strict=True)
    ]
    marker = {
        "color": colour,
        "size": 9,
        "symbol": estimates.get_markers(rows),
        "line": {"width": 1.5, "color": colour},
    }
    return build_hover_markers([], estimates.values[rows], indices, hover, marker, None)


def build_hover_markers(
    x: Any, y: Any, indices: list[int], hover: list[str], marker: dict[str, Any], name: str | None
) -> style.Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "name": name or "Setting",
        "showlegend": name is not None,
        "marker": marker,
        "customdata": indices,
        "hovertext": hover,
        "hoverinfo": "text",
        "cliponaxis": False,
    }


def build_interval_bars(values: FloatArray, intervals: FloatArray, colour: str) -> dict[str, Any]:
    above, below = intervals[:, 1] - values, values - intervals[:, 0]
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.5, "width": 0}


def _build_parameter_axis(study: Study, name: str) -> dict[str, Any]:
    """Use a log scale where the study does, or where it spaces the levels much more evenly."""
    levels = np.unique(study.responses.all_settings[name].dropna())
    is_log = levels[0] > 0 and len(levels) > 2
    if is_log and name not in study.design.log:
        linear_steps, log_steps = np.diff(levels), np.diff(np.log(levels))
        is_log = len(levels) <= _MAX_TICK_COUNT and (
            linear_steps.max() / linear_steps.min() > 2 * log_steps.max() / log_steps.min()
        )
    axis = style.build_axis_title(format_axis_title(study, name))
    ticks = {"tickvals": levels, "tickangle": 0} if len(levels) <= _MAX_TICK_COUNT else {}
    return axis | ticks | {"type": "log" if is_log else "linear"}


def build_value_axis(study: Study, name: str | None) -> dict[str, Any]:
    if name is None:
        return style.build_axis_title("Change in the responses") | {"rangemode": "tozero"}
    axis = style.build_axis_title(format_outcome_title(study, name))
    return axis | ({"tickformat": ".0%"} if is_proportion(study, name) else {})


def build_setting_axis(study: Study, indices: Sequence[int]) -> dict[str, Any]:
    """Label a row per setting with its values, or with the one that differs from a common base."""
    names = study.design.parameters
    if base := find_base_setting(study):
        changes = (
            {
                name: value
                for name, value in list_settings(study)[index].items()
                if value != base[name]
            }
            for index in indices
        )
        labels = [format_setting_name(study, change) or "base setting" for change in changes]
        return style.build_category_axis(labels, "") | _LABEL_STANDOFF
    labels = [
        ", ".join(format_quantity(study, name, list_settings(study)[index][name]) for name in names)
        for index in indices
    ]
    title = ", ".join(get_display_name(study, name) for name in names)
    return style.build_category_axis(labels, title) | _LABEL_STANDOFF


def format_setting_hover(study: Study, index: int) -> str:
    return style.wrap_hover_text(format_setting_name(study, list_settings(study)[index]))


def format_estimate_hover(
    study: Study, name: str | None, value: float, interval: FloatArray
) -> str:
    label = "change" if name is None else get_outcome_label(study, name)
    mean, low, high = (format_outcome(study, name, each) for each in (value, *interval))
    text = f"{label}: {mean}" + (f" ({low} to {high})" if interval[0] < interval[1] else "")
    return style.escape_text(text, 100)
