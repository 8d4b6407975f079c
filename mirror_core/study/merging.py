"""Concatenate the rows of studies and new files, as one read of all of them would."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mirror_core.dataset.overlap import find_repeated_rows
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.rows import ResponseRows
from mirror_core.dataset.settings import UNSET_LABEL, format_exact_value
from mirror_core.embedding.supplied_vectors import are_vectors_close
from mirror_core.io.labels import Labels
from mirror_core.io.parameter_values import parse_numbered_labels
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_count, format_names

_MIN_COMPARED_TEXT_COUNT = 5
_OUTDATED_CODES = ("rows_selected", "numbered_labels", "constant_parameters")


def merge_sets(first: ResponseSets, second: ResponseSets) -> ResponseSets:
    """Return the rows of both. They have vectors only if both have them."""
    old, new, label_notes = _align_labels(first, second)
    _require_same_kind(first, second)
    is_copy = find_repeated_rows(old, new)
    if is_copy.all():
        raise MirrorError(
            "nothing_to_add",
            t"All {len(new):,} new rows are in the study already. Add responses that it lacks.",
        )
    new = new.take(~is_copy)
    notes = [note for note in (*first.notes, *second.notes) if note.code not in _OUTDATED_CODES]
    notes += label_notes
    if copy_count := int(is_copy.sum()):
        notes.append(
            Note(
                "rows_already_present",
                t"Skipped {format_count(copy_count, 'row')} that the study already holds.",
            )
        )
    if one_sided := old.outcomes.keys() ^ new.outcomes.keys():
        names = format_names(sorted(one_sided))
        notes.append(Note("outcomes_missing", t"Only some of the inputs have {names}."))

    def concatenate(arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
        present = [array for array in arrays if array is not None]
        return np.concatenate(present) if len(present) == len(arrays) else None

    rows = ResponseRows(
        pd.concat([old.labels, new.labels], ignore_index=True),
        np.concatenate([old.prompts, new.prompts]),
        concatenate([old.texts, new.texts]),
        concatenate([old.vectors, new.vectors]),
        {
            name: np.concatenate(
                [p.outcomes.get(name, np.full(len(p), np.nan)) for p in (old, new)]
            )
            for name in old.outcomes | new.outcomes
        },
        np.concatenate([old.is_empty, new.is_empty]),
    )
    return rows.group(first.columns, list(dict.fromkeys(notes)))


def _align_labels(
    first: ResponseSets, second: ResponseSets
) -> tuple[ResponseRows, ResponseRows, list[Note]]:
    """Return the rows of both with the same parameter columns, of the same types, and notes."""
    old, new = ResponseRows.from_sets(first), ResponseRows.from_sets(second)
    # A constant has lost its position, so the side with more parameters gives their order.
    ordered = new.labels if second.settings.shape[1] > first.settings.shape[1] else old.labels
    shared = [name for name in ordered if name in old.labels and name in new.labels]
    varying = [*first.settings.columns, *second.settings.columns]
    if unshared := [name for name in varying if name not in shared]:
        raise MirrorError(
            "other_parameters",
            t"Only one of the inputs has {format_names(unshared)}. The study's parameters are "
            t"{format_names(first.settings.columns)}; add inputs that have exactly these.",
        )
    labels, notes = pd.DataFrame(index=pd.RangeIndex(len(old) + len(new))), []
    for name in shared:
        parts = [
            _restore_labels(first, old.labels[name]),
            _restore_labels(second, new.labels[name]),
        ]
        labels[name], column_notes = _join_columns(name, *parts)
        notes += column_notes
    return (
        replace(old, labels=labels[: len(old)]),
        replace(new, labels=labels[len(old) :].reset_index(drop=True)),
        notes,
    )


def _restore_labels(sets: ResponseSets, column: pd.Series) -> pd.Series:
    """Undo the reading of labels as numbers, whose unit depends on the other labels."""
    if numbers := sets.numbered_labels.get(str(column.name)):
        return column.map({number: label for label, number in numbers.items()}).fillna(UNSET_LABEL)
    return column


def _join_columns(name: str, old: pd.Series, new: pd.Series) -> tuple[Any, list[Note]]:
    """Concatenate a parameter's values as numbers if both are numbers or unset, else as labels."""
    is_numeric = [pd.api.types.is_numeric_dtype(column) for column in (old, new)]
    is_unset = [(column == UNSET_LABEL).all() for column in (old, new)]
    if all(is_numeric) or (any(is_numeric) and any(is_unset)):
        joined = pd.concat([old, new], ignore_index=True)
        return joined.where(joined != UNSET_LABEL).astype(float), []
    if is_numeric[0] and old.nunique() > 1:
        raise MirrorError(
            "other_parameter_type",
            t"{name!r} is a number in the study, but the new rows have "
            t"{format_names(new.unique())}. Give them numbers too.",
        )
    texts = pd.concat([column.map(format_exact_value) for column in (old, new)], ignore_index=True)
    cells = Labels.from_column(pa.array(texts.where(texts != UNSET_LABEL, "").tolist()))
    return parse_numbered_labels(name, cells) or (texts.astype("str"), [])


def _require_same_kind(first: ResponseSets, second: ResponseSets) -> None:
    if (first.prompts == ("",)) != (second.prompts == ("",)):
        column = first.columns.prompt or second.columns.prompt or "prompt"
        raise MirrorError(
            "other_prompt_column",
            t"Only one of the inputs names its prompts, in {column!r}, so their responses cannot "
            t"be matched by prompt. Fit the original files together instead.",
        )
    if (first.texts is None) != (second.texts is None):
        raise MirrorError(
            "other_content",
            t"Only one of the inputs has the text of its responses. Give both text, or only "
            t"vectors.",
        )
    if first.vectors is None or second.vectors is None:
        return
    expected, actual = first.vectors.shape[1], second.vectors.shape[1]
    if expected != actual:
        raise MirrorError(
            "other_embedder",
            t"The study's vectors have {expected} dimensions and the new ones have {actual}, so "
            t"another model made them. Embed the new responses with the study's model.",
        )
    if first.texts is not None and second.texts is not None:
        rows = {text: row for row, text in enumerate(first.texts)}
        pairs = [(rows[text], row) for row, text in enumerate(second.texts) if text in rows]
        if len(pairs) >= _MIN_COMPARED_TEXT_COUNT:
            a, b = (sets.embedded[[p[k] for p in pairs]] for k, sets in enumerate((first, second)))
            if not are_vectors_close(a, b):
                raise MirrorError(
                    "other_embedder",
                    t"The same texts have other vectors in the study than in the new rows, so "
                    t"another model made them. Embed the new responses with the study's model.",
                )
