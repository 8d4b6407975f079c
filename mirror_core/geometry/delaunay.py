"""Barycentric interpolation on a Delaunay triangulation, and exact projection onto its image.

Reference: A mathematical framework for parameter recovery in large language models via a joint
Euclidean mirror, section 3.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import combinations
from typing import Self

import numpy as np

from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.geometry.mesh import Mesh

_PRUNING_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class DelaunaySurface:
    mesh: Mesh
    values: FloatArray
    """(k, c) at the mesh's points."""
    searched_simplices: IntArray
    """The simplices that `find_nearest_point` searches."""

    @classmethod
    def fit(cls, mesh: Mesh, values: FloatArray) -> Self:
        return cls(mesh, values, mesh.simplices)

    def exclude_vertex(self, vertex: int) -> Self:
        """Return the surface of the other points, for `find_nearest_point`."""
        return replace(self, searched_simplices=self.mesh.triangulate_without(vertex))

    def __call__(self, queries: FloatArray) -> FloatArray:
        """(n, c) values, NaN outside the hull."""
        simplex, weights = self.mesh.locate_points(queries)
        values = np.einsum("nv,nvc->nc", weights, self.values[self.mesh.simplices[simplex]])
        return np.where(simplex[:, None] >= 0, values, np.nan)

    def find_nearest_point(self, target: FloatArray) -> tuple[FloatArray, float]:
        """Return the point whose first c values are nearest (c,) `target`, and the squared norm."""
        return project_onto_surfaces([self], [target])[0]


def project_onto_surfaces(
    surfaces: Sequence[DelaunaySurface], targets: Sequence[FloatArray]
) -> list[tuple[FloatArray, float]]:
    """Run `find_nearest_point` on each surface with its own target, all of equal length."""
    indices_by_width = defaultdict(list)
    for index, surface in enumerate(surfaces):
        indices_by_width[surface.searched_simplices.shape[1]].append(index)
    projections = {}
    for indices in indices_by_width.values():
        corners = [
            (surfaces[i].values[:, : len(targets[i])] - targets[i]).take(
                surfaces[i].searched_simplices, 0
            )
            for i in indices
        ]
        for i, simplex, weights, norm in zip(
            indices, *_find_minimum_norm_points(corners), strict=True
        ):
            projections[i] = (
                weights @ surfaces[i].mesh.points[surfaces[i].searched_simplices[simplex]],
                float(norm),
            )
    return [projections[index] for index in range(len(surfaces))]


def _find_minimum_norm_points(groups: list[FloatArray]) -> tuple[IntArray, FloatArray, FloatArray]:
    """Per group of (simplices, corners, c): the minimum-norm simplex, weights and squared norm."""
    corners, sizes = np.concatenate(groups), np.array([len(group) for group in groups])
    starts, width = sizes.cumsum() - sizes, corners.shape[1]
    group_index = np.arange(len(sizes)).repeat(sizes)
    corner_norms = np.einsum("svc,svc->sv", corners, corners)
    nearest_corner = np.minimum.reduceat(corner_norms.ravel(), starts * width)[group_index]

    # The least projection of a simplex's corners onto its centroid bounds its norm from below.
    centres = np.einsum("svc->sc", corners)
    lower_bounds = reduce(np.minimum, np.einsum("svc,sc->vs", corners, centres))
    limit = np.sqrt(nearest_corner * np.einsum("sc,sc->s", centres, centres))
    candidates = np.flatnonzero(
        (lower_bounds <= limit) | (reduce(np.minimum, corner_norms.T) == nearest_corner)
    )

    candidates = candidates[_prune_simplices(corners[candidates], group_index[candidates])]

    rows = np.arange(len(candidates))
    norms = corner_norms[candidates].min(axis=1)
    weights = np.eye(width)[corner_norms[candidates].argmin(axis=1)]
    for faces in _list_faces(width):
        vertices = corners[candidates][:, faces].reshape(-1, faces.shape[1], corners.shape[2])
        face_weights, face_norms = _project_origin(vertices)
        face = face_norms.reshape(len(candidates), -1).argmin(axis=1)
        best = rows * len(faces) + face
        better = rows[face_norms[best] < norms]
        norms[better], weights[better] = face_norms[best[better]], 0
        better_faces, better_rows = face[better], best[better]
        corner_indices = faces[better_faces]
        weights[better[:, None], corner_indices] = face_weights[better_rows]
    best_rows = np.lexsort([norms, group_index[candidates]])[np.searchsorted(candidates, starts)]
    return candidates[best_rows] - starts, weights[best_rows], norms[best_rows]


def _prune_simplices(corners: FloatArray, group_index: IntArray) -> IntArray:
    """Return the rows of (s, corners, c) that may hold their group's minimum-norm point.

    Frank-Wolfe iterates bound each simplex's norm from above, and their duals from below.
    """
    rows, points = np.arange(len(corners)), corners.mean(axis=1)
    upper_bounds = np.full(group_index.max() + 1, np.inf)
    tolerance = 1e-9 * np.abs(corners).max()
    for _ in range(_PRUNING_ITERATIONS):
        norms = np.linalg.norm(points, axis=1)
        np.minimum.at(upper_bounds, group_index[rows], norms)
        products = np.einsum("svc,sc->sv", corners, points)
        bounds = upper_bounds[group_index[rows]]
        # The absolute tolerance keeps a group's best simplex when its norm is only rounding error.
        is_kept = products.min(axis=1) <= norms * (bounds + tolerance)
        rows, points, corners = rows[is_kept], points[is_kept], corners[is_kept]
        directions = points - corners[np.arange(len(rows)), products[is_kept].argmin(axis=1)]
        steps = (points * directions).sum(axis=1) / (np.square(directions).sum(axis=1) + 1e-300)
        points = points - steps.clip(0, 1)[:, None] * directions
    return rows


@cache
def _list_faces(corners: int) -> list[IntArray]:
    """A simplex's edges, triangles and so on, as one array of corner indices per size."""
    return [np.array(list(combinations(range(corners), size))) for size in range(2, corners + 1)]


def _project_origin(vertices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the weights and squared norm of each face's minimum-norm point; inf if outside."""
    edges = vertices[:, 1:] - vertices[:, :1]
    products = edges @ edges.transpose(0, 2, 1)
    # The ridge term keeps the normal equations of degenerate faces solvable.
    products += np.eye(edges.shape[1]) * (1e-12 * products.max() + 1e-300)
    coefficients = np.linalg.solve(products, -edges @ vertices[:, 0, :, None])[..., 0]
    weights = np.column_stack([1 - coefficients.sum(axis=1), coefficients])
    norms = np.square(np.einsum("fv,fvc->fc", weights, vertices)).sum(axis=1)
    return weights, np.where(weights.min(axis=1) >= 0, norms, np.inf)
