"""Summary statistics learned by regression: each score is a ridge prediction of the parameters."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.inference.features import compute_group_means
from mirror_core.inference.model_terms import build_interactions, build_smooth_terms
from mirror_core.recovery.calibrated.features import FeatureMap
from mirror_core.recovery.calibrated.level_effects import LevelEffects
from mirror_core.recovery.calibrated.ridge import (
    compute_principal_axes,
    compute_whitening_scales,
    fit_grouped_ridge,
    fit_ridge,
    predict_held_out_rows,
)
from mirror_core.recovery.calibrated.training_overlap import TrainingIndex
from mirror_core.runtime.progress import Progress, ignore_progress, scale_progress
from mirror_core.runtime.result_registry import register_result

_MAX_TRAINING_ROWS = 30_000
_BATCH_SIZE = 5_000
_MAX_SCORE_COUNT = 16
_MAX_FOLD_COUNT = 10
_MIN_WITHIN_SHARE = 0.05
_MIN_FEATURE_PENALTY = 0.3
# A leave-one-out correlation has twice the usual variance, so this is a z-score of 2.5.
_CORRELATION_THRESHOLD = 2.5 * np.sqrt(2)


@dataclass(frozen=True, eq=False)
class ScoredResponses:
    """Three representations of n responses."""

    scores: np.ndarray
    """(n, s) the statistics of the likelihood."""
    summaries: np.ndarray
    """The scores with the summary features, whitened."""
    features: np.ndarray
    """All features, whitened."""


@register_result
@dataclass(frozen=True, eq=False)
class Scorer:
    feature_map: FeatureMap
    weights: np.ndarray
    summary_whitener: np.ndarray
    feature_whitener: np.ndarray
    training_index: TrainingIndex
    level_effects: LevelEffects

    @classmethod
    def fit_transform(
        cls,
        sets: ResponseSets,
        design: Design,
        use_text: bool,
        cross_prompt: bool,
        progress: Progress = ignore_progress,
    ) -> tuple[Self, ScoredResponses]:
        """Return the scorer and the scores of `sets`, each from a regression that excludes it.

        With `cross_prompt`, that regression excludes all responses to the same prompt.
        """
        is_training = _select_training_rows(sets)
        training = sets if is_training.all() else sets.take(is_training)
        feature_map, features = FeatureMap.fit_transform(
            training, use_text, cross_prompt, scale_progress(progress, "Scores", 0, 5)
        )
        progress("Scores", 1, 5)
        groups, set_index = feature_map.get_groups(training), sets.set_index[is_training]
        set_targets, linear_columns = _build_targets(design)
        targets = set_targets[set_index]
        target_means = compute_group_means(targets, groups, len(sets.prompts))
        targets = (targets - target_means[groups]).astype(np.float32)

        eigenvalues, axes = compute_principal_axes(features)
        progress("Scores", 2, 5)
        components = features @ axes
        if cross_prompt:
            folds = np.unique(training.prompt_index, return_inverse=True)[1] % _MAX_FOLD_COUNT
            fit = fit_grouped_ridge(components, eigenvalues, targets, folds)
        else:
            fit = fit_ridge(components, eigenvalues, targets, np.bincount(groups)[groups])
        progress("Scores", 3, 5)
        coefficients, predictions, penalties = fit
        projection = _fit_score_projection(predictions, targets, set_index)
        scores = predictions @ projection
        refit = partial(
            predict_held_out_rows, components, eigenvalues, targets, coefficients, penalties
        )
        level_effects = LevelEffects.fit(
            design.unit, set_index, predictions, refit, linear_columns, projection
        )

        progress("Scores", 4, 5)
        summaries = np.column_stack([scores, features[:, : len(feature_map.summary_scales)]])
        summary_eigenvalues, summary_axes = compute_principal_axes(summaries)
        summary_whitener = summary_axes * compute_whitening_scales(summary_eigenvalues, len(scores))
        # Whitening by the variance within sets leaves the differences between them at full size.
        set_means = compute_group_means(components, set_index, len(sets))
        between = np.bincount(set_index, minlength=len(sets)) @ np.square(set_means)
        within = np.maximum(eigenvalues - between, _MIN_WITHIN_SHARE * eigenvalues)
        scales = compute_whitening_scales(within, len(scores), _MIN_FEATURE_PENALTY)
        index = TrainingIndex.build(training, summaries, feature_map.uses_text)
        weights = axes @ coefficients @ projection
        scorer = cls(feature_map, weights, summary_whitener, axes * scales, index, level_effects)

        components *= scales
        scored = ScoredResponses(scores, summaries @ summary_whitener, components)
        del features
        return scorer, scorer._add_remaining_rows(sets, is_training, scored)

    def transform(self, sets: ResponseSets) -> ScoredResponses:
        """Score responses that were not in the fit."""
        features = self.feature_map.transform(sets)
        return ScoredResponses(*self.compute_scores(features), features @ self.feature_whitener)

    def compute_scores(
        self, features: np.ndarray, training_rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the whitened summaries of the output of `feature_map`.

        `training_rows` (n,) holds each response's row of `training_index`, or -1.
        """
        scores = features @ self.weights
        summary_features = features[:, : len(self.feature_map.summary_scales)]
        if training_rows is not None:
            is_training = training_rows >= 0
            stored = self.training_index.summaries[training_rows[is_training]]
            scores[is_training], summary_features[is_training] = np.hsplit(
                stored, [scores.shape[1]]
            )
        return scores, np.column_stack([scores, summary_features]) @ self.summary_whitener

    def _add_remaining_rows(
        self, sets: ResponseSets, is_training: np.ndarray, scored: ScoredResponses
    ) -> ScoredResponses:
        """Extend `scored`, which covers the training rows, to all rows of `sets`."""
        remaining = np.flatnonzero(~is_training)
        if not len(remaining):
            return scored
        outputs = [
            np.empty((len(is_training), values.shape[1]), values.dtype)
            for values in vars(scored).values()
        ]
        for rows in [is_training, *np.array_split(remaining, len(remaining) // _BATCH_SIZE + 1)]:
            batch = scored if rows is is_training else self.transform(sets.take(rows))
            for output, values in zip(outputs, vars(batch).values(), strict=True):
                output[rows] = values
        return ScoredResponses(*outputs)


def _select_training_rows(sets: ResponseSets) -> np.ndarray:
    is_training = np.zeros(len(sets.set_index), dtype=bool)
    is_training[sample_indices(len(is_training), _MAX_TRAINING_ROWS)] = True
    is_training[np.unique(sets.prompt_index, return_index=True)[1]] = True
    return is_training


def _build_targets(design: Design) -> tuple[np.ndarray, list[int]]:
    """(settings, t) polynomial and interaction terms, so that nonmonotonic effects are learned.

    Also returns the column of each numeric parameter's linear term.
    """
    degree = 3 if len(design.parameters) == 1 else 2
    columns = [build_smooth_terms(design, name, degree) for name in design.parameters]
    starts = np.cumsum([0, *(block.shape[1] for block in columns)])
    if len(design.parameters) <= 4:
        linear = [build_smooth_terms(design, name, 1)[:, :8] for name in design.parameters]
        columns += [build_interactions(left, right) for left, right in combinations(linear, 2)]
    return np.column_stack(columns), [starts[design.parameters.index(n)] for n in design.numeric]


def _fit_score_projection(
    predictions: np.ndarray, targets: np.ndarray, set_index: np.ndarray
) -> np.ndarray:
    """(t, s) discriminant axes of the predictions that correlate with their targets.

    The scores are uncorrelated, and sorted by decreasing variance between sets.
    """
    products = predictions.astype(float) * targets
    is_significant = products.sum(axis=0) > _CORRELATION_THRESHOLD * np.linalg.norm(
        products, axis=0
    )
    if not is_significant.any():
        return np.zeros((len(is_significant), 0), dtype=np.float32)
    projection = np.eye(len(is_significant))[:, is_significant]
    projection /= predictions[:, is_significant].std(axis=0)
    eigenvalues, axes = compute_principal_axes(predictions @ projection)
    is_retained = eigenvalues > 1e-3 * eigenvalues[-1]
    scales = np.sqrt(len(predictions) / eigenvalues[is_retained])
    projection = projection @ axes[:, is_retained] * scales
    means = compute_group_means(predictions @ projection, set_index, set_index.max() + 1)
    discriminants = np.linalg.eigh(means.T @ means)[1][:, ::-1][:, :_MAX_SCORE_COUNT]
    return (projection @ discriminants).astype(np.float32)
