"""Location and absolute deviation as scores, for responses of at most three numbers.

Regression scores of such responses can change abruptly between settings. Their first two moments
change smoothly, and so interpolate better.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.inference.features import compute_group_means
from mirror_core.runtime.result_registry import register_result

_MAX_VECTOR_LENGTH = 3


@register_result
@dataclass(frozen=True, eq=False)
class MomentScores:
    is_variable: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, sets: ResponseSets) -> Self | None:
        if sets.embedded.shape[1] > _MAX_VECTOR_LENGTH:
            return None
        deviations = _compute_moments(sets).std(axis=0)
        is_variable = deviations > 1e-9 * np.abs(sets.embedded).max()
        return cls(is_variable, 1 / deviations[is_variable]) if is_variable.any() else None

    def transform(self, sets: ResponseSets) -> np.ndarray:
        """The deviation is NaN for a response that is alone in its cell."""
        return _compute_moments(sets)[:, self.is_variable] * self.scales


def _compute_moments(sets: ResponseSets) -> np.ndarray:
    key = sets.set_index * len(sets.prompts) + sets.prompt_index
    _, cell, sizes = np.unique(key, return_inverse=True, return_counts=True)
    values = sets.embedded.astype(float)
    deviations = np.abs(values - compute_group_means(values, cell)[cell])
    correction = np.sqrt(sizes / np.where(sizes > 1, sizes - 1, np.nan))
    return np.column_stack([sets.embedded, deviations * correction[cell, None]])
