"""Texts to vectors. A backend is imported only when a text is missing from the cache."""

from mirror_core.embedding.duration import estimate_embedding_seconds
from mirror_core.embedding.embed import embed
from mirror_core.embedding.language import select_default_model, select_model
from mirror_core.embedding.models import EmbedderIdentity, resolve_model
from mirror_core.embedding.presets import DEFAULT_MODEL, FAST_MODEL, PRESETS
from mirror_core.embedding.supplied_vectors import require_source_model

__all__ = [
    "DEFAULT_MODEL",
    "FAST_MODEL",
    "PRESETS",
    "EmbedderIdentity",
    "embed",
    "estimate_embedding_seconds",
    "require_source_model",
    "resolve_model",
    "select_default_model",
    "select_model",
]
