"""Convert whole text files to tables with a row per response."""

from dataclasses import replace

import pyarrow as pa

from mirror_core.io import arrow_columns
from mirror_core.io.formats.plain_text import TextSplit
from mirror_core.io.formats.text_layout import SPLIT_RULES, TextLayout
from mirror_core.io.source_table import SourceTable, number_records
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_count, format_names

WHOLE_FILE = "file"
"""The unit of a source whose only cell is the text of a file."""


def split_text_files(
    sources: list[SourceTable], rule: str | None, notes: list[Note]
) -> tuple[list[SourceTable], TextSplit | None]:
    """Replace each whole text file among `sources` with its responses, and add to `notes`."""
    texts = {s.name: s.columns["response"][0].as_py() for s in sources if s.unit == WHOLE_FILE}
    if not texts:
        return sources, None
    if rule is not None and rule not in SPLIT_RULES:
        raise MirrorError(
            "unknown_split_rule",
            t"{Option('split')} must be one of {format_names(SPLIT_RULES)}; got {rule!r}.",
        )
    layout = TextLayout(texts)
    is_inferred = rule is None
    rule = rule or layout.choose_rule()
    rows = layout.read_rows(rule)
    problem = layout.find_problem(rule, rows) if is_inferred else None
    unread = (_ask_for_rule(layout, rule, problem),) if problem else ()
    counts = {name: len(records) for name, records in rows.items()}
    smallest, largest = min(counts.values()), max(counts.values())
    count_range = f"{smallest:,}" if smallest == largest else f"{smallest:,} to {largest:,}"
    notes.append(
        Note(
            "split_rule",
            t"Text files were split into responses {SPLIT_RULES[rule]} ({count_range} per "
            t"file). Choose another rule with {Option('split')}.",
        )
    )
    return [
        replace(
            source,
            columns=_build_columns(rows[source.name]),
            positions=number_records(counts[source.name]),
            unit="response",
            unread=unread,
        )
        if source.unit == WHOLE_FILE
        else source
        for source in sources
    ], TextSplit(rule, counts)


def _build_columns(rows: list[dict[str, str]]) -> dict[str, pa.Array]:
    titles = dict.fromkeys(title for row in rows for title in row) or ["response"]
    return {
        title: pa.array([row.get(title, "") for row in rows], arrow_columns.TEXT)
        for title in titles
    }


def _ask_for_rule(layout: TextLayout, likeliest: str, problem: str) -> Note:
    """Offer each rule that gives another result than those before it."""
    question = t"{problem} How should the text be split into responses?"
    results: list[list[dict[str, str]]] = []
    for rule in dict.fromkeys([likeliest, "files", *SPLIT_RULES]):
        rows = [row for records in layout.read_rows(rule).values() for row in records]
        if len(rows) > 1 and rows not in results:
            results.append(rows)
            count = format_count(len(rows), "response")
            question += t"\n- {SPLIT_RULES[rule].capitalize()} ({count}): {Option('split', rule)}"
    return Note("ambiguous_split", question)
