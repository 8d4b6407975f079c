"""Flatten nested JSON records into columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from mirror_core.io import arrow_columns, column_names
from mirror_core.io.formats.conversations import (
    extract_response,
    is_conversation,
    parse_conversation,
)
from mirror_core.io.guards import check_byte_count, check_row_count
from mirror_core.io.source_table import SourceTable
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names, replace_surrogates

type Row = dict[str, Any]
type SparseColumn = tuple[list[int], list[Any]]

_ROW_LISTS = frozenset(
    {"choices", "candidates", "data", "records", "rows", "runs", "settings", "items"}
)
_CONTAINERS = frozenset({dict, list})
_MAX_SPARSE_KEY_COUNT = 100


def build_source_table(name: str, rows: Iterable[tuple[int, Row]], unit: str) -> SourceTable:
    """Build columns from flat `rows`, which may have different fields."""
    columns: dict[str, SparseColumn] = {}
    canonical_names: dict[str, str] = {}
    by_field: dict[str, SparseColumn] = {}
    positions: list[int] = []
    byte_count = 0
    for index, (position, row) in enumerate(rows):
        for field, value in row.items():
            if (column := by_field.get(field)) is None:
                title = canonical_names.setdefault(
                    column_names.normalize_name(field), field.strip()
                )
                # Fields of one record that differ only in case are different fields.
                title = field if title in row else title
                column = by_field[field] = columns.setdefault(title, ([], []))
            column[0].append(index)
            column[1].append(value)
            byte_count += len(value) if type(value) is str else 8
        positions.append(position)
        if index % 256 == 0:
            check_row_count(name, index)
            check_byte_count(name, byte_count)
    notes = _drop_sparse_objects(name, columns, len(positions))
    check_byte_count(name, 8 * len(positions) * len(columns))
    filled = {
        replace_surrogates(title): arrow_columns.build_column(_fill_column(column, len(positions)))
        for title, column in columns.items()
    }
    return SourceTable(name, filled, np.array(positions, int), unit, notes=notes)


def _fill_column(column: SparseColumn, row_count: int) -> list[Any]:
    indices, values = column
    if len(indices) == row_count and indices == list(range(row_count)):
        return values
    filled = [None] * row_count
    for index, value in zip(indices, values, strict=True):
        filled[index] = value
    return filled


def _drop_sparse_objects(
    name: str, columns: dict[str, SparseColumn], row_count: int
) -> tuple[Note, ...]:
    """Remove the fields of objects whose keys are data, such as a map from tokens to scores."""
    sparse = [title for title, (indices, _) in columns.items() if 2 * len(indices) < row_count]
    keys: dict[str, set[str]] = defaultdict(set)
    for title in sparse:
        path = title.split(".", 4)
        for depth in range(1, len(path)):
            keys[".".join(path[:depth])].add(path[depth])
    objects = [prefix for prefix in keys if len(keys[prefix]) > _MAX_SPARSE_KEY_COUNT]
    if not objects:
        return ()
    prefixes = tuple(f"{prefix}." for prefix in objects)
    for title in sparse:
        if title.startswith(prefixes):
            del columns[title]
    names = format_names(objects)
    return (Note("skipped_fields", t"Skipped {names} in {name}: each record has other keys."),)


def flatten_records(
    name: str, records: Iterable[tuple[int, Any]], unit: str
) -> Iterator[tuple[int, Row]]:
    """Yield the rows of `records` that are in no known export format."""
    for position, record in records:
        if isinstance(record, dict) and _CONTAINERS.isdisjoint(map(type, record.values())):
            yield position, record
        elif isinstance(record, dict):
            for row in _expand_rows(record, ""):
                yield position, row
        elif isinstance(record, str) or record is None:
            yield position, {"response": record}
        elif is_conversation(record):
            yield position, flatten_record({"messages": record})
        elif isinstance(record, list) and _is_tuple(record):
            yield position, {f"field {index}": cell for index, cell in enumerate(record, 1)}
        elif isinstance(record, list) and not holds_objects(record):
            yield position, {"response" if str in map(type, record) else "vector": record}
        elif isinstance(record, list):
            yield from flatten_records(name, ((position, item) for item in record), unit)
        else:
            raise MirrorError(
                "bare_json_value",
                t"{name}, {unit} {position} is a bare value. Write each record as an object, "
                t'such as {{"temperature": 0.7, "response": "..."}}.',
            )


def flatten_record(record: Row, prefix: str = "") -> Row:
    """Name nested fields as config.temperature, and give a conversation one field per role."""
    row: Row = {}
    if record.get("role") in ("assistant", "model"):
        for field in ("content", "parts"):
            if type(record.get(field)) is list:
                record = record | {field: None, "content": extract_response(record)}
    for field, value in record.items():
        if type(value) is dict:
            row |= flatten_record(value, f"{prefix}{field}.")
        elif type(value) is list and is_conversation(value):
            roles = parse_conversation(value)
            row |= {f"{prefix}{field}.{role}": text for role, text in roles.items()}
        else:
            row[prefix + field] = value
    return row


def holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_tuple(record: list[Any]) -> bool:
    """Test for a row without names, such as [0.7, "..."]."""
    types = set(map(type, record))
    return str in types and not types.isdisjoint((int, float)) and dict not in types


def _expand_rows(record: Row, prefix: str) -> Iterator[Row]:
    """Flatten `record`, with a row for each item of its list of responses, if it has one."""
    row = flatten_record(record, prefix)
    for field, value in row.items():
        if type(value) is list and holds_objects(value) and is_row_list(row, field):
            del row[field]
            for item in value:
                item = item if isinstance(item, dict) else {"text": item}
                for inner in _expand_rows(item, field + "."):
                    yield row | inner
            return
    yield row


def is_row_list(row: Row, field: str) -> bool:
    """Test whether the objects in `row[field]` are responses, and not details of the row's own."""
    if any(_rank_field(name) == 0 and type(value) is str for name, value in row.items()):
        return _rank_field(field) == 0
    return is_list_name(field) or _holds_response(row[field][0])


def is_list_name(field: str) -> bool:
    """Test for a name such as 'results' or 'rows', which says nothing of a setting."""
    return field.rpartition(".")[2].casefold() in _ROW_LISTS or _rank_field(field) is not None


def _holds_response(record: Row) -> bool:
    return any(
        _rank_field(field) == 0 or (holds_objects(value) and _holds_response(value[0]))
        for field, value in record.items()
    )


@lru_cache(maxsize=1024)
def _rank_field(field: str) -> int | None:
    return column_names.rank_response_name(field.rpartition(".")[2])
