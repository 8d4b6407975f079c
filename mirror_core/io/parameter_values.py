"""Convert a parameter's labels to numbers, with NaN for unset, or to categories."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from mirror_core.dataset.settings import UNSET_LABEL
from mirror_core.io import partitions
from mirror_core.io.column_names import NameHint, classify_name, is_numeric_request_field
from mirror_core.io.labels import MISSING_WORDS, Labels
from mirror_core.io.table import Table
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names

type ParsedParameter = tuple[np.ndarray | pd.Series, list[Note]]

_NUMBERED_LABEL = re.compile(r"(\D*?)((?:^-|(?<=[=_ ])-)?\d+(?:\.\d+)?)(\D*)")
_MAX_NOTES = 3
_MAGNITUDES = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9}


def parse_parameter(
    table: Table, name: str, other_settings: np.ndarray, *, is_strict: bool
) -> ParsedParameter:
    """Return the (N,) values of the column `name`, and notes on how they were read.

    `other_settings` (N,) are the codes of the other parameters. A label that is not a number is
    a level if it fills whole settings. Otherwise it is a mistake, and `is_strict` reports it.
    """
    labels = table.get_labels(name)
    is_word = np.isnan(labels.numbers)
    if not labels.is_numeric and (is_word.all() or not is_numeric_request_field(name)):
        return parse_numbered_labels(name, labels) or _parse_categories(table, name)
    is_percent = np.array([cell.endswith("%") for cell in labels.cells])
    is_invalid = (~is_percent & ~is_word & (labels.numbers != 0) & is_percent.any())[
        labels.cell_index
    ]
    problem = "other labels in that column are percentages"
    if is_word.any() and not is_invalid.any():
        is_invalid = _find_stray_labels(table, labels, other_settings)
        problem = "the other labels in that column are numbers"
    if is_invalid.any():
        if not is_strict:
            return _parse_categories(table, name)
        row = int(is_invalid.argmax())
        cell = labels.cells[labels.cell_index[row]]
        raise MirrorError(
            "invalid_label",
            t"{table.describe_row(row)}: {name!r} is {format_names([cell]) if cell else 'blank'}, "
            t"but {problem}. Correct or remove that row. If the labels are categories, put a word "
            t"in each.",
        )
    words = sorted({labels.cells[index].casefold() for index in np.flatnonzero(is_word)})
    meanings = {"" if word in MISSING_WORDS else word for word in words}
    if len(meanings) > 1 or (is_word & ~labels.is_unset).any():
        values, notes = _parse_categories(table, name)
        note = Note(
            "mixed_labels",
            t"{name!r} is read as categories, since whole settings have {format_names(words)}.",
        )
        return values, [note, *notes]
    return labels.numbers[labels.cell_index], _describe_unset(table, name, is_word)


def _find_stray_labels(table: Table, labels: Labels, other_settings: np.ndarray) -> np.ndarray:
    """Mark the rows whose label is not a number, and is too rare to be a level."""
    is_word = np.isnan(labels.numbers)[labels.cell_index]
    settings = partitions.cross_codes([other_settings, labels.codes], len(table))
    sizes = np.bincount(settings)
    numeric_sizes = sizes[np.unique(settings[~is_word])]
    min_size = max(np.median(numeric_sizes) / 2, min(2, numeric_sizes.min()))
    fills_file = np.bincount(table.file_index, ~is_word)[table.file_index] == 0
    return is_word & (sizes[settings] < min_size) & ~fills_file


def _describe_unset(table: Table, name: str, is_unset: np.ndarray) -> list[Note]:
    if not is_unset.any():
        return []
    rows = np.flatnonzero(is_unset[table.get_labels(name).cell_index])
    if name in table.records:
        location = f"for some settings, the first at {table.describe_row(int(rows[0]))}"
    else:
        location = "for " + format_names(table.files[i] for i in np.unique(table.file_index[rows]))
    return [Note("unset_parameter", t"{name!r} is unset {location}. That is a level of its own.")]


def parse_numbered_labels(name: str, labels: Labels) -> ParsedParameter | None:
    """Read labels such as checkpoint-500 or 7B, which differ only in a number, as that number."""
    cells = [cell for cell in labels.cells if cell]
    matches = [match for cell in cells if (match := _NUMBERED_LABEL.fullmatch(cell))]
    is_category = classify_name(name) in (NameHint.PROMPT, NameHint.ENTITY_ID) or (
        classify_name(name) is NameHint.REQUEST and not is_numeric_request_field(name)
    )
    if is_category or len(matches) < max(2, len(cells)) or len({m[1] for m in matches}) > 1:
        return None
    numbers = np.array([float(match[2]) for match in matches])
    suffixes = [match[3].casefold() for match in matches]
    unit = suffixes[0]
    if len(set(suffixes)) > 1:
        if not set(suffixes) <= _MAGNITUDES.keys():
            return None
        unit = max(suffixes, key=_MAGNITUDES.__getitem__)
        numbers = numbers * [_MAGNITUDES[suffix] for suffix in suffixes] / _MAGNITUDES[unit]
    # Consecutive integers, or just two versions, name alternatives that have no scale.
    is_enumeration = (np.diff(np.sort(numbers)) == 1).all() or len(numbers) == 2
    if (is_enumeration and matches[0][1]) or len(set(numbers)) < len(numbers):
        return None
    by_cell = dict(zip(cells, numbers.tolist(), strict=True))
    values = np.array([by_cell.get(cell, np.nan) for cell in labels.cells])
    example = cells[int(numbers.argmax())]
    note = Note(
        "numbered_labels",
        t"{name!r} is read as numbers: {example!r} is {numbers.max():g}.",
        values=by_cell,
    )
    return values[labels.cell_index], [note]


def _parse_categories(table: Table, name: str) -> ParsedParameter:
    labels = table.get_labels(name)
    categories, notes = merge_spellings(name, labels)
    notes += _describe_unset(table, name, np.array(categories, object) == UNSET_LABEL)
    return pd.Series(pd.array(categories, "str").take(labels.cell_index)), notes


def merge_spellings(name: str, labels: Labels) -> tuple[list[str], list[Note]]:
    """Return the category of each of `labels.cells`, and notes on spellings that nearly agree.

    A rare spelling joins the usual one if it differs only in case, width, spacing or a last period.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    row_counts = np.bincount(labels.cell_index).tolist()
    for category, count in zip(labels.categories, row_counts, strict=True):
        key = " ".join(unicodedata.normalize("NFKC", category).casefold().split())
        counts[key.removesuffix(".")][category] += count
    merged, notes = {}, []
    for spellings in counts.values():
        (usual, usual_count), *others = spellings.most_common()
        for spelling, count in others:
            merged[spelling] = usual if count <= usual_count / 3 else spelling
            relation = "is read as" if merged[spelling] == usual else "is another level than"
            first, second = format_names([spelling]), format_names([usual])
            notes.append(Note("label_spelling", t"In {name!r}, {first} {relation} {second}."))
    return [merged.get(category, category) for category in labels.categories], notes[:_MAX_NOTES]
