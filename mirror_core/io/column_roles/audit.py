"""Accept a reading only if it accounts for every column, and otherwise ask.

The rules of inference choose the likeliest role, and a wrong choice leaves a trace: a column that
varies, and that neither the settings, the prompt nor the responses explain. These checks look for
that trace without regard to which rule made the choice.
"""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from mirror_core.io import arrow_columns, file_names, partitions
from mirror_core.io.column_names import (
    NameHint,
    is_annotation_name,
    is_baseline_name,
    rank_response_name,
    split_words,
)
from mirror_core.io.column_roles import questions
from mirror_core.io.column_roles.design import DesignRoles
from mirror_core.io.column_roles.parameters import Doubt
from mirror_core.io.column_roles.profiles import (
    MAX_VARIANT_COUNT,
    ColumnProfile,
    cross_profiles,
    list_names,
)
from mirror_core.io.column_roles.prompts import has_similar_texts, names_data_set
from mirror_core.io.column_roles.roles import KEYWORDS, Question, Role
from mirror_core.io.column_roles.sweep_evidence import is_complete_grid

_SAMPLE_SIZE = 50
_MIN_COPY_SHARE = 0.8
_UNKNOWN_HINTS = (NameHint.NONE, NameHint.INTERVENTION, NameHint.ENTITY_ID)
_WORDING_WORDS = frozenset({"template", "instruction", "task"})
_PYTHON_LITERAL = re.compile(r"\[?\{'\w+': |\[['\"].*['\"]\]$|\w+\(\w+=.*\)$", re.DOTALL)


