"""Tests of whether a model made the vectors that the user supplied beside their text."""

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.embedding.embed import embed
from mirror_core.embedding.models import EmbedderIdentity
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option

_SAMPLE_SIZE = 16
_MIN_SIMILARITY = 0.99


def are_vectors_close(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the (n, q) arrays agree in direction and norm, up to the effects of precision."""
    if a.shape != b.shape:
        return False
    return bool(np.sum(a * b) >= _MIN_SIMILARITY * (np.sum(a * a) + np.sum(b * b)) / 2)


def is_source_model(sets: ResponseSets, identity: EmbedderIdentity) -> bool:
    """Whether `identity` reproduces a sample of the supplied vectors; true if there is no pair."""
    if sets.texts is None or sets.vectors is None or not sets.columns.vectors:
        return True
    rows = sample_indices(len(sets.texts), _SAMPLE_SIZE)
    return are_vectors_close(embed(sets.texts[rows].tolist(), identity), sets.vectors[rows])


def require_source_model(sets: ResponseSets, identity: EmbedderIdentity) -> None:
    """Reject an `identity` whose vectors for new text cannot be compared with those of `sets`."""
    if not is_source_model(sets, identity):
        raise MirrorError(
            "other_embedder",
            t"{identity.model} does not reproduce the study's vectors from their text, so it "
            t"cannot embed new responses. Supply their vectors with {Option('vectors')}, or fit "
            t"the original files with {Option('vectors', '')}.",
        )
