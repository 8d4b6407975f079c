"""Parse labels from the names of files and directories, such as temp-0.3_w=40.txt."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from mirror_core.io import column_names
from mirror_core.io.column_names import NameHint
from mirror_core.io.sources import DATA_SUFFIXES, TEXT_SUFFIXES

RESIDUAL_LABEL = "label"
"""The column for the part of a name that differs between files and is not a named value."""

_NUMBER = r"-?(?:\d+(?:[.,p]\d+)?|\.\d+)(?:e-?\d+)?%?"
_NAMED_NUMBER = re.compile(
    rf"(?<![^\W_])(?P<name>[^\W\d_]+)[-_ ]?(?P<value>{_NUMBER})(?![^\W_]|\.\d)", re.I
)
_ASSIGNMENT = re.compile(r"(?P<name>[^\W_]+)=(?P<value>[^_=/&; ]+?)(?=[-,][^\W_]+=|[_/&; ]|$)")
_TIMESTAMP = re.compile(
    r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[T_ -]\d\d[-:]?\d\d(?:[-:]?\d\d)?(?:\.\d+)?"
    r"(?:Z|[-+]\d\d[-:]\d\d)?)?"
)
_SEPARATORS = "-_,;&/ "
_SHARD_WORD = re.compile(
    r"\W*|\w|\d+|[a-z]?\d+|first|second|third|last|half|rest|more|extra|copy|backup|old|new|one|two|"
    r"(?=.*\d)[0-9a-f]{4,}|"
    r"(part|run|shard|chunk|batch|file|data|sheet|result|response|output|sample)s?\d*"
)


class _NamedValue(NamedTuple):
    value: str
    span: tuple[int, int]
    """Of the key and the value."""
    is_assignment: bool


def parse_file_labels(files: Sequence[str]) -> dict[str, list[str]]:
    """Map each key in the names `files` to its value in each file, or "" where it is absent."""
    stems = [_strip_suffixes(file) for file in files]
    parsed = [_parse_named_values(stem) for stem in stems]
    labels = {}
    for key in dict.fromkeys(key for values in parsed for key in values):
        matches = [values.get(key) for values in parsed]
        if _is_label_key(key, matches):
            labels[key] = [match.value if match else "" for match in matches]
    for index, values in enumerate(parsed):
        for start, stop in sorted(
            (values[key].span for key in labels if key in values), reverse=True
        ):
            stems[index] = f"{stems[index][:start]} {stems[index][stop:]}"
    # Each level of directories is a label of its own.
    paths = [stem.split("/") for stem in stems]
    levels = list(zip(*paths, strict=True)) if len(set(map(len, paths))) == 1 else [tuple(stems)]
    residuals = [words for level in levels if len(set(words := _strip_common_words(level))) > 1]
    for number, words in enumerate(residuals, 1):
        labels.setdefault(RESIDUAL_LABEL if number == 1 else f"{RESIDUAL_LABEL}_{number}", words)
    return labels


def is_residual_name(name: str) -> bool:
    return re.fullmatch(rf"(file_)?{RESIDUAL_LABEL}(_\d+)?", name) is not None


def _is_label_key(key: str, matches: list[_NamedValue | None]) -> bool:
    """Test whether `key` names a value. In only some names, such as gpt-4, it may be a word."""
    present = [match for match in matches if match]
    if all(match.is_assignment for match in present):
        return True
    if column_names.rank_response_name(key) is not None:
        return False  # In output_0.7, the word describes the file and not the number.
    if len(present) == len(matches):
        return True
    hint = column_names.classify_name(key)
    if column_names.is_numeric_request_field(key) or hint is NameHint.INTERVENTION:
        return True
    is_usual = len(present) >= max(3, 0.75 * len(matches))
    return is_usual and len({match.value for match in present}) > 1


def is_shard_label(label: str) -> bool:
    """Return whether `label` only numbers the shards of one data set, as 'part 2' does."""
    return all(map(_SHARD_WORD.fullmatch, re.split(f"[{_SEPARATORS}()]+", label.casefold())))


def _strip_suffixes(file: str) -> str:
    chunks = []
    for chunk in file.split("/"):
        while (suffix := PurePosixPath(chunk).suffix).lower() in DATA_SUFFIXES | TEXT_SUFFIXES:
            chunk = chunk.removesuffix(suffix)
        chunks.append(chunk)
    return _TIMESTAMP.sub("", "/".join(chunks))


def _parse_named_values(stem: str) -> dict[str, _NamedValue]:
    """Map each key in `stem` to its value and the span of the pair."""
    assigned = list(_ASSIGNMENT.finditer(stem))
    others = _ASSIGNMENT.sub(lambda match: "/" * len(match[0]), stem)
    values, end = {}, 0
    for match in sorted([*assigned, *_NAMED_NUMBER.finditer(others)], key=re.Match.start):
        start = match.start()
        # The name may have several words, as top_p has.
        for word in re.finditer(r"(?<![^\W_])[^\W\d_]", stem[end:start]):
            longer = stem[end + word.start() : match.end("name")]
            follows_value = end and word.start() == 1 and match.re is _ASSIGNMENT
            if re.fullmatch(r"[\w -]+", longer) and (
                column_names.classify_name(longer) is NameHint.REQUEST or follows_value
            ):
                start = end + word.start()
                break
        value = re.sub(r"^(-?\d+)p(\d+)$", r"\1.\2", match["value"])
        values[stem[start : match.end("name")].casefold()] = _NamedValue(
            value, (start, match.end()), match.re is _ASSIGNMENT
        )
        end = match.end()
    return values


def _strip_common_words(stems: Sequence[str]) -> list[str]:
    """Remove the words that begin or end all of `stems`."""
    split = [re.findall(r"[^_/ ]+", stem) for stem in stems]
    split = [[word for word in words if word.strip(_SEPARATORS)] for words in split]
    for end in (0, -1):
        while all(split) and len({words[end] for words in split}) == 1:
            for words in split:
                words.pop(end)
    return ["_".join(words).rstrip(_SEPARATORS) for words in split]
