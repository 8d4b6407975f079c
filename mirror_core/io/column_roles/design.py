"""Apply the rules for the prompt, the parameters and the outcomes, and explain each role."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from mirror_core.io import arrow_columns, partitions
from mirror_core.io.column_names import NameHint
from mirror_core.io.column_roles import questions
from mirror_core.io.column_roles.outcomes import is_outcome
from mirror_core.io.column_roles.parameters import Doubt, ParameterChoice, choose_parameters
from mirror_core.io.column_roles.profiles import (
    MAX_VARIANT_COUNT,
    ColumnProfile,
    cross_profiles,
    list_names,
)
from mirror_core.io.column_roles.prompts import PromptChoice, choose_prompt, find_prompt_identifier
from mirror_core.io.column_roles.roles import (
    KEYWORDS,
    Names,
    Question,
    Role,
)
from mirror_core.io.column_roles.sweep_evidence import Evidence
from mirror_core.io.table import Table
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_names

GIVEN = Note("role_given", t"You chose it.")


class DesignRoles:
    """The roles of the columns other than the text and the vectors."""

    def __init__(
        self,
        columns: Sequence[ColumnProfile],
        text: ColumnProfile | None,
        given: dict[Role, list[ColumnProfile]],
        table: Table,
    ) -> None:
        """Infer each role that `given` lacks. `columns` excludes the columns in `given`."""
        self.table, self._given, self._row_count = table, given, len(table)
        self._columns = list(columns)
        self._varying = [column for column in columns if column.level_count > 1]
        if Role.PROMPT in given:
            self._prompt = PromptChoice(given[Role.PROMPT])
        else:
            self._prompt = choose_prompt(self._varying, given.get(Role.PARAMETER))
        self._choice = self._choose_parameters()
        if Role.PROMPT not in given:
            self._revise_prompt(text)

    @property
    def prompt(self) -> list[ColumnProfile]:
        return self._prompt.columns

    @property
    def parameters(self) -> list[ColumnProfile]:
        if Role.PARAMETER in self._given:
            return self._given[Role.PARAMETER]
        return [column for column in self._columns if column in self._choice.parameters]

    @property
    def outcomes(self) -> list[ColumnProfile]:
        if Role.OUTCOME in self._given:
            return self._given[Role.OUTCOME]
        prompts = cross_profiles(self.prompt, self._row_count)
        used = {*self.prompt, *self._choice.parameters, *self._prompt.rejected}
        return [
            column
            for column in self._columns
            if column not in used
            and is_outcome(column, prompts, self._choice.redundant.get(column, []))
        ]

    @property
    def rejected_prompts(self) -> list[ColumnProfile]:
        """The columns of prompts that have a parameter filled in."""
        return list(self._prompt.rejected)

    @property
    def given_outcomes(self) -> list[ColumnProfile]:
        return self._given.get(Role.OUTCOME, [])

    @property
    def constants(self) -> list[ColumnProfile]:
        """The request settings that have one value."""
        return [c for c in self._columns if c.is_requested and c.level_count == 1 and c.sample]

    def _choose_parameters(self) -> ParameterChoice:
        prompts = cross_profiles(self.prompt, self._row_count)
        known = [*self._given.get(Role.PARAMETER, ()), *self._prompt.variants]
        excluded = {*self.prompt, *known, *self._prompt.rejected}
        if self._prompt.unshared:
            excluded.add(self._prompt.unshared[0])
        if self._given.get(Role.PARAMETER) == []:
            return ParameterChoice()
        candidates = [
            column
            for column in self._varying
            if column not in excluded and not partitions.determines(prompts, column.codes)
        ]
        return choose_parameters(candidates, prompts, known)

    def _revise_prompt(self, text: ColumnProfile | None) -> None:
        """Use what the parameters show: an id may be the prompt, or the prompt a parameter."""
        if not self.prompt and not self._prompt.unshared and self.parameters:
            certain = [column for column in self.parameters if column.hint != NameHint.ENTITY_ID]
            settings = cross_profiles(certain, self._row_count)
            if identifier := find_prompt_identifier(self._varying, settings, text):
                self._prompt.columns = [identifier]
                self._choice = self._choose_parameters()
        elif self.prompt and not self.parameters and Role.PARAMETER not in self._given:
            prompt = self.prompt[0]
            labels = [
                column
                for column in self._list_descriptors()
                if column.level_count == prompt.level_count <= MAX_VARIANT_COUNT
            ]
            if prompt.is_repeated and (labels or prompt.hint is not NameHint.PROMPT):
                self._prompt = PromptChoice(rejected={prompt: labels} if labels else {})
                self._choice = self._choose_parameters()

    def _list_descriptors(self) -> list[ColumnProfile]:
        """List the labels that the prompt determines, and that could otherwise be parameters."""
        prompts = cross_profiles(self.prompt, self._row_count)
        return [
            column
            for column in self._varying
            if column.hint in (NameHint.NONE, NameHint.INTERVENTION, NameHint.REQUEST)
            and column not in self.prompt
            and column.is_repeated
            and (column.is_requested or not column.is_prose)
            and partitions.determines(prompts, column.codes)
        ]

    @cached_property
    def _final_codes(self) -> tuple[np.ndarray, np.ndarray]:
        """(N,) codes of the settings and of the prompts."""
        return (
            cross_profiles(self.parameters, self._row_count),
            cross_profiles(self.prompt, self._row_count),
        )

    def explain_role(self, column: ColumnProfile) -> Note:
        """Return the reason for the role of `column`, or for its having none."""
        if any(column in columns for columns in self._given.values()):
            return GIVEN
        if column in self.prompt:
            return Note("shared_prompt", t"The settings share its values.")
        if column in self._choice.parameters:
            if Role.PARAMETER in self._given:
                return Note(
                    "pooled_parameter", t"It is not among your parameters, so it is pooled."
                )
            return Note("parameter", t"{self._choice.parameters[column].value}")
        if column.level_count == 1:
            return Note("constant_column", t"It has one value.")
        if column in self._prompt.rejected:
            names = format_names(list_names(self._prompt.rejected[column]))
            return Note("prompt_not_shared", t"It changes with {names}, so it is not the prompt.")
        if column in self._choice.redundant:
            names = format_names(list_names(self._choice.redundant[column]))
            return Note("redundant_column", t"It is determined by {names}.")
        settings, prompts = self._final_codes
        is_setting_property = partitions.determines(settings, column.codes)
        is_prompt_property = partitions.determines(prompts, column.codes)
        is_piece = column.is_shard_label or column.is_residual_label
        if is_piece and not is_setting_property and not is_prompt_property:
            return Note("pooled_files", t"It marks pieces of the same settings, which are pooled.")
        if column.is_identifier:
            return Note("identifier", t"It identifies a row, a repeat or a time.")
        if is_prompt_property:
            return Note("prompt_property", t"It is determined by the prompt.")
        if is_setting_property:
            return Note("setting_property", t"It has one value per setting.")
        return Note("measurement", t"It varies within a setting.")

    def ask_question(self) -> Question | None:
        """Return the first choice that the data leaves open."""
        parameters, prompts = list_names(self.parameters), self._final_codes[1]
        if self._prompt.unshared:
            return questions.ask_about_unshared_prompt(*self._prompt.unshared, parameters)
        if Role.PARAMETER in self._given:
            return None
        if self._prompt.inner:
            return questions.ask_about_inner_prompt(self.prompt[0], *self._prompt.inner, parameters)
        if self._choice.doubts:
            return questions.ask_about_doubts(
                self._choice.doubts, self.parameters, prompts, self._list_row_labels()
            )
        if self.prompt and Role.PROMPT not in self._given:
            prompt = self.prompt[0]
            if not parameters and (descriptors := self._list_descriptors()):
                names = list_names(descriptors[:1])
                return questions.ask_about_unshared_prompt(prompt, descriptors[:1], names)
            is_outer_loop = partitions.count_runs(prompt.codes) == prompt.level_count
            is_named = prompt.hint is not NameHint.NONE or prompt.table.hints.prompt
            is_short_list = prompt.is_prose and prompt.level_count <= MAX_VARIANT_COUNT / 2
            if is_outer_loop and is_short_list and not is_named:
                return questions.ask_about_doubts({prompt: Doubt.PROMPT}, self.parameters, prompts)
        if labels := self._list_row_labels():
            return questions.ask_about_row_labels(labels, self.parameters)
        return None

    def _list_row_labels(self) -> list[ColumnProfile]:
        """List the unused labels that would give each response a setting of its own.

        Counts are no evidence there, so this applies only if no parameter is certain.
        """
        if any(e is not Evidence.ONLY_CANDIDATE for e in self._choice.parameters.values()):
            return []
        labels = [
            column
            for column in self._varying
            if column.hint in (NameHint.NONE, NameHint.INTERVENTION)
            and column.table.hints.parameters is None
            and column.level_count <= MAX_VARIANT_COUNT
            and column not in (*self.prompt, *self.parameters)
            and not (column.is_identifier or column.is_name_label or column.is_boolean)
            and not column.is_prose
            and not partitions.determines(self._final_codes[1], column.codes)
        ]
        words = [column for column in labels if not column.is_numeric]
        numbers = [
            column
            for column in labels
            if column.is_round and (column.hint is NameHint.INTERVENTION or not column.is_counter)
        ]
        for group in (words, numbers):
            settings = cross_profiles([*self.parameters, *group], self._row_count)
            if group and partitions.count_levels(settings) == self._row_count:
                return group
        return []


def infer_design(
    table: Table, text: str | None, labels: dict[Role, Names], excluded: set[str]
) -> tuple[DesignRoles, dict[str, ColumnProfile]]:
    """Infer the roles that `labels` lacks, in a `table` that has one row per response."""
    given_names = {
        role: table.resolve_columns(names, KEYWORDS[role]) for role, names in labels.items()
    }
    reserved = [name for names in given_names.values() for name in names]
    candidates = [
        name
        for name in table.columns
        if name != text and name not in excluded and is_label(table, name)
    ]
    table = _drop_footers(table, text, candidates)
    profiles = {name: ColumnProfile(table, name) for name in [*candidates, *reserved]}
    design = DesignRoles(
        [
            profiles[name]
            for name in candidates
            if name not in reserved and name not in table.serialized_columns
        ],
        ColumnProfile(table, text) if text else None,
        {role: [profiles[name] for name in names] for role, names in given_names.items()},
        table,
    )
    return design, profiles


def _drop_footers(table: Table, text: str | None, labels: list[str]) -> Table:
    """Drop the last rows if they have no response: a total or a remark hides the design."""
    if not text or not labels:
        return table
    is_blank = arrow_columns.is_blank(arrow_columns.cast_to_text(table.columns[text][-3:]))
    footer_count = int(np.cumprod(is_blank[::-1]).sum())
    if not 0 < footer_count < min(3, len(table)):
        return table
    body = table.take(np.arange(len(table) - footer_count))
    has_new_label = any(
        len(body.get_labels(name).cells) < len(table.get_labels(name).cells) <= len(body) / 2
        for name in labels
    )
    return body if has_new_label else table


def is_label(table: Table, name: str) -> bool:
    data_type = arrow_columns.get_value_type(table.columns[name].type)
    is_scalar = not pa.types.is_nested(data_type) and not pa.types.is_binary(data_type)
    return is_scalar or name in (table.hints.parameters or ())
