"""Responses to prompts that the study lacks, or that name no prompt.

Responses to one prompt are not independent, so unlabelled ones are first grouped by their vectors:
by the nearest centroid of the study's prompts, and otherwise by average-linkage clustering.
"""

from dataclasses import replace

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.distances.euclidean import compute_squared_distances
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.inference.features import compute_group_means

MIN_PROMPT_COUNT = 8
"""The prompts that a study needs in order to measure how responses vary between prompts."""
_MAX_SAMPLE_SIZE = 1000
_BATCH_SIZE = 5000


def has_new_prompts(sets: ResponseSets, reference: ResponseSets) -> bool:
    """For `sets` whose prompt labels begin with those of `reference`."""
    known_count = len(reference.prompts)
    return "" in sets.prompts[known_count:] or bool((sets.prompt_index >= known_count).any())


def infer_prompts(sets: ResponseSets, reference: ResponseSets) -> ResponseSets:
    """Index the prompts of unlabelled `sets`. Those that `reference` lacks have empty labels."""
    known_count = len(reference.prompts)
    centroids = compute_group_means(reference.embedded, reference.prompt_index, known_count)
    rows = sample_indices(len(reference.set_index), _MAX_SAMPLE_SIZE)
    distances = compute_squared_distances(reference.embedded[rows], centroids)
    is_own = reference.prompt_index[rows, None] == np.arange(known_count)
    to_own = np.median(distances[is_own])
    to_other = np.median(np.where(is_own, np.inf, distances).min(axis=1))

    prompt_index, nearest = _find_nearest(sets.embedded, centroids)
    is_new = nearest > (to_own + to_other) / 2
    # Two responses are `2 * to_own` apart within a prompt, and `to_own + to_other` across two.
    clusters = _cluster_vectors(sets.embedded[is_new], (3 * to_own + to_other) / 2)
    prompt_index[is_new] = known_count + clusters
    labels = ("",) * (int(clusters.max(initial=0)) + 1)
    return replace(sets, prompts=reference.prompts + labels, prompt_index=prompt_index)


def _cluster_vectors(vectors: FloatArray, squared_threshold: float) -> IntArray:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < 2:
        return np.zeros(len(vectors), dtype=int)
    sample = vectors[sample_indices(len(vectors), _MAX_SAMPLE_SIZE)]
    tree = linkage(sample, "average", "sqeuclidean")
    return fcluster(tree, squared_threshold, "distance")[_find_nearest(vectors, sample)[0]] - 1


def _find_nearest(vectors: FloatArray, centers: FloatArray) -> tuple[IntArray, FloatArray]:
    """Each vector's nearest center, and its squared distance."""
    indices, minima = [], []
    for batch in np.array_split(vectors, len(vectors) // _BATCH_SIZE + 1):
        distances = compute_squared_distances(batch, centers)
        indices.append(distances.argmin(axis=1))
        minima.append(distances.min(axis=1))
    return np.concatenate(indices), np.concatenate(minima)
