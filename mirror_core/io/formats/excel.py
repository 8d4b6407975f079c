"""Read Excel and OpenDocument workbooks."""

import io
import struct
from dataclasses import replace

from mirror_core.io import column_names
from mirror_core.io.formats.excel_limits import check_expanded_size, check_xls_size
from mirror_core.io.formats.rows import count_known_names, read_rows
from mirror_core.io.guards import wrap_parse_errors
from mirror_core.io.source_table import SourceTable
from mirror_core.io.sources import Archive, Upload
from mirror_core.runtime.notes import Note


def read_workbook(file: Upload) -> list[SourceTable]:
    """Return a table for each sheet that holds responses."""
    from python_calamine import CalamineError, CalamineWorkbook

    if file.data.startswith(b"PK"):
        check_expanded_size(file.name, Archive(file))
    else:
        with wrap_parse_errors(file.name, "a spreadsheet", (struct.error, ValueError)):
            check_xls_size(file.name, file.data)
    sources = []
    with wrap_parse_errors(file.name, "a spreadsheet", (CalamineError, OSError)):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            cells = sheet.to_python(skip_empty_area=False)
            rows = ([_format_cell(cell) for cell in row] for row in cells)
            sources.append(read_rows(f"{file.name}/{title}", rows))
    sources = [source for source in sources if len(source)] or sources
    main = max(sources, key=lambda sheet: (_rank_sheet(sheet), len(sheet)))
    matching_sheets = [sheet for sheet in sources if _has_same_form(sheet, main)]
    notes = tuple(
        Note(
            "skipped_sheet",
            t"Skipped the sheet {source.name}, whose columns differ from those of {main.name}.",
        )
        for source in sources
        if source not in matching_sheets
    )
    unread = tuple(
        Note("unread_sheet", t"The sheet {sheet.name} may hold responses, and is not read.")
        for sheet in sources
        if sheet not in matching_sheets and _list_response_names(sheet)
    )
    first = replace(matching_sheets[0], notes=matching_sheets[0].notes + notes, unread=unread)
    return (
        [replace(first, name=file.name)]
        if len(matching_sheets) == 1
        else [first, *matching_sheets[1:]]
    )


def _list_response_names(sheet: SourceTable) -> set[str]:
    names = map(column_names.normalize_name, sheet.columns)
    return {name for name in names if column_names.rank_response_name(name) in (0, 1)}


def _has_same_form(sheet: SourceTable, main: SourceTable) -> bool:
    """Test for the columns of `main`, give or take some that do not hold the responses."""
    names, expected = (set(map(column_names.normalize_name, s.columns)) for s in (sheet, main))
    responses = _list_response_names(main)
    is_nested = names <= expected or expected <= names
    return names == expected or (is_nested and bool(responses) and responses <= names)


def _rank_sheet(sheet: SourceTable) -> tuple[bool, bool]:
    has_responses = any(column_names.rank_response_name(name) == 0 for name in sheet.columns)
    return has_responses, count_known_names(list(sheet.columns)) > 0


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
