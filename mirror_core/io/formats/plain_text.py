"""Split text files and pasted text into responses, by one rule for all of them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.text import format_names

SPLIT_RULES = {
    "banners": "at numbered banners",
    "dashes": "between lines of dashes",
    "blank_lines": "between blank lines",
    "lines": "one per line",
    "files": "one per file",
}

_DASHES = re.compile(r"^[ \t]*(?:-{3,}|={3,})[ \t]*$", re.MULTILINE)
_OUTER_DASHES = re.compile(r"\A[-=*_#]{3,}[ \t]*(?:\n|\Z)|\n[-=*_#]{3,}\Z")
_BLANK_LINE = re.compile(r"\n\s*\n")
SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*$")
_LIST_ITEM = re.compile(r"[-*•#]|\d+[.)]")
_DECORATION = r"[^\w\n]{0,200}+"
_BANNER = re.compile(
    # A line of its own, such as "=== Sample 3 of 20 ===", or a prefix such as "Response 3: ".
    rf"^(?P<prefix>{_DECORATION}(?:[^\W\d]{{1,30}}+[ #]*+){{0,3}})(?P<number>\d{{1,7}})"
    rf"(?: ?(?:/|of) ?\d+)?(?:(?: ?[(\[|][^\n]{{0,100}})?{_DECORATION}$|(?P<inline>: ))",
    re.MULTILINE,
)
_MAX_BANNER_SAMPLE_SIZE = 10
_MIN_FILES_PER_DIRECTORY = 3


@dataclass(frozen=True)
class TextSplit:
    rule: str
    """A key of `SPLIT_RULES`."""
    counts: dict[str, int]
    """The number of responses in each text file."""


def split_responses(text: str, rule: str | None = None) -> tuple[list[str], str]:
    """Return the responses in pasted `text`, and the description of the rule that split them."""
    responses, rule = split_texts({"": text}, rule)
    return responses[""], SPLIT_RULES[rule]


def split_texts(
    texts: Mapping[str, str], rule: str | None, *, are_sections: bool = False
) -> tuple[dict[str, list[str]], str]:
    """Split each of `texts`, keyed by file name, by `rule` or else by the rule that fits all.

    If `are_sections`, each text is the part of a file below a heading, and may be one response.
    """
    if rule is not None and rule not in SPLIT_RULES:
        raise MirrorError(
            "unknown_split_rule",
            t"{Option('split')} must be one of {format_names(SPLIT_RULES)}; got {rule!r}.",
        )
    texts = {
        name: re.sub(r"\r\n?", "\n", text).strip().removeprefix("\ufeff")
        for name, text in texts.items()
    }
    if rule is None:
        filled = {name: text for name, text in texts.items() if text}
        rule = _choose_rule(filled)
        if are_sections and rule in ("blank_lines", "lines"):
            counts = {len(_split_text(text, rule)) for text in filled.values()}
            rule = rule if len(counts) == 1 and counts != {1} else "files"
    return {name: _split_text(text, rule) for name, text in texts.items()}, rule


def _split_text(text: str, rule: str) -> list[str]:
    if rule == "banners" and (responses := _split_at_banners(text)):
        return responses
    chunks = [text]
    if rule == "lines":
        chunks = text.split("\n")
    elif rule == "blank_lines":
        chunks = _BLANK_LINE.split(text)
    elif rule == "dashes" and _has_dashes(text):
        chunks = _DASHES.split(text)
    return list(filter(None, map(str.strip, chunks)))


def _split_at_banners(text: str) -> list[str]:
    """Split at the first series of like lines that are numbered 1, 2, 3... throughout `text`."""
    series: dict[str, list[re.Match[str]]] = defaultdict(list)
    for match in _BANNER.finditer(text):
        series[match["prefix"]].append(match)
    for prefix, banners in series.items():
        numbers = [int(banner["number"]) for banner in banners]
        is_counter = numbers[0] <= 1 and all(b == a + 1 for a, b in pairwise(numbers))
        if not prefix.strip() or len(banners) < 2 or not is_counter:
            continue
        ends = [banner.start() for banner in banners[1:]] + [len(text)]
        responses = [
            _OUTER_DASHES.sub("", text[banner.end() : end].strip()).strip()
            for banner, end in zip(banners, ends, strict=True)
        ]
        # Only a decorated banner may follow a heading, since "Step 1" can be part of a response.
        is_decorated = bool(re.match(r"\s*[-=*_]{3}", prefix))
        has_heading = bool(re.search(r"\w", text[: banners[0].start()]))
        if sum(map(bool, responses)) > len(responses) / 2 and (is_decorated or not has_heading):
            return responses
    return []


def _choose_rule(texts: Mapping[str, str]) -> str:
    sample = list(texts.values())[:: len(texts) // _MAX_BANNER_SAMPLE_SIZE + 1]
    if 2 * sum(bool(_split_at_banners(text)) for text in sample) > len(sample):
        return "banners"
    counts = {
        rule: [len(_split_text(text, rule)) for text in texts.values()]
        for rule in ("dashes", "blank_lines", "lines")
    }
    # A sweep has the same number of responses in each file.
    has_equal_counts = {
        rule: len(set(counts[rule])) == 1 and counts[rule][0] > 1 for rule in counts
    }
    if not any(has_equal_counts.values()) and _are_numbered_within_directories(list(texts)):
        return "files"
    if 2 * sum(map(_has_dashes, texts.values())) > len(texts):
        return "dashes"
    if has_equal_counts["blank_lines"] != has_equal_counts["lines"] and len(texts) > 2:
        return "lines" if has_equal_counts["lines"] else "blank_lines"
    has_blocks = 2 * sum(map(_has_blocks, texts.values())) > len(texts)
    return "blank_lines" if has_blocks else "lines"


def _has_dashes(text: str) -> bool:
    # The substring tests are many times faster than the pattern.
    return ("---" in text or "===" in text) and bool(_DASHES.search(text))


def _has_blocks(text: str) -> bool:
    """Test whether the blank lines in `text` end responses, and are not gaps in a list."""
    lines = _split_text(text, "lines")
    sizes = [block.count("\n") + 1 for block in _split_text(text, "blank_lines")]
    block_count = len(sizes)
    if block_count < 2 or len(lines) > 2 * block_count**2:
        return False
    if block_count == 2 and max(sizes) > 2 * min(sizes):
        return False
    sentence_count = sum(
        bool(SENTENCE_END.search(line[-8:])) and not _LIST_ITEM.match(line) for line in lines
    )
    is_batched_list = len(lines) >= 3 * block_count and sentence_count >= 0.9 * len(lines)
    return not (is_batched_list and block_count < 10)


def _are_numbered_within_directories(names: list[str]) -> bool:
    """Test for a directory per setting that holds files such as 1.txt, 2.txt, 3.txt."""
    paths = [PurePosixPath(name) for name in names]
    directory_count = len({path.parent for path in paths})
    templates = {re.sub(r"\d+", "#", path.name) for path in paths}
    is_numbered = len(templates) == 1 and templates.pop().count("#") == 1
    return is_numbered and 1 < directory_count <= len(paths) / _MIN_FILES_PER_DIRECTORY