class ReadingAudit:
    def __init__(
        self,
        design: DesignRoles,
        profiles: Mapping[str, ColumnProfile],
        text: ColumnProfile | None,
        excluded: Collection[str],
    ) -> None:
        """`profiles` are the scalar columns. `excluded` names the columns that hold vectors."""
        self._design, self._text = design, text
        self._table = table = design.table
        used = {*list_names([*design.parameters, *design.prompt]), text and text.name}
        self._others = [
            profiles.get(name) or ColumnProfile(table, name)
            for name in table.columns
            if name not in used and name not in excluded and name not in table.serialized_columns
        ]
        self._labels = [c for c in self._others if c.name in profiles and c.level_count > 1]

    def find_question(self, given: Collection[Role], texts: list[str]) -> Question | None:
        """Check the roles that are not `given`. `texts` are the response columns as in the file."""
        hints, design = self._table.hints, self._design
        if Role.TEXT not in given and self._text and not hints.text:
            if rivals := self._list_unread_texts(self._text):
                return questions.ask_about_unread_texts(texts, list_names(rivals))
            if problem := _describe_unlikely_responses(self._text):
                return questions.ask_to_confirm_text(texts, problem)
        if hints.parameters is not None:
            return None  # The format states the roles.
        for role, columns in ((Role.PARAMETER, design.parameters), (Role.PROMPT, design.prompt)):
            if role not in given and (merged := next(filter(_has_merged_cells, columns), None)):
                return questions.ask_about_merged_cells(
                    merged, {KEYWORDS[role]: list_names(columns)}
                )
        prompts = self._codes[1]
        if Role.PROMPT not in given and (unused := self._list_unused_prompts()):
            return questions.ask_about_unused_prompt(unused[0], design.prompt, design.parameters)
        if Role.PROMPT not in given and (shared := self._find_shared_identifier()):
            return questions.ask_for_column(
                Role.PROMPT, "the prompts", list_names([shared, design.prompt[0]])
            )
        if Role.PARAMETER in given:
            return None
        if doubtful := list(filter(self._may_be_parameter, self._labels)):
            doubts = dict.fromkeys(doubtful, Doubt.UNEXPLAINED)
            return questions.ask_about_doubts(doubts, design.parameters, prompts)
        if Role.PROMPT not in given and (swapped := self._find_swapped_prompt()):
            return questions.ask_about_swapped_prompt(design.prompt[0], swapped, design.parameters)
        if Role.PROMPT not in given and (doubtful := self._list_prompt_like_parameters()):
            doubts = {doubtful[0]: Doubt.PROMPT}
            return questions.ask_about_doubts(doubts, design.parameters, prompts)
        return None

    @cached_property
    def _codes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N,) codes of the settings, of the prompts, and of their combinations."""
        row_count = len(self._table)
        settings = cross_profiles(self._design.parameters, row_count)
        prompts = cross_profiles(self._design.prompt, row_count)
        return settings, prompts, partitions.cross_codes([settings, prompts], row_count)

    def _is_determined(self, column: ColumnProfile) -> bool:
        """Test whether the design fixes `column`. Groups of one row would fix any column."""
        return any(
            partitions.count_levels(codes) < 0.75 * len(codes)
            and partitions.determines(codes, column.codes)
            for codes in self._codes
        )

    def _list_unread_texts(self, text: ColumnProfile) -> list[ColumnProfile]:
        """List the unused columns of text that vary as responses do."""
        rivals = []
        for column in self._others:
            if file_names.is_residual_name(column.name) or column.hint is NameHint.PROMPT:
                continue
            if is_annotation_name(column.name) or not column.holds_prose:
                continue
            if is_baseline_name(column.name):
                is_fixed = False
            elif rank_response_name(column.name) is not None:
                # Greedy decoding repeats a response, so only the prompt explains such a name.
                prompts = self._codes[1]
                is_fixed = prompts.any() and partitions.determines(prompts, column.codes)
            else:
                is_fixed = self._is_determined(column) or (
                    column.is_repeated and partitions.has_equal_counts(column.codes)
                )
            if not is_fixed and not _is_copy(column, text):
                rivals.append(column)
        return rivals

    def _list_unused_prompts(self) -> list[ColumnProfile]:
        """List the columns that look like prompts, and vary within a setting and prompt."""
        return [
            column
            for column in self._labels
            if (column.hint is NameHint.PROMPT or (column.is_prose and column.is_repeated))
            and column not in self._design.rejected_prompts
            and not is_annotation_name(column.name)
            and rank_response_name(column.name) is None
            and not partitions.determines(self._codes[2], column.codes)
        ]

    def _find_shared_identifier(self) -> ColumnProfile | None:
        """Find an id that every setting has, where many settings lack each of the prompts."""
        settings, prompts, _ = self._codes
        setting_count, prompt_count, cell_count = map(partitions.count_levels, self._codes)
        if len(self._design.prompt) != 1 or cell_count > 0.75 * setting_count * prompt_count:
            return None
        identifiers = [
            column
            for column in self._labels
            if column.hint in (NameHint.METADATA, NameHint.ENTITY_ID, NameHint.PROMPT)
            and partitions.determines(prompts, column.codes)
            and is_complete_grid([settings, column.codes])
        ]
        return max(identifiers, key=lambda column: column.level_count, default=None)

    def _may_be_parameter(self, column: ColumnProfile) -> bool:
        """Test a column that is unused or an outcome, for a division of the settings."""
        settings, prompts, cells = self._codes
        if column.is_time or column.is_shard_label or column in self._design.given_outcomes:
            return False
        if partitions.determines(settings, column.codes):
            return False
        has_few_levels = column.level_count <= MAX_VARIANT_COUNT
        is_chosen = column.is_round or not column.is_measurable or column.is_boolean
        is_key = file_names.is_residual_name(column.name) and not column.is_name_label
        if not self._design.parameters and column.hint in _UNKNOWN_HINTS:
            # One setting gives no mirror, so any label may be what was varied.
            is_named = is_key or column.hint is NameHint.INTERVENTION
            return is_named or (has_few_levels and is_chosen and not column.holds_prose)
        if partitions.determines(prompts, column.codes):
            return False
        if column.hint in _UNKNOWN_HINTS and has_few_levels and _has_chosen_numbers(column, cells):
            return True
        if is_key or not column.is_repeated:
            return is_key and not column.is_counter
        if column.is_measurable and column.is_identifier:
            return False
        if not column.is_measurable and column.hint in _UNKNOWN_HINTS:
            # A label that breaks up an even design at random was measured.
            is_even = partitions.count_levels(cells) > 2 and partitions.has_equal_counts(cells)
            if not is_even:
                return not column.is_prose and rank_response_name(column.name) is None
        if column.is_identifier and all(map(file_names.is_shard_label, set(column.sample))):
            return False
        # Whatever its name says, a measurement does not take each value equally often.
        return (
            has_few_levels
            and is_chosen
            and not column.is_counter
            and is_complete_grid([cells, column.codes])
        )

    def _find_swapped_prompt(self) -> ColumnProfile | None:
        """Find a parameter whose name is more that of a prompt than the prompt's name is."""

        def rank_name(column: ColumnProfile) -> int:
            is_wording = not _WORDING_WORDS.isdisjoint(split_words(column.name))
            return (column.hint is NameHint.PROMPT) * (1 if is_wording else 2)

        prompt = self._design.prompt
        if len(prompt) != 1 or prompt[0].level_count > MAX_VARIANT_COUNT:
            return None
        return next(
            (c for c in self._design.parameters if rank_name(c) > rank_name(prompt[0])), None
        )

    def _list_prompt_like_parameters(self) -> list[ColumnProfile]:
        """List the parameters that may name the prompts, in a reading that has no prompt."""
        parameters = self._design.parameters
        if self._design.prompt or len(parameters) < 2 or self._text is None:
            return []
        return [
            column
            for column in reversed(parameters)
            if column.hint in (NameHint.NONE, NameHint.ENTITY_ID)
            and not column.is_requested
            and not column.is_boolean
            and (column.is_counter or not column.is_numeric)
            and (
                (names_data_set(column) and not column.is_residual_label)
                or (file_names.is_residual_name(column.name) and not column.is_name_label)
                or has_similar_texts(self._text, column.codes)
            )
        ]


