"""The mirror: a point for each setting, and the surfaces that join them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mirror_core.dataset.design import Design, Patch
from mirror_core.dataset.limits import MAX_SURFACE_PARAMETERS
from mirror_core.dataset.settings import format_exact_value
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.geometry.mesh import Mesh
from mirror_core.geometry.spline import SplineSurface
from mirror_core.geometry.surfaces import SURFACES, Surface


@dataclass(frozen=True, eq=False)
class Mirror:
    design: Design
    coordinates: FloatArray
    """(m, c)."""
    kind: str = "delaunay"

    @cached_property
    def surfaces(self) -> list[tuple[Patch, Surface]]:
        """One per patch; none when there are more parameters than a surface takes.

        A surface's `mesh` and `values` give the vertices and simplices to draw.
        """
        if self.design.rank > MAX_SURFACE_PARAMETERS:
            return []
        return [(patch, self._fit_surface(patch)) for patch in self.design.patches]

    def _fit_surface(self, patch: Patch) -> Surface:
        mesh, values = Mesh.merge_duplicates(patch.points, self.coordinates[patch.members])
        return SURFACES[self.kind].fit(mesh, values)

    def predict(self, settings: pd.DataFrame, *, bridge_holes: bool = True) -> FloatArray:
        """Return (k, c) coordinates of `settings`; NaN outside the sampled region."""
        coordinates = np.full((len(settings), self.coordinates.shape[1]), np.nan)
        for patch, surface in self.surfaces:
            rows, points = self._locate_settings(patch, surface.mesh, settings, bridge_holes)
            coordinates[rows] = surface(points)
        return coordinates

    def compute_rates(self, parameter: str, settings: pd.DataFrame) -> FloatArray:
        """Return (k,) the norm of the spline's derivative in `parameter`, per its whole range."""
        rates = np.full(len(settings), np.nan)
        for patch, surface in self._spline_mirror.surfaces:
            if parameter in patch.parameters and isinstance(surface, SplineSurface):
                rows, points = self._locate_settings(
                    patch, surface.mesh, settings, bridge_holes=True
                )
                direction = patch.basis[:, self.design.numeric.index(parameter)]
                step = 1e-4 * direction / (direction @ direction)
                after, before = map(surface.extrapolate_values, (points + step, points - step))
                rates[rows] = np.linalg.norm(after - before, axis=1) / 2e-4
        return rates

    @cached_property
    def _spline_mirror(self) -> Mirror:
        return self if self.kind == "spline" else Mirror(self.design, self.coordinates, "spline")

    def _locate_settings(
        self, patch: Patch, mesh: Mesh, settings: pd.DataFrame, bridge_holes: bool
    ) -> tuple[IntArray, FloatArray]:
        """The rows of `settings` that a patch covers, and their coordinates in it."""
        unit = self.design.to_unit(settings)
        points = patch.from_unit(unit)
        simplex = mesh.locate_points(points)[0]
        inside = simplex >= 0
        if patch.rank == 0:
            inside &= np.isclose(unit, patch.origin).all(axis=1)
        if not bridge_holes:
            inside &= mesh.supported[simplex]
        for name, level in patch.category.items():
            labels = settings[name]
            if not pd.api.types.is_string_dtype(labels):
                labels = labels.map(format_exact_value)
            inside &= (labels == level).to_numpy()
        return np.flatnonzero(inside), points[inside]

    @property
    def has_holes(self) -> bool:
        return any(not surface.mesh.supported.all() for _, surface in self.surfaces)
