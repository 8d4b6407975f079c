"""Read a Markdown report whose responses are in tables."""

import re
from collections import Counter

from mirror_core.io import file_names
from mirror_core.io.formats.log_lines import Marker
from mirror_core.io.formats.rows import count_known_names
from mirror_core.io.formats.text_sections import Log, Section, list_sentences
from mirror_core.io.source_table import deduplicate_names

_HEADER_RULE = re.compile(r"\s*\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)?\s*")
_CELL_BOUNDARY = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br ?/?>")


def read_tables(lines: list[str], markers: dict[int, Marker]) -> Log | None:
    """Return a section without text per row, if tables of one form fill most of `lines`.

    The headings and fields above a table label its rows.
    """
    rows = _find_rows(lines)
    sizes = Counter[tuple[str, ...]]()
    for index, cells in rows.items():
        sizes[tuple(cells)] += len(lines[index]) if cells else 0
    if not sizes:
        return None
    [(names, size)] = sizes.most_common(1)
    if 3 * size < sum(map(len, lines)) or not count_known_names(list(names)):
        return None
    log, labels = Log(is_table=True), dict[str, str]()
    for index, line in enumerate(lines):
        if index in rows and tuple(rows[index]) == names:
            log.sections.append(Section(labels | rows[index], ""))
        elif index not in rows and (marker := markers.get(index)) and marker.text is None:
            labels |= marker.fields or {file_names.RESIDUAL_LABEL: marker.title}
        elif rows.get(index) != {}:
            log.omitted += list_sentences(line.replace("|", "\n"))
    return log


def _find_rows(lines: list[str]) -> dict[int, dict[str, str]]:
    """Map the index of each line of a table to its cells by name. Header lines have no cells."""
    rows: dict[int, dict[str, str]] = {}
    names: list[str] = []
    for index, line in enumerate(lines):
        if "|" not in line:
            names = []
        elif index and _HEADER_RULE.fullmatch(line):
            names = deduplicate_names(_split_cells(lines[index - 1]))
            rows[index - 1] = rows[index] = {}
        elif names:
            cells = _split_cells(line)
            # An unescaped bar in the last cell is part of its text.
            cells[len(names) - 1 :] = [" | ".join(cells[len(names) - 1 :])]
            rows[index] = dict(zip(names, cells, strict=False))
    return rows


def _split_cells(line: str) -> list[str]:
    cells = _CELL_BOUNDARY.split(line.strip().removeprefix("|").removesuffix("|"))
    return [_LINE_BREAK.sub("\n", cell.replace("\\|", "|")).strip(" *`") for cell in cells]
