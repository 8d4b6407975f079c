"""32-bit checksums of responses, which identify copies and seed the order of rows."""

import zlib
from itertools import repeat

import numpy as np


def compute_text_checksums(texts: np.ndarray) -> np.ndarray:
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(texts))


def compute_vector_checksums(vectors: np.ndarray) -> np.ndarray:
    projection = np.einsum("nq,q->n", vectors, np.sqrt(np.arange(1, vectors.shape[1] + 1)))
    return np.arcsinh(projection).astype(np.float32).view(np.uint32)
