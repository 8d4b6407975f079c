"""Euclidean distances by a matrix product, without its catastrophic cancellation."""

import numpy as np

_CANCELLATION_THRESHOLD = 1e-7
"""A squared distance below this fraction of the point's squared norm is recomputed directly."""
_BLOCK_SIZE = 2**18


def compute_squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return |a_i - b_j|² for `a` (n, q) and `b` (m, q), as (n, m) float64.

    Expands |x|² - 2 x·y + |y|² about the centre of `a`. The relative error is about 1e-8, and
    equal points give exactly 0.
    """
    centre = a[:: len(a) // 16 + 1].mean(axis=0, dtype=np.float64)
    left = a - centre
    right = left if b is a else b - centre
    left_norms = np.einsum("ij,ij->i", left, left)[:, None]
    right_norms = np.einsum("ij,ij->i", right, right)
    squared = left @ right.T
    rows_per_block = _BLOCK_SIZE // (len(b) + 1) + 1
    pairs_per_block = _BLOCK_SIZE // a.shape[1] + 1
    for start in range(0, len(a), rows_per_block):
        block = squared[start : start + rows_per_block]
        norms = left_norms[start : start + rows_per_block]
        block *= -2
        block += norms
        block += right_norms
        inexact = np.flatnonzero(block <= _CANCELLATION_THRESHOLD * norms)
        for offset in range(0, len(inexact), pairs_per_block):
            rows, columns = np.divmod(inexact[offset : offset + pairs_per_block], len(b))
            differences = np.subtract(a[start + rows], b[columns], dtype=np.float64)
            block[rows, columns] = np.einsum("ij,ij->i", differences, differences)
    return squared


def compute_ground_costs(a: np.ndarray, b: np.ndarray, power: int) -> np.ndarray:
    """Return |a_i - b_j| ** `power`, (n, m), for a `power` of 1 or 2."""
    squared = compute_squared_distances(a, b)
    return squared if power == 2 else np.sqrt(squared, out=squared)
