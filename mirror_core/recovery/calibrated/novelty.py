"""Nearest-neighbour novelty detection: is a text far from every reference response?"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.distances.euclidean import compute_squared_distances
from mirror_core.geometry.arrays import FloatArray
from mirror_core.runtime.result_registry import register_result

_MAX_ANCHOR_COUNT = 1000
_THRESHOLD_QUANTILE = 0.995


@register_result
@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    anchors: FloatArray
    """A sample of the distinct reference vectors."""
    threshold: float
    """An upper quantile of the squared distance from an anchor to the nearest other anchor."""

    @classmethod
    def fit(cls, sets: ResponseSets) -> Self:
        sample = sets.embedded[sample_indices(len(sets.embedded), _MAX_ANCHOR_COUNT)]
        squared_distances = compute_squared_distances(sample, sample)
        is_copy = squared_distances <= 1e-9 * squared_distances.max()
        is_first = ~np.tril(is_copy, -1).any(axis=1)
        nearest = np.where(is_copy, np.inf, squared_distances).min(axis=1)[is_first]
        threshold = np.quantile(nearest, _THRESHOLD_QUANTILE, method="higher")
        return cls(sample[is_first], float(threshold))

    def is_unrelated(self, vectors: FloatArray) -> bool:
        """Whether most of `vectors` (n, q) are farther than `threshold` from every anchor."""
        sample = vectors[sample_indices(len(vectors), 100)]
        nearest = compute_squared_distances(sample, self.anchors).min(axis=1)
        return bool(np.median(nearest) > self.threshold)
