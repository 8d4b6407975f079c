"""A mirror as the triangle meshes and polylines that the viewer and the figures both draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mirror_core.dataset.design import Design, Patch
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.geometry.mirror import Mirror
from mirror_core.geometry.surfaces import Surface
from mirror_core.plots import tessellation

_CURVE_STEPS, _SLICE_STEPS, _LAYER_STEPS = 49, 17, 9
_MAX_LAYER_COUNT = 9
_TRIANGLE_BUDGET = 2400
_NO_TRIANGLES = np.zeros((0, 3), dtype=int)


@dataclass(frozen=True, eq=False)
class MeshPart:
    """A surface, or a curve if it has no triangles, within one patch of the design."""

    patch_index: int
    parameters: tuple[str, ...]
    """The parameters that vary in it."""
    points: FloatArray
    """(k, rank of the patch) vertices, in order along a curve."""
    triangles: IntArray
    """(t, 3) vertex indices, all with one orientation."""
    members: IntArray
    """The settings that lie in it."""
    category: Mapping[str, str]
    fixed_values: Setting
    """For a slice of a patch of rank 3 or more, the values of its other parameters."""

    def evaluate_mirror(self, mirror: Mirror) -> FloatArray:
        """Return (k, c) vertex coordinates in any mirror of the same design."""
        return mirror.surfaces[self.patch_index][1](self.points)


def tessellate_mirror(mirror: Mirror, at: Setting | None = None) -> list[MeshPart]:
    """Return a part per patch. A patch of rank 3 or more gives slices over each parameter pair.

    The slices pass through `at`. Without it they pass through every sampled level of a small
    grid, and through the central setting of any other design.
    """
    design, parts = mirror.design, []
    triangle_budget = _TRIANGLE_BUDGET // max(len(mirror.surfaces), 1) * (mirror.kind == "spline")
    for index, (patch, surface) in enumerate(mirror.surfaces):
        if patch.rank > 2:
            for pair in combinations(patch.parameters, 2):
                anchors = _list_slice_anchors(design, patch, pair, at)
                step_count = _SLICE_STEPS if len(anchors) == 1 else _LAYER_STEPS
                parts += [_slice_patch(mirror, index, pair, each, step_count) for each in anchors]
        elif patch.rank:
            points, triangles = _sample_patch(patch, surface, triangle_budget)
            parts.append(
                MeshPart(
                    index, patch.parameters, points, triangles, patch.members, patch.category, {}
                )
            )
    return [part for part in parts if len(part.points)]


def has_all_slices(design: Design) -> bool:
    """Whether `tessellate_mirror` without `at` gives a slice through every setting."""
    for patch in (patch for patch in design.patches if patch.rank > 2):
        settings = design.settings.iloc[patch.members]
        for others in combinations(patch.parameters, len(patch.parameters) - 2):
            layer_count = len(settings.drop_duplicates(list(others)))
            if layer_count > min(_MAX_LAYER_COUNT, len(settings) // 4):
                return False
    return True


def _list_slice_anchors(
    design: Design, patch: Patch, pair: tuple[str, ...], at: Setting | None
) -> list[Setting]:
    if at is None and has_all_slices(design):
        others = [name for name in patch.parameters if name not in pair]
        return design.settings.iloc[patch.members].drop_duplicates(others).to_dict("records")
    is_set = {name: value for name, value in (at or {}).items() if pd.notna(value)}
    return [tessellation.find_central_setting(design) | is_set]


def select_slices(parts: Sequence[MeshPart], parameter: str | None) -> list[MeshPart]:
    """Of several slices, keep the first pair in which `parameter` varies."""
    pairs = [part.parameters for part in parts if part.fixed_values]
    pair = next((names for names in pairs if parameter in names), pairs[0] if pairs else ())
    return [part for part in parts if not part.fixed_values or part.parameters == pair]


def _sample_patch(
    patch: Patch, surface: Surface, triangle_budget: int
) -> tuple[FloatArray, IntArray]:
    mesh = surface.mesh
    if patch.rank == 1:
        steps = np.linspace(mesh.points.min(), mesh.points.max(), _CURVE_STEPS)
        return np.union1d(mesh.points, steps)[:, None], _NO_TRIANGLES
    points, triangles = mesh.points, mesh.simplices[mesh.supported]
    while 0 < 4 * len(triangles) <= triangle_budget:
        points, triangles = tessellation.subdivide_triangles(points, triangles)
    is_clockwise = np.linalg.det(points[triangles[:, 1:]] - points[triangles[:, :1]]) < 0
    return points, np.where(is_clockwise[:, None], triangles[:, ::-1], triangles)


def _slice_patch(
    mirror: Mirror, patch_index: int, pair: tuple[str, ...], setting: Setting, step_count: int
) -> MeshPart:
    """Sample the plane of `pair` through `setting` on a grid that includes the sampled levels."""
    design, (patch, surface) = mirror.design, mirror.surfaces[patch_index]
    columns = [design.numeric.index(name) for name in pair]
    steps = []
    for column in columns:
        levels = np.unique(design.unit[patch.members, column])
        even = np.linspace(levels[0], levels[-1], step_count)
        steps.append(np.union1d(even.round(12), levels) if len(levels) <= _SLICE_STEPS else even)
    grid = np.column_stack([axis.ravel() for axis in np.meshgrid(*steps)])
    unit = design.to_unit(pd.DataFrame([setting])).repeat(len(grid), axis=0)
    unit[:, columns] = grid
    points = patch.from_unit(unit)
    simplices = surface.mesh.locate_points(points)[0]
    is_inside = (simplices >= 0) & surface.mesh.supported[simplices]
    triangles = tessellation.triangulate_grid(len(steps[0]), len(steps[1]))
    used, indices = np.unique(triangles[is_inside[triangles].all(axis=1)], return_inverse=True)
    members = np.intersect1d(patch.members, tessellation.find_slice_indices(design, pair, setting))
    fixed_values = {name: setting[name] for name in patch.parameters if name not in pair}
    return MeshPart(
        patch_index, pair, points[used], indices.reshape(-1, 3), members, patch.category,
        fixed_values,
    )  # fmt: skip
