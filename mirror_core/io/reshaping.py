"""Reshape a table to one row per response: stack wide columns, and expand lists."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mirror_core.io import arrow_columns, file_names
from mirror_core.io.column_names import NameHint, classify_name, rank_response_name, split_words
from mirror_core.io.guards import check_row_count
from mirror_core.io.source_table import deduplicate_names
from mirror_core.io.table import Table
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names

_SEPARATORS = " _-.:/"


def expand_responses(
    table: Table, texts: Sequence[str], vectors: str | None
) -> tuple[Table, str | None]:
    """Return `table` with one row per response, and the name of its text column."""
    text = texts[0] if texts else None
    if len(texts) > 1 and (merged := _merge_exclusive_columns(table, texts)):
        table = merged
    elif len(texts) > 1:
        table, text = _stack_columns(table, texts)
    return _expand_lists(table, text, vectors), text


def are_numbered(headers: Sequence[str]) -> bool:
    """Test for headers such as response_1, response_2."""
    differences = _strip_common_affixes(headers)
    return any(differences == [str(i + start) for i in range(len(headers))] for start in (0, 1))


def have_common_word(headers: Sequence[str]) -> bool:
    return bool(set.intersection(*(set(split_words(header)) for header in headers)))


def _strip_common_affixes(headers: Sequence[str]) -> list[str]:
    """Remove the whole words that begin or end all of `headers`."""
    tokens = [re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+|[\W_]", header) for header in headers]
    start = len(commonprefix(tokens))
    suffix_length = len(commonprefix([words[start:][::-1] for words in tokens]))
    return [
        "".join(words[start : len(words) - suffix_length]).strip(_SEPARATORS.replace("-", ""))
        for words in tokens
    ]


def _parse_header_labels(headers: Sequence[str]) -> dict[str, list[str]]:
    labels = file_names.parse_file_labels([header.replace("/", "_") for header in headers])
    keys = [key for key in labels if not file_names.is_residual_name(key)]
    is_explicit = all("=" in header for header in headers) or all(
        classify_name(key) in (NameHint.REQUEST, NameHint.INTERVENTION) for key in keys
    )
    if keys and is_explicit:
        return labels
    differences = _strip_common_affixes(headers)
    has_response_word = all(map(_has_response_word, headers))
    is_abbreviation = all(differences) and (has_response_word or are_numbered(headers))
    return {file_names.RESIDUAL_LABEL: differences if is_abbreviation else list(headers)}


def _has_response_word(text: str) -> bool:
    return any(rank_response_name(word) is not None for word in split_words(text))


def _merge_exclusive_columns(table: Table, headers: Sequence[str]) -> Table | None:
    """Merge `headers` into the first, if no row has two, as when files name them differently."""
    columns = [table.columns[name] for name in headers]
    if not all(arrow_columns.is_text(column.type) for column in columns):
        return None
    if np.sum([column.is_valid().to_numpy(False) for column in columns], axis=0).max() > 1:
        return None
    kept = {name: column for name, column in table.records.items() if name not in headers}
    return replace(table, records=kept | {headers[0]: pc.coalesce(*columns)}, files_without={})


def _stack_columns(table: Table, headers: Sequence[str]) -> tuple[Table, str]:
    """Stack the response columns `headers`, and the columns that parallel them, such as scores."""
    check_row_count(table.title, len(table) * len(headers))
    groups = [("response", list(headers)), *_find_parallel_columns(table, headers).items()]
    stacked_names = {name for _, names in groups for name in names}
    added = [
        (stub, _concatenate_lists([table.columns[name] for name in names]))
        for stub, names in groups
    ]
    # Where a stacked column names each response's model, the headers only give its position.
    is_positional = any(classify_name(stub) is NameHint.REQUEST for stub, _ in groups)
    labels = {} if is_positional else _parse_header_labels(headers)
    header_index = np.repeat(np.arange(len(headers)), len(table))
    added += [
        (name, pa.array(values, arrow_columns.TEXT).take(header_index))
        for name, values in labels.items()
    ]
    kept = {name: column for name, column in table.records.items() if name not in stacked_names}
    taken = [*kept, *table.name_labels]
    added = [(_number_label(name, taken), column) for name, column in added]
    names = deduplicate_names([*taken, *(name for name, _ in added)])[len(taken) :]
    rows = np.tile(np.arange(len(table)), len(headers))
    # `take` would dictionary-encode these lists, which may still have to be expanded.
    lists = {
        name: column.take(rows)
        for name, column in kept.items()
        if arrow_columns.is_list(column.type) and arrow_columns.is_list(added[0][1].type)
    }
    repeated = replace(table, records=kept).take(rows, lists)
    note = Note("wide_table", t"Stacked the response columns {format_names(headers)}.")
    return replace(
        repeated,
        records=repeated.records | {n: column for n, (_, column) in zip(names, added, strict=True)},
        header_labels=tuple(names[len(groups) :]),
        notes=(*table.notes, note),
    ), names[0]


def _number_label(name: str, taken: Sequence[str]) -> str:
    """Return label_2, label_3 and so on, if `name` is the residual label and is `taken`."""
    if name != file_names.RESIDUAL_LABEL or name not in taken:
        return name
    return next(f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in taken)


def _concatenate_lists(columns: list[pa.Array]) -> pa.Array:
    """Concatenate `columns`, where one may hold a response and another a list of responses."""
    max_depth = max(map(_count_list_levels, columns))
    return arrow_columns.concatenate_columns([_nest_items(c, max_depth) for c in columns])


def _count_list_levels(column: pa.Array) -> int:
    return 1 + _count_list_levels(column.values) if arrow_columns.is_list(column.type) else 0


def _nest_items(column: pa.Array, depth: int) -> pa.Array:
    """Wrap the innermost items of `column` in lists of one, until it has `depth` list levels."""
    if _count_list_levels(column) == depth:
        return column
    if not arrow_columns.is_list(column.type):
        return pa.LargeListArray.from_arrays(
            np.arange(len(column) + 1), _nest_items(column, depth - 1)
        )
    offsets = np.cumsum([0, *arrow_columns.measure_lengths(column)])
    return pa.LargeListArray.from_arrays(offsets, _nest_items(column.flatten(), depth - 1))


def _find_parallel_columns(table: Table, headers: Sequence[str]) -> dict[str, list[str]]:
    """Map a stub such as 'score' to score_a, score_b, for `headers` response_a, response_b."""
    stubs: list[dict[str, str]] = []
    for difference in _strip_common_affixes(headers):
        pattern = re.compile(rf"(?<![^\W_]){re.escape(difference)}(?![^\W_])")
        stubs.append(
            {
                pattern.sub("", name).replace("..", ".").strip(_SEPARATORS): name
                for name in table.records
                if difference and name not in headers and pattern.search(name)
            }
        )
    return {
        stub: [names[stub] for names in stubs]
        for stub in stubs[0]
        if stub and all(stub in names for names in stubs)
    }


def _expand_lists(table: Table, text: str | None, vectors: str | None) -> Table:
    """Give each item of a list of responses a row, with the items of lists that parallel it."""
    lists = {
        name: column for name, column in table.records.items() if arrow_columns.is_list(column.type)
    }
    if vectors in lists and not arrow_columns.is_list(lists[vectors].type.value_type):
        del lists[vectors]
    leading = [name for name in (text, vectors) if name in lists]
    if not leading:
        return table
    lengths = {name: arrow_columns.measure_lengths(column) for name, column in lists.items()}
    sizes = lengths[leading[0]]
    if (is_mismatch := sizes != lengths[leading[-1]]).any():
        raise MirrorError(
            "vector_count",
            t"{table.describe_row(int(is_mismatch.argmax()))} has different numbers of responses "
            t"and vectors. Give each response one vector.",
        )
    # An empty list stays as one empty response, so that it is counted.
    repeats = np.maximum(sizes, 1)
    check_row_count(table.title, int(repeats.sum()))
    rows = np.repeat(np.arange(len(table)), repeats)
    is_present = sizes[rows] > 0
    items = pa.array(np.cumsum(is_present) - 1, mask=~is_present)
    flattened = {
        name: column.flatten().take(items)
        for name, column in lists.items()
        if name in leading or (_may_parallel(table, name) and (lengths[name] == sizes).all())
    }
    return _expand_lists(table.take(rows, flattened), text, vectors)


def _may_parallel(table: Table, name: str) -> bool:
    """Test for a list of per-response values, as opposed to a request's list of stop strings."""
    leaf_type = arrow_columns.get_leaf_type(table.records[name].type)
    if arrow_columns.is_text(leaf_type):
        return classify_name(name) in (NameHint.PROMPT, NameHint.MEASUREMENT)
    return name not in (table.hints.parameters or ())
