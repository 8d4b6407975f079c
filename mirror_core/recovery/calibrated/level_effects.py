"""The random effect of an unsampled level, estimated by leave-one-level-out cross-validation.

A regression can separate the sampled levels of a parameter by features that say nothing about the
values between them, such as the token of a number in the prompt. Its scores then look smooth in
the parameter, and only holding out whole levels shows that they are not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.inference.features import compute_group_means
from mirror_core.runtime.result_registry import register_result

_MAX_FOLD_COUNT = 8
# An axis is fully rough when holding out a level loses half of the parameter's predicted variance.
_ROUGHNESS_GAIN = 2.0


@register_result
@dataclass(frozen=True, eq=False)
class LevelEffects:
    shift_covariances: FloatArray
    """(numeric axes, s, s) second moments of the change in a set's mean score when the regression
    is refitted without its level."""
    roughness: FloatArray
    """(numeric axes,) from 0 to 1, the share of a held-out level's error that a value between two
    levels also has. On a smooth axis that error comes from the doubled gap, and the share is 0."""

    @classmethod
    def fit(
        cls,
        unit: FloatArray,
        set_index: IntArray,
        predictions: FloatArray,
        refit: Callable[[IntArray], FloatArray],
        linear_columns: list[int],
        projection: FloatArray,
    ) -> Self:
        """`predictions` (n, t) are out of sample by row, and `refit(rows)` by those rows together.

        `unit` is (sets, numeric axes), and `projection` (t, s) maps predictions to scores.
        """
        set_means = compute_group_means(predictions, set_index, len(unit))
        covariances = np.zeros((unit.shape[1], projection.shape[1], projection.shape[1]))
        roughness = np.zeros(unit.shape[1])
        for axis, column in enumerate(linear_columns):
            folds = split_levels(unit[set_index, axis])
            if folds.max() < 0:
                continue
            shifts = np.zeros_like(predictions)
            for fold in np.unique(folds[folds >= 0]):
                rows = np.flatnonzero(folds == fold)
                shifts[rows] = refit(rows) - predictions[rows]
            tested = np.unique(set_index[folds >= 0])
            set_shifts = compute_group_means(shifts, set_index, len(unit))[tested]
            score_shifts = set_shifts @ projection
            covariances[axis] = score_shifts.T @ score_shifts / len(tested)
            variance = np.square(set_means[:, column]).mean() + 1e-12
            roughness[axis] = _ROUGHNESS_GAIN * np.square(set_shifts[:, column]).mean() / variance
        return cls(covariances, roughness.clip(max=1))


def split_levels(values: FloatArray) -> IntArray:
    """(n,) a fold for each of `values`, shared by equal values; -1 if it cannot be held out.

    That is so at the two end levels, and at the base level of a one-at-a-time design.
    """
    rank = np.unique(values.round(9), return_inverse=True)[1]
    is_interior = (rank > 0) & (rank < rank.max()) & (np.bincount(rank)[rank] <= len(rank) / 2)
    return np.where(is_interior, rank % _MAX_FOLD_COUNT, -1)
