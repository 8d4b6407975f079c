"""Group the rows of a table into response sets, given its column roles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mirror_core.dataset import limits
from mirror_core.dataset.responses import Columns, ResponseSets
from mirror_core.dataset.settings import Setting, format_setting
from mirror_core.io import arrow_columns, partitions
from mirror_core.io.parameter_values import merge_spellings, parse_parameter
from mirror_core.io.reasoning import remove_reasoning
from mirror_core.io.table import Table
from mirror_core.io.vectors import read_vectors
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_count, format_names, truncate_label

_MAX_LISTED_SETTINGS = 20


def group_responses(
    table: Table, columns: Columns, notes: Sequence[Note] = (), *, names_only: bool = False
) -> ResponseSets:
    """Group `table`, which has one row per response, by `columns.parameters`.

    With `names_only` the parameters only name the sets, so any label is valid.
    """
    summary = Note(
        "responses_read",
        t"Read {format_count(len(table), 'response')} from {table.title}.",
        response_count=len(table),
    )
    all_notes = [summary, *table.notes, *notes]
    texts, is_empty = None, np.zeros(len(table), bool)
    if columns.text:
        texts = _read_texts(table, columns.text, columns.keep_reasoning, all_notes, names_only)
        is_empty = _find_empty_responses(table, columns.text, texts)
    if is_empty.any():
        all_notes.append(_describe_empty_responses(table, columns.parameters, is_empty))
        rows = np.flatnonzero(~_find_unlabelled_rows(table, columns.parameters, is_empty))
        if texts is not None and len(rows) < len(table):
            table, texts, is_empty = table.take(rows), texts.take(rows), is_empty[rows]

    constant_names = [
        name
        for name in columns.parameters
        if not names_only and len(table.get_labels(name).levels) == 1
    ]
    parameters = [name for name in columns.parameters if name not in constant_names]
    _check_setting_count(table, parameters)
    labels = {}
    for name in parameters:
        others = _index_settings(table, [other for other in parameters if other != name])
        labels[name], parameter_notes = parse_parameter(
            table, name, others, is_strict=not names_only
        )
        all_notes += parameter_notes
    prompts = join_prompt_labels(table, columns.prompt or "", all_notes)
    if prompts is not None and not names_only and (prompts == prompts[0]).all():
        prompts = None
    columns = replace(
        columns, parameters=tuple(parameters), prompt=None if prompts is None else columns.prompt
    )
    all_notes.append(_describe_roles(columns, names_only))
    constants = _get_setting(table, constant_names, 0)
    if constants:
        values = _format_setting(constants)
        all_notes.append(Note("constant_parameters", t"Set aside as constant: {values}."))
    vectors = None
    if columns.vectors:
        answered = table.take(np.flatnonzero(~is_empty)) if is_empty.any() else table
        vectors = read_vectors(answered, columns.vectors)
    return ResponseSets.build(
        pd.DataFrame(labels, index=pd.RangeIndex(len(table))),
        texts=None if texts is None else texts.to_numpy(zero_copy_only=False),
        vectors=vectors,
        prompts=prompts,
        columns=columns,
        notes=all_notes,
        outcomes={name: _read_outcome(table, name, all_notes) for name in columns.outcomes},
        empty=is_empty,
        constants=constants,
    )


def _read_texts(
    table: Table, name: str, keep_reasoning: bool, notes: list[Note], follows_study: bool
) -> pa.Array:
    texts = arrow_columns.cast_to_text(table.columns[name])
    if not keep_reasoning:
        texts, changed_count = remove_reasoning(texts)
        advice = t"" if follows_study else t" Keep it with {Option('keep_reasoning')}."
        if changed_count:
            responses = format_count(changed_count, "response")
            notes.append(
                Note("reasoning_removed", t"Removed the reasoning from {responses}.{advice}")
            )
    sizes = arrow_columns.measure_lengths(texts)
    if sizes.max() > limits.MAX_RESPONSE_BYTES:
        raise MirrorError(
            "response_too_long",
            t"{table.describe_row(int(sizes.argmax()))} holds a response of {sizes.max():,} bytes, "
            t"past the limit of {limits.MAX_RESPONSE_BYTES / 1e6:g} MB. Shorten or remove it.",
        )
    return texts


def _find_empty_responses(table: Table, name: str, texts: pa.Array) -> np.ndarray:
    is_empty = arrow_columns.is_blank(texts)
    if is_empty.all():
        has_reasoning = not arrow_columns.is_blank(
            arrow_columns.cast_to_text(table.columns[name])
        ).all()
        advice = (
            t"They hold only reasoning: keep it with {Option('keep_reasoning')}."
            if has_reasoning
            else t"Check the file, or name another column with {Option('text')}."
        )
        raise MirrorError(
            "all_responses_empty",
            t"Every response in the column {name!r} of {table.title} is empty or failed. {advice}",
        )
    return is_empty


def _describe_empty_responses(
    table: Table, parameters: Sequence[str], is_empty: np.ndarray
) -> Note:
    varying = [name for name in parameters if len(table.get_labels(name).levels) > 1]
    settings = _index_settings(table, varying)
    empty_counts, totals = np.bincount(settings, is_empty).astype(int), np.bincount(settings)
    first_rows = partitions.find_first_rows(settings)
    affected = np.argsort(-empty_counts, kind="stable")[: np.count_nonzero(empty_counts)]
    counts = sorted(
        f"{_format_setting(_get_setting(table, varying, first_rows[index]))}: "
        f"{empty_counts[index]:,} of {totals[index]:,}"
        for index in affected[:_MAX_LISTED_SETTINGS]
    )
    if len(affected) > len(counts):
        counts.append(f"fewer at {format_count(len(affected) - len(counts), 'other setting')}")
    details = f" ({'; '.join(counts)})" if varying else ""
    response_count = int(is_empty.sum())
    return Note(
        "empty_responses",
        t"Left out {format_count(response_count, 'empty or failed response')}, the first at "
        t"{table.describe_row(int(is_empty.argmax()))}{details}.",
        response_count=response_count,
    )


def _find_unlabelled_rows(
    table: Table, parameters: Sequence[str], is_empty: np.ndarray
) -> np.ndarray:
    """Mark the empty rows that belong to no setting, such as a footer."""
    is_unlabelled = np.zeros(len(table), bool)
    for name in parameters:
        labels = table.get_labels(name)
        counts = np.bincount(labels.cell_index)
        is_invalid = np.isnan(labels.numbers) if labels.is_numeric else counts == 1
        is_invalid |= np.array([not cell for cell in labels.cells])
        is_unanswered = np.bincount(labels.cell_index, ~is_empty) == 0
        is_unlabelled |= (is_invalid & is_unanswered)[labels.cell_index]
    return is_unlabelled


def _read_outcome(table: Table, name: str, notes: list[Note]) -> np.ndarray:
    numbers = table.parse_numbers(name)
    if np.isnan(numbers).all():
        raise MirrorError(
            "non_numeric_outcome",
            t"The outcome {name!r} holds no numbers and no true or false values. Name other "
            t"columns with {Option('outcomes')}.",
        )
    missing = np.flatnonzero(np.isnan(numbers))
    is_blank = arrow_columns.is_blank(arrow_columns.cast_to_text(table.columns[name].take(missing)))
    if len(invalid := missing[~is_blank]):
        notes.append(
            Note(
                "invalid_outcome_values",
                t"{name!r} is not a number in {format_count(len(invalid), 'row')}, the first at "
                t"{table.describe_row(int(invalid[0]))}. Those values count as missing.",
            )
        )
    return numbers


def join_prompt_labels(table: Table, prompt: str, notes: list[Note]) -> np.ndarray | None:
    """Return (N,) labels that join the values of the columns in `prompt`."""
    columns = []
    for name in table.resolve_columns(prompt, "prompt"):
        categories, spelling_notes = merge_spellings(name, table.get_labels(name))
        columns.append((categories, table.get_labels(name).cell_index))
        notes += spelling_notes
    if not columns:
        return None
    codes = partitions.cross_codes((cell_index for _, cell_index in columns), len(table))
    joined = [
        " / ".join(categories[cell_index[row]] for categories, cell_index in columns)
        for row in partitions.find_first_rows(codes).tolist()
    ]
    return np.array(joined, object)[codes]


def _describe_roles(columns: Columns, names_only: bool) -> Note:
    roles = {
        "text": [columns.text],
        "vectors": [columns.vectors],
        "sets named by" if names_only else "parameters": columns.parameters,
        "prompt": [columns.prompt],
        "outcomes": columns.outcomes,
    }
    used = [
        f"{role} {format_names(filter(None, names))}" for role, names in roles.items() if any(names)
    ]
    return Note("columns_used", t"Columns used: {'; '.join(used)}.")


def _index_settings(table: Table, parameters: Sequence[str]) -> np.ndarray:
    return partitions.cross_codes((table.get_labels(name).codes for name in parameters), len(table))


def _get_setting(table: Table, parameters: Sequence[str], row: int) -> Setting:
    labels = {name: table.get_labels(name) for name in parameters}
    return {name: column.values[column.cell_index[row]] for name, column in labels.items()}


def _format_setting(setting: Setting) -> str:
    return format_setting(
        {
            name: truncate_label(value) if isinstance(value, str) else value
            for name, value in setting.items()
        }
    )


def _check_setting_count(table: Table, parameters: Sequence[str]) -> None:
    setting_count = partitions.count_levels(_index_settings(table, parameters))
    if setting_count > limits.MAX_SETTINGS:
        raise MirrorError(
            "too_many_settings",
            t"{format_names(parameters)} give {setting_count:,} settings, past the limit of "
            t"{limits.MAX_SETTINGS:,}. Round the values, or name fewer columns with "
            t"{Option('params')}.",
        )
