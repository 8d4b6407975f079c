"""Conditions such as `layer>=10` or `model=a,b`, and references to settings by their values.

A condition is parsed against the known names, and is never evaluated as code.
"""

import csv
import io
import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import (
    UNSET_LABEL,
    format_exact_value,
    format_setting,
    format_value,
)
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.text import format_names, truncate_label

type Value = float | str | None
type SettingReference = int | Mapping[str, Value]

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR_PATTERN = re.compile(r"<=|>=|!=|==?|<|>")
_NUMBER_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    (UNSET_LABEL, "unset", "null", "none", "default", "off"), np.nan
)
_RELATIVE_TOLERANCE = 1e-9
_MAX_LISTED_LEVELS = 20


@dataclass(frozen=True)
class Condition:
    name: str
    operator: str
    operand: str
    """The text after the operator."""

    def __str__(self) -> str:
        return f"{self.name} {self.operator} {self.operand}"

    def replace_labels(self, sets: ResponseSets) -> Condition:
        """Return the condition with each label, such as "7B", as the number it was read as."""
        if numbers := sets.numbered_labels.get(self.name):
            values = (str(numbers.get(value, value)) for value in _split_values(self.operand))
            return replace(self, operand=",".join(values))
        return self

    def evaluate(self, column: pd.Series, *, require_levels: bool = False) -> NDArray[np.bool_]:
        """Return the mask of `column`. With `require_levels`, each listed value must occur."""
        if self.operator in _ORDERINGS:
            return self._evaluate_ordering(column)
        mask = np.zeros(len(column), dtype=bool)
        is_label = not _is_numeric(column) and (column == self.operand).any()
        values = [self.operand] if is_label else _split_values(self.operand)
        for value in values:
            mask |= (match_level if require_levels else _match_value)(column, self.name, value)
        return mask if self.operator == "=" else ~mask

    def _evaluate_ordering(self, column: pd.Series) -> NDArray[np.bool_]:
        name = self.name
        if not _is_numeric(column):
            raise MirrorError(
                "ordering_of_categories",
                t"{name!r} is not numeric, so it takes = or != and not {self.operator}. "
                t"Its values are {format_levels(column)}.",
            )
        values, threshold = column.to_numpy(float), parse_number(name, self.operand)
        is_equal = np.isclose(values, threshold, rtol=_RELATIVE_TOLERANCE, atol=0)
        return _ORDERINGS[self.operator](np.where(is_equal, threshold, values), threshold)


def parse_condition(text: str, names: Collection[str]) -> Condition:
    """Parse `text`, whose name must be one of `names`. A name may itself contain an operator."""
    matches = list(_OPERATOR_PATTERN.finditer(text))
    if not matches:
        raise MirrorError(
            "invalid_condition",
            t"{truncate_label(text)!r} is not a condition. Write a name, one of = != < <= > >= and "
            t"a value, in quotes if a shell reads it. The names are {format_names(names, 30)}.",
        )
    match = next(
        (match for match in reversed(matches) if _find_name(text[: match.start()], names)),
        matches[0],
    )
    name = resolve_name(text[: match.start()], names)
    return Condition(name, match[0].replace("==", "="), text[match.end() :].strip())


