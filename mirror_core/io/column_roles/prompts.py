"""Rule 2: the prompt is shared across settings, so it does not determine a parameter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

import numpy as np

from mirror_core.io import partitions
from mirror_core.io.column_names import NameHint, is_numeric_request_field, split_words
from mirror_core.io.column_roles.profiles import MAX_VARIANT_COUNT, ColumnProfile, cross_profiles

_PAIR_COUNT = 200
_MAX_COMPARED_CHARACTERS = 2000
_MIN_T_STATISTIC = 3
_DATA_SET_WORDS = frozenset({"task", "dataset", "subject", "category", "split", "source", "topic"})
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass
class PromptChoice:
    columns: list[ColumnProfile] = field(default_factory=list)
    """The columns that together identify the prompt."""
    variants: list[ColumnProfile] = field(default_factory=list)
    """Instructions that are crossed with the prompt, and so are parameters."""
    rejected: dict[ColumnProfile, list[ColumnProfile]] = field(default_factory=dict)
    """Each candidate that changes with some parameters, and those parameters."""
    unshared: tuple[ColumnProfile, list[ColumnProfile]] | None = None
    """A likely prompt, and the parameters between whose values it is not shared."""
    inner: tuple[ColumnProfile, list[ColumnProfile]] | None = None
    """An id that may be the prompt instead, and the columns that would then be parameters."""


def choose_prompt(
    columns: Sequence[ColumnProfile],
    parameters: Sequence[ColumnProfile] | None,
) -> PromptChoice:
    """Choose the finest candidate among `columns` that settings share.

    `parameters` are the user's, or None if they are still to be inferred.
    """
    candidates = [column for column in columns if _is_candidate(column)]
    candidates = [column for column in candidates if column.is_repeated] or candidates
    identifiers = [column for column in columns if _is_record_id(column)]
    if not any(
        column.hint is NameHint.PROMPT or column.table.hints.prompt for column in candidates
    ):
        candidates += [column for column in identifiers if _has_attributes(column, columns)]
    candidates.sort(
        key=lambda column: (_is_turn(column), -column.level_count, column.hint != NameHint.PROMPT)
    )
    suspects = parameters if parameters is not None else list(filter(_may_be_parameter, columns))
    choice = PromptChoice()
    for index, prompt in enumerate(candidates):
        coarser = candidates[index + 1 :]
        determined = [
            column
            for column in suspects
            if column is not prompt and column.level_count > 1 and prompt.determines(column)
        ]
        inner = _find_inner_prompt(prompt, determined, [*coarser, *identifiers], coarser)
        if inner and _contains_question(prompt, inner[0]):
            choice.rejected[prompt] = inner[1]
            if inner[0] not in coarser:
                candidates.insert(index + 1, inner[0])
            continue
        embedded = [
            column
            for column in determined
            if _has_few_levels(column)
            and column not in coarser
            and _has_common_template(column, prompt)
        ]
        confounded = determined if parameters else list(filter(_is_certain_parameter, determined))
        settings = cross_profiles(confounded, len(prompt.codes))
        # A prompt may be written for each model or style, but not for each temperature.
        is_per_setting = partitions.determines(settings, prompt.codes) and not all(
            is_numeric_request_field(column.name) for column in confounded
        )
        if embedded or is_per_setting:
            choice.rejected[prompt] = embedded or confounded
        elif confounded:
            choice.unshared = choice.unshared or (prompt, confounded)
        else:
            choice.columns, choice.unshared = [prompt], None
            if inner and not any(map(names_data_set, inner[1])):
                choice.inner = inner
            _add_crossed_candidates(choice, [c for c in coarser if c not in identifiers])
            break
    return choice


def find_prompt_identifier(
    columns: Sequence[ColumnProfile], settings: np.ndarray, text: ColumnProfile | None
) -> ColumnProfile | None:
    """Find an id that `settings` (N,) share, and under which the responses resemble each other."""
    for column in columns:
        is_id = column.is_identifier or column.hint is NameHint.ENTITY_ID
        if not is_id or column.is_time or "seed" in split_words(column.name):
            continue
        if not column.is_repeated or not partitions.is_shared_across(column.codes, settings):
            continue
        if column.hint is NameHint.ENTITY_ID:
            if column.level_count > MAX_VARIANT_COUNT:
                return column
        elif column.level_count > 1 and text and has_similar_texts(text, column.codes):
            return column
    return None


def _is_candidate(column: ColumnProfile) -> bool:
    stated = column.table.hints.prompt
    if column.is_requested or (stated is not None and stated in column.table.columns):
        return column.name == stated and column.level_count > 1
    if column.hint is NameHint.PROMPT:
        return column.level_count > 1
    if column.hint is not NameHint.NONE or column.is_name_label or not column.is_prose:
        return False
    if column.level_count < 2 or not column.is_repeated:
        return False
    if column.level_count > MAX_VARIANT_COUNT:
        return True
    is_per_file = partitions.determines(column.table.file_index, column.codes)
    return not is_per_file and (partitions.has_equal_counts(column.codes) or column.is_outer_loop)


def _is_turn(column: ColumnProfile) -> bool:
    return "turn" in split_words(column.name)


def _may_be_parameter(column: ColumnProfile) -> bool:
    if column.is_requested:
        return True
    is_named_otherwise = column.is_identifier or column.hint is NameHint.MEASUREMENT
    return not is_named_otherwise and not _is_turn(column) and column.is_repeated


def _is_certain_parameter(column: ColumnProfile) -> bool:
    if column.is_requested:
        # Each question may come with a system text of its own.
        return not column.is_prose or column.level_count <= MAX_VARIANT_COUNT
    is_key = column.is_name_label and not column.is_residual_label
    return is_key and column.hint is not NameHint.PROMPT


def _is_record_id(column: ColumnProfile) -> bool:
    """Test for a repeated id that is not that of a run."""
    words = split_words(column.name)
    is_id = bool(words) and words[-1] in ("id", "idx", "index", "uid")
    is_run = not {"run", "job", "batch", "worker", "session", "response"}.isdisjoint(words)
    is_id = is_id and (column.is_identifier or column.hint is NameHint.ENTITY_ID)
    return is_id and not is_run and column.is_repeated and column.level_count > 2


def _has_attributes(identifier: ColumnProfile, columns: Sequence[ColumnProfile]) -> bool:
    """Test whether `identifier` determines other columns, which the index of a repeat does not."""
    return identifier.level_count > MAX_VARIANT_COUNT and any(
        not column.is_identifier and column is not identifier and identifier.determines(column)
        for column in columns
    )


def _has_few_levels(column: ColumnProfile) -> bool:
    return column.level_count <= MAX_VARIANT_COUNT or column.is_numeric


def names_data_set(column: ColumnProfile) -> bool:
    return column.is_residual_label or not _DATA_SET_WORDS.isdisjoint(split_words(column.name))


def _find_inner_prompt(
    prompt: ColumnProfile,
    determined: Sequence[ColumnProfile],
    questions: Sequence[ColumnProfile],
    coarser: Sequence[ColumnProfile],
) -> tuple[ColumnProfile, list[ColumnProfile]] | None:
    """Find a question, and columns crossed with it, that together make up `prompt`."""
    for question in questions:
        if _is_turn(question) or question is prompt or not prompt.determines(question):
            continue
        crossed = [
            column
            for column in determined
            if _has_few_levels(column)
            and (column not in coarser or column.level_count <= question.level_count)
            and partitions.is_shared_across(question.codes, column.codes)
        ]
        crossed.sort(key=lambda column: column.level_count)
        for factors in (*([column] for column in crossed), crossed):
            joint = cross_profiles([question, *factors], len(prompt.codes))
            if factors and partitions.determines(joint, prompt.codes):
                return question, factors
    return None


def _contains_question(prompt: ColumnProfile, question: ColumnProfile) -> bool:
    """Test that `question` is one, since ids may also start again in each data set."""
    rows = partitions.find_first_rows(prompt.codes)
    return question.is_prose or (
        prompt.is_prose and has_similar_texts(prompt, question.codes, rows)
    )


def _has_common_template(column: ColumnProfile, prompt: ColumnProfile) -> bool:
    """Test whether prompts coincide once the part that depends on `column` is removed."""
    if not prompt.is_prose:
        return False
    rows = partitions.find_first_rows(prompt.codes)
    texts_by_value: dict[str, list[str]] = {}
    for value, text in zip(column.get_texts(rows), prompt.get_texts(rows), strict=True):
        texts_by_value.setdefault(value, []).append(text)

    def remove_value(value: str, texts: list[str]) -> set[str]:
        return {
            (_NUMBER.sub("", text) if column.is_numeric else text.replace(value, "")).strip()
            for text in texts
        }

    def remove_affixes(value: str, texts: list[str]) -> set[str]:
        start = len(commonprefix(texts))
        suffix_length = len(commonprefix([text[::-1] for text in texts]))
        return {text[start : len(text) - suffix_length] for text in texts} - {""}

    for remove_part in (remove_value, remove_affixes):
        remainders = [remove_part(value, texts) for value, texts in texts_by_value.items()]
        distinct = set[str]().union(*remainders)
        has_words = any(re.search(r"[^\W\d]", remainder) for remainder in distinct)
        if has_words and sum(map(len, remainders)) >= max(2, 0.75 * len(remainders)) * len(
            distinct
        ):
            return True
    return False


def _add_crossed_candidates(choice: PromptChoice, candidates: Sequence[ColumnProfile]) -> None:
    """Make each candidate that the prompt does not determine a variant or a part of the prompt."""
    first = choice.columns[0]
    for column in candidates:
        known = cross_profiles([*choice.columns, *choice.variants], len(first.codes))
        if partitions.determines(known, column.codes):
            continue
        is_variant = (
            column.level_count <= MAX_VARIANT_COUNT
            and not _is_turn(column)
            and partitions.is_shared_across(first.codes, column.codes)
        )
        if is_variant and names_data_set(column) and not column.is_prose:
            is_variant = first.is_prose  # Ids start again in each task.
        (choice.variants if is_variant else choice.columns).append(column)


def has_similar_texts(
    text: ColumnProfile, codes: np.ndarray, rows: np.ndarray | None = None
) -> bool:
    """Test whether the texts in `rows` share more words when their `codes` (N,) are equal.

    This is a paired t-test on Jaccard similarities.
    """
    rows = np.arange(len(codes)) if rows is None else rows
    rows = rows[np.argsort(codes[rows], kind="stable")]
    starts = np.flatnonzero(codes[rows[:-1]] == codes[rows[1:]])
    starts = starts[:: len(starts) // _PAIR_COUNT + 1]
    # One level further on, the row has another code and, in a regular table, the same setting.
    controls = (starts + 1 + len(rows) // len(np.unique(codes[rows]))) % len(rows)
    anchors, matches, others = (
        [set(re.findall(r"\w+", cell[-_MAX_COMPARED_CHARACTERS:].lower())) for cell in cells]
        for cells in (text.get_texts(rows[indices]) for indices in (starts, starts + 1, controls))
    )
    differences = np.array(
        [
            len(anchor & match) / max(len(anchor | match), 1)
            - len(anchor & other) / max(len(anchor | other), 1)
            for anchor, match, other in zip(anchors, matches, others, strict=True)
        ]
    )
    if len(differences) < 3:
        return False
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(differences.mean() > max(_MIN_T_STATISTIC * standard_error, 0.02))
