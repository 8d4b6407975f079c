"""A mirror axis over two parameters, as a 3D surface or a contour map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.geometry.mirror import Mirror
from mirror_core.plots import marks, mesh_traces, scales, style, tessellation
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.mesh_parts import tessellate_mirror
from mirror_core.plots.scales import Scale
from mirror_core.plots.style import Trace
from mirror_core.runtime.labels import shorten_labels
from mirror_core.sentences.dimension import HEIGHT_SENTENCE
from mirror_core.sentences.naming import format_setting_name
from mirror_core.study.study import Study

_CONTOUR_STEPS = 49
_MIN_CORRELATION = 0.4
_ASPECT_RATIO = (1.15, 1.15, 0.75)


@dataclass(frozen=True, eq=False)
class SurfaceSlice:
    """One axis of a mirror over two parameters, with the others at `fixed_values`."""

    study: Study
    mirror: Mirror
    axis: int
    over: list[str]
    fixed_values: Setting
    colour: Scale | None

    @cached_property
    def parameter_values(self) -> FloatArray:
        design = self.mirror.design
        return np.column_stack([style.locate_settings(design, name) for name in self.over])

    @cached_property
    def rows(self) -> IntArray:
        return tessellation.find_slice_indices(self.mirror.design, self.over, self.fixed_values)

    def format_caption(self, flat: bool) -> str:
        design = self.mirror.design
        names = design.parameters if flat else design.numeric
        fixed = {name: self.fixed_values[name] for name in names if name not in self.over}
        suffix = f" At {format_setting_name(self.study, fixed)}." if fixed else ""
        if not flat:
            return HEIGHT_SENTENCE + suffix
        if self.colour is not None:
            return f"Lines join settings of one height; close lines mean fast change.{suffix}"
        return f"Similar colours mean similar responses; close lines mean fast change.{suffix}"

    def build_scene(self, overlay: Overlay) -> tuple[list[Trace], dict[str, Any]]:
        study, axis, rows = self.study, self.axis, self.rows
        points = np.column_stack([self.parameter_values, self.mirror.coordinates[:, axis]])
        bars = marks.build_error_bars(study, overlay, rows, z=axis)
        traces = [*self._build_meshes(), self._build_markers(points, rows, **bars)]
        if overlay.truth is not None and axis < overlay.truth.shape[1]:
            true_points = np.column_stack([self.parameter_values, overlay.truth[:, axis]])
            traces.append(marks.build_truth_markers(true_points[rows]))
        traces += marks.build_selection_markers(points, overlay, rows)
        traces += marks.build_pin_markers(overlay, self.over, axis)
        # One range for every slice and surface, so that they can be compared.
        low, high = self._compute_height_range(overlay)
        limits = np.array([low, high]) + (0.08 * (high - low) or 1) * np.array([-1, 1])
        # A marker alone is hard to find on a surface of its own colour.
        for index in np.intersect1d(overlay.selected, rows).astype(int):
            ends = np.column_stack([self.parameter_values[[index, index]], limits])
            line = {"color": style.TEXT_COLOUR, "width": 3}
            traces.append(marks.build_scatter(ends, mode="lines", line=line, showlegend=False))
        height = style.build_axis_title(style.format_axis_name(axis))
        height |= {"range": limits, "tickvals": scales.compute_round_ticks(low, high, 4.5)}
        axes = [style.build_parameter_axis(study, name, in_3d=True) for name in self.over]
        # The legend lies over the scene's empty top, so it takes no height from the scene.
        legend = {"y": 1, "yanchor": "top", "bgcolor": "rgba(0,0,0,0)"}
        if study.design.categories and self.colour is None:
            legend |= marks.build_category_legend(study)
        for each in (*axes, height):
            each["title"]["font"] = {"size": 13}
        scene = style.build_scene_layout([*axes, height], _ASPECT_RATIO)
        for side, values in zip("xy", self.parameter_values.T, strict=True):
            # The camera looks from the lowest corner, so that the surface faces it.
            if _falls_with(points[:, 2], values):
                scene["camera"]["eye"][side] *= -1
        return traces, {"scene": scene, "legend": legend}

    def build_contour_map(self, overlay: Overlay) -> tuple[list[Trace], dict[str, Any]]:
        design, over = self.mirror.design, self.over
        table = tessellation.build_setting_grid(design, over, self.fixed_values, _CONTOUR_STEPS)
        heights = self.mirror.predict(table, bridge_holes=False)[:, self.axis]
        contour, label = build_contour(table, over, heights), style.format_axis_name(self.axis)
        if self.colour is None:
            low, high = self._compute_height_range()
            contour |= {"zmin": low, "zmax": high, "colorbar": style.build_colour_bar(label)}
            contour["colorscale"] = marks.get_axis_colours(self.study, self.axis)
        else:
            contour |= {"contours": {"coloring": "none"}, "line": {"color": style.MUTED}}
            contour["name"] = label
        in_category = tessellation.find_category_indices(design, self.fixed_values)
        rows = np.intersect1d(self.rows, in_category)
        traces = [
            contour,
            self._build_markers(self.parameter_values, rows),
            *marks.build_selection_markers(self.parameter_values, overlay, rows),
            *marks.build_pin_markers(overlay, over, None),
        ]
        return traces, build_plane_layout(self.study, over)

    def _build_markers(self, points: FloatArray, rows: IntArray, **options: Any) -> Trace:
        marker: Trace = {"size": marks.get_surface_marker_size(points)}
        # In a scene, the legend's marker would be too small to see.
        options["showlegend"] = points.shape[1] == 2
        if self.colour is not None:
            marker |= marks.build_colour_marker(self.colour, rows)
            marker |= {"size": 15} if points.shape[1] == 2 else {}
        return marks.build_setting_markers(self.study, points, rows, marker=marker, **options)

    def _compute_height_range(self, overlay: Overlay = EMPTY_OVERLAY) -> tuple[float, float]:
        axis, errors = self.axis, self.study.noise.errors
        heights = self.study.scaling.get_coordinates(axis + 1)[:, axis]
        max_error = 0.0
        if overlay.uncertainty and errors is not None and axis < errors.shape[1]:
            max_error = marks.Z_95 * errors[:, axis].max()
        pinned = [trace["z"][0] for trace in marks.build_pin_markers(overlay, self.over, axis)]
        all_heights = np.concatenate([heights, self.mirror.coordinates[:, axis], pinned])
        return np.nanmin(all_heights) - max_error, np.nanmax(all_heights) + max_error

    def _build_meshes(self) -> list[Trace]:
        """Colour each surface by `colour`, or else by its category, or else by its height."""
        mirror, design, traces = self.mirror, self.mirror.design, []
        colours = marks.get_axis_colours(self.study, self.axis)
        height_scale = scales.build_measure_scale(
            "", np.array(self._compute_height_range()), colours
        )
        linear = Mirror(design, self.colour.values[:, None]) if self.colour else mirror
        parts = [
            part
            for part in tessellate_mirror(mirror, self.fixed_values)
            if len(part.triangles) and set(self.over) <= set(part.parameters)
        ]
        labels = shorten_labels(", ".join(part.category.values()) for part in parts)
        for index, part in enumerate(parts):
            unit = design.patches[part.patch_index].to_unit(part.points)
            heights = part.evaluate_mirror(mirror)[:, self.axis]
            base = tessellation.convert_unit_coordinates(design, unit, self.over)
            scale, values, legend = height_scale, height_scale.normalize_values(heights), {}
            if self.colour:
                scale, values = self.colour, part.evaluate_mirror(linear)[:, 0]
            elif part.category:
                colour = style.get_category_marker(index)["color"]
                scale, values = replace(scale, colours=[colour], is_discrete=True), 0 * heights
                legend = {"name": style.escape_text(labels[index]), "showlegend": True}
                legend["opacity"] = 0.75
            vertices = np.column_stack([base, heights])
            mesh, *lines = mesh_traces.build_part_traces(vertices, part.triangles, values, scale)
            traces += [mesh | legend, *lines]
        return traces


def _falls_with(heights: FloatArray, values: FloatArray) -> bool:
    """Whether the correlation of the two (m,) arrays is clearly negative."""
    covariance = np.mean((heights - heights.mean()) * (values - values.mean()))
    return bool(covariance < -_MIN_CORRELATION * heights.std() * values.std())


def build_contour(table: pd.DataFrame, over: Sequence[str], heights: np.ndarray) -> Trace:
    """Build a filled contour of `heights` on a square `table` from `build_setting_grid`."""
    steps = round(len(table) ** 0.5)
    return {
        "type": "contour",
        "x": table[over[0]].to_numpy()[:steps],
        "y": table[over[1]].to_numpy()[::steps],
        "z": heights.reshape(steps, steps),
        "line": {"color": "rgba(40,40,40,0.3)", "width": 0.6},
        "ncontours": 16,
        "connectgaps": False,
        "hoverinfo": "skip",
    }


def build_plane_layout(source: Study | Design, over: Sequence[str]) -> dict[str, Any]:
    """Build padded x and y axes for the two parameters `over`."""
    design, layout = source if isinstance(source, Design) else source.design, {}
    for key, name in zip(("xaxis", "yaxis"), over, strict=True):
        positions = style.locate_settings(design, name)
        positions = np.log10(positions) if name in design.log else positions
        padding = 0.04 * np.ptp(positions)
        span = {"range": [positions.min() - padding, positions.max() + padding], "showgrid": False}
        layout[key] = style.build_parameter_axis(source, name) | span
    return layout
