"""Surfaces from points in parameter space to mirror coordinates."""

from mirror_core.geometry.delaunay import DelaunaySurface
from mirror_core.geometry.spline import SplineSurface

type Surface = DelaunaySurface | SplineSurface

SURFACES: dict[str, type[Surface]] = {"delaunay": DelaunaySurface, "spline": SplineSurface}
