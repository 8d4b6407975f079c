"""The feature map of a response: principal components, radius, RBF features, style and n-grams."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.distances.euclidean import compute_squared_distances
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.inference.features import compute_group_means
from mirror_core.recovery.calibrated.grouping import subtract_group_values
from mirror_core.recovery.calibrated.ngram_features import (
    NgramKeys,
    NgramModel,
    NgramVocabulary,
    PromptFrequencies,
)
from mirror_core.recovery.calibrated.style_features import compute_style_summaries, tokenize_texts
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.result_registry import register_result

_MAX_COMPONENT_COUNT = 384
_MAX_LANDMARK_COUNT = 32
_EMBEDDING_VARIANCE = 2.0
_MIN_PROMPTS_FOR_FREQUENCIES = 4

type _Blocks = tuple[list[FloatArray], list[FloatArray]]
"""Summary columns, which are standardized, and other columns, which are not."""


@register_result
@dataclass(frozen=True, eq=False)
class EmbeddingFeatures:
    centroids: FloatArray
    components: FloatArray
    """(q, at most 384) principal axes, scaled so that the total variance is constant."""
    landmarks: FloatArray
    """The centers of the Gaussian radial basis functions."""
    squared_bandwidths: FloatArray

    @classmethod
    def fit(cls, vectors: FloatArray, groups: IntArray, group_count: int, has_modes: bool) -> Self:
        """`has_modes` is false with several prompts, whose responses share no landmarks."""
        centroids = compute_group_means(vectors.astype(float), groups, group_count)
        centered = vectors - centroids[groups]
        components = _fit_components(centered)
        points = centered.astype(np.float32) @ components
        landmark_count = min(len(points) // 10, _MAX_LANDMARK_COUNT) if has_modes else 0
        landmarks = points[sample_indices(len(points), landmark_count)]
        bandwidths = np.quantile(compute_squared_distances(points, landmarks), 0.1, axis=0)
        return cls(centroids, components, landmarks, bandwidths + 0.1 * _EMBEDDING_VARIANCE)

    def transform(self, vectors: FloatArray, groups: IntArray, in_sample: bool) -> _Blocks:
        points = (vectors - self.centroids[groups]).astype(np.float32) @ self.components
        # These nonlinear features respond to a parameter that changes only the dispersion.
        radius = np.linalg.norm(points, axis=1)
        squared_distances = compute_squared_distances(points, self.landmarks)
        if in_sample:
            # A training response is biased toward its centroid, and may itself be a landmark.
            sizes = np.bincount(groups)[groups]
            radius *= np.sqrt((sizes + 1) / (sizes - 1).clip(min=1))
            rows = sample_indices(len(points), len(self.landmarks))
            squared_distances[rows, np.arange(len(rows))] = np.median(squared_distances, axis=0)
        return [radius, radius**2], [points, np.exp(-squared_distances / self.squared_bandwidths)]


@register_result
@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Standardized summaries and then other columns, all centered within each prompt.

    With `cross_prompt`, they are centered overall, and none is specific to a prompt.
    """

    cross_prompt: bool
    embedding: EmbeddingFeatures | None
    vocabulary: NgramVocabulary | None
    ngram_model: NgramModel | None
    prompt_frequencies: PromptFrequencies | None
    summary_scales: FloatArray
    group_means: FloatArray

    @classmethod
    def fit_transform(
        cls,
        sets: ResponseSets,
        use_text: bool,
        cross_prompt: bool,
        progress: Progress = ignore_progress,
    ) -> tuple[Self, FloatArray]:
        """Return the map and the (n, features) leave-one-out features of `sets`."""
        groups, group_count = sets.prompt_index * (not cross_prompt), len(sets.prompts)
        progress("Features", 0, 3)
        text = _parse_texts(sets) if use_text else None
        progress("Features", 1, 3)
        embedding = vocabulary = ngram_model = frequencies = None
        if not (text and cross_prompt):
            embedding = EmbeddingFeatures.fit(sets.embedded, groups, group_count, group_count == 1)
        if text:
            ngrams, sizes = text[0], np.bincount(sets.prompt_index, minlength=group_count)
            min_prompt_count = max(3, np.count_nonzero(sizes) // 5) if cross_prompt else 1
            vocabulary = NgramVocabulary.fit(ngrams, min_prompt_count)
            ngram_model = None if cross_prompt else NgramModel.fit(ngrams, sizes)
            if np.count_nonzero(sizes) >= _MIN_PROMPTS_FOR_FREQUENCIES:
                frequencies = PromptFrequencies.fit(ngrams)
        progress("Features", 2, 3)
        unscaled = cls(
            cross_prompt, embedding, vocabulary, ngram_model, frequencies, np.ones(1), np.zeros(1)
        )
        summary_blocks, blocks = unscaled._compute_blocks(sets, text, in_sample=True)
        summaries = np.column_stack(summary_blocks)
        deviations = (summaries - compute_group_means(summaries, groups, group_count)[groups]).std(
            0
        )
        scales = np.where(deviations > 1e-6, 1 / deviations.clip(min=1e-6), 0)
        features = np.concatenate([summaries * scales, *blocks], axis=1, dtype=np.float32)
        means = compute_group_means(features, groups, group_count)
        subtract_group_values(features, means, groups)
        return replace(unscaled, summary_scales=scales, group_means=means), features

    @property
    def uses_text(self) -> bool:
        return self.vocabulary is not None

    def get_groups(self, sets: ResponseSets) -> IntArray:
        """(n,) the group within which each response is centered."""
        return sets.prompt_index * (not self.cross_prompt)

    def transform(self, sets: ResponseSets) -> FloatArray:
        """(n, features) for responses that were not in the fit."""
        text = _parse_texts(sets) if self.uses_text else None
        summary_blocks, blocks = self._compute_blocks(sets, text, in_sample=False)
        summaries = np.column_stack(summary_blocks) * self.summary_scales
        features = np.concatenate([summaries, *blocks], axis=1, dtype=np.float32)
        return features - self.group_means[self.get_groups(sets)]

    def _compute_blocks(
        self, sets: ResponseSets, text: tuple[NgramKeys, FloatArray] | None, in_sample: bool
    ) -> _Blocks:
        summaries: list[FloatArray] = []
        blocks: list[FloatArray] = []
        if self.embedding:
            groups = self.get_groups(sets)
            summaries, blocks = self.embedding.transform(sets.embedded, groups, in_sample)
        if text and self.vocabulary:
            ngrams, style = text
            summaries.append(style)
            blocks.append(self.vocabulary.transform(ngrams))
            if self.ngram_model:
                summaries.append(self.ngram_model.transform(ngrams, in_sample=in_sample))
            if self.prompt_frequencies:
                summaries.append(self.prompt_frequencies.transform(ngrams))
        return summaries, blocks


def _parse_texts(sets: ResponseSets) -> tuple[NgramKeys, FloatArray] | None:
    if sets.texts is None:
        return None
    tokens = tokenize_texts(sets.texts)
    ngrams = NgramKeys(tokens, sets.prompt_index)
    return ngrams, compute_style_summaries(tokens, ngrams.plain)


def _fit_components(centered: FloatArray) -> FloatArray:
    if centered.shape[1] <= _MAX_COMPONENT_COUNT:
        components = np.eye(centered.shape[1])
    else:
        sample = centered[sample_indices(len(centered), 4 * _MAX_COMPONENT_COUNT)]
        components = np.linalg.svd(sample, full_matrices=False)[2][:_MAX_COMPONENT_COUNT].T
    variance = centered.var(axis=0).sum()
    # Identical vectors leave only rounding error, which must not be scaled up.
    scale = np.sqrt(_EMBEDDING_VARIANCE / variance) if variance > 1e-24 else 0
    return (scale * components).astype(np.float32)
