"""The change between a setting and its baseline, with its interval and verdict."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from mirror_core.dataset.settings import Setting
from mirror_core.inference.inhomogeneity import (
    Inhomogeneity,
    ResponseSpace,
    estimate_inhomogeneity,
)
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL, adjust_holm
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.progress import Progress
from mirror_core.runtime.threads import open_thread_executor
from mirror_core.study.cells import index_cells, list_settings
from mirror_core.study.data import StudyData
from mirror_core.study.outcomes import compute_empty_shares
from mirror_core.study.statistics import get_independent_rows

type Verdict = Literal["differs", "equivalent", "undecided"]
type IndexPairs = tuple[tuple[int, int], ...]

# A sample that only just settles the verdict at today's estimate would do so half the time.
_SAMPLE_SIZE_MARGIN = 2
_MAX_SAMPLE_GROWTH = 100
_RADIUS_SAMPLE_SIZE = 20_000
_MAX_THREAD_COUNT = 4


@dataclass(frozen=True)
class SettingChange:
    index: int
    """A row of `responses.all_settings`, as is `baseline_index`."""
    baseline_index: int
    parameters: Setting
    change: float
    """The coefficient of inhomogeneity: 0 for the baseline's distribution, and at most 1."""
    interval: tuple[float, float]
    p_value: float
    """Adjusted by Holm's method over the settings of the comparison."""
    verdict: Verdict
    more_responses: int | None
    """For an undecided setting, about how many to add here and at its baseline."""
    empty_share: float


def judge_changes(
    study: StudyData, pairs: IndexPairs, tolerance: float, progress: Progress
) -> list[SettingChange]:
    """Return the change and the verdict of each (setting, baseline) pair."""
    estimates, settings = estimate_changes(study, pairs, progress), list_settings(study)
    p_values = adjust_holm(dict(zip(pairs, (each.p_value for each in estimates), strict=True)))
    empty_shares, cells = compute_empty_shares(study), index_cells(study)
    changes = []
    for (index, reference), estimate in zip(pairs, estimates, strict=True):
        p_value = p_values[index, reference]
        # H grows with the square of a share of outlying responses, so empty ones are checked apart.
        is_as_reliable = abs(empty_shares[index] - empty_shares[reference]) <= tolerance + 1e-9
        verdict: Verdict = "undecided"
        if estimate.interval[1] < tolerance and is_as_reliable:
            verdict = "equivalent"
        elif p_value < SIGNIFICANCE_LEVEL and estimate.interval[0] > 0:
            verdict = "differs"
        more_responses = None
        if verdict == "undecided":
            size = sum(map(len, cells[index].values()))
            more_responses = _estimate_more_responses(estimate, size, tolerance, len(pairs))
        changes.append(
            SettingChange(
                index,
                reference,
                settings[index],
                estimate.estimate,
                estimate.interval,
                float(p_value),
                verdict,
                more_responses,
                float(empty_shares[index]),
            )
        )
    return changes


@memoize()
def estimate_changes(
    study: StudyData, pairs: IndexPairs, progress: Progress
) -> list[Inhomogeneity]:
    """Estimate each pair on all rows, and test it on the independent ones.

    Pseudo-replicates raise H, and dropping a real repeat lowers it. The lower limit and the test
    therefore leave out doubtful copies, and the upper limit keeps them.
    """
    space, is_independent = _build_space(study), get_independent_rows(study)
    has_copies = set(study.responses.set_index[~is_independent].tolist())

    def estimate_rows(index: int, reference: int, independent_only: bool) -> Inhomogeneity:
        cells = index_cells(study, independent_only)
        own, baseline = cells[index], cells[reference]
        return estimate_inhomogeneity(space, [(baseline[p], own[p]) for p in baseline if p in own])

    def estimate_pair(pair: tuple[int, int]) -> Inhomogeneity:
        estimate = estimate_rows(*pair, False)
        if has_copies.intersection(pair):
            tested = estimate_rows(*pair, True)
            lower = min(estimate.interval[0], tested.interval[0])
            upper = max(estimate.interval[1], tested.interval[1])
            estimate = replace(tested, estimate=estimate.estimate, interval=(lower, upper))
        return estimate

    estimates = []
    with open_thread_executor(_MAX_THREAD_COUNT) as executor:
        for estimate in executor.map(estimate_pair, pairs, buffersize=executor.get_queue_limit()):
            estimates.append(estimate)
            progress("Changes", len(estimates), len(pairs))
    return estimates


@memoize()
def _build_space(study: StudyData) -> ResponseSpace:
    vectors = study.responses.embedded
    sample = vectors[:: -(-len(vectors) // _RADIUS_SAMPLE_SIZE)]
    centroid = sample.mean(axis=0, dtype=float)
    return ResponseSpace(vectors, centroid, float(np.square(sample - centroid).sum(axis=1).mean()))


def _estimate_more_responses(
    estimate: Inhomogeneity, size: int, tolerance: float, test_count: int
) -> int:
    """Return the responses to add to `size` for either verdict, if widths shrink as 1 / sqrt(n)."""
    if estimate.is_lower_bound:
        return size
    change, growths = estimate.estimate, [float(_MAX_SAMPLE_GROWTH)]
    if change < tolerance and estimate.interval[1] >= tolerance:
        growths.append(((estimate.interval[1] - change) / (tolerance - change)) ** 2)
    if change > 0:
        critical_value = -ndtri(SIGNIFICANCE_LEVEL / (2 * test_count))
        growths.append((critical_value * estimate.null_deviation / change) ** 2)
    additional = size * (_SAMPLE_SIZE_MARGIN * max(1, min(growths)) - 1)
    return max(1, int(float(f"{additional:.1g}")))
