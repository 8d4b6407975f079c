"""Responses as tables, with duplicates merged and counted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirror_core.dataset.ngrams import compile_phrase_pattern
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import memoize
from mirror_core.study.study import Study


@memoize()
def find_first_duplicates(study: Study) -> NDArray[np.int64]:
    """Return (N,) for each response, the first row with the same setting, prompt and content."""
    sets = study.responses
    contents = map(np.ndarray.tobytes, sets.embedded) if sets.texts is None else sets.texts
    keys = zip(sets.set_index.tolist(), sets.prompt_index.tolist(), contents, strict=True)
    first_rows: dict[tuple, int] = {}
    return np.array([first_rows.setdefault(key, row) for row, key in enumerate(keys)])


@memoize()
def count_duplicates(study: Study) -> NDArray[np.int64]:
    """Return (N,) how many responses have each one's setting, prompt and content."""
    first_rows = find_first_duplicates(study)
    return np.bincount(first_rows)[first_rows]


def build_response_table(study: Study, rows: NDArray[np.int64]) -> pd.DataFrame:
    """Tabulate `rows`. Columns: row, setting, prompt (its label), text, count (of duplicates)."""
    sets = study.responses
    return pd.DataFrame(
        {
            "row": rows,
            "setting": sets.set_index[rows],
            "prompt": to_object_series([sets.prompts[index] for index in sets.prompt_index[rows]]),
            "text": to_object_series(
                [None] * len(rows) if sets.texts is None else sets.texts[rows]
            ),
            "count": count_duplicates(study)[rows],
        }
    )


def to_object_series(values: Sequence[str | None] | NDArray[np.object_]) -> pd.Series:
    """Keep Python strings, since pandas' string dtype rejects lone surrogates."""
    return pd.Series(values, dtype=object)


@memoize()
def get_lowercase_texts(study: Study) -> list[str]:
    if study.responses.texts is None:
        raise MirrorError(
            "no_text",
            t"This study has vectors but no text. Fit it again with a text column to look for "
            t"words.",
        )
    return [text.lower() for text in study.responses.texts]


@memoize()
def match_phrase(study: Study, phrase: str) -> NDArray[np.bool_]:
    """Return (N,) whether each response contains `phrase` as whole words, ignoring case."""
    pattern = compile_phrase_pattern([phrase.lower()])
    longest_word = max(phrase.lower().split(), key=len, default="")
    texts = get_lowercase_texts(study)
    return np.array([longest_word in text and bool(pattern.search(text)) for text in texts])
