"""Figures for choosing the mirror's dimension."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy.spatial.distance import pdist

from mirror_core.dataset.settings import format_value
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.plots import marks, style
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.runtime.labels import shorten_labels
from mirror_core.sentences.dimension import describe_negative_eigenvalues
from mirror_core.sentences.naming import get_display_name
from mirror_core.study.statistics import compute_spectrum
from mirror_core.study.study import Study

DIMENSIONS = "dimensions"
"""The `meta` of a trace whose `customdata` holds dimensions."""

_MIN_BAR_COUNT, _NEGATIVE_BAR_COUNT = 12, 3
_MAX_HEATMAP_ROWS, _MAX_PAIR_COUNT = 200, 400


def count_scree_bars(study: Study) -> int:
    """Return the number of leading dimensions that the scree plot shows."""
    count = max(_MIN_BAR_COUNT, study.dimension + 2, (study.noise.dimensions or 0) + 3)
    return min(count, len(study.responses) - 1)


def scree(study: Study) -> go.Figure:
    """Plot the eigenvalues, each split into signal and noise, and the share of signal kept.

    The most negative eigenvalues follow after a gap, if they matter.
    """
    spectrum, eigenvalues = compute_spectrum(study), study.scaling.eigenvalues
    numbers = np.arange(1, count_scree_bars(study) + 1)
    values = eigenvalues[: len(numbers)].clip(min=0)
    layers = [("Eigenvalue (noise not measured)", values, style.ACCENT)]
    if spectrum is not None:
        signal = spectrum.signal[: len(numbers)]
        layers = [
            ("Signal", signal, style.ACCENT),
            ("Noise", values - signal, style.FAINT),
        ]
    traces: list[dict[str, Any]] = [
        _build_bars(numbers, numbers, *layer) | {"meta": DIMENSIONS} for layer in layers
    ]
    # Adjacent two-digit labels would run together in a narrow figure.
    ticks = [(float(n), str(n)) for n in numbers if n < 9 or n % 2 == 0]
    if describe_negative_eigenvalues(study):
        indices = np.flatnonzero(eigenvalues < 0)[-_NEGATIVE_BAR_COUNT:]
        positions = np.minimum(indices + 1, len(numbers) + 2 + np.arange(len(indices)))
        negative = eigenvalues[indices]
        traces.append(_build_bars(positions, indices + 1, "Negative", negative, style.HIGHLIGHT))
        ticks += zip(positions.tolist(), map(str, indices + 1), strict=True)
    top = values[min(study.elbow, len(values)) - 1] + 0.05 * values[0]
    marker = {"symbol": "triangle-down", "size": 13, "color": style.TEXT_COLOUR}
    traces.append(marks.build_scatter(np.array([[study.elbow, top]]), name="Elbow", marker=marker))
    band = {"type": "rect", "x0": 0.5, "x1": study.dimension + 0.5, "y0": 0, "y1": 1}
    band |= {"yref": "paper", "fillcolor": "rgba(63,127,214,0.12)", "line": {"width": 0}}
    y_axis = style.build_axis_title("Eigenvalue") | {"zeroline": True, "zerolinecolor": style.FAINT}
    y_range = [1.05 * min(0, *(min(trace["y"]) for trace in traces)), 1.12 * values[0] or 1]
    layout: dict[str, Any] = {}
    if spectrum is not None and (shares := spectrum.cumulative_share) is not None:
        traces.append(_build_share_line(numbers, shares[: len(numbers)]))
        layout["annotations"] = [_build_share_label(study.dimension, shares[study.dimension - 1])]
        # Both y axes have their zero at one height.
        layout["yaxis2"] = style.build_axis_title("Signal kept") | {
            "overlaying": "y",
            "side": "right",
            "range": [1.12 * y_range[0] / y_range[1], 1.12],
            "tickvals": [0, 0.25, 0.5, 0.75, 1],
            "tickformat": ".0%",
            "showgrid": False,
        }
    return style.build_figure(
        traces,
        "Scree plot",
        "Each bar is how much the settings differ along one dimension. Grey is sampling noise."
        if spectrum is not None
        else "Each bar is how much the settings differ along one dimension.",
        xaxis=style.build_axis_title("Dimension")
        | style.build_ticks(ticks)
        | {"tickangle": 0, "tickfont": {"size": 12}, "showspikes": False, "fixedrange": True},
        yaxis=y_axis | {"range": y_range},
        shapes=[band | {"layer": "below", "name": "In use", "showlegend": True}],
        barmode="relative",
        hovermode="x unified",
        legend={"traceorder": "normal"},
        **layout,
    )


def _build_bars(
    positions: IntArray, numbers: IntArray, name: str, values: FloatArray, colour: str
) -> style.Trace:
    return {
        "type": "bar",
        "name": name,
        "x": positions,
        "y": values,
        "width": 0.8,
        "marker": {"color": colour, "line": {"width": 0}},
        "customdata": numbers.tolist(),
        "hovertemplate": "%{y:.3g}",
    }


def _build_share_line(numbers: IntArray, shares: FloatArray) -> style.Trace:
    return marks.build_scatter(
        np.column_stack([numbers, shares]),
        name="Signal kept",
        yaxis="y2",
        mode="lines+markers",
        line={"color": style.TRUTH, "width": 2.5},
        hoverinfo="y",
        hovertemplate="%{y:.0%}",
    )


def _build_share_label(dimension: int, share: float) -> dict[str, Any]:
    """An annotation has a background, so it stays readable over a bar."""
    position = {"x": dimension, "y": share, "yref": "y2", "xanchor": "left", "yanchor": "top"}
    return position | {
        "text": f"<b>{share:.0%} kept</b>",
        "xshift": 10,
        "yshift": -4,
        "showarrow": False,
        "bgcolor": style.BACKGROUND_COLOUR,
        "bordercolor": style.TRUTH,
        "borderpad": 2,
    }


def recovery_errors(study: Study) -> go.Figure | None:
    """Plot Algorithm 2's leave-one-out error by dimension; None if there is no surface."""
    curve = study.recovery_errors if study.design.rank else None
    if curve is None:
        return None
    traces = [
        marks.build_parameter_line(
            study, name, curve.dimensions, errors, "%{y:.1%} in %{x} dimensions"
        )
        for name, errors in curve.errors.items()
    ]
    current_line: style.Trace = {
        "type": "line",
        "x0": study.recovery_dimension,
        "x1": study.recovery_dimension,
    }
    current_line |= {
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"dash": "dot", "color": style.MUTED},
    }
    return style.build_figure(
        traces,
        "Recovery error by dimension",
        "How far Algorithm 2 misses a hidden setting; lower is better.",
        xaxis=style.build_axis_title("Dimension") | {"dtick": 1},
        yaxis=style.build_axis_title("Error, share of range")
        | {"tickformat": "~%", "rangemode": "tozero"},
        shapes=[current_line | {"name": "In use", "showlegend": True}],
    )


