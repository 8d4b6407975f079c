"""Tensor-product P-splines, with the penalty chosen by generalised cross-validation (GCV).

Reference: Eilers and Marx (1996), Flexible smoothing with B-splines and penalties.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import scipy.linalg

from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.geometry.mesh import Mesh

_BASIS_SIZE_BY_RANK = {1: 20, 2: 10, 3: 6, 4: 4}
_SEARCH_STEPS_BY_RANK = {1: 101, 2: 21, 3: 9, 4: 6}
_PENALTIES = np.logspace(-4, 4, 25)
# Generalised cross-validation undersmooths small designs unless each degree of freedom costs more.
_GCV_INFLATION = 1.2


@dataclass(frozen=True, eq=False)
class SplineSurface:
    mesh: Mesh
    values: FloatArray
    is_fitted: BoolArray
    """(k,) which points are fitted."""

    @classmethod
    def fit(cls, mesh: Mesh, values: FloatArray) -> Self:
        return cls(mesh, values, np.ones(len(values), dtype=bool))

    def exclude_vertex(self, vertex: int) -> Self:
        """Return the surface of the other points, for `find_nearest_point`."""
        return replace(self, is_fitted=np.arange(len(self.values)) != vertex)

    @cached_property
    def degrees(self) -> list[int]:
        return [min(3, len(np.unique(column)) - 1) for column in self.mesh.points.T]

    @cached_property
    def _knots(self) -> tuple[FloatArray, ...]:
        """Evenly spaced knots on each axis, extended beyond its range."""
        return tuple(
            column.min() + np.ptp(column) * np.arange(-degree, size + 1) / (size - degree)
            for column, degree, size in zip(
                self.mesh.points.T, self.degrees, self._sizes, strict=True
            )
        )

    def _build_design_matrix(self, points: FloatArray) -> FloatArray:
        """Return the (n, coefficients) design matrix of (n, rank) `points`."""
        from scipy.interpolate import NdBSpline  # slow to import, and most commands never need it

        shape = len(points), math.prod(self._sizes)
        if not points.size:
            return np.ones(shape)
        matrix = NdBSpline.design_matrix(np.ascontiguousarray(points), self._knots, self.degrees)
        # SciPy infers the column count from the last nonzero column.
        matrix.resize(shape)
        return matrix.toarray()

    @cached_property
    def _sizes(self) -> list[int]:
        return [_BASIS_SIZE_BY_RANK[self.mesh.rank] if d == 3 else d + 1 for d in self.degrees]

    @cached_property
    def _coefficients(self) -> FloatArray:
        """(coefficients, c), each column under the penalty that minimises its GCV score."""
        basis = self._build_design_matrix(self.mesh.points[self.is_fitted])
        values = self.values[self.is_fitted]
        products = basis.T @ basis
        # The Demmler-Reinsch basis diagonalises both the normal equations and the penalty.
        eigenvalues, eigenvectors = scipy.linalg.eigh(
            products, products + _build_penalty_matrix(self._sizes)
        )
        eigenvalues = eigenvalues.clip(0, 1)
        loadings = eigenvectors.T @ (basis.T @ values)
        shrinkage = 1 / (eigenvalues + _PENALTIES[:, None] * (1 - eigenvalues))
        explained = (2 * shrinkage - eigenvalues * shrinkage**2) @ loadings**2
        errors = (np.square(values).sum(axis=0) - explained).clip(min=0)
        residual_df = (len(values) - _GCV_INFLATION * shrinkage @ eigenvalues).clip(min=1e-3)
        return eigenvectors @ (
            shrinkage[(errors / residual_df[:, None] ** 2).argmin(axis=0)].T * loadings
        )

    def extrapolate_values(self, queries: FloatArray) -> FloatArray:
        """Return (n, c) values at (n, rank) `queries`, also outside the hull."""
        return self._build_design_matrix(queries) @ self._coefficients

    def __call__(self, queries: FloatArray) -> FloatArray:
        """(n, c) values, NaN outside the hull."""
        inside = self.mesh.contains(queries)
        return np.where(inside[:, None], self.extrapolate_values(np.nan_to_num(queries)), np.nan)

    @cached_property
    def _hull(self) -> Mesh:
        others = self.mesh.points[self.is_fitted]
        spans = np.linalg.matrix_rank(others - others[0]) == self.mesh.rank
        return Mesh(others) if spans and not self.is_fitted.all() else self.mesh

    def find_nearest_point(self, target: FloatArray) -> tuple[FloatArray, float]:
        """Minimise the squared norm to (c,) `target` by grid refinement; return point and norm."""
        points = self.mesh.points[self.is_fitted]
        if len(points) == 1:
            value = self.values[self.is_fitted][0, : len(target)]
            return points[0], float(np.square(value - target).sum())
        low, high = points.min(axis=0), points.max(axis=0)
        steps, best = _SEARCH_STEPS_BY_RANK[self.mesh.rank], points
        box = low, high
        while True:
            lattice = np.stack(np.meshgrid(*np.linspace(*box, steps).T), axis=-1)
            lattice = lattice.reshape(-1, self.mesh.rank)
            candidates = np.concatenate([best, lattice[self._hull.contains(lattice)]])
            values = self.extrapolate_values(candidates)[:, : len(target)]
            norms = np.square(values - target).sum(axis=1)
            best, step = candidates[[norms.argmin()]], (box[1] - box[0]) / (steps - 1)
            if step.max() < 1e-3:
                return best[0], float(norms.min())
            box = np.maximum(best[0] - step, low), np.minimum(best[0] + step, high)


def _build_penalty_matrix(sizes: list[int]) -> FloatArray:
    """Penalise second differences, with a small first-difference term for sparse designs."""
    total = np.zeros((int(np.prod(sizes)),) * 2)
    for axis, size in enumerate(sizes):
        first, second = (np.diff(np.eye(size), order, axis=0) for order in (1, 2))
        factors: list[FloatArray] = [np.eye(other) for other in sizes]
        factors[axis] = second.T @ second + 1e-6 * first.T @ first
        total += reduce(np.kron, factors)
    return total
