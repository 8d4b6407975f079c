"""The synthetic likelihood of a set's mean score, with multivariate Student's t tails.

Reference: Price et al., "Bayesian synthetic likelihood", Journal of Computational and Graphical
Statistics 27 (2018). Here the mean and covariance of the scores are smoothed over the design.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.inference.features import compute_group_means
from mirror_core.recovery.calibrated.curvature import CurvaturePrior
from mirror_core.recovery.calibrated.gaussian_process import GaussianProcess, KernelInputs
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.recovery.calibrated.level_effects import LevelEffects, split_levels
from mirror_core.runtime.result_registry import register_result

_INVERSE_SQUARED_BANDWIDTHS = (0.0, 2.0, 8.0, 30.0, 100.0, 300.0)
# Shrinkage toward the pooled covariance: its weight in responses, and its minimum share.
_PRIOR_COUNT, _MIN_POOLED_SHARE = 1.0, 1e-3
# The variance of a score midway between two levels, over its squared change between them.
_CURVATURE_VARIANCE = 0.06
# The same in each other direction, for an axis of two levels, in units of the noise.
_LATERAL_VARIANCE = 0.004
# Held-out errors bound a level's effect from above; this share of them is its typical size.
_PENALIZED_SHARE = 0.25
_ROUGH_RATIO = 2.0


@register_result
@dataclass(frozen=True, eq=False)
class LocalCovariance:
    """A Nadaraya-Watson estimate of the residual covariance as a function of the setting."""

    scatter_matrices: np.ndarray
    """(m, s, s) sums of outer products."""
    counts: np.ndarray
    inverse_squared_bandwidths: np.ndarray

    @classmethod
    def fit(cls, squared_differences: np.ndarray, residuals: np.ndarray, site: np.ndarray) -> Self:
        """Select bandwidths by coordinate descent on the two-fold Gaussian deviance."""
        site_count, size = len(squared_differences), residuals.shape[1]
        halves = 2 * site + np.arange(len(site)) % 2
        counts = np.bincount(halves, minlength=2 * site_count).reshape(site_count, 2)
        products = (residuals[:, :, None] * residuals[:, None, :]).reshape(len(site), size**2)
        means = compute_group_means(products, halves, 2 * site_count)
        scatter = means.reshape(site_count, 2, size, size) * counts[:, :, None, None]

        def compute_deviance(bandwidths: np.ndarray) -> float:
            deviance = 0.0
            for train, test in ((0, 1), (1, 0)):
                model = cls(scatter[:, train], counts[:, train], bandwidths)
                covariance = model.predict(squared_differences)
                deviance += (np.linalg.inv(covariance) * scatter[:, test]).sum()
                deviance += counts[:, test] @ np.linalg.slogdet(covariance)[1]
            return deviance

        selected = np.zeros(squared_differences.shape[2])
        # The residuals of a small cell are strongly dependent, which would favor no smoothing.
        grid = _INVERSE_SQUARED_BANDWIDTHS[: None if np.median(counts) >= 2 * size else 3]
        for axis in [*range(len(selected))] * 2:
            trials = [np.where(np.arange(len(selected)) == axis, value, selected) for value in grid]
            selected = min(trials, key=compute_deviance)
        return cls(scatter.sum(axis=1), counts.sum(axis=1), selected)

    @cached_property
    def pooled_precision(self) -> FloatArray:
        return np.linalg.pinv(self.scatter_matrices.sum(axis=0) / max(self.counts.sum(), 1))

    def predict(self, squared_differences: np.ndarray) -> np.ndarray:
        """(k, s, s), from (k, m, d)."""
        squared_distances = squared_differences @ self.inverse_squared_bandwidths
        weights = np.exp(squared_distances.min(axis=1, keepdims=True) - squared_distances)
        site_count, size = self.scatter_matrices.shape[:2]
        pooled = self.scatter_matrices.sum(axis=0) / max(self.counts.sum(), 1) + 1e-6 * np.eye(size)
        scatter = (weights @ self.scatter_matrices.reshape(site_count, -1)).reshape(-1, size, size)
        counts = weights @ self.counts + _PRIOR_COUNT
        local = (scatter + _PRIOR_COUNT * pooled) / counts[:, None, None]
        return local + _MIN_POOLED_SHARE * pooled


@dataclass(frozen=True, eq=False)
class ScorePrediction:
    """The distribution of the s scores at k points."""

    mean: FloatArray
    error: FloatArray
    """(k, s, s) the covariance of the error of `mean`."""
    penalized_error: FloatArray
    """The part of `error` that enters the determinant of the likelihood."""
    squared_steps: FloatArray
    """(k, s) from the `CurvaturePrior`."""
    within_cells: FloatArray
    between_prompts: FloatArray


@register_result
@dataclass(frozen=True, eq=False)
class SyntheticLikelihood:
    mean_models: tuple[GaussianProcess, ...]
    """One per score."""
    median_errors: FloatArray
    """(s,) each model's median error variance over the sites."""
    level_covariances: FloatArray
    """(numeric axes, s, s) the random effect of an unsampled level."""
    curvature: CurvaturePrior
    within_cells: LocalCovariance
    """Of one response."""
    between_prompts: LocalCovariance | None
    """Of one cell's mean, sampling noise included."""
    cell_noise_share: float

    @classmethod
    def fit(
        cls,
        inputs: KernelInputs,
        scores: FloatArray,
        grouping: Grouping,
        log_precision: FloatArray,
        level_effects: LevelEffects,
    ) -> Self:
        """`scores` is (n, s), with s > 0. `level_effects` covers its last columns."""
        differences = inputs.squared_differences
        within = LocalCovariance.fit(differences, *grouping.compute_residuals(scores))
        noise = within.predict(differences) / grouping.counts[:, None, None]
        between = None
        if len(grouping.prompt_shares) > 1:
            between = LocalCovariance.fit(differences, *grouping.compute_prompt_residuals(scores))
            noise += between.predict(differences) * grouping.imbalance[:, None, None]
        means, variances = grouping.compute_site_means(scores), np.einsum("mss->ms", noise)
        models = [
            GaussianProcess.fit(inputs, means[:, [column]], variances[:, column], log_precision)
            for column in range(means.shape[1])
        ]
        padding = (len(models) - level_effects.shift_covariances.shape[1], 0)
        level_covariances = np.pad(level_effects.shift_covariances, [(0, 0), padding, padding])
        for covariance, column in zip(level_covariances, inputs.sites.unit.T, strict=True):
            folds = split_levels(column)
            errors = np.hstack([model.compute_held_out_errors(folds) for model in models])
            covariance += errors.T @ errors / max((folds >= 0).sum(), 1)
        level_covariances *= level_effects.roughness[:, None, None]
        return cls(
            tuple(models),
            np.array([np.median(model.predict(inputs)[1]) for model in models]),
            level_covariances,
            CurvaturePrior.fit(inputs, means, variances),
            within,
            between,
            grouping.cell_noise_share,
        )

    def find_rough_axes(self) -> tuple[int, ...]:
        """The numeric axes on which an unsampled level's effect outweighs the sampling noise."""
        precision, counts = self.within_cells.pooled_precision, self.within_cells.counts
        ratios = np.einsum("ast,st->a", self.level_covariances, precision) * np.median(counts)
        return tuple(np.flatnonzero(ratios > _ROUGH_RATIO * len(precision)).tolist())

    def predict(
        self, inputs: KernelInputs, is_between_levels: BoolArray | None = None
    ) -> ScorePrediction:
        """`is_between_levels` (k, numeric axes) overrides that of `inputs`."""
        if is_between_levels is None:
            is_between_levels = inputs.is_between_levels
        means, variances = zip(*(model.predict(inputs) for model in self.mean_models), strict=True)
        identity = np.eye(len(means))
        squared_steps = self.curvature.predict(inputs).clip(min=0)
        level_error = np.tensordot(is_between_levels, self.level_covariances, axes=1)
        model_error = np.column_stack(variances) + _CURVATURE_VARIANCE * squared_steps
        within = self.within_cells.predict(inputs.squared_differences)
        step_moments = self.curvature.predict_step_moments(inputs)
        step_sizes = np.einsum("kst,st->k", step_moments, self.within_cells.pooled_precision)
        step_error = _CURVATURE_VARIANCE * step_moments
        step_error += _LATERAL_VARIANCE * step_sizes[:, None, None] * within
        between = np.zeros_like(within)
        if self.between_prompts:
            between = self.between_prompts.predict(inputs.squared_differences)
        # The median error keeps the determinant from penalizing the less certain edges.
        return ScorePrediction(
            np.column_stack(means),
            level_error + step_error + model_error[:, :, None] * identity,
            _PENALIZED_SHARE * level_error + self.median_errors * identity,
            squared_steps,
            within,
            between,
        )

    def compute_deviance(
        self, prediction: ScorePrediction, scores: FloatArray, imbalance: float
    ) -> FloatArray:
        """(k,) -2 log likelihood of the mean of `scores` (n, s), up to a constant."""
        within_weight = max(1 / len(scores) - imbalance * self.cell_noise_share, 0)
        sampling = within_weight * prediction.within_cells + imbalance * prediction.between_prompts
        observed = np.flatnonzero(np.isfinite(scores).all(axis=0))
        residuals = (scores.mean(axis=0) - prediction.mean)[:, observed]
        covariance, penalized = (
            (sampling + error)[:, observed[:, None], observed]
            for error in (prediction.error, prediction.penalized_error)
        )
        solved = np.linalg.solve(covariance, residuals[..., None])[..., 0]
        mahalanobis = (solved * residuals).sum(axis=1)
        degrees = min(4 + len(scores) / 2, 30)
        log_determinant = np.linalg.slogdet(penalized)[1]
        return (degrees + len(observed)) * np.log1p(mahalanobis / degrees) + log_determinant
