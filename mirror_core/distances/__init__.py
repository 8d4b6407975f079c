"""Exact distances between sets of vectors."""

from mirror_core.distances.metrics import (
    METRIC_LABELS,
    compute_transport_plan,
    estimate_distance_seconds,
)
from mirror_core.distances.pairwise import pairwise_distances

__all__ = [
    "METRIC_LABELS",
    "compute_transport_plan",
    "estimate_distance_seconds",
    "pairwise_distances",
]
