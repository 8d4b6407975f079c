"""The mirror in its own space: a point per setting, on a filled surface with iso-lines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mirror_core.geometry.arrays import FloatArray
from mirror_core.geometry.mirror import Mirror
from mirror_core.plots import marks, mesh_traces, style, tessellation
from mirror_core.plots.camera import Camera, is_rough, select_mirror_camera
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.mesh_parts import select_slices, tessellate_mirror
from mirror_core.plots.scales import Scale, build_colour_scale, build_parameter_scale
from mirror_core.plots.style import Trace
from mirror_core.runtime.errors import MirrorError
from mirror_core.sentences.dimension import DISTANCE_SENTENCE, HEIGHT_SENTENCE
from mirror_core.sentences.naming import format_quantity
from mirror_core.study.statistics import compute_spectrum
from mirror_core.study.study import Study

_MAX_LABEL_COUNT, _MIN_LABEL_DISTANCE = 16, 0.12
_MIN_SIGNAL_SHARE = 0.25
"""Of the second eigenvalue. With less signal, noise makes the surface rough in its own space."""
_SCENE_HEIGHT, _SCENE_WIDTH = 1.8, 2.0
"""The extent of the projected points, where an orthographic scene is 2 units high."""


def is_one_dimensional(study: Study) -> bool:
    """Whether a second axis would add mostly noise, or the user has chosen one dimension."""
    if study.dimension > 1:
        return False
    if study.choices.dimension or study.scaling.axes.shape[1] < 2 or study.noise.is_noise_axis(1):
        return True
    spectrum = compute_spectrum(study)
    threshold = _MIN_SIGNAL_SHARE * study.scaling.eigenvalues[1]
    return spectrum is not None and bool(spectrum.signal[1] < threshold)


def describe_default_view(study: Study) -> str:
    """Say how to read the view that the mirror opens on."""
    return HEIGHT_SENTENCE if is_one_dimensional(study) else DISTANCE_SENTENCE


def space(
    study: Study,
    colour: str | pd.Series | None = None,
    *,
    axes: Sequence[int] | None = None,
    flat: bool = False,
    overlay: Overlay = EMPTY_OVERLAY,
) -> go.Figure:
    """Plot up to three mirror axes (two if `flat`), coloured by a parameter or a named series.

    By default a mirror of two dimensions is lifted by its third axis. A single axis is drawn
    against the colour. A surface that noise would make rough is drawn as a B-spline.
    """
    scale = build_colour_scale(study, colour)
    requested_axes = list(axes or range(1 if is_one_dimensional(study) else 3))
    if min(requested_axes) < 0:
        raise MirrorError("unknown_axis", t"`axes` must be >= 0; got {requested_axes}.")
    axes = requested_axes[: 2 if flat else 3]
    kind = "spline" if is_rough(study) else study.choices.surface
    mirror = study.get_mirror(max(study.dimension, max(axes) + 1), kind)
    points = mirror.coordinates[:, axes]
    is_ablation = colour is None and study.design.one_at_a_time and not study.design.categories
    heading = f"The mirror, coloured by {scale.label}"
    caption = "The closer two settings lie, the more alike their responses."
    if len(axes) == 1:
        points = np.column_stack([points, scale.values])
        traces, layout = [], _build_strip_layout(scale, axes[0])
        caption = "The closer two settings lie from left to right, the more alike."
    else:
        traces = _build_part_traces(study, mirror, axes, None if is_ablation else scale)
        layout = _build_equal_aspect_layout(study, points, axes)
        caption += " The surface is smoothed." * (kind == "spline")
    if is_ablation and len(axes) > 1:
        heading = "The mirror, with a line for each parameter"
        traces.append(_build_ablation_markers(study, points, overlay, axes))
    else:
        traces += _build_markers(study, points, scale, overlay, axes)
        if scale.is_discrete and len(axes) > 1:
            layout["legend"] = layout.get("legend", {}) | style.build_legend_title(scale.label)
    traces += _build_overlay_traces(points, overlay, axes)
    return style.build_figure(
        traces,
        heading,
        caption,
        flattened=flat and len(requested_axes) > 2,
        annotations=marks.build_noise_annotation(study, min(axes)) or _mark_noise_axes(study, axes),
        **layout,
    )


def _build_part_traces(
    study: Study, mirror: Mirror, axes: list[int], scale: Scale | None
) -> list[Trace]:
    """Build the surfaces and curves. With no `scale`, each curve has its parameter's colour."""
    traces = []
    linear = Mirror(mirror.design, scale.values[:, None]) if scale else mirror
    for part in select_slices(tessellate_mirror(mirror), scale.parameter if scale else None):
        vertices = part.evaluate_mirror(mirror)[:, axes]
        if scale:
            values = part.evaluate_mirror(linear)[:, 0]
            traces += mesh_traces.build_part_traces(vertices, part.triangles, values, scale)
        else:
            name = part.parameters[0]
            line = {"color": style.get_parameter_colour(study.design, name), "width": 5}
            label = style.escape_text(build_parameter_scale(study, name).label)
            traces.append(marks.build_scatter(vertices, mode="lines", line=line, name=label))
    return traces


