"""The direction from which a mirror's surface covers the most of a panel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.geometry.mirror import Mirror
from mirror_core.plots.mesh_parts import tessellate_mirror
from mirror_core.runtime.memo import memoize
from mirror_core.study.study import Study

_PANEL_ASPECT = 1.25
_MIN_ROUGH_SIZE, _MAX_AREA_RATIO = 36, 2
_AZIMUTHS = np.radians(np.arange(-180, 180, 10))
# Steeper views hide the third axis, and flatter ones the floor.
_SURFACE_ELEVATIONS, _POINT_ELEVATIONS = np.radians([30, 40, 50, 60]), np.radians([30, 45])


class Camera(NamedTuple):
    """A turntable camera with z up, in radians. At azimuth 0, x points right."""

    azimuth: float
    elevation: float

    @property
    def basis(self) -> FloatArray:
        """(3, 3) unit rows that point right, up, and toward the viewer."""
        sin_a, sin_e = np.sin(self)
        cos_a, cos_e = np.cos(self)
        up = [-sin_a * sin_e, cos_a * sin_e, cos_e]
        return np.array([[cos_a, sin_a, 0], up, [sin_a * cos_e, -cos_a * cos_e, sin_e]])


@memoize("choices.log", "choices.surface_parameters")
def select_mirror_camera(study: Study, axes: tuple[int, ...]) -> Camera:
    """Return the best camera for three `axes`. A third axis that is noise does not count."""
    kind = "spline" if is_rough(study) else "delaunay"
    is_flat = study.noise.is_noise_axis(axes[2])
    mirror = study.get_mirror(max(axes) + 1, kind)
    projection = np.eye(max(axes) + 1)[:, list(axes)] * [1, 1, not is_flat]
    camera = select_camera(mirror.coordinates @ projection, _list_meshes(mirror, projection))
    return camera._replace(elevation=float(_SURFACE_ELEVATIONS[-1])) if is_flat else camera


@memoize("choices.log", "choices.surface_parameters")
def is_rough(study: Study) -> bool:
    """Whether the settings are so dense for their noise that the Delaunay surface is rough."""
    patches = study.mirror.design.patches
    if (
        max((len(patch.members) for patch in patches if patch.rank == 2), default=0)
        < _MIN_ROUGH_SIZE
    ):
        return False

    def compute_area(kind: str) -> float:
        meshes = _list_meshes(study.get_mirror(3, kind), np.eye(3))
        return sum(np.linalg.norm(_compute_normals(*mesh), axis=1).sum() for mesh in meshes)

    return compute_area("delaunay") > _MAX_AREA_RATIO * compute_area("spline")


def _list_meshes(mirror: Mirror, projection: FloatArray) -> list[tuple[FloatArray, IntArray]]:
    parts = (part for part in tessellate_mirror(mirror) if len(part.triangles))
    return [(part.evaluate_mirror(mirror) @ projection, part.triangles) for part in parts]


def _compute_normals(vertices: FloatArray, triangles: IntArray) -> FloatArray:
    """Return (t, 3) normals whose length is twice the triangle's area."""
    sides = vertices[triangles[:, 1:]] - vertices[triangles[:, :1]]
    return np.nan_to_num(np.cross(sides[:, 0], sides[:, 1]))


def select_camera(points: FloatArray, meshes: Sequence[tuple[FloatArray, IntArray]]) -> Camera:
    """Maximize the projected area after the (m, 3) `points` are fitted into a panel.

    `meshes` holds (k, 3) vertices and (t, 3) triangles. With no mesh, the area is that of the
    points' covariance ellipse.
    """
    normals = [_compute_normals(*mesh) for mesh in meshes]
    radius = float(np.ptp(points, axis=0).max()) or 1.0

    def compute_score(camera: Camera) -> float:
        basis = camera.basis
        projected = points @ basis[:2].T
        width, height = np.ptp(projected, axis=0)
        area = np.sqrt(max(np.linalg.det(np.cov(projected.T)), 0))
        if meshes:
            area = sum(_compute_unfolded_area(each @ basis[2]) for each in normals)
        size = max(width / _PANEL_ASPECT, height, 0.1 * radius)
        # Among nearly equal views, prefer the one in which the first axis points right.
        return float((area / size**2 + 1e-3) * (1 + 0.1 * np.cos(camera.azimuth)))

    elevations = _SURFACE_ELEVATIONS if meshes else _POINT_ELEVATIONS
    cameras = [Camera(float(a), float(e)) for a in _AZIMUTHS for e in elevations]
    return max(cameras, key=compute_score)


def _compute_unfolded_area(signed_areas: FloatArray) -> float:
    """Sum the (t,) projected areas, discounted by the share that faces the other way."""
    total, net = np.abs(signed_areas).sum(), abs(signed_areas.sum())
    return float(net**3 / total**2) if total else 0.0
