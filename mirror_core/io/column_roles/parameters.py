"""Rule 3: a parameter is constant over whole runs, and no other parameter determines it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from mirror_core.dataset import limits
from mirror_core.io import partitions
from mirror_core.io.column_names import NameHint, normalize_name, split_words
from mirror_core.io.column_roles.profiles import MAX_VARIANT_COUNT, ColumnProfile, cross_profiles
from mirror_core.io.column_roles.sweep_evidence import (
    Evidence,
    find_sweep_evidence,
    is_certain,
    is_complete_grid,
    is_undecided,
)
from mirror_core.io.partitions import count_levels, count_runs, cross_codes, determines


class Doubt(Enum):
    """What else a column that may be a parameter could be."""

    MEASUREMENT = auto()
    REPLICATE = auto()
    PROMPT = auto()
    UNEXPLAINED = auto()


@dataclass
class ParameterChoice:
    parameters: dict[ColumnProfile, Evidence] = field(default_factory=dict)
    redundant: dict[ColumnProfile, list[ColumnProfile]] = field(default_factory=dict)
    """Each column that parameters determine, and those parameters."""
    doubts: dict[ColumnProfile, Doubt] = field(default_factory=dict)


def choose_parameters(
    columns: Sequence[ColumnProfile], prompts: np.ndarray, known: Sequence[ColumnProfile] = ()
) -> ParameterChoice:
    """Choose among `columns`, which vary within `prompts` (N,). `known` are parameters already."""
    choice = ParameterChoice(dict.fromkeys(known, Evidence.BALANCED))
    pending = []
    for column in columns:
        if column.is_requested:
            choice.parameters[column] = Evidence.REQUESTED
        elif column.is_identifier or column.level_count > limits.MAX_SETTINGS:
            continue
        elif column.is_name_label and _names_whole_sets(column):
            choice.parameters[column] = Evidence.NAMED
        elif column.table.hints.parameters is None and column.is_repeated:
            pending.append(column)
    _add_designed_columns(choice, pending, prompts)
    _drop_redundant_parameters(choice, columns)
    _record_doubts(choice, pending, prompts)
    if not choice.parameters and not choice.doubts:
        _add_only_factor(choice, columns, prompts)
    settings = cross_profiles(choice.parameters, len(prompts))
    for column in columns:
        if _may_distinguish_exports(column, settings) and column not in choice.parameters:
            choice.doubts[column] = Doubt.REPLICATE
    return choice


def _names_whole_sets(column: ColumnProfile) -> bool:
    """Test whether a label from names marks a setting, not a file that holds one response."""
    table = column.table
    if column.is_residual_label and table.hints.parameters is not None:
        return False  # Tools name their exports arbitrarily.
    return len(table) >= 2 * len(table.files)


def _add_designed_columns(
    choice: ParameterChoice, pending: Sequence[ColumnProfile], prompts: np.ndarray
) -> None:
    """Add columns one at a time: each refines the settings against which the next is tested."""
    candidates = [column for column in pending if column.hint is not NameHint.MEASUREMENT]

    def find_evidence(column: ColumnProfile) -> Evidence | None:
        others = [other for other in choice.parameters if other is not column]
        settings = cross_profiles(others, len(prompts))
        if determines(settings, column.codes):
            return Evidence.DEPENDENT
        partners = [other for other in candidates if other not in (*others, column)]
        evidence = find_sweep_evidence(column, settings, prompts, partners)
        is_weak = evidence is Evidence.BLOCKS or not _has_long_runs(column)
        return None if column.hint is NameHint.QUANTITY and is_weak else evidence

    is_growing = True
    while is_growing:
        is_growing = False
        for column in candidates:
            if column not in choice.parameters and (evidence := find_evidence(column)):
                choice.parameters[column], is_growing = evidence, True
    # A measurement that nearly follows a parameter can pass while that parameter is still unknown.
    for column in reversed(candidates):
        if column in choice.parameters and not find_evidence(column):
            del choice.parameters[column]


def _is_named_parameter(column: ColumnProfile) -> bool:
    return column.hint is NameHint.INTERVENTION


def _has_long_runs(column: ColumnProfile) -> bool:
    return len(column.codes) >= 3 * count_runs(column.codes)


def _add_only_factor(
    choice: ParameterChoice, columns: Sequence[ColumnProfile], prompts: np.ndarray
) -> None:
    """With no other parameter, accept a column on its structure alone, whatever its name."""
    one_setting = np.zeros(len(prompts), np.int64)
    for column in sorted(columns, key=lambda column: not column.is_name_label):
        if column.hint is NameHint.REPLICATE or (column.is_time and not column.is_name_label):
            continue
        if column.is_name_label and len(column.table) > len(column.table.files):
            evidence = Evidence.NAMED if column.is_repeated or column.is_residual_label else None
        elif column.table.hints.parameters is None and _has_long_runs(column):
            evidence = (
                None if column.is_boolean else find_sweep_evidence(column, one_setting, prompts)
            )
        else:
            evidence = None
        if evidence and not (column.is_residual_label and column.table.hints.parameters):
            choice.parameters[column] = evidence
            return


def _drop_redundant_parameters(choice: ParameterChoice, columns: Sequence[ColumnProfile]) -> None:
    """Drop each parameter that only names, numbers or measures the setting, the weakest first."""

    def is_determined(column: ColumnProfile) -> bool:
        others = [other for other in choice.parameters if other is not column]
        return determines(cross_profiles(others, len(column.codes)), column.codes)

    in_column_order = [c for c in columns if c in choice.parameters and is_determined(c)]
    strongest_first = sorted(in_column_order, key=_rank_equivalent_column, reverse=True)
    for column in reversed(strongest_first):
        others = [other for other in choice.parameters if other is not column]
        settings = cross_profiles(others, len(column.codes))
        if not others or not determines(settings, column.codes):
            continue
        causes = [other for other in others if other.determines(column)]
        if _is_redundant(column, others, causes, count_levels(settings)):
            del choice.parameters[column]
            choice.redundant[column] = causes[:1] or others


def _rank_equivalent_column(column: ColumnProfile) -> tuple[int, ...]:
    """Among columns that carry the same information, the one with the greatest rank is kept."""
    if column.is_numeric:
        form = 3 if column.is_round and not column.is_counter else 1
    else:
        form = 0 if any(character.isdigit() for character in "".join(column.sample)) else 2
    return (
        column.is_requested,
        _is_named_parameter(column),
        column.hint not in (NameHint.QUANTITY, NameHint.ENTITY_ID),
        form,
        not column.is_counter,
        not column.is_name_label,
        -column.level_count,
    )


def _is_redundant(
    column: ColumnProfile,
    others: Sequence[ColumnProfile],
    causes: Sequence[ColumnProfile],
    setting_count: int,
) -> bool:
    """Test a `column` that `others` determine jointly, and each of `causes` alone.

    On a grid it is redundant. Where settings are scattered, any parameter determines the others.
    """
    numeric_causes = [cause for cause in causes if cause.is_numeric]
    if column.is_numeric and any(_restates_number(column, cause) for cause in numeric_causes):
        return True
    categories = [cause for cause in causes if not cause.is_numeric]
    if column.is_requested:
        if column.is_numeric:
            return False
        is_switch = column.is_boolean or "" in column.table.get_labels(column.name).cells
        return any(not cause.is_residual_label for cause in categories) or bool(
            causes and is_switch
        )
    if column.is_name_label and not column.is_residual_label:
        return any(not cause.is_residual_label for cause in causes if not cause.is_numeric)
    is_scattered = any(
        other.is_numeric and other.level_count > setting_count / 2 for other in others
    )
    if categories or not is_scattered or column.hint is NameHint.QUANTITY:
        return True
    if column.is_numeric:
        is_index = column.is_counter and column.level_count == setting_count > 3
        return is_index and not _is_named_parameter(column)
    return column.level_count > setting_count / 4 or any(
        count_runs(column.codes[np.argsort(cause.numbers)]) == column.level_count
        for cause in numeric_causes
    )


def _restates_number(column: ColumnProfile, cause: ColumnProfile) -> bool:
    """Test whether `column` is a copy or a monotonic function of `cause`."""
    rows = partitions.find_first_rows(cause.codes)
    rows = rows[np.argsort(cause.numbers[rows])]
    is_equal = np.allclose(column.numbers[rows], cause.numbers[rows], atol=0, equal_nan=True)
    stems = [word[:4] for word in split_words(column.name) if len(word) > 3]
    has_similar_name = any(stem in normalize_name(cause.name) for stem in stems)
    if column.is_requested and not column.is_name_label:
        same_field = column.name.rpartition(".")[2] == cause.name.rpartition(".")[2]
        return is_equal and (has_similar_name or same_field)
    steps = np.diff(column.numbers[rows])
    is_monotonic = bool((steps > 0).all() or (steps < 0).all())
    is_derived = cause.is_requested and not _is_named_parameter(column) and len(rows) > 2
    return is_equal or (is_monotonic and (has_similar_name or is_derived))


def _record_doubts(
    choice: ParameterChoice, pending: Sequence[ColumnProfile], prompts: np.ndarray
) -> None:
    """Settle the counters, and record the columns for which two readings are plausible."""
    row_count = len(prompts)
    for column in list(choice.parameters):
        others = [other for other in choice.parameters if other is not column]
        if not others or column.is_requested or _is_named_parameter(column):
            continue
        if column.contradicts_name:
            choice.doubts[column] = _classify_doubt(column, prompts)
            continue
        settings = cross_profiles(others, row_count)
        cells = cross_codes([settings, prompts], row_count)
        if determines(settings, column.codes):
            continue
        if column.is_residual_label:
            if not partitions.is_shared_across(settings, column.codes):
                choice.doubts[column] = Doubt.REPLICATE
        elif column.is_name_label:
            continue
        elif column.is_counter and count_levels(cross_codes([cells, column.codes], row_count)) == (
            row_count
        ):
            choice.doubts[column] = Doubt.REPLICATE
        elif count_levels(prompts) == 1 and _may_be_prompt(column):
            choice.doubts[column] = Doubt.PROMPT
    uncertain = [c for c in _list_uncertain_parameters(choice, prompts) if c in pending]
    all_settings = cross_profiles(choice.parameters, row_count)
    settings = cross_profiles((c for c in choice.parameters if c not in uncertain), row_count)
    for column in pending:
        if column in choice.parameters or determines(all_settings, column.codes):
            continue
        if column.hint is NameHint.MEASUREMENT:
            is_plausible = (
                column.level_count > 2
                and _has_long_runs(column)
                and find_sweep_evidence(column, settings, prompts) is Evidence.BALANCED
            )
        else:
            is_plausible = column.hint is not NameHint.QUANTITY and is_undecided(
                column, settings, prompts
            )
        if is_plausible and _is_named_parameter(column):
            choice.parameters[column] = Evidence.NAME
        elif is_plausible:
            choice.doubts[column] = _classify_doubt(column, prompts)
    is_even = is_complete_grid([all_settings, prompts])
    if Doubt.MEASUREMENT in choice.doubts.values() or (len(choice.parameters) > 1 and not is_even):
        choice.doubts = dict.fromkeys(uncertain, Doubt.MEASUREMENT) | choice.doubts
    if not choice.parameters and len(choice.doubts) == 1:
        choice.parameters[choice.doubts.popitem()[0]] = Evidence.ONLY_CANDIDATE


def _classify_doubt(column: ColumnProfile, prompts: np.ndarray) -> Doubt:
    if not column.contradicts_name:
        return Doubt.MEASUREMENT
    return Doubt.REPLICATE if column.is_numeric or count_levels(prompts) > 1 else Doubt.PROMPT


def _list_uncertain_parameters(choice: ParameterChoice, prompts: np.ndarray) -> list[ColumnProfile]:
    """List the parameters whose only evidence is a balance that chance could have produced."""
    uncertain = []
    for column, evidence in choice.parameters.items():
        if evidence is not Evidence.BALANCED or column.hint is not NameHint.NONE:
            continue
        others = (other for other in choice.parameters if other is not column)
        if not is_certain(column, cross_profiles(others, len(prompts)), prompts):
            uncertain.append(column)
    return uncertain


def _may_distinguish_exports(column: ColumnProfile, settings: np.ndarray) -> bool:
    """Test for exports that repeat `settings` (N,) under names that a person chose."""
    if not column.is_residual_label or column.is_identifier or not _has_long_runs(column):
        return False
    is_generated = any(
        sum(map(str.isdigit, label)) > 4 or len(label) > 20 for label in column.sample
    )
    return not is_generated and partitions.is_shared_across(settings, column.codes)


def _may_be_prompt(column: ColumnProfile) -> bool:
    is_long_list = not column.is_numeric and column.level_count > MAX_VARIANT_COUNT
    return is_long_list or column.hint is NameHint.ENTITY_ID
