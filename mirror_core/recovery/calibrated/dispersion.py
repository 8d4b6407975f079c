"""A one-sided variance test of the scores, which detects a mixture of settings.

For each score, the log ratio of the set's variance to the expected one is studentized by the
kurtosis, since the log of a sample variance has a variance of about (kurtosis - 1) / n.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from mirror_core.geometry.arrays import FloatArray
from mirror_core.inference.features import compute_group_means
from mirror_core.recovery.calibrated.gaussian_process import KernelInputs
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.recovery.calibrated.likelihood import ScorePrediction
from mirror_core.runtime.result_registry import register_result

# The standard deviation of the error in the log of an interpolated variance.
_MODEL_ERROR = 0.2
_BLEND_VARIANCE = 0.25
_MIN_DEGREES_OF_FREEDOM = 4


@register_result
@dataclass(frozen=True, eq=False)
class DispersionTest:
    site_variances: FloatArray
    """(m, s) of one response."""

    @classmethod
    def fit(cls, scores: FloatArray, grouping: Grouping) -> Self:
        residuals, site = grouping.compute_residuals(scores)
        return cls(compute_group_means(np.square(residuals), site, len(grouping.counts)))

    def compute_p_values(
        self,
        inputs: KernelInputs,
        prediction: ScorePrediction,
        scores: FloatArray,
        grouping: Grouping,
    ) -> FloatArray:
        """(k,) for one set's `scores` (n, s), with a Bonferroni correction over the scores."""
        squares = np.square(grouping.compute_residuals(scores)[0])
        cell_count = len(np.unique(grouping.prompt)) if grouping.is_replicated else 1
        degrees = len(scores) - cell_count
        if degrees < _MIN_DEGREES_OF_FREEDOM:
            return np.ones(len(inputs.points))
        expected = np.maximum(
            np.einsum("kss->ks", prediction.within_cells),
            inputs.compute_neighbor_maximum(self.site_variances),
        )
        # Between two distant levels, one setting can itself produce a blend of the two.
        expected += _BLEND_VARIANCE * prediction.squared_steps
        if not grouping.is_replicated:
            expected += np.einsum("kss->ks", prediction.between_prompts)
        variance = squares.mean(axis=0) + 1e-12
        kurtosis = (np.square(squares).mean(axis=0) / variance**2).clip(min=3)
        z_scores = np.log(variance / expected) / np.sqrt((kurtosis - 1) / degrees + _MODEL_ERROR**2)
        return (scores.shape[1] * ndtr(-np.nan_to_num(z_scores).max(axis=1))).clip(max=1)
