"""Stratified tests of association between the presence of phrases and a score per response."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from mirror_core.explore.phrases import PhraseIndex
from mirror_core.explore.response_table import to_object_series

FALSE_DISCOVERY_RATE = 0.05
MIN_PHRASE_COUNT = 5
# Of a word and a longer phrase with similar z-scores, the word is the better summary.
_LENGTH_DISCOUNT = 0.85
_STOP_PHRASE_DISCOUNT = 0.4


def find_significant_phrases(
    phrases: PhraseIndex,
    scores: NDArray[np.float64],
    strata: NDArray[np.int64],
    count: int,
    family_count: int | None = None,
) -> pd.DataFrame:
    """Return up to `count` phrases associated with low (n,) `scores`, then with high ones.

    Scores are compared only within the (n,) `strata`. Columns: phrase, high (whether it is
    associated with high scores) and q_value; the index is the phrase's index in `phrases`.

    The false discovery rate is controlled as in Benjamini and Hochberg (1995), "Controlling the
    false discovery rate", JRSS B 57(1); see `scipy.stats.false_discovery_control`. With
    `family_count`, the family-wise error rate over that many such searches is controlled instead,
    by Bonferroni's correction.
    """
    z_scores, p_values = compute_association_tests(phrases.presence, scores, strata)
    is_tested = np.isfinite(p_values)
    q_values = np.ones(len(p_values))
    if family_count is None:
        q_values[is_tested] = adjust_benjamini_hochberg(p_values[is_tested])
    else:
        q_values[is_tested] = (p_values[is_tested] * is_tested.sum() * family_count).clip(max=1)
    significant = np.flatnonzero(q_values <= FALSE_DISCOVERY_RATE)
    priority = np.abs(z_scores[significant]) * _LENGTH_DISCOUNT ** phrases.lengths[significant]
    priority[phrases.is_stop_phrase[significant]] *= _STOP_PHRASE_DISCOUNT
    ranked = significant[np.argsort(-priority, kind="stable")]
    selected = phrases.select_distinct(ranked[z_scores[ranked] < 0], count)
    selected |= phrases.select_distinct(ranked[z_scores[ranked] > 0], count)
    index = np.array(list(selected), dtype=int)
    columns = {
        "phrase": to_object_series(list(selected.values())),
        "high": z_scores[index] > 0,
        "q_value": q_values[index],
    }
    return pd.DataFrame(columns).set_axis(index)


def adjust_benjamini_hochberg(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Equal to `scipy.stats.false_discovery_control`, whose module takes 0.5 s to import."""
    order = np.argsort(-p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(
        p_values[order] * (len(order) / np.arange(len(order), 0, -1))
    )
    return adjusted


def compute_association_tests(
    indicators: sparse.csr_array, scores: NDArray[np.float64], strata: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return (k,) z-scores and two-sided p-values for the (n, k) 0/1 `indicators`, or NaN.

    The statistic is the sum of the centred (n,) `scores` over the rows where an indicator
    is 1. Its distribution under permutation within the (n,) `strata` is approximated by the
    Pearson type III distribution (see `scipy.stats.pearson3`) with the same first three moments,
    which are exact. The skewness matters for rare phrases and unequal groups.
    """
    strata = pd.factorize(strata)[0]
    sizes = np.bincount(strata)
    centred = scores - (np.bincount(strata, scores) / sizes)[strata]
    squares, cubes = (np.bincount(strata, centred**power) for power in (2, 3))
    membership = sparse.csr_array((np.ones(len(strata)), (strata, np.arange(len(strata)))))
    counts = (membership @ indicators).tocoo()
    n, share = sizes[counts.row], counts.data / sizes[counts.row]
    # The moments of a sum of `n * share` draws without replacement, per unit of the power sums.
    second_factor = n * share * (1 - share) / (n - 1).clip(min=1)
    third_factor = second_factor * (1 - 2 * share) * n / (n - 2).clip(min=1)
    variance, third_moment, total_count = (
        np.bincount(counts.col, terms, indicators.shape[1])
        for terms in (
            second_factor * squares[counts.row],
            third_factor * cubes[counts.row],
            counts.data,
        )
    )
    is_testable = (variance > 1e-12 * np.ptp(scores) ** 2) & (total_count >= MIN_PHRASE_COUNT)
    deviation = np.sqrt(np.where(is_testable, variance, np.nan))
    z_scores = centred @ indicators / deviation
    # Continuity correction of half a response.
    corrected = (np.abs(z_scores) - np.ptp(scores) / 2 / deviation).clip(min=0)
    shape = 4 / np.square((np.sign(z_scores) * third_moment / deviation**3).clip(min=0.01))
    return z_scores, (2 * special.gammaincc(shape, shape + corrected * np.sqrt(shape))).clip(max=1)
