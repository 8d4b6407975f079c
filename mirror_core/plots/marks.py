"""Traces that figures share: setting markers, the selection, and pins such as an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import Setting, format_setting
from mirror_core.plots import style
from mirror_core.plots.scales import Scale
from mirror_core.plots.style import Trace
from mirror_core.runtime.text import format_count
from mirror_core.sentences.naming import format_setting_name, get_display_name
from mirror_core.study.study import Study

SETTINGS = "settings"
"""The `meta` of a trace whose `customdata` holds indices of settings."""

PIN_STYLES = {
    "estimate": (style.HIGHLIGHT, "diamond"),
    "truth": (style.TRUTH, "square"),
    "guess": (style.ACCENT, "circle"),
}
Z_95 = 1.96


@dataclass(frozen=True, eq=False)
class Pin:
    """A labelled marker at a setting that need not have been sampled."""

    label: str
    setting: Setting
    coordinates: np.ndarray | None = None
    """Its mirror coordinates, for the figures that show the mirror."""
    kind: str = "estimate"
    """'estimate', 'truth' or 'guess'."""


@dataclass(frozen=True, eq=False)
class Overlay:
    """Annotations for a figure of settings. `selected` and `flagged` hold setting indices."""

    selected: tuple[int, ...] = ()
    flagged: tuple[int, ...] = ()
    pins: tuple[Pin, ...] = ()
    uncertainty: bool = False
    truth: np.ndarray | None = None
    """(m, c) true coordinates, for a simulation."""


EMPTY_OVERLAY = Overlay()


def build_scatter(points: np.ndarray, **options: Any) -> Trace:
    """Build a 2D or 3D scatter trace from (k, 2) or (k, 3) points."""
    kind = "scatter3d" if points.shape[1] == 3 else "scatter"
    columns = dict(zip("xyz", np.asarray(points, float).T, strict=False))
    return {"type": kind, "mode": "markers", "hoverinfo": "skip"} | columns | options


def format_hover_texts(source: Study | ResponseSets, rows: np.ndarray) -> list[str]:
    sets = source if isinstance(source, ResponseSets) else source.responses
    format_name = (
        format_setting if isinstance(source, ResponseSets) else partial(format_setting_name, source)
    )
    texts = []
    for setting, count in zip(
        sets.settings.iloc[rows].to_dict("records"), sets.counts[rows], strict=True
    ):
        lines = [style.wrap_hover_text(format_name({name: setting[name]})) for name in setting]
        texts.append("<br>".join([*lines, format_count(int(count), "response")]))
    return texts


def build_setting_markers(
    source: Study | ResponseSets, points: np.ndarray, rows: np.ndarray | None = None, **options: Any
) -> Trace:
    """Build hoverable, clickable markers for the settings `rows` of `points` (m, 2 or 3).

    Pass the study, to get its display names and units in the hovers.
    """
    rows = np.arange(len(points)) if rows is None else rows
    size = float(np.clip(70 / np.sqrt(len(points)), 5, 13)) * _get_size_factor(points)
    marker = {
        "size": size,
        "color": style.TEXT_COLOUR,
        "line": {"color": style.BACKGROUND_COLOUR, "width": 1},
    }
    return build_scatter(
        points[rows],
        **{"name": "Sampled setting"} | options | {"marker": marker | options.get("marker", {})},
        meta=SETTINGS,
        customdata=rows.tolist(),
        hovertext=format_hover_texts(source, rows),
        hoverinfo="text",
    )


def get_surface_marker_size(points: np.ndarray) -> float:
    """Return a size at which markers at (m, 2 or 3) `points` leave a surface visible."""
    return float(np.clip(50 / np.sqrt(len(points)), 3, 9)) * _get_size_factor(points)


def build_colour_marker(scale: Scale, rows: np.ndarray | slice = slice(None)) -> Trace:
    """Build marker options that colour the settings `rows` on `scale`, with its colour bar."""
    last = max(len(scale.colours) - 1, 1) if scale.is_discrete else 1
    return {
        "color": scale.values[rows],
        "colorscale": list(scale.colours) * (1 if len(scale.colours) > 1 else 2),
        "colorbar": style.build_colour_bar(scale.label) | style.build_ticks(scale.ticks),
        "line": {"color": "#3a4050", "width": 0.8},
        "cmin": 0,
        "cmax": last,
        "showscale": True,
    }


def get_axis_colours(study: Study, axis: int) -> list[str]:
    return style.NOISE_SCALE if study.noise.is_noise_axis(axis) else style.HEIGHT_SCALE


def build_error_bars(
    study: Study, overlay: Overlay, rows: np.ndarray, **axes: int
) -> dict[str, dict[str, Any]]:
    """Build 95% error bars if `overlay.uncertainty`; `x=0` maps plot axis x to mirror axis 0."""
    errors = study.noise.errors
    if not overlay.uncertainty or errors is None:
        return {}
    bar = {"color": style.MUTED, "thickness": 2, "width": 0}
    return {
        f"error_{direction}": bar | {"array": Z_95 * errors[rows, axis]}
        for direction, axis in axes.items()
        if axis < errors.shape[1]
    }


def build_selection_markers(
    points: np.ndarray, overlay: Overlay, rows: np.ndarray | None = None
) -> list[Trace]:
    """Build markers for the selected and flagged settings that are in `rows`."""
    groups: list[tuple[str, Sequence[int], str, str]] = [
        ("Selected", overlay.selected[:1], style.HIGHLIGHT, "circle"),
        ("Compared with", overlay.selected[1:], style.ACCENT, "circle"),
        ("Off the surface", overlay.flagged, "#d6336c", "square"),
    ]
    # In 3D a surface would hide most of an open ring.
    is_3d = points.shape[1] == 3
    size, suffix = (10, "") if is_3d else (20, "-open")
    options: Trace = {} if is_3d else {"cliponaxis": False}
    traces = []
    for name, members, colour, shape in groups:
        if not (indices := [index for index in members if rows is None or index in rows]):
            continue
        marker = {"size": size, "symbol": shape + suffix}
        if not is_3d:
            # A halo keeps the ring visible on a map of its own colour.
            halo = marker | {"color": style.BACKGROUND_COLOUR, "line": {"width": 7}}
            traces.append(build_scatter(points[indices], marker=halo, showlegend=False, **options))
        marker |= {"color": colour, "line": {"width": 3, "color": style.TEXT_COLOUR}}
        traces.append(build_scatter(points[indices], name=name, marker=marker, **options))
    return traces


def build_pin_marker(pin: Pin, point: Sequence[float] | np.ndarray) -> Trace:
    points = np.array([point], float)
    colour, symbol = PIN_STYLES[pin.kind]
    marker = {"size": 15 * _get_size_factor(points), "color": colour, "symbol": symbol}
    return build_scatter(
        points,
        name=style.escape_text(pin.label),
        marker=marker | {"line": {"color": style.BACKGROUND_COLOUR, "width": 1.5}},
        hovertext=style.wrap_hover_text(f"{pin.label}: {format_setting(pin.setting)}"),
        hoverinfo="text",
    )


def build_pin_markers(overlay: Overlay, over: Sequence[str], axis: int | None) -> list[Trace]:
    """Position pins at the parameters `over`, and at mirror axis `axis` unless it is None."""
    traces = []
    for pin in overlay.pins:
        parameter_values = np.array([pin.setting.get(name) for name in over], dtype=float)
        if axis is None:
            traces.append(build_pin_marker(pin, parameter_values))
        elif pin.coordinates is not None and axis < len(pin.coordinates):
            traces.append(build_pin_marker(pin, [*parameter_values, pin.coordinates[axis]]))
    return traces


def deduplicate_legend(traces: Sequence[Trace]) -> list[Trace]:
    """Keep one legend entry for each trace name."""
    first_by_name = {trace.get("name"): trace for trace in reversed(traces)}
    return [{"showlegend": trace is first_by_name[trace.get("name")]} | trace for trace in traces]


def build_parameter_line(source: Study | Design, name: str, x: Any, y: Any, hover: str) -> Trace:
    """Build a line with markers in the colour of parameter `name`."""
    design = source if isinstance(source, Design) else source.design
    label = name if isinstance(source, Design) else get_display_name(source, name)
    return {
        "type": "scatter",
        "name": style.escape_text(label),
        "x": x,
        "y": y,
        "mode": "lines+markers",
        "line": {"color": style.get_parameter_colour(design, name), "width": 3},
        "hovertemplate": f"{hover}<extra></extra>",
    }


def build_category_legend(study: Study) -> dict[str, Any]:
    """Build a legend title that names the categorical parameters."""
    names = (get_display_name(study, name) for name in study.design.categories)
    return style.build_legend_title(", ".join(names))


def build_truth_markers(points: np.ndarray) -> Trace:
    marker = {"size": 8 * _get_size_factor(points), "color": style.TRUTH, "symbol": "diamond-open"}
    return build_scatter(points, name="True mirror", marker=marker)


def build_noise_annotation(study: Study, axis: int = 0) -> list[dict[str, Any]]:
    """Build a watermark if `axis` is noise. It is in the layout, so exports include it."""
    if not study.noise.is_noise_axis(axis):
        return []
    return [
        {
            "text": "<b>NOISE</b><br>This shape is chance",
            "font": {"size": 28, "color": style.HIGHLIGHT},
            "textangle": -15,
            "opacity": 0.9,
            "showarrow": False,
            "xref": "paper",
            "yref": "paper",
            "x": 0.5,
            "y": 0.5,
        }
    ]


def _get_size_factor(points: np.ndarray) -> float:
    # WebGL draws a marker of a given size over twice as large.
    return 0.42 if points.shape[1] == 3 else 1.0