def distance_heatmap(study: Study, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure:
    sets = study.responses
    rows = sample_indices(len(sets), _MAX_HEATMAP_ROWS)
    positions = np.zeros(len(sets))
    positions[rows] = np.arange(len(rows))
    diagonal = np.column_stack([positions, positions])
    cells = {
        "type": "heatmap",
        "z": study.distances[np.ix_(rows, rows)].astype(np.float32),
        "colorscale": style.SEQUENTIAL_SCALE,
        "colorbar": style.build_colour_bar("Distance"),
        "hoverinfo": "skip",
    }
    # A heatmap reports no setting index on click, so transparent markers cover its diagonal.
    targets = marks.build_setting_markers(
        study, diagonal, rows, marker={"opacity": 0}, showlegend=False
    )
    first = sets.settings.columns[0]
    starts = np.flatnonzero(~sets.settings[first].iloc[rows].duplicated())
    starts = starts[:: -(-len(starts) // 9)]
    labels = [format_value(sets.get_setting(rows[index])[first]) for index in starts]
    axis = style.build_axis_title(f"Settings, by {get_display_name(study, first)}") | {
        "tickvals": starts,
        "ticktext": [style.escape_text(label, 14) for label in shorten_labels(labels, 14)],
        "showgrid": False,
    }
    limits = [-0.5, len(rows) - 0.5]
    sample = f" It shows {len(rows)} of the {len(sets):,}." if len(rows) < len(sets) else ""
    return style.build_figure(
        [cells, targets, *marks.build_selection_markers(diagonal, overlay, rows)],
        "Distances between settings",
        f"Dark cells are pairs of settings with similar responses.{sample}",
        xaxis=style.build_axis_title("The same settings")
        | {"range": limits, "showticklabels": False, "showgrid": False, "ticks": ""},
        yaxis=axis | {"range": limits[::-1]},
        hovermode="y",
    )


def fidelity(study: Study) -> go.Figure:
    """Plot each pair's distance in the mirror against the measured one, both without noise."""
    spectrum, pairs = compute_spectrum(study), np.triu_indices(len(study.distances), 1)
    if spectrum is None:
        points = np.column_stack([study.distances[pairs], pdist(study.mirror.coordinates)])
        caption, suffix = "Pairs fall below the line by noise, and by dimensions left out.", ""
    else:
        measured = spectrum.correct_distances(study.distances)
        drawn = spectrum.compute_signal_distances(study.dimension)
        points = np.column_stack([measured[pairs], drawn[pairs]])
        caption = (
            "A faithful mirror lies on the line. Pairs below it differ in dimensions left out."
        )
        suffix = ", less noise"
    if (pair_count := len(points)) > _MAX_PAIR_COUNT:
        points = points[sample_indices(pair_count, _MAX_PAIR_COUNT)]
        caption += f" It shows {len(points)} of the {pair_count:,} pairs."
    marker = {"size": 5 if len(points) > 200 else 9, "color": style.ACCENT, "opacity": 0.6}
    return style.build_figure(
        [
            marks.build_scatter(points, name="Pair of settings", marker=marker),
            build_identity_line(0, points.max(), "Drawn exactly"),
        ],
        "Mirror distances against measured ones",
        caption,
        xaxis=style.build_axis_title(f"Measured distance{suffix}"),
        yaxis=style.build_axis_title("Distance in the mirror"),
    )


def build_identity_line(low: float, high: float, name: str) -> style.Trace:
    line = {"color": style.MUTED, "dash": "dash", "width": 1.5}
    return marks.build_scatter(
        np.array([[low, low], [high, high]]), name=name, mode="lines", line=line
    )
