"""Squared distances between samples of unequal size, estimated at one common size.

An empirical distance has a positive bias that falls as the samples grow, so a difference in size
would be confounded with a difference in distribution. A sample above the common size n is
subsampled to n. A sample X of size k < n gets a subsampling bias correction,

    d²_n(X, Y) ≈ d²(X, Y) - mean over Z and Z_k of [d²(Z_k, Y) - d²(Z, Y)],

where Y has size n, Z ranges over the four samples of size n nearest to X other than Y, and Z_k is a
subsample of Z of size k. The correction is specific to this package.
"""

from collections.abc import Sequence

import numpy as np

from mirror_core.distances.config import DistanceConfig
from mirror_core.distances.memory import DistanceMemory
from mirror_core.distances.pairwise import compute_cross_distances
from mirror_core.runtime.cache import compute_digest
from mirror_core.runtime.progress import Progress, scale_progress

_MAX_SUBSAMPLE_COUNT = 4
_REFERENCE_COUNT = 4
_MIN_LOW_VARIANCE_SIZE = 50
"""From this size, two subsamples of each reference sample estimate the bias well enough."""


def select_common_size(sizes: Sequence[int]) -> int:
    """Return the smallest size of at least half the median that three samples reach."""
    ordered = sorted(sizes)
    smallest_typical = next(size for size in ordered if size >= np.median(ordered) / 2)
    return min(smallest_typical, ordered[-3:][0])


def list_measured_sizes(sizes: Sequence[int]) -> list[int]:
    """Return the sizes at which samples of `sizes` are measured, after subsampling."""
    common_size = select_common_size(sizes)
    return [min(size, common_size) for size in sizes]


def take_subsample(sample: np.ndarray, size: int, index: int = 0) -> np.ndarray:
    """Return cyclic block `index` of `size` rows, so that successive blocks overlap least."""
    if len(sample) <= size:
        return sample
    return sample.take(np.arange(index * size, (index + 1) * size), axis=0, mode="wrap")


def compute_sample_keys(samples: list[np.ndarray], config: DistanceConfig) -> list[bytes]:
    """Return a key per sample, such that two keys determine their entry of the corrected matrix."""
    size, subsample_count = _plan_subsamples(samples)
    keys = [config.compute_key(sample, f"{size} {subsample_count}") for sample in samples]
    # The correction of a small sample depends on all the other samples, and on their order.
    context = compute_digest(*keys)
    return [
        key if len(sample) >= size else compute_digest(context, str(index).encode())
        for index, (key, sample) in enumerate(zip(keys, samples, strict=True))
    ]


def compute_corrected_matrix(
    samples: list[np.ndarray],
    config: DistanceConfig,
    progress: Progress,
    known: DistanceMemory | None = None,
) -> tuple[np.ndarray, int]:
    """Return the (m, m) squared distances of m (n_i, q) samples, and the common size.

    `known` holds earlier results under the keys of `compute_sample_keys`, which are reused.
    """
    size, subsample_count = _plan_subsamples(samples)
    if known:
        squared = known.get_matrix(compute_sample_keys(samples, config))
    else:
        squared = np.full((len(samples), len(samples)), np.nan)
    np.fill_diagonal(squared, 0)
    is_full = np.array([len(sample) >= size for sample in samples])
    completed = np.flatnonzero(is_full)
    is_missing = np.isnan(squared) & is_full & is_full[:, None]
    squared[is_missing] = 0
    mask = is_missing[np.ix_(completed, completed)]
    for index in range(subsample_count if mask.any() else 0):
        subsamples = [take_subsample(samples[i], size, index) for i in completed]
        part_progress = scale_progress(progress, "Distances", index, subsample_count)
        squared[is_missing] += (
            config.compute_masked_squared(subsamples, mask, part_progress) / subsample_count
        )
    for small in np.flatnonzero(~is_full & np.isnan(squared).any(axis=1)):
        progress("Distances", 1, 1)
        columns = [take_subsample(samples[i], size) for i in completed]
        squared[small, completed] = squared[completed, small] = compute_corrected_row(
            samples[small], columns, squared[np.ix_(completed, completed)], size, config
        )
        completed = np.append(completed, small)
    return squared, size


def compute_corrected_row(
    sample: np.ndarray,
    columns: list[np.ndarray],
    squared: np.ndarray,
    size: int,
    config: DistanceConfig,
) -> np.ndarray:
    """Return the (m,) squared distances from `sample` (k, q) to `columns`, at `size` responses.

    `columns` are m samples of at most `size` rows, and `squared` is their corrected (m, m) matrix.
    """
    subsample_count = _count_subsamples(len(sample), size)
    subsamples = [take_subsample(sample, size, index) for index in range(subsample_count)]
    row = config.compute_cross_squared(subsamples, columns).mean(axis=0)
    is_full = np.array([len(column) == size for column in columns])
    is_biased = ~is_full | (len(sample) < size)
    if not is_biased.any():
        return row
    # The energy distance ranks the full samples in the same order at any size of `sample`.
    energy = compute_cross_distances([subsamples[0]], columns, "energy")[0]
    references = np.flatnonzero(is_full)[energy[is_full].argsort(kind="stable")[:_REFERENCE_COUNT]]
    reduced_size = len(subsamples[0])
    replicate_count = _count_subsamples(size, reduced_size)
    if reduced_size >= _MIN_LOW_VARIANCE_SIZE:
        replicate_count = min(replicate_count, 2)
    replicates = [
        take_subsample(columns[reference], reduced_size, index)
        for reference in references
        for index in range(replicate_count)
    ]
    references = references.repeat(replicate_count)
    biases = config.compute_cross_squared(replicates, columns) - squared[references]
    # A replicate overlaps its own reference sample, so that column is excluded.
    is_valid = references[:, None] != np.arange(len(columns))
    mean_bias = (biases * is_valid).sum(axis=0) / is_valid.sum(axis=0).clip(min=1)
    return (row - mean_bias * is_biased).clip(min=0)


def _plan_subsamples(samples: list[np.ndarray]) -> tuple[int, int]:
    """Return the common size, and the number of subsamples over which distances are averaged."""
    sizes = np.array([len(sample) for sample in samples])
    size = select_common_size(sizes.tolist())
    return size, _count_subsamples(float(np.median(sizes[sizes >= size])), size)


def _count_subsamples(sample_size: float, subsample_size: int) -> int:
    return int(np.clip(round(sample_size / subsample_size), 1, _MAX_SUBSAMPLE_COUNT))
