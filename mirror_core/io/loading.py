"""Read any source into one table."""

import os
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from mirror_core.io import arrow_columns
from mirror_core.io.companion_files import find_companion_files
from mirror_core.io.concatenation import attach_vectors, concatenate_sources
from mirror_core.io.duplicate_files import drop_duplicate_files
from mirror_core.io.exports import batch_requests, inspect_log, promptfoo_csv, registry
from mirror_core.io.formats import dataframe, delimited, excel, numpy_arrays, parquet
from mirror_core.io.formats.decoding import open_text
from mirror_core.io.guards import check_row_count
from mirror_core.io.serialized_cells import expand_serialized_cells
from mirror_core.io.source_table import SourceTable, number_records
from mirror_core.io.sources import TEXT_SUFFIXES, Archive, Source, SourceWalker, Upload
from mirror_core.io.table import Table
from mirror_core.io.text_files import WHOLE_FILE, split_text_files
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names

_FORMATS = "CSV, TSV, Excel, JSON, JSON Lines, Parquet, text, .npy or .npz"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_table(source: Source, *, split: str | None = None) -> Table:
    """Read a path, an upload, a DataFrame, or several paths or uploads.

    `split` is the key in `SPLIT_RULES` by which text files are split; None infers it.
    """
    if isinstance(source, pd.DataFrame):
        return expand_serialized_cells(concatenate_sources([dataframe.read_frame(source)], []))
    walker = SourceWalker()
    sources: list[SourceTable] = []
    row_count = 0
    for file in walker.iterate_files(
        [source] if isinstance(source, str | os.PathLike | Upload) else source
    ):
        for table in _read_file(file):
            sources.append(table)
            row_count += 0 if batch_requests.holds_requests(table) else len(table)
            check_row_count(file.name if len(sources) == 1 else "these files", row_count)
    if not sources:
        raise MirrorError("no_data_files", t"No data files were found. Give files of {_FORMATS}.")
    sources, notes = drop_duplicate_files(sources)
    sources, text_split = split_text_files(sources, split, notes)
    sources = registry.join_files(sources)
    companions = find_companion_files(sources)
    if skipped := [*walker.skipped, *(companion.name for companion in companions)]:
        names = format_names(skipped)
        notes.append(Note("skipped_files", t"Skipped files that are not data: {names}."))
    sources = [table for table in sources if table not in companions]
    combined = concatenate_sources(attach_vectors(sources), notes)
    return expand_serialized_cells(replace(combined, text_split=text_split))


def _read_file(file: Upload) -> list[SourceTable]:
    """Choose the reader by the content where that tells, and otherwise by the name."""
    data = file.data
    if data.startswith(b"PAR1") or file.suffix in (".parquet", ".pq"):
        return [parquet.read_parquet(file)]
    if data.startswith(b"\x93NUMPY") or file.suffix == ".npy":
        return [numpy_arrays.read_npy(file)]
    if data.startswith(b"PK\x03\x04") or file.suffix in (".npz", ".eval"):
        archive = Archive(file)
        if archive.names and all(name.endswith(".npy") for name in archive.names):
            return numpy_arrays.read_npz(file)
        if inspect_log.is_archive(archive):
            return [registry.read_inspect_archive(file.name, archive)]
        return excel.read_workbook(file)
    if data.startswith(_XLS_SIGNATURE):
        return excel.read_workbook(file)
    if data.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\x80\x04", b"\x80\x05")):
        raise MirrorError(
            "not_a_table", t"{file.name} is not a table of responses. Give a file of {_FORMATS}."
        )
    return [_read_text(file)]


def _read_text(file: Upload) -> SourceTable:
    text, notes = open_text(file)
    prefix = "".join(text.read(4096).split())
    text.seek(0)
    if file.suffix in (".json", ".jsonl", ".ndjson") or (
        file.suffix not in TEXT_SUFFIXES and prefix.startswith(('{"', "[{"))
    ):
        source = registry.read_json(file.name, text)
    elif file.suffix not in TEXT_SUFFIXES or (
        file.suffix == ".txt" and delimited.starts_with_header(text)
    ):
        source = promptfoo_csv.convert_table(delimited.read_delimited(file.name, text))
    else:
        columns = {"response": pa.array([text.read()], arrow_columns.TEXT)}
        source = SourceTable(file.name, columns, number_records(1), WHOLE_FILE)
    return replace(source, notes=(*source.notes, *notes))
