"""The coefficient of inhomogeneity of two settings, with a confidence interval and a test.

    H = 1 - (E|X - X'| + E|Y - Y'|) / (2 E|X - Y|)

is the energy distance over twice the mean cross distance. It is 0 for equal distributions and at
most 1. Each expectation is summed over prompts and estimated by a U-statistic, so sampling noise
adds no bias to the energy distance.

References: Rizzo and Székely, "Energy distance", WIREs Computational Statistics 8 (2016);
for U-centring, the manual of their R package `energy`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import lgamma

import numpy as np
from scipy import special

from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.inference.outcomes import MIN_PROMPTS_FOR_CLUSTERING
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL

EMPTY_ROW = -1
"""The row index that stands for an empty response."""

type CellPair = tuple[IntArray, IntArray]
"""The rows of the two settings for one prompt, in random order."""

# Larger cells are split into blocks, so that time is linear in the number of responses.
_BLOCK_SIZE = 100
_MAX_BLOCK_SIZE = 300
_MAX_BATCH_ELEMENTS = 2**22
_MAX_UNREPLICATED_PROMPTS = 600
_MIN_SKEWNESS = 0.05
_NOISE_FLOOR_DEVIATIONS = 8
_UPPER_PROBABILITY = 1 - SIGNIFICANCE_LEVEL / 2


@dataclass(frozen=True, eq=False)
class ResponseSpace:
    """Euclidean distances between responses, in which an empty response is one more point.

    That point lies off the centroid in a dimension of its own, about as far from each response as
    two random responses are from each other.
    """

    vectors: FloatArray
    """(N, q)."""
    centroid: FloatArray
    squared_radius: float
    """The mean squared distance of `vectors` from `centroid`."""

    def compute_distances(self, rows: IntArray) -> FloatArray:
        """Return the (s, n, n) distance matrices of `rows` (s, n)."""
        is_empty = rows == EMPTY_ROW
        points = self.vectors[rows]
        points[is_empty] = self.centroid
        # Subtracting a member makes a constant cell exactly zero, and limits cancellation.
        points -= points[:, :1].copy()
        gram = points @ points.transpose(0, 2, 1)
        norms = np.einsum("snn->sn", gram).astype(float)
        squared = np.multiply(gram, -2, dtype=float)
        squared += norms[:, :, None]
        squared += norms[:, None, :]
        if is_empty.any():
            squared += (self.squared_radius or 1) * (is_empty[:, :, None] != is_empty[:, None, :])
        return np.sqrt(squared.clip(min=0, out=squared), out=squared)


@dataclass(frozen=True)
class Inhomogeneity:
    estimate: float
    """Clipped to [0, 1]."""
    interval: tuple[float, float]
    p_value: float
    """For H = 0, from the permutation distribution's first three moments (Pearson type III)."""
    null_deviation: float
    """The standard deviation of the estimate under permutation."""
    is_lower_bound: bool = False
    """Whether the cells lack replicates, so that only part of H can be estimated."""


def estimate_inhomogeneity(space: ResponseSpace, cells: Sequence[CellPair]) -> Inhomogeneity:
    """Estimate H from the prompts that two settings share."""
    replicated = [pair for pair in cells if min(map(len, pair)) >= 2]
    if not replicated or 2 * len(replicated) < len(cells):
        return _estimate_without_replicates(space, cells[:_MAX_UNREPLICATED_PROMPTS])
    prompt_count = len(replicated)
    terms = np.zeros((prompt_count, 7))
    log_permutation_count = 0.0
    for prompts, weights, rows, first_size in _batch_blocks(replicated, space.vectors.shape[1]):
        moments = _compute_block_moments(space.compute_distances(rows), first_size)
        np.add.at(terms, prompts, moments * weights[:, None] ** np.array([1, 1, 2, 3, 2, 2, 2]))
        size = rows.shape[1]
        log_count = lgamma(size + 1) - lgamma(first_size + 1) - lgamma(size - first_size + 1)
        log_permutation_count += len(rows) * (log_count - np.log(2) * (size == 2 * first_size))

    energy, scale, null_variance, null_third, *covariances = terms.sum(axis=0)
    if scale == 0:
        return _bound_identical(sum(min(map(len, pair)) for pair in replicated))
    ratio = energy / scale
    if prompt_count >= MIN_PROMPTS_FOR_CLUSTERING:
        residuals = terms[:, 0] - ratio * terms[:, 1]
        variance = prompt_count * residuals.var(ddof=1)
        degrees_of_freedom = prompt_count - 1
    else:
        variance = np.dot(covariances, [(1 - ratio) ** 2, -2 * (1 - ratio), 1])
        degrees_of_freedom = sum(min(map(len, pair)) - 1 for pair in replicated)
    return _build_result(
        ratio,
        variance / scale**2,
        degrees_of_freedom,
        null_variance / scale**2,
        null_third / scale**3,
        np.exp(-log_permutation_count),
    )


