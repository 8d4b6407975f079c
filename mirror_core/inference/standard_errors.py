"""The sampling error of the mirror's coordinates and distances, from the blocks of each set."""

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import FloatArray
from mirror_core.geometry.mds import Scaling
from mirror_core.inference.blocks import Blocks

_POOLED_NEIGHBOUR_COUNT = 12


def estimate_standard_errors(
    sets: ResponseSets, blocks: list[Blocks], axes: FloatArray
) -> FloatArray:
    """Return the (m, c) standard errors of the coordinates `axes` (m, c).

    Each block is projected onto the axes. The within-setting variance of those projections is
    pooled over neighbouring settings, in proportion to the variance of their responses.
    """
    sums_of_squares, degrees_of_freedom = np.zeros_like(axes), np.zeros(len(axes))
    cross_products, norms = np.zeros(axes.shape[1]), np.zeros(axes.shape[1])
    for prompt in blocks:
        centred = axes[prompt.setting_index] - axes[prompt.setting_index].mean(axis=0)
        # The diagonal of the Gram matrix holds each block's own noise variance.
        projections = (prompt.gram - np.diag(np.diag(prompt.gram))) @ centred
        means = prompt.sum_by_setting(projections) / prompt.counts[:, None]
        residuals = projections - means.repeat(prompt.counts, axis=0)
        sums_of_squares[prompt.settings] += prompt.block_size * prompt.sum_by_setting(residuals**2)
        degrees_of_freedom[prompt.settings] += prompt.counts - 1
        cross_products += (projections * centred).sum(axis=0)
        norms += (centred**2).sum(axis=0)
    sums_of_squares *= (norms / np.abs(cross_products).clip(min=1e-100)) ** 2

    variances = _compute_response_variances(sets)
    replicated = np.flatnonzero(degrees_of_freedom)
    errors = np.zeros_like(axes)
    for index, point in enumerate(axes[:, :3]):
        order = np.square(axes[replicated, :3] - point).sum(axis=1).argsort()
        neighbours = replicated[order[:_POOLED_NEIGHBOUR_COUNT]]
        weight = max(degrees_of_freedom[neighbours] @ variances[neighbours], 1e-100)
        ratio = sums_of_squares[neighbours].sum(axis=0) / weight
        errors[index] = np.sqrt(ratio * variances[index] / sets.counts[index])
    # The error of an axis that is pure noise equals its standard deviation.
    return np.minimum(errors, axes.std(axis=0))


def estimate_self_distances(
    sets: ResponseSets, blocks: list[Blocks], scaling: Scaling
) -> FloatArray:
    """Return (m,) the expected squared distance between two full-size samples of each setting.

    It is measured between blocks, and reduced by as much as the distances between settings shrink
    from block size to full size.
    """
    totals, counts = np.zeros((2, len(sets)))
    between_blocks, size_ratios = [], []
    for prompt in blocks:
        traces = prompt.sum_by_setting(np.diag(prompt.gram))
        sums = np.diag(prompt.sum_by_setting_pair(prompt.gram))
        within_squares = traces - sums / prompt.counts
        totals[prompt.settings] += 2 * within_squares
        counts[prompt.settings] += prompt.counts - 1
        # The rows of a Gram matrix sum to 0, which gives the sum over pairs of other settings.
        other_counts = len(prompt.gram) - prompt.counts
        between_blocks.append(
            2 * (traces @ other_counts + sums.sum()) / (prompt.counts @ other_counts)
        )
        size_ratios.append(prompt.block_size / np.median(sets.cell_sizes[prompt.prompt_index]))
    is_measured = counts > 0
    block_distances = np.full(len(sets), totals.sum() / counts.sum())
    block_distances[is_measured] = totals[is_measured] / counts[is_measured]
    between_sets = 2 * scaling.eigenvalues.sum() / (len(sets) - 1)
    shrinkage = (np.mean(between_blocks) - between_sets) / max(block_distances.mean(), 1e-300)
    # No distance converges faster than that between means, whose square falls as 1 / n.
    return block_distances.clip(min=0) * np.clip(1 - shrinkage, min(np.mean(size_ratios), 1), 1)


def _compute_response_variances(sets: ResponseSets) -> FloatArray:
    """Return (m,) the total within-prompt variance of each set's vectors."""
    totals = np.zeros(len(sets))
    for cells in sets.cells:
        for index, rows in cells.items():
            vectors = sets.embedded[rows]
            totals[index] += vectors.var(axis=0, dtype=float).sum() * len(vectors)
    return totals / sets.counts
