"""Detection, by checksum, of training responses among the responses to recover.

In-sample scores bias the goodness-of-fit test, so training responses use their leave-one-out
scores.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mirror_core.dataset.checksums import compute_vector_checksums
from mirror_core.dataset.responses import ResponseSets
from mirror_core.runtime.result_registry import register_result

_MIN_MATCH_COUNT = 3


@register_result
@dataclass(frozen=True, eq=False)
class TrainingIndex:
    uses_text: bool
    keys: np.ndarray
    set_index: np.ndarray
    summaries: np.ndarray
    """Per training response, its leave-one-out scores and summary features."""

    @classmethod
    def build(cls, sets: ResponseSets, summaries: np.ndarray, uses_text: bool) -> Self:
        keys = _compute_keys(sets, uses_text)
        return cls(uses_text, keys, sets.set_index, summaries.astype(np.float32))

    @cached_property
    def _is_exclusive(self) -> np.ndarray:
        """(n,) marks the first copy of each response that only one set has."""
        pairs = pd.DataFrame({"key": self.keys, "set": self.set_index}).drop_duplicates()
        return np.isin(np.arange(len(self.keys)), pairs.index[~pairs["key"].duplicated(keep=False)])

    def find_rows(self, sets: ResponseSets) -> np.ndarray:
        """(n,) each response's training row, or -1 for a new response.

        A new response often equals a training response by chance. So a training set counts as
        present only if at least half of the responses that only it has are. That also holds for
        a new run of a deterministic setting, whose scores have no noise to hide the bias.
        """
        keys = _compute_keys(sets, self.uses_text)
        is_exclusive = self._is_exclusive
        exclusive_counts = np.bincount(self.set_index, is_exclusive)
        match_counts = np.bincount(self.set_index, is_exclusive & np.isin(self.keys, keys))
        thresholds = np.maximum(
            np.minimum(exclusive_counts, len(np.unique(keys))) / 2, min(_MIN_MATCH_COUNT, len(keys))
        )
        rows = np.flatnonzero((match_counts >= thresholds)[self.set_index])
        if not len(rows):
            return np.full(len(keys), -1)
        distinct, first = np.unique(self.keys[rows], return_index=True)
        return np.append(rows[first], -1)[pd.Index(distinct).get_indexer(keys)]


def _compute_keys(sets: ResponseSets, uses_text: bool) -> np.ndarray:
    checksums = sets.checksums if uses_text else compute_vector_checksums(sets.embedded)
    return sets.prompt_index.astype(np.int64) << 32 | checksums