def _build_markers(
    study: Study, points: FloatArray, scale: Scale, overlay: Overlay, axes: list[int]
) -> list[Trace]:
    """Build one trace for a continuous scale, or one per level of a discrete scale."""
    directions = dict(zip("xyz", axes, strict=False))
    is_strip = len(axes) == 1
    groups: list[tuple[np.ndarray, Trace]] = []
    if not scale.is_discrete:
        rows = np.flatnonzero(np.isfinite(scale.values))
        marker: Trace = marks.build_colour_marker(scale, rows) | {"showscale": not is_strip}
        if study.design.rank > 1 and not is_strip:
            marker["size"] = marks.get_surface_marker_size(points)
        if len(axes) == 3:
            # A scene is limited by its width, so the colour bar lies below it.
            marker["colorbar"] |= {"orientation": "h", "y": 0, "yanchor": "top", "len": 0.7}
            marker["colorbar"]["title"]["side"] = "top"
        groups.append((rows, {"marker": marker, "showlegend": False}))
    for level, text in scale.ticks if scale.is_discrete else []:
        marker = style.get_category_marker(int(level))
        options = {"name": style.escape_text(text), "marker": marker, "showlegend": not is_strip}
        groups.append((np.flatnonzero(scale.values == level), options))
    if len(missing := np.flatnonzero(np.isnan(scale.values))):
        name = f"{style.escape_text(scale.label)}: {style.escape_text(scale.texts[missing[0]])}"
        groups.append((missing, {"name": name, "marker": {"color": style.MUTED}}))
        points[missing] = np.nan_to_num(points[missing], nan=style.UNSET_POSITION)
    traces = []
    for rows, options in groups:
        options |= marks.build_error_bars(study, overlay, rows, **directions)
        if len(set(scale.texts)) == len(points) <= _MAX_LABEL_COUNT and not is_strip:
            texts = _drop_crowded_labels(points, scale.texts)
            options |= _build_text_options([texts[row] for row in rows], len(axes))
        traces.append(marks.build_setting_markers(study, points, rows, **options))
    return traces


def _build_ablation_markers(
    study: Study, points: FloatArray, overlay: Overlay, axes: list[int]
) -> Trace:
    """Colour and label each setting by the parameter in which it differs from the base."""
    design, rows = study.design, np.arange(len(points))
    base = tessellation.find_central_setting(design)
    texts, colours = [], []
    for setting in design.settings.to_dict("records"):
        name = next((name for name in setting if setting[name] != base[name]), None)
        texts.append("base" if name is None else format_quantity(study, name, setting[name]))
        colours.append(style.MUTED if name is None else style.get_parameter_colour(design, name))
    options = marks.build_error_bars(study, overlay, rows, **dict(zip("xyz", axes, strict=False)))
    options |= _build_text_options(_drop_crowded_labels(points, texts), len(axes))
    marker = {"color": colours}
    return marks.build_setting_markers(study, points, marker=marker, showlegend=False, **options)


def _drop_crowded_labels(points: FloatArray, texts: list[str]) -> list[str]:
    """Keep labels from the outside in, while their points are far enough apart to be read."""
    min_distance = _MIN_LABEL_DISTANCE * np.ptp(points, axis=0).max()
    kept: list[int] = []
    for index in np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1)):
        if (np.linalg.norm(points[kept] - points[index], axis=1) >= min_distance).all():
            kept.append(index)
    return [text if index in kept else "" for index, text in enumerate(texts)]


