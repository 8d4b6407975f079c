"""Outlying settings, by leave-one-out residuals of local linear regression on the design."""

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from mirror_core.geometry.arrays import BoolArray, FloatArray

_FALSE_ALARM_RATE = 0.002
# Real surfaces are not smooth everywhere, so a residual must also be this many times the typical.
_MIN_RESIDUAL_RATIO = 3.5
_MAX_SWAP_RATIO, _MIN_PARTNER_SCORE = 2 / 3, 0.5


def get_neighbour_count(rank: int) -> int:
    return 4 * rank


def find_outliers(
    points: FloatArray, coordinates: FloatArray, variances: FloatArray
) -> dict[int, float]:
    """Return scores by index, for (k, rank) `points` and (k, c) `coordinates` and `variances`.

    The worst point is excluded and the rest are scored again, to prevent swamping.
    """
    is_inlier, outliers = np.ones(len(points), dtype=bool), {}
    while True:
        expected, scores = _compute_outlier_scores(points, coordinates, variances, is_inlier)
        worst = int((scores * is_inlier).argmax())
        can_exclude = is_inlier.sum() > max(
            get_neighbour_count(points.shape[1]) + 1, 0.75 * len(points)
        )
        if scores[worst] < 1:
            break
        outliers[worst] = float(scores[worst])
        if not can_exclude:
            break
        is_inlier[worst] = False
    # A point that was flagged only because of an outlying neighbour is dropped.
    outliers = {outlier: float(scores[outlier]) for outlier in outliers if scores[outlier] >= 1}
    # A smaller residual counts if swapping labels with an outlier reduces both residuals.
    residuals = np.linalg.norm(coordinates - expected, axis=1)
    for outlier in list(outliers):
        forward_ratio = np.linalg.norm(coordinates - expected[outlier], axis=1) / residuals[outlier]
        reverse_residuals = np.linalg.norm(coordinates[outlier] - expected, axis=1)
        reverse_ratio = reverse_residuals / residuals.clip(min=1e-300)
        swap_ratio = np.maximum(forward_ratio, reverse_ratio)
        partner = int(swap_ratio.argmin())
        paired = any(swap_ratio[other] < _MAX_SWAP_RATIO for other in outliers)
        if (
            not paired
            and swap_ratio[partner] < _MAX_SWAP_RATIO
            and scores[partner] > _MIN_PARTNER_SCORE
        ):
            outliers[partner] = float(scores[partner])
    return outliers


def _compute_outlier_scores(
    points: FloatArray, coordinates: FloatArray, variances: FloatArray, is_inlier: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return (k, c) local linear predictions from inliers, and (k,) residual scores."""
    count = get_neighbour_count(points.shape[1])
    neighbours = np.flatnonzero(is_inlier)[KDTree(points[is_inlier]).query(points, count + 1)[1]]
    neighbours = np.where(is_inlier[:, None], neighbours[:, 1:], neighbours[:, :-1])
    terms = np.dstack([np.ones(neighbours.shape), points[neighbours] - points[:, None]])
    pseudoinverse = np.linalg.pinv(terms)
    plane = pseudoinverse @ coordinates[neighbours]
    weights = np.square(pseudoinverse[:, 0, :, None])

    # Later axes are rougher and can mask the first, so every leading subset of axes is tested.
    squared_residuals = np.square(coordinates - plane[:, 0]).cumsum(axis=1)
    lack_of_fit = np.square(coordinates[neighbours] - terms @ plane).sum(axis=1).cumsum(axis=1)
    lack_of_fit = np.maximum(lack_of_fit, np.median(lack_of_fit, axis=0)) / (count - terms.shape[2])
    noise = (variances + (weights * variances[neighbours]).sum(axis=1)).cumsum(axis=1)
    expected_squares = (
        np.maximum(lack_of_fit * (1 + weights.sum(axis=1)), noise)
        + 1e-12 * np.square(coordinates).max()
    )
    axes = np.arange(1, coordinates.shape[1] + 1)
    critical_ratios = (special.chdtri(axes, _FALSE_ALARM_RATE / len(points)) / axes).clip(
        min=_MIN_RESIDUAL_RATIO**2
    )
    return plane[:, 0], np.sqrt(
        squared_residuals / (expected_squares * critical_ratios).clip(min=1e-300)
    ).max(axis=1)