def parse_assignments(texts: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Parse texts such as "layer=16". A comma before another "name=" begins a new assignment."""
    separator = re.compile(rf",\s*(?=(?:{'|'.join(map(re.escape, names))})\s*=)", re.IGNORECASE)
    values: dict[str, str] = {}
    for text in chain.from_iterable(map(separator.split, texts)):
        condition = parse_condition(text, names)
        if condition.operator != "=" or condition.name in values:
            raise MirrorError(
                "invalid_assignment",
                t"Give each parameter one value, as NAME=VALUE; got {truncate_label(text)!r}.",
            )
        values[condition.name] = condition.operand
    return values


def format_condition(name: str, operator: str, values: Iterable[Value]) -> str:
    """Return the text that `parse_condition` reads back, whatever the name and the values hold."""
    cells = list(map(format_exact_value, values))
    needs_quotes = any(cell != cell.strip() or cell.startswith("=") for cell in cells)
    quoting: Any = csv.QUOTE_ALL if needs_quotes else csv.QUOTE_MINIMAL
    csv.writer(buffer := io.StringIO(), quoting=quoting).writerow(cells)
    return name + operator + buffer.getvalue().removesuffix("\r\n")


def resolve_name(name: str, names: Collection[str], noun: str = "name") -> str:
    """Return the member of `names` that equals `name`, ignoring case if no member does exactly."""
    if resolved := _find_name(name, names):
        return resolved
    raise MirrorError(
        "unknown_name",
        t"Unknown {noun} {truncate_label(name.strip())!r}. Choose from {format_names(names, 30)}.",
    )


def match_level(column: pd.Series, name: str, value: Value) -> NDArray[np.bool_]:
    """Return the mask of `value` in `column`, in which it must occur."""
    mask = np.zeros(len(column), dtype=bool)
    with suppress(MirrorError):  # Text for a numeric parameter is answered with its levels too.
        mask = _match_value(column, name, value)
    if not mask.any():
        raise MirrorError(
            "value_not_sampled",
            t"{name} = {truncate_label(format_value(value))} was not sampled. "
            t"Choose from {format_levels(column)}.",
        )
    return mask


def match_settings(settings: pd.DataFrame, values: Mapping[str, Value]) -> NDArray[np.bool_]:
    """Return the mask of the `settings` that have all `values`, of which there must be one."""
    mask = np.ones(len(settings), dtype=bool)
    for key, value in values.items():
        name = resolve_name(key, list(settings.columns), "parameter")
        matches = match_level(settings[name], name, value)
        if not (mask & matches).any():
            raise MirrorError(
                "setting_not_sampled",
                t"({format_setting(dict(values))}) was not sampled. With the values before it, "
                t"{name} can be {format_levels(settings[name][mask])}.",
            )
        mask &= matches
    return mask


def find_setting_index(sets: ResponseSets, setting: SettingReference) -> int:
    """Return the row of `sets.settings` for a row number, or for values that match one row."""
    if not isinstance(setting, Mapping):
        if not isinstance(setting, Integral) or not 0 <= setting < len(sets):
            raise MirrorError(
                "setting_out_of_range",
                t"A setting is a row number from 0 to {len(sets) - 1}, or a mapping from "
                t"parameters to values; got {setting!r}.",
            )
        return int(setting)
    values = drop_constants(sets, setting)
    indices = np.flatnonzero(match_settings(sets.all_settings, values))
    label = format_setting(dict(setting))
    if len(indices) > 1:
        varying = sets.all_settings.iloc[indices].nunique(dropna=False) > 1
        raise MirrorError(
            "ambiguous_setting",
            t"({label}) matches {len(indices)} settings. "
            t"Also give {format_names(varying.index[varying])}.",
        )
    if indices[0] >= len(sets):
        raise MirrorError("setting_is_empty", t"Every response at ({label}) is empty or failed.")
    return int(indices[0])


def tabulate_parameters(sets: ResponseSets) -> pd.DataFrame:
    """Return `sets.all_settings` with a column for each constant parameter."""
    constants = {name: np.nan if value is None else value for name, value in sets.constants.items()}
    return sets.all_settings.assign(**constants)


def drop_constants(sets: ResponseSets, values: Mapping[str, Value]) -> dict[str, Value]:
    """Return `values` without the constant parameters of `sets`, whose values they must have."""
    remaining = {}
    for key, value in values.items():
        name = resolve_name(key, [*sets.settings.columns, *sets.constants], "parameter")
        if isinstance(value, str):
            value = sets.numbered_labels.get(name, {}).get(value, value)
        if name in sets.constants:
            constant = sets.constants[name]
            match_level(pd.Series([np.nan if constant is None else constant]), name, value)
        else:
            remaining[name] = value
    return remaining


def parse_number(name: str, value: Value) -> float:
    """Return `value` as a number, with NaN for unset."""
    if not isinstance(value, str):
        return np.nan if value is None else float(value)
    text = value.strip().casefold()
    try:
        return _NUMBER_WORDS[text] if text in _NUMBER_WORDS else float(text.removesuffix("%"))
    except ValueError:
        raise MirrorError(
            "not_a_number", t"{name!r} is numeric, and {truncate_label(value)!r} is not a number."
        ) from None


def _match_value(column: pd.Series, name: str, value: Value) -> NDArray[np.bool_]:
    if not _is_numeric(column):
        label = format_exact_value(value)
        levels = column.unique().tolist()
        level = label if label in levels else _find_name(label, levels)
        if level is None and label.casefold() == "unset":
            level = UNSET_LABEL
        return (column == level).to_numpy()
    numbers, number = column.to_numpy(float), parse_number(name, value)
    mask = np.isclose(numbers, number, rtol=_RELATIVE_TOLERANCE, atol=0, equal_nan=True)
    # Tables print six significant digits, and a level may be copied from one.
    printed = [level for level in np.unique(numbers) if float(f"{level:g}") == number]
    return numbers == printed[0] if len(printed) == 1 and not mask.any() else mask


def _split_values(operand: str) -> list[str]:
    rows = csv.reader(io.StringIO(operand, newline=""), skipinitialspace=True)
    return [cell for row in rows for cell in row] or [""]


def _find_name(name: str, names: Collection[str]) -> str | None:
    if name in names:
        return name
    folded = name.strip().casefold()
    matches = [other for other in names if other.strip().casefold() == folded]
    return name.strip() if name.strip() in names else matches[0] if len(matches) == 1 else None


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def format_levels(column: pd.Series) -> str:
    levels: Sequence[Any] = column.drop_duplicates().sort_values().tolist()
    if not _is_numeric(column):
        return format_names(levels, _MAX_LISTED_LEVELS)
    omitted_count = len(levels) - _MAX_LISTED_LEVELS
    listed = ", ".join(map(format_value, levels[:_MAX_LISTED_LEVELS]))
    return f"{listed} and {omitted_count:,} more" if omitted_count > 0 else listed
