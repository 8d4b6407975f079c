"""The coordinates in which the likelihood is modelled: input warping, and flags for unset values.

Each numeric axis is mapped to [0, 1] on a linear, logarithmic or rank scale. A parameter that is
unset at some settings also gets a two-level category, so those settings lie off its axis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints

type Scale = Literal["linear", "log", "rank"]

# A scale is a candidate if it moves some level by this share of the range.
_MIN_SCALE_DIFFERENCE = 0.1
_FLAG_PREFIX = "\x01unset "


@dataclass(frozen=True, eq=False)
class ParameterSpace:
    design: Design
    """The study's design, in the parameters' own units."""
    scales: Mapping[str, Scale]

    @classmethod
    def from_design(cls, design: Design) -> Self:
        """The space with the scales that the user set."""
        return cls(design, {n: "log" if n in design.log else "linear" for n in design.numeric})

    def with_scale(self, name: str, scale: Scale) -> Self:
        return replace(self, scales={**self.scales, name: scale})

    def list_alternative_scales(self, name: str) -> list[Scale]:
        """The scales that space the levels of `name` differently; none if the user chose one."""
        levels = self._levels[name]
        if name in self.design.log or len(levels) < 3:
            return []
        candidates: list[Scale] = ["log", "rank"] if levels[0] > 0 else ["rank"]
        positions = [_warp_values(levels, levels, "linear")]
        scales = []
        for scale in candidates:
            position = _warp_values(levels, levels, scale)
            if np.abs(position - positions).max(axis=1).min() > _MIN_SCALE_DIFFERENCE:
                positions.append(position)
                scales.append(scale)
        # Evenly spaced levels, even with some missing, leave no doubt about the intended scale.
        steps = np.diff(levels) / np.diff(levels).min()
        is_even = steps.max() < 1.1 or (len(levels) > 4 and np.isin(steps.round(6), [1, 2]).all())
        return [] if is_even else scales

    @cached_property
    def _levels(self) -> dict[str, FloatArray]:
        return {n: np.unique(self.design.settings[n].dropna()) for n in self.design.numeric}

    @cached_property
    def optional(self) -> tuple[str, ...]:
        """The numeric parameters that are unset at some settings."""
        return tuple(n for n in self.design.numeric if self.design.settings[n].isna().any())

    @cached_property
    def warped(self) -> Design:
        """The design in this space. Its categories are the study's, and then the flags."""
        settings = self.design.settings
        columns = dict(zip(self.design.numeric, self.to_unit(settings).T, strict=True))
        columns |= {name: settings[name].to_numpy() for name in self.design.categories}
        for name in self.optional:
            columns[_FLAG_PREFIX + name] = np.where(settings[name].isna(), "1", "0")
        return Design.from_settings(pd.DataFrame(columns))

    def to_unit(self, settings: pd.DataFrame) -> FloatArray:
        """(k, numeric parameters), with 0 for an unset value."""
        unit = np.zeros((len(settings), len(self.scales)))
        for column, (name, levels) in enumerate(self._levels.items()):
            unit[:, column] = _warp_values(
                settings[name].to_numpy(float), levels, self.scales[name]
            )
        return np.nan_to_num(unit).round(12)

    def to_points(self, settings: pd.DataFrame) -> ParameterPoints:
        """The code of a category that the design lacks is -1."""
        codes = [
            pd.Index(self.warped.get_levels(name)).get_indexer(settings[name])
            for name in self.design.categories
        ]
        codes += [settings[name].isna().to_numpy() for name in self.optional]
        columns = np.array(codes, dtype=int).reshape(len(codes), len(settings))
        return ParameterPoints(self.to_unit(settings), columns.T)

    def from_unit(self, unit: FloatArray) -> FloatArray:
        values = np.zeros(unit.shape)
        for column, (name, levels) in enumerate(self._levels.items()):
            # Interpolation between levels returns each level exactly.
            knots = _warp_values(levels, levels, self.scales[name]).round(12)
            position = unit[:, column].round(12)
            if self.scales[name] == "log":
                between = np.exp(np.interp(position, knots, np.log(levels)))
                at_level = np.interp(position, knots, levels)
                values[:, column] = np.where(np.isin(position, knots), at_level, between)
            else:
                values[:, column] = np.interp(position, knots, levels)
        return values

    def find_unset(self, codes: IntArray) -> BoolArray:
        """(k, numeric parameters) from the (k, categories and flags) `codes` of `warped`."""
        is_unset = np.zeros((len(codes), len(self.scales)), dtype=bool)
        columns = [self.design.numeric.index(name) for name in self.optional]
        is_unset[:, columns] = codes[:, len(self.design.categories) :] == 1
        return is_unset

    def build_settings(self, points: ParameterPoints) -> pd.DataFrame:
        """The table of `points`, with NaN for an unset value."""
        values = np.where(self.find_unset(points.codes), np.nan, self.from_unit(points.unit))
        columns = dict(zip(self.design.numeric, values.T, strict=True))
        for name, codes in zip(self.design.categories, points.codes.T, strict=False):
            columns[name] = np.array(self.warped.get_levels(name), dtype=object)[codes]
        return pd.DataFrame({name: columns[name] for name in self.design.parameters})

    def build_setting(self, point: ParameterPoints) -> Setting:
        row = self.build_settings(point).iloc[0].to_dict()
        return {name: None if pd.isna(value) else value for name, value in row.items()}


def _warp_values(values: FloatArray, levels: FloatArray, scale: Scale) -> FloatArray:
    if scale == "rank":
        return np.interp(values, levels, np.linspace(0, 1, len(levels)))
    if scale == "log":
        values, levels = np.log(values), np.log(levels)
    return (values - levels[0]) / (np.ptp(levels) or 1.0)
