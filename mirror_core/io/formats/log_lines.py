"""Parse the lines that a script prints around responses: headings and `name: value` fields."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from mirror_core.io.column_names import NameHint, classify_name, rank_response_name

RULE = re.compile(r"\s*([-=*_#~+─━═])(?: ?\1){2,}\s*")
"""A horizontal rule."""

_MAX_HEADING_LENGTH = 300
_MAX_TITLE_WORDS = 5
_MAX_FIELD_COUNT = 40
_MAY_BE_MARKER = re.compile(r"\W|[^:=>→]{0,60}[:=>→]|.{0,50}\d.{0,30}$")
_HEADING = re.compile(
    r"(?P<hashes>#{1,6}) +(?P<title>.*[^#\s])[# ]*"
    r"|(?P<mark>[-=*~#─━═>])(?P=mark)++ *+(?P<enclosed>\S.*?) *(?:(?P=mark){2,}+|<<+):?"
)
_BRACKETS = re.compile(r"\[(?P<title>[^\[\]]{1,200})\]:?\s*(?P<text>.*)")
_LOGGER_PREFIX = re.compile(
    r"^\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d[\d.,Z]*\]?[ |-]+"
    r"(?:(?:[\w.]+ - )?\[?(?:INFO|DEBUG)\]?[ |:-]+)?"
)
_MARKUP = re.compile(r"^[^\w(\[\"']+|\*\*|`")
_SEPARATOR = re.compile(r"(?:[\s|,;·(){}\[\]—–]|- )*")
_NAME = r"""['"]?(?P<name>[^\W\d][\w./-]{0,40}?(?: [^\W\d][\w./-]{0,40}?){0,3}?)['"]?"""
_NUMBER_FIELD = re.compile(
    rf"{_NAME}(?P<operator> *[:=] *| #?)(?P<value>[-+]?\d*\.?\d+(?:e-?\d+)?(?:%| ?m?s\b| \w+$)?)"
    r"(?: ?(?:/|of) ?\d+)?(?=\.*$|\s*[|,;·()}\]:—–]| - | +[\w-]+ ?[:=])"
)
_TEXT_FIELD = re.compile(rf"{_NAME}(?: #?\d+)?(?P<remark> \([^()=:\d]{{1,30}}\))? *[:=](?!//) *")
_VALUE_END = re.compile(rf" \| |(?:[,;(]|  | (?=\w+=)) *{_NAME} *[:=]|$")
_WORDS = re.compile(r".(?:(?! - )[^|,;·—–(){}\[\]:])*")
_SOURCE_NOUNS = frozenset({"user", "source", "article", "post", "document", "seed text"})
_ARROW = re.compile(r"(?<=\d) *(?:->|=>|→)")
_COUNTED_NOUNS = frozenset({"run", "test", "case", "example", "epoch", "experiment"})


@dataclass
class Marker:
    """A line that has the form of a heading or of fields. It may yet be part of a response."""

    style: str = ""
    """The heading's decoration, such as '##' or '=='. Empty for a line of fields."""
    fields: dict[str, str] = field(default_factory=dict)
    title: str = ""
    """The words that belong to no field."""
    text: str | None = None
    """The start of the response, if the line announces one."""

    @property
    def form(self) -> tuple[str, str]:
        """What the lines that one print statement wrote have in common."""
        return self.style, next(iter(self.fields), "" if self.text is None else ":")


def is_setting_name(name: str) -> bool:
    return classify_name(name) in (NameHint.REQUEST, NameHint.INTERVENTION)


def is_prompt_name(name: str) -> bool:
    return classify_name(name) is NameHint.PROMPT or name.casefold() in _SOURCE_NOUNS


def parse_markers(lines: list[str]) -> dict[int, Marker]:
    """Map the index of each of `lines` that has the form of a marker to that marker."""
    rules = {index for index, line in enumerate(lines) if RULE.fullmatch(line)}
    markers = {}
    for index, line in enumerate(map(str.strip, lines)):
        is_framed = {index - 1, index + 1} <= rules and len(lines[index - 1]) > 9
        if line and index not in rules and (is_framed or _MAY_BE_MARKER.match(line)):
            frame = f"|{lines[index - 1].strip()[0]}" if is_framed else ""
            if marker := _parse_line(line, frame):
                markers[index] = marker
    return markers


def _parse_line(line: str, style: str) -> Marker | None:
    text = None
    line = _LOGGER_PREFIX.sub("", line)
    if len(line) <= _MAX_HEADING_LENGTH and (heading := _HEADING.fullmatch(line)):
        style = heading["hashes"] or 2 * heading["mark"]
        line = heading["title"] or heading["enclosed"]
    elif brackets := _BRACKETS.fullmatch(line):
        style, line, text = "[", brackets["title"], brackets["text"] or None
    elif len(line) > _MAX_HEADING_LENGTH:
        style = ""
    line = _MARKUP.sub("", line[:_MAX_HEADING_LENGTH]) + line[_MAX_HEADING_LENGTH:]
    line = _ARROW.sub(":", line[:30], count=1) + line[30:]
    marker = _parse_fields(line, is_heading=bool(style))
    if marker is None:
        return None
    marker.style = style
    is_name = marker.title or not any(marker.fields.values())
    if style and is_name and not any(map(_is_numbered_name, marker.fields)):
        marker.fields = {}  # "Nucleus (p=0.9)" and "Tuned:" are each one name.
        line = line.removesuffix(":")
    if style and not marker.fields and rank_response_name(marker.title) == 0:
        marker.title, marker.text = "", ""
    if style and not marker.fields and marker.text is None:
        is_prompt = len(line.split()) < 3 and is_prompt_name(line)
        marker.title, marker.fields = ("", {line.casefold(): ""}) if is_prompt else (line, {})
    marker.text = text or marker.text
    return marker if re.search(r"\w", line) else None


def _parse_fields(line: str, *, is_heading: bool) -> Marker | None:
    marker, words, start = Marker(), [], 0
    for _ in range(_MAX_FIELD_COUNT):
        start = _SEPARATOR.match(line, start).end()  # type: ignore[union-attr]
        if start == len(line):
            break
        if line[start] == ":":
            remainder = line[start + 1 :].strip()
            if is_heading:
                words.append(remainder)
            else:
                marker.text = remainder
            break
        number, text = _NUMBER_FIELD.match(line, start), _TEXT_FIELD.match(line, start)
        if text and _is_response_name(text["name"]):
            words.append((text["remark"] or "").strip(" ()"))
            marker.text = line[text.end() :]
            break
        if text and is_prompt_name(text["name"]):
            number = None
        if number and (number["operator"].strip(" #") or _is_numbered_name(number["name"])):
            prefix, name = _split_name(number["name"])
            words.append(prefix)
            marker.fields[name], start = number["value"], number.end()
        elif text:
            start = _find_value_end(line, text)
            value = line[text.end() : start].strip()
            marker.fields[f"{text['name']}{text['remark'] or ''}".casefold()] = _remove_quotes(
                value
            )
            if not value and start < len(line):
                marker.fields.popitem()
        elif nested := _WORDS.match(line, start):
            words.append(nested[0])
            start = nested.end()
    marker.title = " ".join(" ".join(words).split())
    if not is_heading and marker.title:
        is_known = (
            any(map(is_setting_name, marker.fields))
            or marker.text is not None
            and _is_response_name(line.partition(" ")[0])
        )
        if not is_known or len(marker.title.split()) > _MAX_TITLE_WORDS:
            return None
    return marker if is_heading or marker.fields or marker.text is not None else None


def _find_value_end(line: str, name: re.Match[str]) -> int:
    """Return where the value after `name` ends. Only a setting can end a sentence early."""
    is_prompt = is_prompt_name(name["name"])
    inner = _NUMBER_FIELD.match(line, name.end() + (line[name.end() :][:1] == "{"))
    if inner and not is_prompt and inner["operator"].strip(" #") and is_setting_name(inner["name"]):
        return name.end()  # As in "Parameters: temperature=0.2, top_p=0.9".
    return next(
        end.start()
        for end in _VALUE_END.finditer(line, name.end())
        if not end["name"]
        or is_setting_name(end["name"])
        or (not is_prompt and end.start() - name.end() < 30 and line[end.start()] != "(")
    )


@lru_cache(maxsize=1024)
def _is_response_name(name: str) -> bool:
    return rank_response_name(name) in (0, 1)


def _is_numbered_name(name: str) -> bool:
    """Test for a name that a number may follow directly, as in "Temperature 0.7" and "Run 2"."""
    last = _split_name(name)[1]
    return last in _COUNTED_NOUNS or classify_name(last) in (
        NameHint.REQUEST,
        NameHint.INTERVENTION,
        NameHint.REPLICATE,
        NameHint.PROMPT,
    )


@lru_cache(maxsize=1024)
def _split_name(name: str) -> tuple[str, str]:
    """Separate the words before a known name, as in "Sampling with temperature"."""
    words = name.casefold().split()
    if rank_response_name(name) is not None:
        return "", "sample"
    if is_prompt_name(name):
        return "", f"{name.casefold()} id"
    for start in range(len(words)):
        if classify_name(suffix := " ".join(words[start:])) is NameHint.REQUEST:
            return " ".join(name.split()[:start]), suffix
    if is_setting_name(words[-1]) and not any(map(is_setting_name, words[:-1])):
        return " ".join(name.split()[:-1]), words[-1]
    return "", name.casefold()


def _remove_quotes(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”")
    return value[1:-1] if is_quoted else value
