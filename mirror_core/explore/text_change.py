"""The clearest change in a study's text: its parameter, two ends, phrases and quotes.

The search covers parameters, pairs of levels and phrases, and is corrected for all three by
Bonferroni's method. It considers only parameters whose effect is detected.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mirror_core.dataset.ngrams import compile_phrase_pattern, count_words
from mirror_core.explore.association import compute_association_tests
from mirror_core.explore.contrasts import (
    Levels,
    StratifiedSample,
    build_strata,
    label_blocks,
    mask_levels,
    split_outer_thirds,
)
from mirror_core.explore.phrases import is_stop_phrase
from mirror_core.explore.response_table import get_lowercase_texts
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.runtime.memo import memoize
from mirror_core.study.statistics import compute_spectrum, get_independent_rows
from mirror_core.study.study import Study

NAMED_PHRASE_COUNT = 3
_MAX_QUOTED_PHRASE_COUNT = 2
_MAX_CANDIDATE_COUNT = 3
_PHRASE_COUNT = 8
# Home waits for this search, so its sample is smaller than that of a comparison.
_MAX_INDEXED_CHARACTERS = 500_000
_MIN_RESPONSES_PER_END = 30
# The extreme levels are preferred to the farthest pair if they are at least this share as far.
_MIN_EXTREME_DISTANCE_RATIO = 0.85
_MIN_SHARE_DIFFERENCE = 0.05
_MIN_LENGTH_RATIO = 1.25
_TESTS_PER_PAIR = 3  # Phrases, length and empty responses.


@dataclass(frozen=True, eq=False)
class TextChange:
    """How the responses differ between side a and side b. Pairs hold a's value, then b's."""

    parameter: str
    levels: tuple[Levels, Levels]
    phrases: pd.DataFrame
    """As `distinguishing_phrases`, the most characteristic first."""
    word_counts: tuple[float, float] | None
    """Mean lengths, if they differ significantly and by a quarter or more."""
    empty_shares: tuple[float, float] | None
    """Shares of empty or failed responses, if they differ significantly."""
    sample: StratifiedSample

    def get_phrases(self, side: str, min_ratio: float = 1) -> list[str]:
        """Return the phrases of `side` that are at least `min_ratio` times as frequent there."""
        rows = self.phrases[self.phrases["side"] == side]
        shares = rows[["share_a", "share_b"]]
        return rows["phrase"][shares.max(axis=1) >= min_ratio * shares.min(axis=1)].tolist()

    @property
    def strength(self) -> float:
        """Largest when each side has phrases of its own, as when the topic changes."""
        differences = self.phrases["share_a"] - self.phrases["share_b"]
        gains = [np.max(sign * differences.to_numpy(float), initial=0.01) for sign in (1, -1)]
        return math.prod(gains) + (np.ptp(self.empty_shares) if self.empty_shares else 0)


@memoize("choices.log")
def find_text_change(study: Study) -> TextChange | None:
    """Return the strongest significant change, or None without one or without text."""
    if study.responses.texts is None:
        return None
    effects = study.effects.parameters
    detected = [name for name, effect in effects.items() if effect.detected]
    candidates = sorted(detected, key=lambda name: -effects[name].share)[:_MAX_CANDIDATE_COUNT]
    changes = [measure_text_change(study, name, len(candidates)) for name in candidates]
    return max(filter(None, changes), key=lambda change: change.strength, default=None)


def measure_text_change(study: Study, name: str, parameter_count: int = 1) -> TextChange | None:
    """Contrast the two ends of parameter `name`, as one search among `parameter_count`."""
    levels, pair_count = _select_ends(study, name)
    family_count = _TESTS_PER_PAIR * pair_count * parameter_count
    empty_shares = _compare_empty_shares(study, name, levels, SIGNIFICANCE_LEVEL / family_count)
    if empty_shares and empty_shares[0] > empty_shares[1]:  # Start from the end that works.
        levels, empty_shares = levels[::-1], empty_shares[::-1]
    is_independent = get_independent_rows(study)
    strata = [
        [rows[is_independent[rows]] for rows in stratum]
        for stratum in build_strata(study, name, *levels)
    ]
    if not strata:
        return None
    texts = get_lowercase_texts(study)
    sample = StratifiedSample.from_strata(texts, strata, _MAX_INDEXED_CHARACTERS)
    phrases = sample.find_phrases(texts, _PHRASE_COUNT, family_count)
    phrases = _rank_phrases(phrases)
    word_counts = _compare_lengths(texts, sample, SIGNIFICANCE_LEVEL / family_count)
    if phrases.empty and not word_counts and not empty_shares:
        return None
    return TextChange(name, levels, phrases, word_counts, empty_shares, sample)


def _rank_phrases(phrases: pd.DataFrame) -> pd.DataFrame:
    """Drop small differences and stop words, and rank by the chi-squared term of the shares."""
    differences = (phrases["share_a"] - phrases["share_b"]).abs()
    is_kept = differences >= _MIN_SHARE_DIFFERENCE
    has_content = is_kept & np.array([not is_stop_phrase(p) for p in phrases["phrase"]], dtype=bool)
    scores = differences**2 / (phrases["share_a"] + phrases["share_b"])
    scores = scores[has_content if has_content.any() else is_kept]
    return phrases.loc[scores.sort_values(ascending=False, kind="stable").index].reset_index(
        drop=True
    )


def _select_ends(study: Study, name: str) -> tuple[tuple[Levels, Levels], int]:
    """Return the two groups of levels to contrast, and how many pairs they were chosen from."""
    sets = study.responses
    codes, uniques = pd.factorize(sets.settings[name], sort=True, use_na_sentinel=False)
    levels = [None if pd.isna(level) else level for level in uniques.tolist()]
    numbers = [level for level in levels if isinstance(level, float | int)]
    blocks = label_blocks(sets.settings, name)
    is_matched = (blocks[:, None] == blocks) & (codes[:, None] != codes)
    is_sparse = np.median(np.bincount(codes, sets.counts)) < _MIN_RESPONSES_PER_END
    if len(numbers) > 2 and (is_sparse or not is_matched.any()):
        return split_outer_thirds(numbers), 1
    if not is_matched.any():
        is_matched = codes[:, None] != codes
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    spectrum = compute_spectrum(study)
    signal = study.distances if spectrum is None else spectrum.correct_distances(study.distances)
    totals, counts = (membership @ (is_matched * values) @ membership.T for values in (signal, 1.0))
    distances = totals / counts.clip(min=1)
    np.fill_diagonal(distances, -1)
    first, second = sorted(divmod(int(distances.argmax()), len(levels)))
    if (
        len(numbers) > 1
        and distances[0, len(numbers) - 1] >= _MIN_EXTREME_DISTANCE_RATIO * distances.max()
    ):
        first, second = 0, len(numbers) - 1
    if levels[second] is None:  # An unset parameter is the natural starting point.
        first, second = second, first
    return ([levels[first]], [levels[second]]), max(1, math.comb(len(levels), 2))


def _compare_empty_shares(
    study: Study, name: str, levels: tuple[Levels, Levels], alpha: float
) -> tuple[float, float] | None:
    """Fisher's exact test on the settings that have a match on the other side, if any has."""
    sets = study.responses
    settings = sets.all_settings
    counts = np.column_stack(
        [np.bincount(rows.set_index, minlength=len(settings)) for rows in (sets.empty, sets)]
    )
    blocks, masks = label_blocks(settings, name), [mask_levels(settings[name], v) for v in levels]
    is_matched = np.isin(blocks, np.intersect1d(blocks[masks[0]], blocks[masks[1]]))
    table = (masks & is_matched if is_matched.any() else np.array(masks)) @ counts
    share_a, share_b = (table[:, 0] / table.sum(axis=1).clip(min=1)).tolist()
    if abs(share_a - share_b) < _MIN_SHARE_DIFFERENCE:
        return None
    from scipy.stats import fisher_exact  # Slow to import, and few studies get here.

    return (share_a, share_b) if fisher_exact(table).pvalue <= alpha else None


