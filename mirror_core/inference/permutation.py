"""The Monte Carlo permutation routine, and p-values from its output.

A matrix of statistics has the shape (1 + permutation_count, k). Row 0 holds the observed values
and counts as one permutation, so a p-value is (1 + exceedances) / (1 + permutation_count).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mirror_core.geometry.arrays import FloatArray, IntArray

SIGNIFICANCE_LEVEL = 0.05

type Exchangeability = int | IntArray
"""A count of fully exchangeable units, or the (u,) stratum of each unit."""
type StatisticFunction = Callable[[Iterator[IntArray]], FloatArray]


def sample_permutation_statistics(
    compute_statistics: StatisticFunction,
    samples: Sequence[Exchangeability],
    permutation_count: int,
    rng: np.random.Generator,
    *,
    batch_size: int | None = None,
    should_stop: Callable[[FloatArray], bool] | None = None,
) -> FloatArray:
    """Evaluate k statistics on the data and on independent permutations of each of `samples`.

    `compute_statistics` receives one (batch, u) array of permutations per sample, and returns
    (batch, k). `should_stop` receives the rows so far after each batch.
    """
    row_count = permutation_count + 1
    batch_size = batch_size or row_count
    batches = []
    for start in range(0, row_count, batch_size):
        size = min(batch_size, row_count - start)
        batches.append(
            compute_statistics(_draw_permutations(each, size, start == 0, rng) for each in samples)
        )
        if should_stop and should_stop(np.concatenate(batches)):
            break
    return np.concatenate(batches)


def _draw_permutations(
    units: Exchangeability, count: int, identity_first: bool, rng: np.random.Generator
) -> IntArray:
    if isinstance(units, int):
        permutations = np.tile(np.arange(units), (count, 1))
        random_rows = permutations[int(identity_first) :]
        rng.permuted(random_rows, axis=1, out=random_rows)
        return permutations
    permutations = np.empty((count, len(units)), dtype=int)
    sort_keys = units + rng.random(permutations.shape)
    permutations[:, units.argsort(kind="stable")] = sort_keys.argsort(axis=1)
    if identity_first:
        permutations[0] = np.arange(len(units))
    return permutations


def combine_max_t(statistics: FloatArray) -> float:
    """Return the upper-tail p-value of the largest standardised statistic (maxT combination)."""
    statistics = statistics.reshape(len(statistics), -1).astype(float)
    deviations = statistics.std(axis=0)
    # A statistic that is constant under permutation holds only rounding error.
    is_variable = deviations > 1e-4 * np.abs(statistics).max(axis=0) + 1e-6 * statistics.max()
    if not is_variable.any():
        return 1.0
    centred = (statistics - statistics.mean(axis=0))[:, is_variable]
    maximum = (centred / deviations[is_variable]).max(axis=1)
    return float((maximum >= maximum[0] - 1e-3).mean())


def adjust_holm[Key](p_values: dict[Key, float]) -> dict[Key, float]:
    """Return Holm's step-down adjustment, which controls the family-wise error rate."""
    adjusted, maximum = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        maximum = max(maximum, (len(p_values) - rank) * p_values[name])
        adjusted[name] = min(maximum, 1.0)
    return adjusted