def _has_merged_cells(column: ColumnProfile) -> bool:
    """Test whether the rows start with a label, and blanks follow each of several labels."""
    labels = column.table.get_labels(column.name)
    if "" not in labels.cells or len(labels.cells) < 3:
        return False
    is_filled = labels.cell_index != labels.cells.index("")
    return bool(is_filled[0] and not is_filled[-1] and not (is_filled[1:] & is_filled[:-1]).any())


def _has_chosen_numbers(column: ColumnProfile, cells: np.ndarray) -> bool:
    """Test for numbers of up to two digits that split `cells` (N,) into parts of one size."""
    if not column.is_numeric or column.is_counter or partitions.determines(cells, column.codes):
        return False
    numbers = np.unique(column.numbers[~np.isnan(column.numbers)]).tolist()
    joint = partitions.cross_codes([cells, column.codes], len(cells))
    is_short = all(float(f"{number:.2g}") == number for number in numbers)
    return is_short and partitions.measure_evenness(joint).is_zero


def _is_copy(column: ColumnProfile, text: ColumnProfile) -> bool:
    """Test whether each cell of `column` is part of the response, or holds it."""
    values = column.table.columns[column.name]
    rows = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
    rows = rows[:: len(rows) // _SAMPLE_SIZE + 1]
    is_list = arrow_columns.is_list(arrow_columns.get_value_type(values.type))
    pairs = [
        [re.sub(r"\\n|\W", "", cell) for cell in pair]
        for pair in zip(column.get_texts(rows), text.get_texts(rows), strict=True)
        if pair[0]
    ]
    copy_count = sum(
        bool(response) and (cell in response or (response in cell and not is_list))
        for cell, response in pairs
    )
    return copy_count >= _MIN_COPY_SHARE * len(pairs)


def _describe_unlikely_responses(text: ColumnProfile) -> str | None:
    """Return what is wrong with `text` as the column of responses, if anything."""
    if 2 * sum(bool(_PYTHON_LITERAL.match(cell)) for cell in text.sample) > len(text.sample):
        return "holds printed Python objects"
    if rank_response_name(text.name) is None and not text.is_prose:
        return "holds no sentences, and its name is not that of a response"
    return None
