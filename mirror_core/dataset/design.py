"""The experimental design: scaled parameter coordinates, and the affine patches they span."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirror_core.dataset.limits import MAX_SURFACE_PARAMETERS
from mirror_core.dataset.settings import sort_naturally
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option

# Settings this close to a line or plane count as on it, since labels are often rounded.
_FLATNESS_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Patch:
    """Settings that one surface can join: one category, in one affine subspace."""

    members: NDArray[Any]
    """(k,) indices of settings."""
    points: NDArray[Any]
    """(k, rank) their coordinates within the patch."""
    origin: NDArray[Any]
    basis: NDArray[Any]
    """(rank, d) orthonormal rows; unit coordinates are `origin + points @ basis`."""
    parameters: tuple[str, ...]
    """The numeric parameters that vary here."""
    category: dict[str, str]

    @property
    def rank(self) -> int:
        return len(self.basis)

    def to_unit(self, points: NDArray[Any]) -> NDArray[Any]:
        return self.origin + points @ self.basis

    def from_unit(self, unit: NDArray[Any]) -> NDArray[Any]:
        """Patch coordinates, NaN for points that lie off the patch's line or plane."""
        points = (unit - self.origin) @ self.basis.T
        tolerance = 2 * _FLATNESS_TOLERANCE if self.rank < len(self.parameters) else 1e-9
        points[np.abs(self.to_unit(points) - unit).max(axis=1, initial=0) > tolerance] = np.nan
        return points


