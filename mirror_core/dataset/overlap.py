"""Detect the rows that two tables share, as when a file has grown since it was fitted."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mirror_core.dataset.checksums import compute_text_checksums, compute_vector_checksums
from mirror_core.dataset.rows import ResponseRows

# Independent samples share this many otherwise unique responses only if decoding is deterministic.
_MIN_UNIQUE_MATCHES = 5
# A measurement with more decimals than this, such as a latency, is unlikely to recur by chance.
_MAX_COARSE_DECIMALS = 4
_MAX_CHANCE_PROBABILITY = 0.001

type _Key = tuple[Any, ...]


def find_repeated_rows(old: ResponseRows, new: ResponseRows) -> np.ndarray:
    """Return the mask of the rows of `new` that repeat `old`. Both have the same label columns.

    Rows are repeats if, in every cell that both have, one side's rows are all among the other's,
    and chance cannot explain that.
    """
    labels = pd.concat([old.labels, new.labels], ignore_index=True)
    prompts = np.concatenate([old.prompts, new.prompts])
    columns = [*(column for _, column in labels.items()), prompts]
    cells = labels.groupby(columns, dropna=False).ngroup().to_numpy()
    sides = (cells[: len(old)], old), (cells[len(old) :], new)
    sizes = np.array([np.bincount(indices, minlength=cells.max() + 1) for indices, _ in sides])
    contained_count = sizes.min(axis=0).sum()

    old_keys, new_keys = (_list_keys(indices, rows) for indices, rows in sides)
    common = Counter(old_keys) & Counter(new_keys)
    if not common or common.total() < contained_count:
        return np.zeros(len(new), dtype=bool)
    if names := [name for name in old.outcomes if name in new.outcomes and _is_precise(old, name)]:
        old_records, new_records = (_list_keys(indices, rows, names) for indices, rows in sides)
        records = Counter(old_records) & Counter(new_records)
        if records.total() == contained_count and len(records) - len(common) >= _MIN_UNIQUE_MATCHES:
            return _mark_keys(new_records, records)
    pooled = Counter(old_keys + new_keys)
    is_repeat = (
        _count_unique_matches(common, pooled, sizes) >= _MIN_UNIQUE_MATCHES
        or _bound_containment_probability(pooled, sizes) <= _MAX_CHANCE_PROBABILITY
    )
    return _mark_keys(new_keys, common if is_repeat else Counter())


def _count_unique_matches(common: Counter[_Key], pooled: Counter[_Key], sizes: np.ndarray) -> int:
    """Count the matches whose response occurs nowhere else, or is the only one of its cell."""
    response_counts = Counter(checksum for _, checksum in pooled.elements())
    cell_sizes = sizes.sum(axis=0).tolist()
    return sum(2 in (response_counts[checksum], cell_sizes[cell]) for cell, checksum in common)


def _bound_containment_probability(pooled: Counter[_Key], sizes: np.ndarray) -> float:
    """Bound the probability that each cell's smaller side is among its larger, if split at random.

    The smaller side must draw at most half of each response's copies. These hypergeometric counts
    are negatively associated, so the product of their probabilities is an upper bound.
    """
    from scipy.stats import hypergeom

    cell_sizes = sizes[:, [cell for cell, _ in pooled]]
    counts = np.array(list(pooled.values()))
    drawn_counts = cell_sizes.min(axis=0)
    return float(hypergeom.cdf(counts // 2, cell_sizes.sum(axis=0), counts, drawn_counts).prod())


def _is_precise(rows: ResponseRows, outcome_name: str) -> bool:
    values = np.nan_to_num(rows.outcomes[outcome_name])
    return not np.allclose(values, values.round(_MAX_COARSE_DECIMALS), rtol=0, atol=1e-6)


def _list_keys(
    cells: np.ndarray, rows: ResponseRows, outcome_names: Sequence[str] = ()
) -> list[_Key]:
    """Return each row's cell, the checksum of its response, and these outcomes."""
    checksums = np.zeros(len(rows), dtype=np.uint32)
    if rows.texts is not None:
        checksums[~rows.is_empty] = compute_text_checksums(rows.texts[~rows.is_empty])
    elif rows.vectors is not None:
        checksums[~rows.is_empty] = compute_vector_checksums(rows.vectors)
    outcomes = (np.nan_to_num(rows.outcomes[name]).tolist() for name in outcome_names)
    return list(zip(cells.tolist(), checksums.tolist(), *outcomes, strict=True))


def _mark_keys(keys: list[_Key], counts: Counter[_Key]) -> np.ndarray:
    """Return the mask of the first `counts[key]` occurrences of each key."""
    seen: Counter[_Key] = Counter()
    mask = np.zeros(len(keys), dtype=bool)
    for row, key in enumerate(keys):
        seen[key] += 1
        mask[row] = seen[key] <= counts[key]
    return mask
