"""Distance matrices: which pairs to compute, and how they are split into tasks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache as cache_results
from itertools import combinations_with_replacement, compress, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mirror_core.distances.metrics import Metric, check_sizes, create_metric
from mirror_core.distances.pair_cache import PairCache
from mirror_core.distances.samples import Sample, group_samples
from mirror_core.distances.validation import validate_sets
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.threads import limit_blas_threads, raise_if_cancelled
from mirror_core.runtime.workers import TaskExecutor, open_executor, run_tasks

_TILE_POINT_COUNT = 800
"""The points on each side of one matrix product, chosen to fit the CPU cache."""
_TARGET_GROUP_COUNT = 32
_MAX_GROUP_POINT_COUNT = 8 * _TILE_POINT_COUNT
_SORTED_GROUP_POINT_COUNT = 500_000
_VALUES_PER_PROGRESS_REPORT = 2e7
_MAX_SMALL_JOB_SECONDS = 0.003


def pairwise_distances(
    sets: Iterable[ArrayLike],
    metric: str = "w1",
    *,
    bandwidth: float | None = None,
    cache: bool = False,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
) -> np.ndarray:
    """Return the exact (m, m) distances between m sets, each of shape (n_i, q) or (n_i,).

    `bandwidth` is for MMD, and defaults to the median heuristic over all the vectors. With
    `cache`, computed pairs are stored on disk. `scheduler` is the address of a Dask scheduler.
    """
    arrays = validate_sets(sets)
    indices = slice(None)
    return _compute_block(arrays, indices, indices, metric, bandwidth, cache, progress, scheduler)


def compute_cross_distances(
    rows: Iterable[ArrayLike],
    columns: Iterable[ArrayLike],
    metric: str = "w1",
    *,
    bandwidth: float | None = None,
) -> np.ndarray:
    """Return the exact (len(rows), len(columns)) distances, computed locally with no cache.

    The default `bandwidth` depends only on `columns`, so it equals that of their own matrix.
    """
    row_sets = list(rows)
    arrays = validate_sets([*row_sets, *columns])
    block = slice(len(row_sets)), slice(len(row_sets), None)
    return _compute_block(arrays, *block, metric, bandwidth)


def compute_masked_distances(
    sets: Iterable[ArrayLike],
    mask: np.ndarray,
    metric: str = "w1",
    *,
    bandwidth: float | None = None,
    cache: bool = False,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
) -> np.ndarray:
    """Return `pairwise_distances(sets, ...)[mask]`, and compute no other pair."""
    arrays, indices = validate_sets(sets), slice(None)
    options = (metric, bandwidth, cache, progress, scheduler)
    return _compute_block(arrays, indices, indices, *options, mask)[mask]


def is_small_job(sizes: Sequence[int], dimension: int, metric: Metric) -> bool:
    """Whether these sets' matrix takes less time than a thread pool or the disk cache adds.

    A study has one matrix per prompt, so with thousands of prompts that overhead would dominate.
    """
    if metric.has_self_terms:
        sizes = [*sizes, *sizes]  # An upper bound that includes each set's pair with itself.
    return metric.estimate_cpu_seconds(np.array(sizes, float), dimension) < _MAX_SMALL_JOB_SECONDS


def compute_task_terms(
    rows: Sequence[Sample], columns: Sequence[Sample], mask: np.ndarray, metric: Metric
) -> np.ndarray:
    """Run `metric.compute_terms` tile by tile. This is the task that executors run."""
    terms = np.zeros(mask.shape)
    point_count = np.inf if metric.uses_sorting(rows[0].dimension) else _TILE_POINT_COUNT
    for tile in product(group_samples(rows, point_count), group_samples(columns, point_count)):
        raise_if_cancelled()
        if (tile_mask := mask[tile]).any():
            used_rows, used_columns = tile_mask.any(axis=1), tile_mask.any(axis=0)
            terms[tile][tile_mask] = metric.compute_terms(
                list(compress(rows[tile[0]], used_rows)),
                list(compress(columns[tile[1]], used_columns)),
                tile_mask[np.ix_(used_rows, used_columns)],
            )
    return terms[mask]


def _compute_block(
    arrays: list[np.ndarray],
    rows: slice,
    columns: slice,
    metric_name: str,
    bandwidth: float | None,
    cache: bool = False,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    check_sizes([len(array) for array in arrays], arrays[0].shape[1] if arrays else 1, metric_name)
    if not arrays[rows] or not arrays[columns]:
        return np.zeros((len(arrays[rows]), len(arrays[columns])))
    metric = create_metric(metric_name, bandwidth)
    metric.bandwidth = metric.select_bandwidth(arrays[columns])
    samples, sample_indices = _deduplicate_samples(arrays, progress)

    block = np.ix_(sample_indices[rows], sample_indices[columns])
    terms = np.zeros((len(samples), len(samples)))
    if mask is None:
        terms[block] = terms.T[block] = np.nan
    else:
        pairs = tuple(sample_indices[indices] for indices in mask.nonzero())
        terms[pairs] = terms.T[pairs] = np.nan
    np.fill_diagonal(terms, np.nan if metric.has_self_terms else 0)
    if metric.is_expensive:
        _fill_missing_terms(terms, samples, metric, cache, progress, scheduler)
    else:
        missing = np.triu(np.isnan(terms))
        terms[missing] = terms.T[missing] = metric.compute_terms(samples, samples, missing)
    self_terms = terms.diagonal()
    return metric.convert_terms(terms[block], self_terms[block[0]] + self_terms[block[1]])


def _deduplicate_samples(
    arrays: list[np.ndarray], progress: Progress
) -> tuple[list[Sample], np.ndarray]:
    """Return the distinct samples, and the index of each array among them."""
    entries: dict[bytes, tuple[int, Sample]] = {}
    indices = []
    unreported_count = 0
    for array in arrays:
        sample = Sample.from_vectors(array)
        indices.append(entries.setdefault(sample.key, (len(entries), sample))[0])
        unreported_count += array.size
        if unreported_count > _VALUES_PER_PROGRESS_REPORT:
            unreported_count = 0
            progress("Preparing sets", len(indices), len(arrays))
    return [sample for _, sample in entries.values()], np.array(indices)


def _fill_missing_terms(
    terms: np.ndarray,
    samples: list[Sample],
    metric: Metric,
    cache: bool,
    progress: Progress,
    scheduler: str | None,
) -> None:
    """Replace each NaN of the symmetric matrix `terms`, from the cache or by computing it."""
    pair_cache = PairCache(samples, metric) if cache else None
    if pair_cache:
        pair_cache.fill_terms(terms)
    missing = np.isnan(terms)
    done_count, total_count = 0, int(missing.sum() + missing.trace()) // 2
    if not total_count:
        return

    def report_progress() -> None:
        if pair_cache:
            pair_cache.flush_if_due()
        progress("Distances", done_count, total_count)

    sizes = [len(sample.points) for sample in samples]
    if not (scheduler or pair_cache) and is_small_job(sizes, samples[0].dimension, metric):
        mask = np.triu(missing)
        with limit_blas_threads():
            terms[mask] = terms.T[mask] = compute_task_terms(samples, samples, mask, metric)
        progress("Distances", total_count, total_count)
        return
    groups = _group_incomplete_samples(missing, samples, metric)
    try:
        thread_count = metric.get_thread_count(sizes, samples[0].dimension)
        with open_executor(scheduler, thread_count) as executor:
            tasks = _generate_tasks(missing, groups, samples, executor, metric)
            results = run_tasks(executor, compute_task_terms, tasks, report_progress)
            for (rows, columns), values in results:
                terms[rows, columns] = terms[columns, rows] = values
                done_count += len(values)
                if pair_cache:
                    pair_cache.add_terms(rows, columns, values)
    finally:
        if pair_cache:
            pair_cache.flush()


def _group_incomplete_samples(
    missing: np.ndarray, samples: list[Sample], metric: Metric
) -> list[np.ndarray]:
    """Group the indices of samples with missing terms, in descending order of their number."""
    missing_counts = missing.sum(axis=1)
    order = np.argsort(-missing_counts, kind="stable")[: np.count_nonzero(missing_counts)]
    ordered = [samples[index] for index in order]
    if metric.uses_sorting(samples[0].dimension):
        point_count = _SORTED_GROUP_POINT_COUNT
    else:
        # A large job gets larger tasks, because a cluster starts only a few hundred a second.
        mean_count = sum(len(sample.points) for sample in ordered) // _TARGET_GROUP_COUNT
        point_count = int(np.clip(mean_count, _TILE_POINT_COUNT, _MAX_GROUP_POINT_COUNT))
    return [order[group] for group in group_samples(ordered, point_count)]


def _generate_tasks(
    missing: np.ndarray,
    groups: list[np.ndarray],
    samples: list[Sample],
    executor: TaskExecutor,
    metric: Metric,
) -> Iterator[tuple[tuple[np.ndarray, np.ndarray], tuple[Any, ...]]]:
    """Yield ((rows, columns), arguments of `compute_task_terms`) for each pair of groups."""

    @cache_results
    def broadcast_group(group: int) -> Any:
        return executor.broadcast_value([samples[index] for index in groups[group]])

    for i, j in combinations_with_replacement(range(len(groups)), 2):
        mask = missing[groups[i][:, None], groups[j]]
        mask = np.triu(mask) if i == j else mask
        rows, columns = mask.nonzero()
        if len(rows):
            arguments = (broadcast_group(i), broadcast_group(j), mask, metric)
            yield (groups[i][rows], groups[j][columns]), arguments
