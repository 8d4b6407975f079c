"""Find the records in a JSON file that is a single object or a single chat."""

from typing import Any

from mirror_core.io import column_names
from mirror_core.io.column_names import NameHint
from mirror_core.io.formats.conversations import get_role
from mirror_core.io.formats.json_branches import has_field_name, unnest_branches
from mirror_core.io.formats.json_records import Row, holds_objects


def unwrap_document(document: Row, unread: list[str]) -> list[Any]:
    """List the records in `document`, and add the keys whose text they lack to `unread`."""
    records = _read_table_layout(document)
    return list(unnest_branches(document, unread)) if records is None else records


def is_single_chat(records: list[Any]) -> bool:
    """Test whether the top-level `records` are the turns of one conversation."""
    if not {"user", "assistant"} <= set(map(get_role, records)) <= {"system", "user", "assistant"}:
        return False
    request_fields = {
        field
        for record in records
        for field in record
        if column_names.classify_name(field) is NameHint.REQUEST
    }
    return all(
        len({repr(record[field]) for record in records if record.get(field) is not None}) < 2
        for field in request_fields
    )


def _read_table_layout(document: Row) -> list[Any] | None:
    """Read the 'split', 'index' and 'columns' layouts of pandas, and a list per column."""
    values = list(document.values())
    header, lines = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(lines, list):
        if all(isinstance(line, list) and len(line) == len(header) for line in lines):
            return [dict(zip(map(str, header), line, strict=True)) for line in lines]
    elif values and all(isinstance(value, dict) and value for value in values):
        is_flat = not any(isinstance(cell, list | dict) for cell in values[0].values())
        if all(field.isdigit() for field in document) and is_flat and has_field_name(values[0]):
            return [{"index": int(row[:18])} | record for row, record in document.items()]
        if all(field.isdigit() for field in values[0]) and has_field_name(document):
            return [{title: document[title].get(row) for title in document} for row in values[0]]
    elif len(values) > 1 and all(isinstance(value, list) for value in values):
        is_rectangular = len(set(map(len, values))) == 1
        # Beside a list of prompts, a list of records may have the same length by coincidence.
        has_records = any(map(holds_objects, values)) and not any(
            column_names.rank_response_name(key) in (0, 1) for key in document
        )
        if is_rectangular and has_field_name(document) and not has_records:
            return [dict(zip(document, line, strict=True)) for line in zip(*values, strict=True)]
    return None
