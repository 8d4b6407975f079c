"""2D coordinates for every setting: parameter values if possible, else mirror coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import format_value
from mirror_core.plots import marks, style
from mirror_core.plots.marks import Overlay
from mirror_core.plots.scales import Scale
from mirror_core.plots.style import Trace
from mirror_core.plots.surface_slice import build_plane_layout
from mirror_core.sentences.naming import format_quantity, get_display_name
from mirror_core.study.study import Study

_MAX_CATEGORY_ROWS = 16


@dataclass(frozen=True, eq=False)
class SettingLayout:
    study: Study
    groups: list[tuple[np.ndarray, np.ndarray, Trace]]
    """Per trace: coordinates (m, 2), the indices of the settings to draw, and trace options."""
    layout: dict[str, Any]

    @property
    def points(self) -> np.ndarray:
        """Coordinates (m, 2); a setting in several groups takes those of the first."""
        points = np.zeros_like(self.groups[0][0])
        for coordinates, rows, _ in reversed(self.groups):
            points[rows] = coordinates[rows]
        return points

    def build_traces(self, overlay: Overlay, scale: Scale | None = None) -> list[Trace]:
        """Build setting and selection markers. With `scale`, they show and name its values."""
        traces = []
        for group_index, (coordinates, rows, appearance) in enumerate(self.groups):
            group_marker: Trace = appearance.get("marker", {})
            if scale:
                size = float(np.clip(160 / np.sqrt(len(coordinates)), 6, 17))
                group_marker = marks.build_colour_marker(scale, rows)
                group_marker |= {"size": size, "showscale": not group_index}
            trace = marks.build_setting_markers(
                self.study, coordinates, rows, **appearance | {"marker": group_marker}
            )
            if scale:
                for position, row in enumerate(rows):
                    value = style.escape_text(f"{scale.label}: {scale.texts[row]}", 90)
                    trace["hovertext"][position] += f"<br><b>{value}</b>"
            traces.append(trace)
            traces += marks.build_selection_markers(coordinates, overlay, rows)
        return marks.deduplicate_legend(traces)


def build_setting_layout(study: Study) -> SettingLayout:
    design, coordinates, layout = (
        study.design,
        study.scaling.get_coordinates(2),
        build_mirror_axes(),
    )
    first, height = design.parameters[0], style.build_axis_title(style.format_axis_name(0))
    if design.one_at_a_time:
        return _build_ablation_layout(study)
    if is_planar(design):
        coordinates, layout = (
            np.column_stack([style.locate_settings(design, name) for name in design.parameters]),
            build_plane_layout(study, design.parameters),
        )
    elif is_category_list(design):
        coordinates = np.c_[coordinates[:, 0], design.codes]
        layout = {
            "xaxis": height,
            "yaxis": style.build_category_axis(
                design.get_levels(first), get_display_name(study, first)
            ),
        }
    elif len(design.parameters) == design.rank == 1:
        coordinates = np.c_[style.locate_settings(design, first), coordinates[:, 0]]
        layout = {"xaxis": style.build_parameter_axis(study, first), "yaxis": height}
    annotations = [] if is_planar(design) else marks.build_noise_annotation(study)
    return SettingLayout(
        study,
        [(coordinates, np.arange(len(coordinates)), {})],
        layout | {"annotations": annotations},
    )


def is_planar(design: Design) -> bool:
    return len(design.parameters) == design.rank == 2


def is_category_list(design: Design) -> bool:
    """Whether the design is one categorical parameter with few enough levels for a row each."""
    return design.parameters == design.categories[:1] and len(design.settings) <= _MAX_CATEGORY_ROWS


def build_mirror_axes() -> dict[str, Any]:
    x_axis, y_axis = (style.build_axis_title(style.format_axis_name(axis)) for axis in (0, 1))
    return {"xaxis": x_axis, "yaxis": y_axis | {"scaleanchor": "x"}}


def _build_ablation_layout(study: Study) -> SettingLayout:
    """Lay out a one-at-a-time design: one row per parameter, each including the base setting."""
    design, groups, labels = study.design, [], []
    for row, patch in enumerate(design.patches):
        name, members = (patch.parameters or design.numeric)[0], patch.members
        coordinates = np.c_[
            design.unit[:, design.numeric.index(name)], np.full(len(design.unit), row)
        ]
        appearance: Trace = {
            "mode": "lines+markers+text",
            "text": [
                style.escape_text(format_quantity(study, name, value))
                for value in design.settings[name].iloc[members]
            ],
            "textposition": "top center",
            "line": {"color": style.FAINT, "width": 2},
            "marker": {"color": style.get_parameter_colour(design, name)},
            "showlegend": False,
        }
        groups.append((coordinates, members, appearance))
        labels.append(", ".join([get_display_name(study, name), *patch.category.values()]))
    if len(unset := np.flatnonzero(~design.is_complete)):
        coordinates = np.zeros((len(design.unit), 2))
        coordinates[unset] = np.c_[np.linspace(0, 1, len(unset)), np.full(len(unset), len(labels))]
        groups.append((coordinates, unset, {}))
        labels.append(format_value(None))
    x_axis = {"showticklabels": False, "showgrid": False, "range": [-0.1, 1.1]}
    layout = {
        "xaxis": style.build_axis_title("Value, from lowest to highest") | x_axis,
        "yaxis": style.build_category_axis(labels, "", 20) | {"showgrid": False},
    }
    return SettingLayout(study, groups, layout)
