"""Choose how text files are split, and test whether that rule accounts for all of their lines."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from mirror_core.io.column_names import NameHint, classify_name
from mirror_core.io.formats import plain_text
from mirror_core.io.formats.log_lines import RULE, Marker, is_setting_name, parse_markers
from mirror_core.io.formats.log_template import group_by_form, is_known_series, select_template
from mirror_core.io.formats.markdown_tables import read_tables
from mirror_core.io.formats.text_sections import Log, divide_log
from mirror_core.runtime.text import format_count, format_names

type Rows = dict[str, list[dict[str, str]]]
"""The records of each file."""

_HEADINGS = "headings"
SPLIT_RULES = {
    _HEADINGS: "at headings and fields, which label them",
    "headings+blocks": "at headings, then one per code block or quotation",
    "headings+dashes": "at headings, then between lines of dashes",
    "headings+blank_lines": "at headings, then between blank lines",
    "headings+lines": "at headings, then one per line",
} | plain_text.SPLIT_RULES

_HEAD_COUNT, _HEAD_LENGTH = 5, 50_000
"""A long input is parsed as a log only if the start of its first files is one."""
_MAX_CHECKED_RESPONSES = 500
_MAX_OMITTED_SHARE = 0.3
_MAX_PARAGRAPH_COUNT = 12
_MIN_COUNT_RATIO = 0.9
_MIN_RULE_LENGTH = 10
"""A model writes a horizontal rule as three characters, and a script as many."""
_WHOLE_SENTENCE = re.compile(r"(?![-*•#]|\d+[.)]).*[.!?。！？][\"'”’)]*")
_FENCE_LINE = re.compile(r"^```\w*[^\S\n]*$", re.MULTILINE)
_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")
_QUOTE_START = re.compile(r"\n\n(?=>)")
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)
_ITEM_NUMBER = re.compile(r"\A(?:\d{1,4}[.)]|\[\d{1,4}\]|[-*•]) +")


class TextLayout:
    def __init__(self, texts: Mapping[str, str]) -> None:
        """`texts` maps the name of each file to its text."""
        self._texts = texts

    @cached_property
    def _lines(self) -> list[list[str]]:
        texts = (_COLOR_CODE.sub("", text.removeprefix("\ufeff")) for text in self._texts.values())
        return [re.split(r"\r\n?|\n", text) for text in texts]

    @cached_property
    def _markers(self) -> list[dict[int, Marker]]:
        return list(map(parse_markers, self._lines))

    @cached_property
    def _template(self) -> list[dict[int, Marker]]:
        return select_template(self._lines, self._markers)

    @cached_property
    def _logs(self) -> list[Log]:
        return [
            read_tables(lines, markers) or divide_log(lines, template)
            for lines, markers, template in zip(
                self._lines, self._markers, self._template, strict=True
            )
        ]

    @cached_property
    def _plain_split(self) -> tuple[dict[str, list[str]], str]:
        """The responses under the likeliest rule that ignores headings, and that rule."""
        return plain_text.split_texts(self._texts, None)

    def choose_rule(self) -> str:
        """Return the likeliest key of `SPLIT_RULES`."""
        heads = {
            name: text[:_HEAD_LENGTH] for name, text in islice(self._texts.items(), _HEAD_COUNT)
        }
        is_long = sum(map(len, self._texts.values())) > _HEAD_COUNT * _HEAD_LENGTH
        if (is_long and not TextLayout(heads)._is_log()) or not self._is_log():
            return self._plain_split[1]
        if any(log.has_response_fields or log.is_table for log in self._logs):
            return _HEADINGS
        texts = self._list_section_texts()
        rule = plain_text.split_texts(texts, None, are_sections=True)[1]
        return f"{_HEADINGS}+{rule}" if f"{_HEADINGS}+{rule}" in SPLIT_RULES else _HEADINGS

    def read_rows(self, rule: str) -> Rows:
        if not rule.startswith(_HEADINGS):
            responses, likeliest = self._plain_split
            if rule != likeliest:
                responses = plain_text.split_texts(self._texts, rule)[0]
            return {name: [{"response": t} for t in texts] for name, texts in responses.items()}
        inner_rule = rule.partition("+")[2] or "files"
        sections = self._list_section_texts()
        if inner_rule == "blocks":
            groups = list(map(_split_blocks, sections.values()))
        else:
            groups = list(plain_text.split_texts(sections, inner_rule)[0].values())
        if inner_rule != "files" and all(_ITEM_NUMBER.match(t) for group in groups for t in group):
            groups = [[_ITEM_NUMBER.sub("", text) for text in group] for group in groups]
        remaining = iter(groups)
        return {
            name: [
                section.labels if log.is_table else section.labels | {"response": text}
                for section in log.sections
                for text in next(remaining) or [""]
            ]
            for name, log in zip(self._texts, self._logs, strict=True)
        }

    def find_problem(self, rule: str, rows: Rows) -> str | None:
        """Describe what `rows`, the result of `rule`, leave out or leave inside the responses."""
        responses = [row.get("response", "") for records in rows.values() for row in records]
        is_log = rule.startswith(_HEADINGS)
        if is_log:
            for name, log in zip(self._texts, self._logs, strict=True):
                if log.omitted:
                    lines = format_count(len(log.omitted), "line")
                    example = format_names(log.omitted[:1])
                    return f"{name} has {lines} of text outside its responses, such as {example}."
            free = [s for log in self._logs if not log.has_response_fields for s in log.sections]
            if len({frozenset(filter(is_setting_name, section.labels)) for section in free}) > 1:
                return "Some of the text is below headings that lack the settings of the others."
            if self._has_ambiguous_sections(rule):
                return "The text below a heading may be one response or several."
        elif _has_uneven_counts(rule, rows) and any(len(text.split()) > 1 for text in responses):
            return "The files differ in their numbers of responses, so each may be just one."
        elif rule == "blank_lines" and len(rows) == 2 and len(responses) <= _MAX_PARAGRAPH_COUNT:
            return "Each file has a few paragraphs, which may be one response."
        if line := self._find_printed_line(responses, is_log):
            advice = " Name a file of JSON records .jsonl." * line.startswith('{"')
            return f"The responses include lines such as {format_names([line])}.{advice}"
        return None

    def _list_section_texts(self) -> dict[str, str]:
        sections = (section for log in self._logs for section in log.sections)
        return {str(index): section.text for index, section in enumerate(sections)}

    def _is_log(self) -> bool:
        """Test whether headings and fields cover the files, and say more than banners would."""
        logs = [log for log, text in zip(self._logs, self._texts.values(), strict=True) if text]
        if not logs or not all(log.sections for log in logs):
            return False
        if all(log.is_table for log in logs):
            return True
        omitted_size = sum(len(line) for log in logs for line in log.omitted)
        size = sum(len(section.text) for log in logs for section in log.sections)
        if omitted_size > _MAX_OMITTED_SHARE * (size + omitted_size):
            return False
        series = group_by_form(self._template).values()
        known = [markers for markers in series if len(markers) > 1 and is_known_series(markers)]
        if len(logs) > 1 and sum(bool(log.omitted) for log in logs) > len(logs) / 2:
            return any(map(_states_request, known))
        if any(markers[0].fields for markers in known):
            return True
        titles = [marker.title for markers in series for marker in markers if marker.title]
        if len(logs) == 1 and len(logs[0].sections) > 1 and len(set(titles)) > 1:
            return len(set(titles)) == len(titles) or bool(known) or logs[0].has_response_fields
        return bool(known) and self._plain_split[1] != "banners"

    def _has_ambiguous_sections(self, rule: str) -> bool:
        """Test for sections of several lines, where nothing marks the end of a response."""
        sections = [section for log in self._logs for section in log.sections]
        if rule.endswith("+lines"):
            # Equal counts of paragraphs, or of lines of verse, can be chance.
            lines = (line.strip() for section in sections for line in section.text.split("\n"))
            return not all(map(_WHOLE_SENTENCE.fullmatch, filter(None, lines)))
        if rule != _HEADINGS:
            return rule.endswith("+blank_lines")
        if sum(section.text.startswith((">", "```")) for section in sections) > 1:
            return True
        if any(log.has_response_fields for log in self._logs):
            return False
        hints = {classify_name(name) for section in sections for name in section.labels}
        line_counts = [section.text.count("\n") for section in sections]
        return NameHint.REPLICATE not in hints and any(line_counts) and not self._has_many_sections

    @cached_property
    def _has_many_sections(self) -> bool:
        """Whether the sections repeat a setting or cross two labels, as single requests do."""
        rows = [section.labels for log in self._logs for section in log.sections]
        columns = [[row.get(name) for row in rows] for name in rows[-1]]
        level_counts = [len(set(values)) for values in columns]
        return len(self._logs) > 1 or max(level_counts, default=0) <= len(rows) / 2

    def _find_printed_line(self, responses: list[str], is_log: bool) -> str | None:
        """Find a line in `responses` that recurs in a form that scripts print."""
        responses = responses[:_MAX_CHECKED_RESPONSES]
        groups = [response.split("\n") for response in responses]
        rules = [
            line
            for lines in groups
            for line in lines
            if len(line) >= _MIN_RULE_LENGTH and RULE.fullmatch(line)
        ]
        if len(rules) > max(1, len(responses) / 20):
            return rules[0]
        occurrences: dict[tuple[str, str], list[tuple[Marker, str, bool]]] = {}
        for lines in groups:
            for index, marker in parse_markers(lines).items():
                is_alone = len(lines) == 1 and bool(marker.style) and not marker.text
                occurrences.setdefault(marker.form, []).append((marker, lines[index], is_alone))
        # One file with no labels gives one setting, so any structure in it may be the settings.
        is_unlabelled = len(self._texts) == 1 and not is_log
        for (style, _), items in occurrences.items():
            markers, examples, are_alone = zip(*items, strict=True)
            is_printed = (
                is_unlabelled
                or (is_known_series(markers) and bool(markers[0].fields or not is_log))
                or style[:1] in ("=", "-", "─", "━", "═", "|")
                or sum(are_alone) > 1
                or (is_log and len(items) == len(responses))
            )
            if is_printed and len(items) > max(1, len(responses) / 20):
                return str(examples[0].strip())
        return None


def _has_uneven_counts(rule: str, rows: Rows) -> bool:
    """Test whether the responses per file differ by more than lost requests would explain."""
    counts = [len(records) for records in rows.values() if records]
    if rule == "files" or not counts:
        return False
    is_separated = rule in ("banners", "dashes") and min(counts) > 1
    return not is_separated and min(counts) < _MIN_COUNT_RATIO * max(counts)


def _split_blocks(text: str) -> list[str]:
    """Return the fenced code blocks of `text`, or else its Markdown quotations."""
    blocks = _FENCE_LINE.split(text)[1::2] or (
        _QUOTE_MARK.sub("", block) for block in _QUOTE_START.split(text)
    )
    return [block.strip() for block in blocks if block.strip()]


def _states_request(markers: list[Marker]) -> bool:
    return any(classify_name(name) is NameHint.REQUEST for name in markers[0].fields)
