"""Divide a log or a report at its headings and fields, which label the text below them."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from mirror_core.io import file_names
from mirror_core.io.column_names import NameHint, classify_name
from mirror_core.io.formats.log_lines import RULE, Marker, is_prompt_name
from mirror_core.io.formats.log_template import Form, Markers, is_known_series
from mirror_core.io.formats.plain_text import SENTENCE_END

_FENCE = re.compile(r"```\w*[^\S\n]*\n(.*)\n```", re.DOTALL)
_COMMENTARY = re.compile(
    r"\b(summary|analysis|observations?|conclusions?|findings|discussion|notes?|statistics)\W*$"
    r"|^(reference|gold|expected|ground truth)\b",
    re.IGNORECASE,
)
_MIN_SENTENCE_WORDS = 9


@dataclass(frozen=True)
class Section:
    labels: dict[str, str]
    """The values in the headings and fields around it."""
    text: str


@dataclass
class Log:
    sections: list[Section] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    """The sentences that are in no section and no field."""
    has_response_fields: bool = False
    """Whether a line such as "Output:" starts each response, so that a section is just one."""
    is_table: bool = False
    """Whether each section is a table's row, with its cells as labels and no text."""


@dataclass(frozen=True)
class _Scope:
    """The labels of one marker, which apply until a marker of its form or an outer one."""

    form: Form
    labels: dict[str, str]
    section_count: int
    """The number of sections above the marker."""


def divide_log(lines: list[str], markers: Markers) -> Log:
    """Give each of `markers`, the script's own lines, the text below it."""
    starts = [*markers, len(lines)]
    blocks = [(markers[a], _join_lines(lines[a + 1 : b])) for a, b in pairwise(starts)]
    log = Log()
    log.omitted += list_sentences("\n".join(lines[: starts[0]]))
    response_count = sum(marker.text is not None for marker, _ in blocks)
    free_count = sum(bool(body) for m, body in blocks if m.text is None and not _takes_value(m))
    log.has_response_fields = response_count > 0 and 2 * response_count > free_count
    counts = Counter(marker.form for marker, _ in blocks)
    filled = Counter(marker.form for marker, body in blocks if body or marker.text)
    trailing = _find_trailing_forms(blocks)
    prompt_headings = _find_prompt_headings(blocks, trailing)
    title_columns: dict[str, str] = {}
    constants: dict[str, str] = {}
    scopes: list[_Scope] = []
    is_commentary = False
    for index, (marker, body) in enumerate(blocks):
        labels = dict(marker.fields)
        if marker.form in prompt_headings:
            labels["prompt"], body = body, ""
        if _takes_value(marker):
            name = next(reversed(labels))
            labels[name], body = _extend_value(labels[name], body, log.has_response_fields)
        if marker.style and marker.text is None:
            is_commentary = not marker.fields and bool(_COMMENTARY.search(marker.title))
        is_commentary &= not is_known_series([marker]) or not marker.style
        is_title = index == 0 and not marker.fields and marker.text is None
        is_title &= counts[marker.form] == 1 or not (body or _starts_record(blocks))
        if is_commentary or (is_title and len(blocks) > 1):
            log.omitted += list_sentences(f"{marker.text or ''}\n{body}")
            is_commentary &= bool(log.sections)
            continue
        if marker.title:
            labels[_name_title_column(title_columns, marker.style)] = marker.title
        text = _join_lines([marker.text or "", *body.split("\n")])
        if marker.text is not None and text:
            pass  # The labels on a response's own line apply to it alone.
        elif marker.form in trailing and log.sections:
            log.sections[-1].labels.update(labels)
            labels = {}
        elif counts[marker.form] == 1 and not marker.style and not log.sections:
            constants |= labels
        else:
            _close_scopes(scopes, marker.form, len(log.sections))
            scopes.append(_Scope(marker.form, labels, len(log.sections)))
        if marker.text is None and log.has_response_fields:
            log.omitted += list_sentences(body)
            continue
        # An empty response is counted, if this is where the others are.
        is_usual = 2 * filled[marker.form] > counts[marker.form]
        if text or (is_usual and not _takes_value(marker) and marker.form not in prompt_headings):
            current = {name: value for scope in scopes for name, value in scope.labels.items()}
            log.sections.append(Section(constants | current | labels, text))
    return log


