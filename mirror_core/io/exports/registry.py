"""Read a JSON file as the export that it matches, or else as plain records."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from json import JSONDecodeError
from types import ModuleType
from typing import IO, Any

from mirror_core.io.exports import (
    anthropic_batch,
    batch_requests,
    inspect_log,
    llm_comparator,
    llm_logs,
    lm_eval,
    mt_bench,
    openai_output,
    promptfoo,
)
from mirror_core.io.exports.fields import PROMPT, TASK, mark_export
from mirror_core.io.formats.conversations import get_role
from mirror_core.io.formats.json_branches import has_labelled_branches, unnest_branches
from mirror_core.io.formats.json_documents import parse_records
from mirror_core.io.formats.json_layouts import is_single_chat, unwrap_document
from mirror_core.io.formats.json_records import Row, build_source_table, flatten_records
from mirror_core.io.formats.metadata_records import extract_metadata
from mirror_core.io.source_table import SourceTable
from mirror_core.io.sources import Archive
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names

_FORMATS = (
    openai_output,
    anthropic_batch,
    batch_requests,
    inspect_log,
    lm_eval,
    promptfoo,
    llm_comparator,
    llm_logs,
    mt_bench,
)


def read_json(name: str, text: IO[str]) -> SourceTable:
    records, unit = parse_records(name, text)
    head = list(islice(records, 2))
    unread: list[str] = []
    if len(head) == 1 and isinstance(head[0][1], dict) and not _detect_format(head[0][1]):
        document = head[0][1]
        items = [document] if lm_eval.is_results(document) else unwrap_document(document, unread)
        head = list(enumerate(items, 1))
    elif head and get_role(head[0][1]):
        head += records
        if is_single_chat(messages := [record for _, record in head]):
            head, unit = [(1, messages)], "record"
    export = next(filter(None, (_detect_format(record) for _, record in head[:2])), None)
    if export:
        return _read_export(name, export, chain(head, records), unit)
    notes: list[Note] = []
    responses = extract_metadata(name, chain(head, records), unit, notes)
    if any(has_labelled_branches(record) for _, record in head[:2]):
        responses = (
            (position, row)
            for position, record in responses
            for row in unnest_branches(record, unread)
        )
    source = build_source_table(name, flatten_records(name, responses, unit), unit)
    keys = format_names(dict.fromkeys(unread))
    note = Note("unread_branches", t"{name} has text under {keys} that is not read.")
    return replace(source, notes=(*source.notes, *notes), unread=(note,) if unread else ())


def read_inspect_archive(name: str, archive: Archive) -> SourceTable:
    records = inspect_log.read_archive_records(name, archive)
    return _read_export(name, inspect_log, records, "sample")


def join_files(sources: list[SourceTable]) -> list[SourceTable]:
    """Resolve what spans files, such as requests beside their results and runs of several tasks."""
    for export in _FORMATS:
        if hasattr(export, "join_files"):
            sources = export.join_files(sources)
    runs = [s for s in sources if s.hints.text and TASK in s.columns and len(s)]
    if len({source.columns[TASK][0].as_py() for source in runs}) < 2:
        return sources
    # Ids start again in each task, so across tasks the prompt's text identifies it.
    return [replace(s, hints=replace(s.hints, prompt=PROMPT)) if s in runs else s for s in sources]


def _detect_format(record: Any) -> ModuleType | None:
    if not isinstance(record, dict):
        return None
    return next((export for export in _FORMATS if export.matches_record(record)), None)


def _read_export(
    name: str, export: ModuleType, records: Iterable[tuple[int, Any]], unit: str
) -> SourceTable:
    def iterate_rows() -> Iterator[tuple[int, Row]]:
        for position, record in records:
            try:
                yield from ((position, row) for row in export.extract_rows(record))
            except (LookupError, TypeError, AttributeError, JSONDecodeError) as error:
                raise MirrorError(
                    "invalid_export_record",
                    t"{name}, {unit} {position} does not have the form of {export.NAME}, as the "
                    t"start of the file does. Remove it, or export the file again.",
                ) from error

    source = build_source_table(name, iterate_rows(), unit)
    if hasattr(export, "postprocess_table") and len(source):
        source = export.postprocess_table(source)
    return mark_export(source, export.NAME, export.HINTS)
