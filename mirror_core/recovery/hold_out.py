"""Calibration without some rows of a study, and recovery of those rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import EmptyResponses, ResponseSets
from mirror_core.geometry.arrays import BoolArray, IntArray
from mirror_core.recovery.calibrated.calibration import Calibration
from mirror_core.recovery.calibrated.estimator import CalibratedEstimator
from mirror_core.recovery.results import Recovery
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.threads import raise_if_cancelled

_BATCH_ROW_COUNT = 1_500

type SetRecoveries = list[tuple[int, Recovery]]
"""The index of a set with one recovery of it."""


class HeldOutSample(NamedTuple):
    rows: IntArray
    """Ascending rows of one set."""
    has_verdict: bool = False


def hold_out_rows(
    sets: ResponseSets,
    design: Design,
    is_held_out: BoolArray,
    progress: Progress = ignore_progress,
    cross_prompt: bool = False,
) -> tuple[CalibratedEstimator, BoolArray]:
    """Calibrate on the rows outside `is_held_out` (N,), vocabulary included.

    Returns the estimator and the mask of the held-out rows whose prompts it can handle.
    """

    def report_progress(stage: str, done: int, total: int) -> None:
        raise_if_cancelled()
        progress(stage, done, total)

    training = _take_with_empty_share(sets, np.flatnonzero(~is_held_out))
    training_design = Design.from_settings(training.settings, design.log)
    calibration = Calibration.fit(training, training_design, True, cross_prompt, report_progress)
    is_testable = is_held_out & (cross_prompt | np.isin(sets.prompt_index, training.prompt_index))
    return CalibratedEstimator(calibration, training_design), is_testable


def recover_samples(
    estimator: CalibratedEstimator, sets: ResponseSets, samples: Sequence[HeldOutSample]
) -> SetRecoveries:
    """Recover each of `samples`. Their features are computed in batches, which is faster."""
    results = []
    for batch in _split_batches(samples):
        batch_rows = np.unique(np.concatenate([sample.rows for sample in batch]))
        features = estimator.calibration.scorer.feature_map.transform(sets.take(batch_rows))
        for rows, has_verdict in batch:
            raise_if_cancelled()
            recovery = estimator.estimate_setting(
                _take_with_empty_share(sets, rows),
                features[np.searchsorted(batch_rows, rows)],
                has_verdict,
            )
            index = int(sets.set_index[rows[0]])
            results.append((index, replace(recovery, group=sets.get_setting(index))))
    return results


def _split_batches(samples: Sequence[HeldOutSample]) -> Iterator[list[HeldOutSample]]:
    batch_indices = np.cumsum([len(sample.rows) for sample in samples]) // _BATCH_ROW_COUNT
    for index in np.unique(batch_indices):
        yield list(compress(samples, batch_indices == index))


def _take_with_empty_share(sets: ResponseSets, rows: IntArray) -> ResponseSets:
    """Select `rows`, with the same fraction of each set's empty responses as of its others."""
    subset = sets.take(rows)
    remaining = np.unique(sets.set_index[rows])
    counts = np.round(subset.empty_counts * subset.counts / sets.counts[remaining]).astype(int)
    set_index = np.arange(len(subset)).repeat(counts)
    return replace(subset, empty=EmptyResponses(set_index, np.zeros_like(set_index)))
