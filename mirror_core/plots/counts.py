"""The sampled settings and their response counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import format_value
from mirror_core.geometry.arrays import IntArray
from mirror_core.plots import marks, style
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.style import Trace
from mirror_core.sentences.naming import format_axis_title
from mirror_core.study.study import Study

_MAX_COLUMN_COUNT, _MAX_ROW_COUNT = 12, 16
_COUNT_SCALE = ["#f4b067", "#9db4d6", "#2f62b0"]
# Translucent, so that the text colour of either theme is readable on it.
_TILE_SCALE = ["rgba(232,137,12,0.55)", "rgba(63,127,214,0.3)"]
_HEADING = "Settings and their responses"


def plot_setting_counts(
    source: Study | ResponseSets, design: Design | None = None, overlay: Overlay = EMPTY_OVERLAY
) -> go.Figure:
    """Plot the response count of each setting. Needs no embedding or fitted study."""
    sets = source if isinstance(source, ResponseSets) else source.responses
    design = design or Design.from_settings(sets.settings)
    # Columns have the least room for labels, so they go to a numeric parameter.
    x_name = max(
        design.numeric or design.parameters[:1], key=lambda name: design.settings[name].nunique()
    )
    y_names = [name for name in design.parameters if name != x_name]
    groups = ([x_name], y_names) if design.numeric or y_names else ([], [x_name])
    (x, x_axis), (y, y_axis) = (_index_levels(source, design, names) for names in groups)
    counts, traces = sets.counts, []
    if x.max() < _MAX_COLUMN_COUNT and y.max() < _MAX_ROW_COUNT:
        traces.append(_build_tiles(x, y, counts))
        points, marker = np.column_stack([x, y]), {"opacity": 0}
        caption = "Each tile is a setting, with its number of responses."
        x_axis |= {"range": x_axis["range"][::-1]}
        if not set(y_names) & set(design.categories) and design.numeric:
            y_axis |= {"range": y_axis["range"][::-1]}
    else:
        points, marker, x_axis, y_axis = _locate_points(source, design, counts)
        caption = "Each point is a setting, with its number of responses."
    traces.append(marks.build_setting_markers(source, points, marker=marker))
    traces += marks.build_selection_markers(points, overlay)
    return style.build_figure(
        traces, _HEADING, caption, xaxis=x_axis, yaxis=y_axis, showlegend=False, hoverdistance=60
    )


def _index_levels(
    source: Study | ResponseSets, design: Design, names: Sequence[str]
) -> tuple[IntArray, Trace]:
    """Return each setting's index (m,) among the sorted combinations of `names`, and their axis."""
    ranks = np.zeros((len(design.settings), len(names) + 1), dtype=int)
    for column, name in enumerate(names):
        ranks[:, column] = pd.Index(design.get_levels(name)).get_indexer(design.settings[name])
    _, first_rows, indices = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    rows = design.settings[list(names)].iloc[first_rows[:_MAX_ROW_COUNT]].to_numpy(object)
    titles = [
        name if isinstance(source, ResponseSets) else format_axis_title(source, name)
        for name in names
    ]
    labels = [", ".join(map(format_value, row)) for row in rows]
    axis = style.build_category_axis(labels, ", ".join(titles), 24)
    return indices.ravel(), axis | {"showgrid": False, "ticks": "", "tickangle": 0}


def _build_tiles(x: IntArray, y: IntArray, counts: IntArray) -> Trace:
    grid = np.full((y.max() + 1, x.max() + 1), np.nan)
    grid[y, x] = counts
    return {
        "type": "heatmap",
        "z": grid,
        "text": [["" if np.isnan(count) else f"{count:,.0f}" for count in row] for row in grid],
        "texttemplate": "%{text}",
        "textfont": {"size": 13, "color": style.TEXT_COLOUR},
        "colorscale": _TILE_SCALE,
        "zmin": 0,
        "zmax": counts.max(),
        "showscale": False,
        "xgap": 4,
        "ygap": 4,
        "hoverinfo": "skip",
    }


def _locate_points(
    source: Study | ResponseSets, design: Design, counts: IntArray
) -> tuple[np.ndarray, Trace, Trace, Trace]:
    """Return the (m, 2) points, their marker and the two axes, for too many levels for tiles."""
    axis_source = design if isinstance(source, ResponseSets) else source
    names = design.numeric if not design.categories and len(design.numeric) <= 2 else ()
    columns = [style.locate_settings(design, name) for name in names]
    axes = [style.build_parameter_axis(axis_source, name) for name in names]
    marker: Trace = {"color": style.ACCENT}
    if not names:
        columns.append(np.arange(1, len(counts) + 1))
        axes.append(style.build_axis_title("Settings, in order"))
    if len(names) == 2:
        marker = {"color": counts, "colorscale": _COUNT_SCALE, "cmin": 0, "cmax": counts.max()}
        marker["colorbar"] = style.build_colour_bar("Responses")
    else:
        columns.append(counts)
        axes.append(style.build_axis_title("Responses") | {"range": [0, 1.1 * counts.max()]})
    return np.column_stack(columns), marker, axes[0], axes[1]