def _build_text_options(texts: list[str], axis_count: int) -> Trace:
    escape = style.escape_scene_text if axis_count == 3 else style.escape_text
    options = {"mode": "markers+text", "text": list(map(escape, texts))}
    if axis_count == 3:
        return options | {"textposition": "top center"}
    return options | {"textposition": "middle right", "cliponaxis": False}


def _build_overlay_traces(points: FloatArray, overlay: Overlay, axes: list[int]) -> list[Trace]:
    traces = marks.build_selection_markers(points, overlay)
    if overlay.truth is not None and len(axes) > 1 and max(axes) < overlay.truth.shape[1]:
        traces.append(marks.build_truth_markers(overlay.truth[:, axes]))
    for pin in overlay.pins:
        if pin.coordinates is not None and max(axes) < len(pin.coordinates):
            point = pin.coordinates[axes]
            if len(axes) == 1:
                # A strip's rows are not coordinates: use the row of the nearest setting.
                point = np.append(point, points[np.abs(points[:, 0] - point).argmin(), 1])
            traces.append(marks.build_pin_marker(pin, point))
    return traces


def _mark_noise_axes(study: Study, axes: list[int]) -> list[dict[str, Any]]:
    """A scene has no axis titles, so a note in its corner names the first axis that is noise."""
    noise_axes = [axis for axis in axes if study.noise.is_noise_axis(axis)]
    if len(axes) < 3 or not noise_axes:
        return []
    position = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "showarrow": False}
    font = {"size": 13, "color": style.HIGHLIGHT}
    return [position | {"text": f"Axis {noise_axes[0] + 1}: noise", "font": font}]


def _build_strip_layout(scale: Scale, axis: int) -> dict[str, Any]:
    ticks = scale.ticks + [(style.UNSET_POSITION, "none")] * bool(np.isnan(scale.values).any())
    y_axis = style.build_axis_title(scale.label) | style.build_ticks(ticks)
    if scale.is_discrete:
        y_axis["range"] = [len(scale.ticks) - 0.4, -0.6]
    return {"xaxis": style.build_axis_title(style.format_axis_name(axis)), "yaxis": y_axis}


def _build_equal_aspect_layout(study: Study, points: FloatArray, axes: list[int]) -> dict[str, Any]:
    """Give all axes one scale, so that plotted distances are proportional to mirror distances."""
    if len(axes) == 2:
        x_axis, y_axis = (
            style.build_axis_title(
                style.format_axis_name(axis) + " (noise)" * study.noise.is_noise_axis(axis)
            )
            for axis in axes
        )
        return {"xaxis": x_axis, "yaxis": y_axis | {"scaleanchor": "x"}}
    low, high = points.min(axis=0), points.max(axis=0)
    spans = 1.06 * np.maximum(high - low, 0.2 * (high - low).max() or 1)
    centre, camera = (low + high) / 2, select_mirror_camera(study, tuple(axes))
    ranges = np.column_stack([centre - spans / 2, centre + spans / 2])
    extents = 2 * np.abs((points - centre) @ camera.basis[:2].T).max(axis=0)
    zoom = 1 / (max(extents / [_SCENE_WIDTH, _SCENE_HEIGHT]) or 1)
    # The axes have no units, so only a grid is kept, as a cue for depth.
    appearance = {"showticklabels": False, "gridcolor": "#c9ced8", "title": {"text": ""}}
    scene_axes = [appearance | {"range": limits} for limits in ranges.tolist()]
    scene_axes[2] |= {"showgrid": False}
    scene = style.build_scene_layout(scene_axes, (zoom * spans).tolist())
    return {
        "scene": scene | {"camera": _convert_camera(camera)},
        "legend": {"itemsizing": "constant"},
    }


def _convert_camera(camera: Camera) -> dict[str, Any]:
    eye = dict(zip("xyz", (2.5 * camera.basis[2]).tolist(), strict=True))
    return {
        "eye": eye,
        "center": {"x": 0, "y": 0, "z": 0},
        "up": {"x": 0, "y": 0, "z": 1},
        "projection": {"type": "orthographic"},
    }