def _starts_record(blocks: list[tuple[Marker, str]]) -> bool:
    """Test whether the first heading is followed by what follows the next one of its form."""
    forms = [marker.form for marker, _ in blocks]
    second = next((index for index in range(1, len(forms)) if forms[index] == forms[0]), 0)
    return second > 1 and forms[1:2] == forms[second + 1 : second + 2]


def _takes_value(marker: Marker) -> bool:
    """Test whether the last field of `marker` may continue on the lines below."""
    name = next(reversed(marker.fields), "")
    is_prompt = is_prompt_name(name) and not name.endswith(" id")
    return marker.text is None and bool(name) and (is_prompt or not marker.fields[name])


def _extend_value(value: str, body: str, has_response_fields: bool) -> tuple[str, str]:
    """Return a field's whole value, and what remains of the `body` below it."""
    if has_response_fields:
        return f"{value}\n{body}".strip(), ""
    if value:
        return value, body
    value, _, body = body.partition("\n\n" if "\n\n" in body else "\n")
    return _join_lines(value.split("\n")), body.strip()


def _find_trailing_forms(blocks: list[tuple[Marker, str]]) -> set[Form]:
    """Find the fields that follow their response, such as "Latency: 2 s"."""
    first = next(
        (i for i, (m, body) in enumerate(blocks) if m.text or (body and not _takes_value(m))),
        len(blocks),
    )
    leading = {marker.form for marker, _ in blocks[: first + 1]}
    leading |= {marker.form for marker, body in blocks if marker.text is not None}
    return {
        marker.form
        for marker, _ in blocks
        if marker.form not in leading
        and marker.fields
        and marker.style in ("", "[", "**")
        and classify_name(marker.form[1]) is not NameHint.REPLICATE
        and not is_known_series([marker])
    }


def _find_prompt_headings(blocks: list[tuple[Marker, str]], trailing: set[Form]) -> set[Form]:
    """Find headings such as "Prompt 2" whose text is the prompt, since responses follow it."""
    forms = [marker.form for marker, _ in blocks]
    candidates = {marker.form for marker, body in blocks if body and marker.form[1].endswith(" id")}
    return candidates - {
        form for form, following in pairwise([*forms, None]) if following in (form, None, *trailing)
    }


def _name_title_column(columns: dict[str, str], style: str) -> str:
    number = f"_{len(columns) + 1}" if columns else ""
    return columns.setdefault(style, file_names.RESIDUAL_LABEL + number)


def _close_scopes(scopes: list[_Scope], form: Form, section_count: int) -> None:
    """Remove the scope that a marker of `form` replaces, and the scopes inside it."""
    style = form[0]
    closed = [index for index, scope in enumerate(scopes) if scope.form == form]
    if style.startswith("#") or (style and not closed):
        closed += [
            index
            for index, scope in enumerate(scopes)
            if scope.form[0] == style and scope.section_count < section_count
        ][-1:]
    del scopes[min(closed, default=len(scopes)) :]


def list_sentences(text: str) -> list[str]:
    """List the lines of `text` that could be part of a response."""
    return [
        line
        for line in map(str.strip, text.split("\n"))
        if not RULE.fullmatch(line)
        and (len(line.split()) >= _MIN_SENTENCE_WORDS or SENTENCE_END.search(line[-8:]))
        and not line.endswith("...")
    ]


def _join_lines(lines: list[str]) -> str:
    """Join `lines` without the rules, the code fence or the quotation markers around them."""
    filled = [i for i, line in enumerate(lines) if line.strip() and not RULE.fullmatch(line)]
    lines = lines[filled[0] : filled[-1] + 1] if filled else []
    if all(line.startswith(">") for line in lines):
        lines = [line[1:].removeprefix(" ") for line in lines]
    text = "\n".join(lines).strip()
    fenced = _FENCE.fullmatch(text)
    return fenced[1].strip() if fenced and "```" not in fenced[1] else text
