"""promptfoo's CSV export: the variables, then a group of columns per provider and template."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mirror_core.io import arrow_columns
from mirror_core.io.exports import promptfoo
from mirror_core.io.exports.fields import PROMPT, RESPONSE, mark_export
from mirror_core.io.formats.json_records import Row, build_source_table
from mirror_core.io.source_table import SourceTable

_OUTPUT_HEADER = re.compile(r"\[(?P<provider>[^\]]+)\] (?P<template>.+)", re.DOTALL)
_DUPLICATE_SUFFIX = re.compile(r" \(\d+\)$")
# Older versions write the verdict and the grader's reason into the cell of the response.
_VERDICT = re.compile(r"\[(?P<status>PASS|FAIL|ERROR)\](?: \((?P<score>[^,)]*)[^\n]*\)\n)?")
_REASON = re.compile(r"\n\s*(?:Pass|Fail) Reason: |\n\nReason: (?!.*\n\nReason: )", re.DOTALL)
_FAILURE_SEPARATOR = "\n---\n"


def convert_table(source: SourceTable) -> SourceTable:
    """Return `source` with one row per response if promptfoo wrote it, and otherwise unchanged."""
    names = list(source.columns)
    outputs = [index for index in range(len(names)) if _is_output_column(source, names, index)]
    if not outputs:
        return source
    converted = build_source_table(source.name, _extract_rows(source, names, outputs), source.unit)
    return mark_export(replace(converted, notes=source.notes), promptfoo.NAME, promptfoo.HINTS)


def _is_output_column(source: SourceTable, names: list[str], index: int) -> bool:
    following = [_DUPLICATE_SUFFIX.sub("", name) for name in names[index + 1 : index + 4]]
    if following == ["Status", "Score", "Named Scores"]:
        return True
    column = source.columns[names[index]]
    if not _parse_header(names[index]) or not arrow_columns.is_text(column.type):
        return False
    return any(_VERDICT.match(cell or "") for cell in column[:20].to_pylist())


def _parse_header(header: str) -> tuple[str, str] | None:
    """Return the provider and the template. Some versions write the header as JSON."""
    if match := _OUTPUT_HEADER.fullmatch(header):
        return match["provider"], match["template"]
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        record = json.loads(header)
        return str(record["provider"]), str(record["raw"])
    return None


def _remove_reasons(text: str, status: str) -> str:
    """Remove the grader's reason after a response, and its copy before one that failed."""
    response, *reasons = _REASON.split(text, maxsplit=1)
    if reasons and status == "FAIL":
        response = response.removeprefix(reasons[0].strip() + _FAILURE_SEPARATOR)
    return response.strip()


def _extract_rows(
    source: SourceTable, names: list[str], outputs: list[int]
) -> Iterator[tuple[int, Row]]:
    cells = {
        name: arrow_columns.cast_to_text(column).fill_null("").to_pylist()
        for name, column in source.columns.items()
    }
    # Only the newer form has columns of details after each column of responses.
    has_details = "Status" in names
    candidates = (
        names[: outputs[0]] if has_details else [n for i, n in enumerate(names) if i not in outputs]
    )
    variables = [name for name in candidates if name != "Description"] or candidates
    occurrences: Counter[str] = Counter()
    for start, stop in zip(outputs, [*outputs[1:], len(names)], strict=True):
        header = names[start].removesuffix(f" ({start + 1})")
        occurrences[header] += 1
        provider, template = _parse_header(header) or ("", header)
        if occurrences[header] > 1:
            provider += f" ({occurrences[header]})"
        details = {_DUPLICATE_SUFFIX.sub("", name): name for name in names[start + 1 : stop]}
        for row, position in enumerate(source.positions.tolist()):
            prompt = promptfoo.format_variables({name: cells[name][row] for name in variables})
            result = _parse_result(
                cells[names[start]][row], {key: cells[name][row] for key, name in details.items()}
            )
            settings = {promptfoo.PROVIDER: provider, promptfoo.TEMPLATE: template}
            yield position, settings | {PROMPT: prompt or str(position)} | result


def _parse_result(text: str, details: dict[str, str]) -> Row:
    status, score = details.get("Status"), details.get("Score")
    if status is None and (verdict := _VERDICT.match(text)):
        status, score = verdict["status"], verdict["score"]
        text = _remove_reasons(text[verdict.end() :].strip(), status)
    metrics = {
        f"namedScores.{name.removeprefix('Metric: ')}": value
        for name, value in details.items()
        if name.startswith("Metric: ")
    }
    return {
        RESPONSE: "" if status == "ERROR" else text,
        "success": status == "PASS" if status else None,
        "score": score,
    } | metrics