def _compare_lengths(
    texts: list[str], sample: StratifiedSample, alpha: float
) -> tuple[float, float] | None:
    """A rank-sum test within strata."""
    lengths = np.array([count_words(texts[row]) for row in sample.rows], dtype=float)
    mean_a, mean_b = (sample.weights @ lengths).tolist()
    if max(mean_a, mean_b) <= _MIN_LENGTH_RATIO * min(mean_a, mean_b):
        return None
    indicator = sparse.csr_array(sample.sides[:, None].astype(float))
    z_scores, p_values = compute_association_tests(
        indicator, pd.Series(lengths).rank().to_numpy(), sample.strata
    )
    is_consistent = (z_scores[0] > 0) == (mean_b > mean_a)
    return (mean_a, mean_b) if p_values[0] <= alpha and is_consistent else None


@memoize()
def select_quoted_rows(study: Study, change: TextChange) -> tuple[int, int]:
    """In the stratum of median contrast, each side's most central response that shows it."""
    texts, sample, phrases = get_lowercase_texts(study), change.sample, change.phrases
    signs = 1 - 2 * sample.sides
    scores = np.zeros(len(sample.rows))
    for side, sign in (("a", 1), ("b", -1)):
        counts = np.zeros(len(sample.rows))
        for phrase in phrases["phrase"][phrases["side"] == side][:NAMED_PHRASE_COUNT]:
            pattern = compile_phrase_pattern([phrase])
            counts += [
                phrase.split()[0] in texts[row] and bool(pattern.search(texts[row]))
                for row in sample.rows
            ]
        scores += sign * signs * counts.clip(max=_MAX_QUOTED_PHRASE_COUNT)
    table = pd.DataFrame({"row": sample.rows, "score": scores})
    groups = table.groupby([sample.strata, sample.sides])["score"]
    best, contrast = groups.max().unstack().sum(axis=1), groups.mean().unstack().sum(axis=1)
    eligible = contrast[best == best.max()].sort_values(kind="stable")
    is_eligible = (sample.strata == eligible.index[len(eligible) // 2]) & (
        scores == groups.transform("max").to_numpy()
    )
    row_a, row_b = (
        _find_central_row(study, sample.rows[is_eligible & (sample.sides == side)])
        for side in (0, 1)
    )
    return row_a, row_b


def _find_central_row(study: Study, rows: NDArray[np.int64]) -> int:
    vectors = study.responses.embedded[rows]
    return int(rows[np.square(vectors - vectors.mean(axis=0)).sum(axis=1).argmin()])
