"""Any sentence-transformers model, on the GPU if one works and on the CPU otherwise."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from mirror_core.embedding.backends.base import ChunkedEncoder
from mirror_core.embedding.chunking import Chunk
from mirror_core.runtime.errors import summarize_error
from mirror_core.runtime.notes import Note
from mirror_core.runtime.threads import raise_if_cancelled

_CPU_BATCH_TOKEN_COUNT = 1_024
_GPU_BATCH_TOKEN_COUNT = 16_384
_DEFAULT_THREAD_COUNT = torch.get_num_threads()


class SentenceTransformerEncoder(ChunkedEncoder):
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._gpu_lock = threading.Lock()
        self._gpu_model: Any = None
        self._cpu_model: Any = None
        if torch.accelerator.is_available():
            with self._fall_back_to_cpu():
                self._gpu_model = self._load_model(torch.accelerator.current_accelerator().type)
        else:
            self._cpu_model = self._load_model("cpu")
        model = self._cpu_model if self._gpu_model is None else self._gpu_model
        self.token_limit = int(min(model.max_seq_length or np.inf, 2**31))
        self._default_prompt = model.prompts.get(model.default_prompt_name) or ""
        # `encode` enables truncation in the model's tokenizer, so tokens are counted by a copy.
        self._tokenizer = copy.deepcopy(model.tokenizer)
        self.tokenize_texts([""])

    def embed_texts(self, texts: list[str], prefix: str) -> np.ndarray:
        return super().embed_texts(texts, prefix or self._default_prompt)

    def tokenize_texts(self, texts: list[str]) -> list[list[int]]:
        if callable(self._tokenizer):
            return list(self._tokenizer(texts, verbose=False)["input_ids"])
        # A static embedding module has a `tokenizers.Tokenizer`.
        return [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]

    def encode_chunks(self, chunks: list[Chunk], prefix: str) -> np.ndarray:
        with self._gpu_lock:
            if self._gpu_model is not None:
                with self._fall_back_to_cpu():
                    return _encode_batches(self._gpu_model, chunks, prefix, _GPU_BATCH_TOKEN_COUNT)
        with _limit_torch_threads():
            return _encode_batches(self._cpu_model, chunks, prefix, _CPU_BATCH_TOKEN_COUNT)

    def _load_model(self, device: str) -> Any:
        with _silence_transformers():
            model = SentenceTransformer(
                str(self._directory), device=device, trust_remote_code=False, local_files_only=True
            )
        if device == "cpu" and not _is_native_on_cpu(next(model.parameters()).dtype):
            model.float()
        # A tokenizer changes its configuration on first use, which is not thread-safe.
        model.encode(["Warm-up."], show_progress_bar=False)
        return model

    @contextmanager
    def _fall_back_to_cpu(self) -> Iterator[None]:
        """On a GPU error, such as a lack of memory or of kernels, load the model on the CPU."""
        try:
            yield
        except (RuntimeError, TypeError) as error:  # MPS raises TypeError for unsupported dtypes.
            self._cpu_model, self._gpu_model = self._load_model("cpu"), None
            cause = summarize_error(error).partition(". ")[0]
            self.notes = (
                Note(
                    "gpu_fallback",
                    t"The GPU could not be used ({cause}), so the CPU embedded the responses.",
                ),
            )


def _encode_batches(model: Any, chunks: list[Chunk], prefix: str, token_count: int) -> np.ndarray:
    vectors, start = [], 0
    while start < len(chunks):
        raise_if_cancelled()
        stop = start + max(1, token_count // max(1, len(chunks[start].tokens)))
        texts = [chunk.text.removeprefix(prefix) for chunk in chunks[start:stop]]
        vectors.append(
            model.encode(texts, prompt=prefix, batch_size=len(texts), show_progress_bar=False)
        )
        start = stop
    return np.concatenate(vectors)


def _is_native_on_cpu(dtype: torch.dtype) -> bool:
    """Whether this CPU computes in `dtype`. Emulation is several times slower than float32."""
    if dtype == torch.bfloat16:
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return dtype != torch.float16


@contextmanager
def _limit_torch_threads() -> Iterator[None]:
    """Use one core for this thread's batch, which is faster than all cores on each batch."""
    torch.get_num_threads()  # A thread's first call applies the process-wide default.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(_DEFAULT_THREAD_COUNT)


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Suppress the load report and its progress bar, then restore the host's configuration."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda create_bar, args, kwargs: create_bar(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