def _batch_blocks(
    cells: Sequence[CellPair], dimension: int
) -> Iterator[tuple[IntArray, FloatArray, IntArray, int]]:
    """Yield s equal blocks at a time: prompts (s,), weights (s,), rows (s, n + m), and n."""
    blocks_by_shape = defaultdict(list)
    for prompt, pair in enumerate(cells):
        count = -(-min(map(len, pair)) // _BLOCK_SIZE)
        for block in range(count):
            first, second = (rows[block::count][:_MAX_BLOCK_SIZE] for rows in pair)
            rows = np.concatenate([first, second])
            blocks_by_shape[len(first), len(rows)].append((prompt, 1 / count, rows))
    for (first_size, size), blocks in blocks_by_shape.items():
        step = max(1, _MAX_BATCH_ELEMENTS // (size * max(size, dimension)))
        for start in range(0, len(blocks), step):
            prompts, weights, rows = map(np.array, zip(*blocks[start : start + step], strict=True))
            yield prompts, weights, rows, first_size


def _compute_block_moments(distances: FloatArray, n: int) -> FloatArray:
    """Summarise `distances` (s, n + m, n + m), whose first n rows are one sample.

    The (s, 7) columns are the energy distance; twice the mean cross distance; the energy
    distance's second and third moments under permutation; and the variance, covariance and
    variance of the influence values of the cross and the within terms.
    """
    size = distances.shape[1]
    m = size - n
    to_first, to_second = distances[:, :, :n].sum(axis=2), distances[:, :, n:].sum(axis=2)
    sides = (
        (to_second[:, :n] / m, to_first[:, :n] / (n - 1)),
        (to_first[:, n:] / n, to_second[:, n:] / (m - 1)),
    )
    scale = 2 * sides[0][0].mean(axis=1)
    energy = scale - sum(within.mean(axis=1) for _, within in sides)
    covariances = np.zeros((3, len(distances)))
    for cross, within in sides:
        count = cross.shape[1]
        cross, within = (values - values.mean(axis=1, keepdims=True) for values in (cross, within))
        products = np.array([cross * cross, cross * within, within * within])
        covariances += 4 * products.sum(axis=2) / (count * (count - 1))

    # The energy distance is the inner product of the U-centred kernel with fixed weights.
    row_sums = to_first + to_second
    offsets = (row_sums - row_sums.sum(axis=1, keepdims=True) / (2 * (size - 1))) / (size - 2)
    kernel = np.subtract(offsets[:, :, None] + offsets[:, None, :], distances, out=distances)
    kernel[:, np.arange(size), np.arange(size)] = 0
    squared = kernel * kernel
    counts = np.array([n * (n - 1), m * (m - 1), 2 * n * m], dtype=float)
    weights = np.array([1, 1, -2]) / counts
    squared_norms = squared.sum(axis=(1, 2))
    second = 2 * squared_norms * (counts @ weights**2) / (size * (size - 3))
    # The two leading terms of the third moment: triangles, and pairs taken three times.
    norms = np.sqrt(squared_norms).clip(min=1e-300)
    unit = np.divide(kernel, norms[:, None, None], out=np.empty(kernel.shape, np.float32))
    triangles = np.einsum("sij,sij->s", unit @ unit, unit) * (2 * second) ** 1.5
    cubes = np.einsum("sij,sij->s", squared, kernel)
    pairs = 4 * cubes * (counts @ weights**3) / (size * (size - 1))
    return np.column_stack([energy, scale, second, triangles + pairs.clip(min=0), *covariances])


def _estimate_without_replicates(space: ResponseSpace, cells: Sequence[CellPair]) -> Inhomogeneity:
    """Estimate the part of H that is common to all prompts, from one response per cell.

    In the feature space of the energy distance, H is proportional to the mean squared norm of the
    prompts' shifts. The squared norm of their mean is a lower bound, and is tested by sign flips.
    """
    count = len(cells)
    if count < 2:
        return Inhomogeneity(0.0, (0.0, 1.0), 1.0, np.inf, True)
    rows = np.array([[pair[side][0] for side in (0, 1) for pair in cells]])
    distances = space.compute_distances(rows)[0]
    if np.array_equal(rows[0, :count], rows[0, count:]) or not distances.trace(count):
        return _bound_identical(count)
    cross = distances[:count, count:]
    products = cross + cross.T - distances[:count, :count] - distances[count:, count:]
    products /= products.trace() * (count - 1)
    np.fill_diagonal(products, 0)
    result = _build_result(
        products.sum(),
        4 * count * products.sum(axis=1).var(ddof=1),
        count - 1,
        2 * np.square(products).sum(),
        8 * np.sum((products @ products) * products),
        0.5 ** (count - 1),
    )
    interval = (result.interval[0], 1.0)
    return Inhomogeneity(result.estimate, interval, result.p_value, result.null_deviation, True)


def _bound_identical(count: int) -> Inhomogeneity:
    """Return H = 0 for `count` identical pairs, with the upper bound of the rule of three.

    If a share p of one side differed from an otherwise constant response, H would be p.
    """
    return Inhomogeneity(0.0, (0.0, min(1.0, 3 / count)), 1.0, 0.0)


def _build_result(
    ratio: float,
    variance: float,
    degrees_of_freedom: float,
    null_variance: float,
    null_third_moment: float,
    min_p_value: float,
) -> Inhomogeneity:
    """Test `ratio`. The interval inverts a score test with a variance piecewise linear in H."""
    estimate = float(np.clip(ratio, 0, 1))
    null_deviation = max(np.sqrt(null_variance), 1e-12)
    skewness = np.clip(null_third_moment / null_deviation**3, _MIN_SKEWNESS, np.sqrt(8))
    shape = 4 / skewness**2
    p_value = special.gammaincc(shape, max(0, shape + np.sqrt(shape) * ratio / null_deviation))
    null_quantile = (special.gammaincinv(shape, _UPPER_PROBABILITY) - shape) / np.sqrt(shape)

    # The squared half-widths at H = 0 and at H = estimate.
    null_width = (null_quantile * null_deviation) ** 2
    t_quantile = special.stdtrit(degrees_of_freedom, _UPPER_PROBABILITY)
    width = t_quantile**2 * max(variance, null_variance)
    lower = 0.0
    if estimate**2 > null_width:
        lower = estimate + _solve_score_equation(min, width, (width - null_width) / estimate)
    # Above the estimate, the deviation is taken to grow in proportion to H plus a noise floor.
    upper_slope = 2 * width / (estimate + _NOISE_FLOOR_DEVIATIONS * null_deviation)
    upper = estimate + _solve_score_equation(max, width, upper_slope)
    interval = (max(0.0, float(lower)), min(1.0, float(upper)))
    return Inhomogeneity(estimate, interval, float(max(p_value, min_p_value)), null_deviation)


def _solve_score_equation(select: Callable[..., float], width: float, slope: float) -> float:
    """Return the root of `d**2 = width + slope * d` that `select` picks."""
    root = np.sqrt(slope**2 / 4 + width)
    return select(slope / 2 - root, slope / 2 + root)