@dataclass(frozen=True, eq=False)
class Design:
    """The settings, with each numeric parameter scaled to [0, 1] ("unit" coordinates)."""

    settings: pd.DataFrame
    log: tuple[str, ...] = ()

    @classmethod
    def from_settings(cls, settings: pd.DataFrame, log: Sequence[str] = ()) -> Self:
        design = cls(settings, tuple(log))
        design.require_numeric(log)
        for name in log:
            if (minimum := float(settings[name].min())) <= 0:
                raise MirrorError(
                    "nonpositive_log_scale",
                    t"A log scale needs values above 0, and the minimum of {name} is {minimum:g}. "
                    t"Remove it from {Option('log')}.",
                )
        return design

    def require_numeric(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.numeric:
                available = ", ".join(self.numeric) or "none"
                raise MirrorError(
                    "not_numeric_parameter",
                    t"{name} is not a numeric parameter. The study has: {available}.",
                )

    def select_numeric(self, numeric: Sequence[str]) -> Self:
        """Return the design without the numeric parameters that are not in `numeric`."""
        self.require_numeric(numeric)
        kept = [name for name in self.parameters if name in (*numeric, *self.categories)]
        return replace(self, settings=self.settings[kept])

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.settings.columns)

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        return tuple(self.settings.select_dtypes("number").columns)

    @cached_property
    def categories(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters if name not in self.numeric)

    def get_levels(self, name: str) -> list[Any]:
        """Return the sorted values of `name`, without NaN (unset)."""
        levels = self.settings[name].dropna().unique().tolist()
        return sorted(levels) if name in self.numeric else sort_naturally(levels)

    @cached_property
    def is_complete(self) -> NDArray[np.bool_]:
        """(m,) whether every numeric parameter is set. Only those settings are in a patch."""
        return ~np.isnan(self.unit).any(axis=1)

    def get_range(self, name: str) -> tuple[float, float]:
        return float(self.settings[name].min()), float(self.settings[name].max())

    @cached_property
    def unit(self) -> NDArray[Any]:
        """(m, d) for the d numeric parameters; NaN where one is unset."""
        return self.to_unit(self.settings)

    @cached_property
    def codes(self) -> NDArray[Any]:
        """(m, number of categorical parameters) indices into `get_levels`."""
        columns = [
            pd.Index(self.get_levels(name)).get_indexer(self.settings[name])
            for name in self.categories
        ]
        return np.array(columns, dtype=int).reshape(len(columns), len(self.settings)).T

    def to_unit(self, settings: pd.DataFrame) -> NDArray[Any]:
        low, span = self._offset_and_range
        # Rounding makes a grid's ties, and so its triangulation, independent of the units.
        return ((self._transform_values(settings) - low) / span).round(12)

    def from_unit(self, unit: NDArray[Any]) -> NDArray[Any]:
        """(k, d) values in the parameters' own units."""
        low, span = self._offset_and_range
        values = low + unit * span
        values[:, self._is_log] = np.exp(values[:, self._is_log])
        for column, name in zip(values.T, self.numeric, strict=True):
            # Arithmetic must not turn a level of 1 into 0.9999999999.
            levels = np.array(self.get_levels(name) or [np.nan])
            nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
            is_level = np.isclose(
                column, nearest, rtol=1e-10, atol=0 if name in self.log else 1e-10 * np.ptp(levels)
            )
            column[is_level] = nearest[is_level]
        return values

    def build_settings(self, unit: NDArray[Any], codes: NDArray[Any]) -> pd.DataFrame:
        """A table of settings from unit coordinates and category codes."""
        columns = dict(zip(self.numeric, self.from_unit(unit).T, strict=True))
        for name, column in zip(self.categories, codes.T, strict=True):
            columns[name] = np.array(self.get_levels(name), dtype=object)[column]
        return pd.DataFrame({name: columns[name] for name in self.parameters})

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return self.settings[list(self.categories)].to_numpy(object)

    @cached_property
    def _is_log(self) -> NDArray[Any]:
        return np.array([name in self.log for name in self.numeric], dtype=bool)

    def _transform_values(self, settings: pd.DataFrame) -> NDArray[Any]:
        values = settings[list(self.numeric)].to_numpy(float, copy=True)
        values[:, self._is_log] = np.log(values[:, self._is_log].clip(min=1e-300))
        return values

    @cached_property
    def _offset_and_range(self) -> tuple[NDArray[Any], NDArray[Any]]:
        values = self._transform_values(self.settings)
        low = np.fmin.reduce(values, axis=0)
        span = np.fmax.reduce(values, axis=0) - low
        return low, np.where(span > 0, span, 1.0)

    @cached_property
    def patches(self) -> tuple[Patch, ...]:
        groups = np.unique(self.codes, axis=0, return_inverse=True)[1].ravel()
        return tuple(
            self._build_patch(members)
            for group in np.unique(groups[self.is_complete])
            for members in self._split_arms(np.flatnonzero((groups == group) & self.is_complete))
        )

    @property
    def rank(self) -> int:
        return max((patch.rank for patch in self.patches), default=0)

    @property
    def one_at_a_time(self) -> bool:
        """Whether the parameters were varied only one by one, from a common base."""
        category_count = len(np.unique(self.codes[self.is_complete], axis=0))
        return len(self.patches) > category_count and self.rank == 1

    def _split_arms(self, members: NDArray[Any]) -> list[NDArray[Any]]:
        """Split `members` into one arm per parameter if they vary one at a time."""
        unit = self.unit[members]
        if len(members) < 3 or self._build_patch(members).rank < 2:
            return [members]
        differs_from_base = unit != pd.DataFrame(unit).mode().to_numpy()[0]
        if differs_from_base.sum(axis=1).max() > 1:
            return [members]
        return [
            members[column | ~differs_from_base.any(axis=1)]
            for column in differs_from_base.T
            if column.any()
        ]

    def _build_patch(self, members: NDArray[Any]) -> Patch:
        unit = self.unit[members]
        span = np.ptp(unit, axis=0)
        varies = span > 0
        origin, basis = np.where(varies, 0.0, unit[0]), np.eye(unit.shape[1])[varies]
        if varies.sum() > 1:
            centred = unit - unit.mean(axis=0)
            extents = np.linalg.svd(centred[:, varies] / span[varies], compute_uv=False)
            rank = int((extents > _FLATNESS_TOLERANCE * extents[0]).sum())
            if rank < varies.sum():
                origin = unit.mean(axis=0)
                basis = np.linalg.svd(centred, full_matrices=False)[2][:rank]
        return Patch(
            members,
            (unit - origin) @ basis.T,
            origin,
            basis,
            tuple(name for name, used in zip(self.numeric, varies, strict=True) if used),
            dict(zip(self.categories, map(str, self._labels[members[0]]), strict=True)),
        )

    @property
    def notes(self) -> list[Note]:
        """The limits of what this design can show."""
        notes = []
        for patch in self.patches:
            if patch.rank < len(patch.parameters):
                names = " and ".join(self._find_collinear_parameters(patch))
                notes.append(
                    Note(
                        "collinear_parameters",
                        t"{names} change together in these settings, so they cannot be told apart. "
                        t"Add settings that vary one without the other.",
                    )
                )
        if self.one_at_a_time:
            notes.append(
                Note(
                    "one_factor_at_a_time",
                    t"The parameters vary one at a time, so each gets a curve. "
                    t"The design cannot show how they act together.",
                )
            )
        if self.rank > MAX_SURFACE_PARAMETERS:
            count = len(self.numeric)
            notes.append(
                Note(
                    "too_many_surface_parameters",
                    t"A surface takes up to {MAX_SURFACE_PARAMETERS} numeric parameters, and there "
                    t"are {count}. Pick those to draw with {Option('surface_params')}.",
                )
            )
        return list(dict.fromkeys(notes))

    def _find_collinear_parameters(self, patch: Patch) -> tuple[str, ...]:
        for pair in combinations(patch.parameters, 2):
            columns = self.unit[patch.members][:, [self.numeric.index(name) for name in pair]]
            if abs(np.corrcoef(columns.T)[0, 1]) > 1 - 2 * _FLATNESS_TOLERANCE**2:
                return pair
        return patch.parameters
