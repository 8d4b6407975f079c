"""Measure what a workbook expands to, before it is loaded.

A sheet is loaded as a dense rectangle with its own copy of each string, so a file of a few
kilobytes can need gigabytes.
"""

import re
from collections import Counter
from collections.abc import Iterable

from mirror_core.io.formats import xls_records, xlsb_records
from mirror_core.io.sources import Archive
from mirror_core.runtime.errors import MirrorError

MAX_SPARSE_CELL_COUNT = 5_000_000
MAX_REPEATED_TEXT_BYTES = 100_000_000

_MAX_CELLS_PER_VALUE = 4
# A cell with content. A self-closing cell only carries a style.
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")
_SHARED_REFERENCE = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_ODS_ROW = re.compile(rb"<table:table-row\b")
_ODS_CELL = re.compile(rb"<table:(?:covered-)?table-cell\b")
_ODS_SPACES = re.compile(rb"""<text:s\s[^<>]*?\btext:c=["'](\d{1,18})""")
_ODS_REPEAT = re.compile(rb"""[^<>]*-repeated=["'](\d{1,9})""")


def check_expanded_size(name: str, archive: Archive) -> None:
    """Raise `MirrorError` if a sheet is mostly empty cells, or mostly copies of long strings."""
    if "content.xml" in archive.names:
        _check_opendocument(name, archive.read("content.xml"))
    string_sizes = [
        size
        for member in archive.names
        if re.search(r"sharedstrings\.(xml|bin)$", member, re.IGNORECASE)
        for size in _list_string_sizes(member, archive.read(member))
    ]
    text_bytes = 0
    for member in archive.names:
        if not re.search(r"worksheets/[^/]+\.(xml|bin)$", member, re.IGNORECASE):
            continue
        sheet = archive.read(member)
        if _is_binary(member):
            references = _check_cells(name, xlsb_records.iterate_cells(sheet))
        else:
            references = _check_xml_sheet(name, sheet)
        text_bytes += _count_repeated_bytes(string_sizes, references)
    _check_repeated_text(name, text_bytes)


def check_xls_size(name: str, data: bytes) -> None:
    """Apply the limits of `check_expanded_size` to `data`, an .xls workbook."""
    for stream in xls_records.read_streams(data):
        references = Counter[int]()
        for cells in xls_records.list_sheets(stream):
            references.update(_check_cells(name, cells))
        string_sizes = xls_records.list_string_sizes(stream)
        _check_repeated_text(name, _count_repeated_bytes(string_sizes, references))


def _count_repeated_bytes(string_sizes: list[int], references: Counter[int]) -> int:
    return sum(
        string_sizes[index] * (count - 1)
        for index, count in references.items()
        if index < len(string_sizes)
    )


def _is_binary(member: str) -> bool:
    return member.lower().endswith(".bin")


def _list_string_sizes(member: str, data: bytes) -> list[int]:
    if _is_binary(member):
        return xlsb_records.list_string_sizes(data)
    return [len(item) for item in _SHARED_STRING.split(data)[1:]]


def _check_xml_sheet(name: str, sheet: bytes) -> Counter[int]:
    """Check the extent of `sheet`, and count its references to each shared string."""
    letters, last_row, value_count = set(), 0, 0
    for cell in _CELL.finditer(sheet):
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
        value_count += 1
    column_count = max(map(_parse_column_letters, letters), default=0)
    _check_extent(name, last_row, column_count, value_count)
    return Counter(map(int, _SHARED_REFERENCE.findall(sheet)))


def _check_cells(name: str, cells: Iterable[xls_records.Cell]) -> Counter[int]:
    """Check the extent of `cells`, and count their references to each shared string."""
    references = Counter[int]()
    last_row = column_count = value_count = 0
    for row, column, index in cells:
        last_row, column_count = max(last_row, row), max(column_count, column)
        value_count += 1
        if index is not None:
            references[index] += 1
    _check_extent(name, last_row, column_count, value_count)
    return references


def _check_opendocument(name: str, content: bytes) -> None:
    """OpenDocument stores equal rows, cells and spaces once, with a repeat count."""

    def get_repeat_count(element: bytes) -> int:
        return int(match[1]) if (match := _ODS_REPEAT.match(element)) else 1

    text_bytes = 0
    for sheet in content.split(b"</table:table>"):
        row_index = last_row = column_count = value_count = 0
        for row in _ODS_ROW.split(sheet)[1:]:
            row_repeats, column_index = get_repeat_count(row), 0
            row_index += row_repeats
            for cell in _ODS_CELL.split(row)[1:]:
                column_index += (cell_repeats := get_repeat_count(cell))
                if b"office:" in cell or b"table:formula" in cell:
                    last_row, column_count = row_index, max(column_count, column_index)
                    value_count += 1
                    space_count = sum(map(int, _ODS_SPACES.findall(cell)))
                    size = len(cell) + space_count
                    text_bytes += size * row_repeats * cell_repeats - len(cell)
        _check_extent(name, last_row, column_count, value_count)
    _check_repeated_text(name, text_bytes)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**index for index, letter in enumerate(letters[::-1]))


def _check_extent(name: str, row_count: int, column_count: int, value_count: int) -> None:
    if row_count * column_count > max(MAX_SPARSE_CELL_COUNT, _MAX_CELLS_PER_VALUE * value_count):
        raise MirrorError(
            "sparse_sheet",
            t"A sheet of {name} reaches row {row_count:,} and column {column_count:,}, but holds "
            t"only {value_count:,} values. Delete the stray cells outside the table, or save it "
            t"as CSV.",
        )


def _check_repeated_text(name: str, byte_count: int) -> None:
    if byte_count > MAX_REPEATED_TEXT_BYTES:
        raise MirrorError(
            "repeated_text",
            t"{name} repeats {byte_count / 1e6:,.0f} MB of text, past the limit of "
            t"{MAX_REPEATED_TEXT_BYTES / 1e6:g} MB per workbook. Replace long repeated cells, such "
            t"as prompts, with short labels.",
        )
