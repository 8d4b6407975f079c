"""Combine the tables of several files into one."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from mirror_core.io import arrow_columns, column_names
from mirror_core.io.file_names import parse_file_labels
from mirror_core.io.formats import numpy_arrays
from mirror_core.io.guards import check_byte_count, check_row_count
from mirror_core.io.source_table import RoleHints, SourceTable
from mirror_core.io.table import Table
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names


def attach_vectors(sources: list[SourceTable]) -> list[SourceTable]:
    """Add each unlabelled array as a column of the table that has the same rows."""
    bare = [source for source in sources if source.hints.vectors and len(source.columns) == 1]
    tables = [source for source in sources if not source.hints.vectors]
    if not bare or not tables:
        return sources
    by_stem = {PurePosixPath(source.name).with_suffix(""): source for source in bare}
    paired = []
    for table in tables:
        only_pair = len(bare) == len(tables) == 1
        vectors = bare[0] if only_pair else by_stem.get(PurePosixPath(table.name).with_suffix(""))
        if vectors is None or len(bare) != len(tables):
            raise MirrorError(
                "unpaired_arrays",
                t"The arrays {format_names(source.name for source in bare)} do not pair with the "
                t"tables. Give each table one array of the same name, such as a.csv and a.npy.",
            )
        if len(vectors) != len(table):
            raise MirrorError(
                "vector_count",
                t"{vectors.name} has {len(vectors):,} vectors, but {table.name} has "
                t"{len(table):,} rows. Give one vector per row, in the same order.",
            )
        paired.append(
            replace(
                table,
                columns=table.columns | vectors.columns,
                hints=replace(table.hints, vectors=numpy_arrays.VECTORS),
                notes=(
                    *table.notes,
                    Note("attached_vectors", t"{vectors.name} gave the vectors of {table.name}."),
                ),
            )
        )
    return paired + [source for source in sources if source not in bare and source not in tables]


def concatenate_sources(all_sources: list[SourceTable], notes: list[Note]) -> Table:
    sources = [source for source in all_sources if len(source)]
    notes = [*notes, *(note for source in all_sources for note in source.notes)]
    empty = [source.name for source in all_sources if not len(source)]
    if not sources:
        raise MirrorError(
            "empty_input",
            t"There are no responses in {format_names(empty)}: it is empty. "
            t"Give a table with a header and one row per response.",
        )
    if empty:
        notes.append(
            Note("empty_files", t"Skipped files that hold no responses: {format_names(empty)}.")
        )
    sizes = [len(source) for source in sources]
    check_row_count(sources[0].name if len(sources) == 1 else "these files", sum(sizes))
    chunks: dict[str, dict[int, pa.Array]] = {}
    canonical_names: dict[str, str] = {}
    for index, source in enumerate(sources):
        for name, column in source.columns.items():
            title = canonical_names.setdefault(column_names.normalize_name(name), name)
            chunks.setdefault(name if title in source.columns else title, {})[index] = column
    if len(sources) > 1:
        check_byte_count("The table of all these files", sum(sizes) * len(chunks))
    records = {
        name: arrow_columns.concatenate_columns(
            [chunks_by_file.get(index, pa.nulls(size)) for index, size in enumerate(sizes)]
        )
        for name, chunks_by_file in chunks.items()
    }
    files = tuple(source.name for source in sources)
    return Table(
        records,
        files,
        np.repeat(np.arange(len(sources)), sizes),
        np.concatenate([source.positions for source in sources]),
        tuple(source.unit for source in sources),
        parse_file_labels(files),
        _merge_hints([source.hints for source in sources]),
        tuple(dict.fromkeys(notes)),
        any(source.decimal_comma for source in sources),
        unread=tuple(note for source in all_sources for note in source.unread),
        files_without={
            name: tuple(file for index, file in enumerate(files) if index not in chunks_by_file)
            for name, chunks_by_file in chunks.items()
            if len(chunks_by_file) < len(files)
        },
    )


def _merge_hints(hints: list[RoleHints]) -> RoleHints:
    def get_unanimous(values: set[str | None]) -> str | None:
        return values.pop() if len(values) == 1 else None

    def merge_names(groups: list[tuple[str, ...] | None]) -> tuple[str, ...] | None:
        if None in groups:
            return None
        return tuple(dict.fromkeys(name for group in groups for name in group or ()))

    return RoleHints(
        text=get_unanimous({hint.text for hint in hints}),
        prompt=get_unanimous({hint.prompt for hint in hints}),
        vectors=get_unanimous({hint.vectors for hint in hints}),
        parameters=merge_names([hint.parameters for hint in hints]),
        outcomes=merge_names([hint.outcomes for hint in hints]),
    )
