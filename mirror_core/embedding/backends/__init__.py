"""The choice of backend for a model, and the embedding task that executors run.

Each backend is imported only when it is chosen.
"""

import platform
import shutil
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from mirror_core.embedding import hub
from mirror_core.embedding.backends.base import Encoder
from mirror_core.embedding.models import EmbedderIdentity, get_model_directory, read_config
from mirror_core.embedding.presets import DEFAULT_ONNX_EXPORT, DEFAULT_PRESET
from mirror_core.runtime.errors import MirrorError, summarize_error
from mirror_core.runtime.notes import Note

_GPU_DRIVER_TOOLS = ("nvidia-smi", "rocm-smi", "xpu-smi")


def embed_batch(
    identity: EmbedderIdentity, texts: list[str]
) -> tuple[np.ndarray, tuple[Note, ...]]:
    """Return the model's (len(texts), q) float32 output, and the backend's notes."""
    model = replace(identity, prefix="", normalize=False)
    with _get_load_lock(model):
        encoder = load_encoder(model)
    vectors = encoder.embed_texts(texts, identity.prefix)
    if not np.isfinite(vectors).all():
        raise MirrorError(
            "model_output_not_finite",
            t"The model '{identity.model}' gave NaN for a text. Choose another.",
        )
    return vectors, encoder.notes


@lru_cache(maxsize=3)
def load_encoder(identity: EmbedderIdentity) -> Encoder:
    try:
        return _create_encoder(identity)
    except MirrorError:
        raise
    except Exception as error:  # Each library has its own errors for files that it cannot use.
        cause = summarize_error(error)
        if "trust_remote_code" in str(error):
            cause = "it needs to run code of its own, which is never allowed"
        raise MirrorError(
            "model_load_failed",
            t"Could not load the model '{identity.model}': {cause}. Choose another model, or "
            t"embed the texts yourself and supply the vectors.",
        ) from error


def has_onnx_export(identity: EmbedderIdentity) -> bool:
    return (identity.model, identity.revision) == (DEFAULT_PRESET.model, DEFAULT_PRESET.revision)


def needs_download(identity: EmbedderIdentity) -> bool:
    """Whether loading the model on this machine starts with a download of its weights."""
    if identity.is_directory:
        return False
    if has_onnx_export(identity) and hub.has_any_weights(*DEFAULT_ONNX_EXPORT):
        return False
    return not hub.has_any_weights(identity.model, identity.revision)


def _create_encoder(identity: EmbedderIdentity) -> Encoder:
    if has_onnx_export(identity) and not _has_gpu():
        from mirror_core.embedding.backends.onnx import OnnxEncoder, download_export

        with suppress(MirrorError):  # Offline, the original files may be present.
            return OnnxEncoder(download_export())
    directory = get_model_directory(identity)
    if read_config(directory / "config.json").get("model_type") == "model2vec":
        from mirror_core.embedding.backends.static import StaticEncoder

        return StaticEncoder(directory)
    from mirror_core.embedding.backends.sentence_transformer import SentenceTransformerEncoder

    return SentenceTransformerEncoder(directory)


def _has_gpu() -> bool:
    """Ask torch, but import it only on a machine with a GPU driver or Apple silicon."""
    is_apple_silicon = (sys.platform, platform.machine()) == ("darwin", "arm64")
    if not (
        "torch" in sys.modules or is_apple_silicon or any(map(shutil.which, _GPU_DRIVER_TOOLS))
    ):
        return False
    import torch

    return bool(torch.accelerator.is_available())


@cache
def _get_load_lock(identity: EmbedderIdentity) -> threading.Lock:
    """One lock per model, so that one model's download does not delay another's batches."""
    return threading.Lock()
