"""One mirror axis as a height over the parameters: a surface, a contour map or curves."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.mirror import Mirror
from mirror_core.plots import marks, style, tessellation
from mirror_core.plots.curves import build_curve_panels
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.mirror_space import is_one_dimensional, space
from mirror_core.plots.scales import build_colour_scale
from mirror_core.plots.surface_slice import SurfaceSlice
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.text import format_names
from mirror_core.sentences.dimension import HEIGHT_SENTENCE
from mirror_core.study.study import Study

SURFACE_NAMES = {"delaunay": "Delaunay", "spline": "B-spline"}


def has_surface(study: Study) -> bool:
    """Whether `surface` can draw anything over the parameters."""
    return any(patch.rank for patch, _ in study.mirror.surfaces)


def opens_over_parameters(study: Study) -> bool:
    """Whether the default figure is the first axis as a height over the parameters."""
    return has_surface(study) and is_one_dimensional(study)


def overview(study: Study, *, flat: bool = False, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure:
    """Plot the mirror in its own space, or over the parameters if it has one dimension."""
    if opens_over_parameters(study):
        return surface(study, flat=flat, overlay=overlay)
    return space(study, flat=flat, overlay=overlay)


def surface(
    study: Study,
    axis: int = 0,
    *,
    over: Sequence[str] | None = None,
    at: Setting | None = None,
    kind: str | None = None,
    colour: str | pd.Series | None = None,
    flat: bool = False,
    overlay: Overlay = EMPTY_OVERLAY,
) -> go.Figure:
    """Mirror axis `axis` (from 0) over two parameters, with the others held `at` some values.

    They are held at the selected setting by default. `colour` is a parameter or a named (m,)
    series, and `flat` gives a contour map. Designs with no surface get curves, or points alone.
    """
    if axis < 0:
        raise MirrorError("unknown_axis", t"`axis` must be >= 0; got {axis}.")
    if kind not in (None, *SURFACE_NAMES):
        raise MirrorError("unknown_surface", t"`kind` must be delaunay or spline; got {kind!r}.")
    if not has_surface(study):
        return space(study, colour, axes=[axis], overlay=overlay)
    mirror = study.get_mirror(max(study.dimension, axis + 1), kind or study.choices.surface)
    design = mirror.design
    scale = None if colour is None else build_colour_scale(study, colour)
    if design.rank == 1:
        traces, layout = build_curve_panels(study, mirror, axis, scale, overlay)
        caption = HEIGHT_SENTENCE
    else:
        over = list(over or tessellation.get_default_pair(design))
        design.require_numeric(over)
        fixed_values = _get_fixed_values(study, design, at, overlay)
        surface_slice = SurfaceSlice(study, mirror, axis, over, fixed_values, scale)
        build_traces = surface_slice.build_contour_map if flat else surface_slice.build_scene
        traces, layout = build_traces(overlay)
        caption = surface_slice.format_caption(flat)
    if study.noise.is_noise_axis(axis):
        caption = "This axis does not stand above noise: another sample would give another shape."
    name = f"{style.format_axis_name(axis)} over the parameters"
    if mirror.kind == "spline":
        name += f", as a B-spline {'curve' if design.rank == 1 else 'surface'}"
    layout["annotations"] = marks.build_noise_annotation(study, axis)
    return style.build_figure(traces, name, caption, flattened=flat and design.rank > 1, **layout)


def _get_fixed_values(
    study: Study, design: Design, at: Setting | None, overlay: Overlay
) -> Setting:
    for name in set(at or {}) - set(study.design.parameters):
        choices = format_names(study.design.parameters)
        raise MirrorError("unknown_parameter", t"`at` takes {choices}; got {name!r}.")
    selected = study.responses.get_setting(overlay.selected[0]) if overlay.selected else {}
    values = {name: value for name, value in {**selected, **(at or {})}.items() if pd.notna(value)}
    return tessellation.find_central_setting(design) | values


def plot_true_surface(
    study: Study, axis: int, *, flat: bool = False, overlay: Overlay
) -> go.Figure:
    """A simulation's `overlay.truth`, on the same scales as its estimated `surface`."""
    if overlay.truth is None:
        raise ValueError("`overlay.truth` must be an (m, c) array; got None.")
    design = study.design
    mirror = Mirror(design, overlay.truth, study.choices.surface)
    surface_slice = SurfaceSlice(study, mirror, axis, list(design.numeric), {}, None)
    selection = Overlay(overlay.selected)
    traces, layout = (
        surface_slice.build_contour_map(selection) if flat else surface_slice.build_scene(selection)
    )
    caption = "What the estimate approaches as the samples grow."
    return style.build_figure(
        traces, f"True mirror, axis {axis + 1}", caption, flattened=flat, **layout
    )
