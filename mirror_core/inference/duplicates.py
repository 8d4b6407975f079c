"""Selection of the responses that count as independent draws.

Copies of a response are evidence when the model is likely to repeat it, and pseudo-replicates when
they come from a duplicated row, a cache or a fixed seed. The two are distinguished by whether other
settings produce the response too, and whether only some settings repeat themselves.
"""

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import BoolArray, IntArray

# With this many distinct responses, a common divisor of their counts is not chance.
_MIN_DISTINCT_FOR_DIVISOR = 8
_MAX_STUDY_DIVISOR = 4
# A response is rare if the other settings predict fewer copies of it than this.
_RARE_EXPECTED_COUNT = 0.25
# A setting is low-entropy if its share of distinct responses is below this fraction of the upper
# quartile of the settings, provided that the quartile is at least `_MIN_DIVERSE_SHARE`.
_LOW_ENTROPY_RATIO, _MIN_DIVERSE_SHARE = 0.5, 0.3
_SEEDED_SHARE = 0.8
# In a cell with a lower share of distinct responses, copies are expected and stay where they are.
_MAX_ADJACENT_COPIES, _MIN_ADJACENT_SHARE = 3, 0.77


def find_independent_rows(sets: ResponseSets, seed: int = 0) -> BoolArray:
    """Return an (N,) mask without pseudo-replicates. Each distinct response keeps a row."""
    content = _index_content(sets)
    _, first_rows, cluster_index, counts = np.unique(
        content * len(sets) + sets.set_index,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if counts.max() == 1:
        return np.ones(len(content), dtype=bool)
    kept_counts = _count_independent_copies(
        counts, content[first_rows], sets.set_index[first_rows], sets.prompt_index[first_rows]
    )
    # Random copies are kept, so that the rows of a cell stay in random order.
    order = np.lexsort([np.random.default_rng(seed).random(len(content)), cluster_index])
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts)
    return ranks < kept_counts[cluster_index]


def order_copies_together(sets: ResponseSets) -> IntArray:
    """Return an (N,) order of rows in which the few copies of a response in a cell are adjacent.

    Splitting a cell into consecutive blocks then keeps those copies together. The order of a cell
    depends only on its own rows, so a subset of the settings has the same blocks.
    """
    _, cluster_index, counts = np.unique(
        _index_content(sets) * len(sets) + sets.set_index, return_inverse=True, return_counts=True
    )
    row_counts, starts = counts[cluster_index], (counts.cumsum() - counts)[cluster_index]
    # The checksum picks the copy that the others join, so that their position stays uniform.
    anchors = cluster_index.argsort(kind="stable")[starts + sets.checksums % row_counts]
    cell_keys = sets.set_index * len(sets.prompts) + sets.prompt_index
    cells = np.unique(cell_keys, return_inverse=True)[1]
    distinct_shares = np.bincount(cells, 1 / row_counts) / np.bincount(cells)
    is_moved = (row_counts <= _MAX_ADJACENT_COPIES) & (distinct_shares[cells] > _MIN_ADJACENT_SHARE)
    positions = np.where(is_moved, anchors, np.arange(len(anchors)))
    return positions.argsort(kind="stable")


def _index_content(sets: ResponseSets) -> IntArray:
    """Return (N,) codes that are equal for copies of one response to one prompt."""
    return np.unique((sets.prompt_index << 32) + sets.checksums, return_inverse=True)[1]


def _count_independent_copies(
    counts: IntArray, content: IntArray, settings: IntArray, prompts: IntArray
) -> IntArray:
    """Return how many copies to keep of each distinct response of each cell; all are (k,)."""
    cells = np.unique(prompts * (settings.max() + 1) + settings, return_inverse=True)[1]
    divisors = np.zeros(cells.max() + 1, dtype=int)
    np.gcd.at(divisors, cells, counts)
    study_divisor = np.gcd.reduce(divisors)
    if study_divisor > _MAX_STUDY_DIVISOR or len(counts) < _MIN_DISTINCT_FOR_DIVISOR:
        study_divisor = 1
    divisors[np.bincount(cells) < _MIN_DISTINCT_FOR_DIVISOR] = study_divisor
    counts = counts // divisors[cells]

    counts_elsewhere = np.bincount(content, counts)[content] - counts
    if counts[counts_elsewhere > 0].sum() > counts.sum() / 2:
        return counts  # Most responses recur across settings, as short answers do.
    cell_sizes = np.bincount(cells, counts)[cells]
    rows_elsewhere = np.bincount(prompts, counts)[prompts] - cell_sizes
    is_rare = counts_elsewhere * cell_sizes <= _RARE_EXPECTED_COUNT * rows_elsewhere

    distinct_shares = np.bincount(settings) / np.bincount(settings, counts)
    reference = np.quantile(distinct_shares, 0.75)
    is_low_entropy = distinct_shares < _LOW_ENTROPY_RATIO * reference
    if reference < _MIN_DIVERSE_SHARE:
        # Every setting repeats itself. A fixed seed gives one response, or several equally often.
        maxima = np.zeros_like(divisors)
        np.maximum.at(maxima, cells, counts)
        is_uneven = (counts < maxima[cells] - 1) & (maxima[cells] < _SEEDED_SHARE * cell_sizes)
        is_low_entropy[:] = (np.bincount(cells, is_uneven) > 0).mean() > 0.5
    return np.where(is_rare & ~is_low_entropy[settings], 1, counts)
