"""Plotly traces for a coloured surface or curve, in 2D or 3D."""

import numpy as np
from plotly.colors import sample_colorscale

from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.plots import marks, style
from mirror_core.plots.polylines import join_paths
from mirror_core.plots.scales import Scale
from mirror_core.plots.style import Trace

_LIGHTING = {"ambient": 0.85, "diffuse": 0.3, "specular": 0.05, "fresnel": 0}
_BAND_COUNT, _ISO_LINE_OFFSET = 32, 0.008
_EDGES = [[0, 1], [1, 2], [2, 0]]
# The theme does not replace this white, as it would `style.BACKGROUND_COLOUR`.
_ISO_LINE_COLOUR = "#fefefe"


def build_part_traces(
    vertices: FloatArray, triangles: IntArray, values: FloatArray, scale: Scale
) -> list[Trace]:
    """Draw (k, 2 or 3) `vertices`, coloured by their (k,) `values` on `scale`.

    With (t, 3) `triangles` that is a surface with an iso-line at each tick, and else a curve.
    """
    colour = None
    if np.isnan(values).any():
        colour = style.MUTED
    elif scale.is_discrete or np.ptp(values) < 1e-9:
        colour = _get_colour(scale, values[0])
    if not len(triangles):
        return _build_curve(vertices, values, scale, colour)
    if vertices.shape[1] == 3:
        mesh = dict(zip("xyzijk", [*vertices.T, *triangles.T], strict=True))
        mesh |= {"type": "mesh3d", "hoverinfo": "skip", "lighting": _LIGHTING, "showscale": False}
        gradient = {"intensity": values, "colorscale": scale.colours, "cmin": 0, "cmax": 1}
        fills = [mesh | ({"color": colour} if colour else gradient)]
    else:
        fills = _build_bands(vertices, triangles, values, scale, colour)
    if colour:
        return fills
    lines = trace_iso_lines(vertices, triangles, values, [position for position, _ in scale.ticks])
    if vertices.shape[1] == 3:
        # A copy on each side of the surface, since a line exactly on it is half hidden.
        offset = [0, 0, _ISO_LINE_OFFSET * np.ptp(vertices[:, 2])]
        lines = np.concatenate([lines + offset, lines - offset])
    else:
        lines = join_paths(lines)
    line = {"color": _ISO_LINE_COLOUR, "width": 3 if vertices.shape[1] == 3 else 1.2}
    return [*fills, marks.build_scatter(lines, mode="lines", line=line, showlegend=False)]


def trace_iso_lines(
    vertices: FloatArray, triangles: IntArray, values: FloatArray, levels: list[float]
) -> FloatArray:
    """Marching triangles: return the segments on which the (k,) `values` equal each level.

    The result has the columns of `vertices`, with a row of NaN after each segment.
    """
    edges, width = triangles[:, _EDGES], vertices.shape[1]
    segments = [np.zeros((0, 2, width))]
    # A level at the end of the scale is moved inside, so that the boundary gets its line.
    for level in np.clip(levels, 1e-6, 1 - 1e-6):
        differences = values[edges] - level
        is_crossed = (differences[..., 0] < 0) != (differences[..., 1] < 0)
        ends, offsets = vertices[edges[is_crossed]], differences[is_crossed]
        fractions = offsets[:, :1] / (offsets[:, :1] - offsets[:, 1:])
        crossings = ends[:, 0] + fractions * (ends[:, 1] - ends[:, 0])
        # Each segment starts on its rising edge, so that it continues the one before it.
        is_reversed = offsets[::2, :1, None] >= 0
        crossings = crossings.reshape(-1, 2, width)
        segments.append(np.where(is_reversed, crossings[:, ::-1], crossings))
    pairs = np.concatenate(segments)
    return np.concatenate([pairs, pairs[:, :1] * np.nan], axis=1).reshape(-1, width)


def clip_triangles(
    vertices: FloatArray, triangles: IntArray, values: FloatArray, low: float, high: float
) -> FloatArray:
    """Return the polygons in which the linear `values` lie in [`low`, `high`], NaN after each.

    Each polygon is convex, so it is the parts of its triangle's edges that lie in the band.
    """
    corner_values = values[triangles]
    triangles = triangles[(corner_values.max(axis=1) > low) & (corner_values.min(axis=1) <= high)]
    ends, end_values = vertices[triangles[:, _EDGES]], values[triangles[:, _EDGES]]
    starts, rises = end_values[..., :1], np.diff(end_values)
    with np.errstate(invalid="ignore", divide="ignore"):
        fractions = np.where(rises == 0, [0, 1], (end_values.clip(low, high) - starts) / rises)
    points = ends[:, :, :1] + fractions[..., None] * np.diff(ends, axis=2)
    is_in_band = (end_values.max(axis=2) >= low) & (end_values.min(axis=2) <= high)
    rows = np.concatenate([points.reshape(-1, 6, 2), np.full((len(points), 1, 2), np.nan)], axis=1)
    return rows[np.column_stack([is_in_band.repeat(2, axis=1), np.ones(len(points), bool)])]


def _get_colour(scale: Scale, value: float) -> str:
    if scale.is_discrete:
        return scale.colours[round(value)]
    return sample_colorscale(list(scale.colours), float(np.clip(value, 0, 1)))[0]


def _build_bands(
    vertices: FloatArray, triangles: IntArray, values: FloatArray, scale: Scale, colour: str | None
) -> list[Trace]:
    """Fill a 2D mesh with bands of one colour each, since Plotly has no 2D mesh trace."""
    sides = vertices[triangles[:, 1:]] - vertices[triangles[:, :1]]
    # With one orientation, overlapping polygons do not cancel each other's fill.
    triangles = np.where(np.linalg.det(sides)[:, None] < 0, triangles[:, ::-1], triangles)
    limits = np.linspace(-1e-6, 1 + 1e-6, 2 if colour else _BAND_COUNT + 1)
    values = np.zeros(len(vertices)) if colour else values
    traces = []
    for low, high in zip(limits[:-1], limits[1:], strict=True):
        if len(polygons := clip_triangles(vertices, triangles, values, low, high)):
            outline = join_paths(polygons, closed=True)
            fill = colour or _get_colour(scale, (low + high) / 2)
            line = {"color": fill, "width": 0.7, "simplify": False}
            options = {"fill": "toself", "fillcolor": fill, "opacity": 0.55 if colour else 1}
            traces.append(
                marks.build_scatter(outline, mode="lines", line=line, showlegend=False, **options)
            )
    return traces


def _build_curve(
    vertices: FloatArray, values: FloatArray, scale: Scale, colour: str | None
) -> list[Trace]:
    is_3d = vertices.shape[1] == 3
    line: Trace = {"color": colour or style.FAINT, "width": 7 if is_3d else 3}
    if is_3d and not colour:
        line |= {"color": values, "colorscale": scale.colours, "cmin": 0, "cmax": 1}
    return [marks.build_scatter(vertices, mode="lines", line=line, showlegend=False)]
