from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from mirror_core.explore.association import adjust_benjamini_hochberg, compute_association_tests
from mirror_core.explore.phrases import PhraseIndex


def test_z_score_and_p_value_match_the_exact_permutation_distribution():
    scores = np.array([0.0, 0, 0, 1, 1, 2, 2, 3, 5, 8, 9, 9, 10, 14])
    has_word = np.arange(14) >= 8
    phrases = PhraseIndex.from_texts(["salt" if flag else "." for flag in has_word], 5)
    (z_score,), (p_value,) = compute_association_tests(
        phrases.presence, scores, np.zeros(14, dtype=int)
    )

    sums = np.array([sum(subset) for subset in combinations(scores, 6)])
    assert z_score == pytest.approx((scores[has_word].sum() - sums.mean()) / sums.std())
    corrected = z_score - np.ptp(scores) / 2 / sums.std()
    assert p_value == pytest.approx(2 * stats.pearson3.sf(corrected, stats.skew(sums)))


def test_phrases_span_no_punctuation_and_split_no_word():
    phrases = PhraseIndex.from_texts(["it's well-known, - yes"] * 5, 5)
    selected = phrases.select_distinct(np.arange(len(phrases.lengths)), 10)
    assert set(selected.values()) == {"it's well-known", "yes"}


@pytest.mark.parametrize("count", [0, 1, 200])
def test_false_discovery_adjustment_equals_scipy(count):
    p_values = (np.random.default_rng(0).random(count) ** 3).round(2)
    expected = stats.false_discovery_control(p_values)
    np.testing.assert_allclose(adjust_benjamini_hochberg(p_values), expected, rtol=1e-15)
