"""Rule 4: a remaining number is a measurement, unless it only identifies a row or a prompt."""

import numpy as np

from mirror_core.io import partitions
from mirror_core.io.column_names import NameHint, split_words
from mirror_core.io.column_roles.profiles import ColumnProfile


def is_outcome(column: ColumnProfile, prompts: np.ndarray, causes: list[ColumnProfile]) -> bool:
    """Test a column with no other role. `causes` are the parameters that determine it, if any."""
    stated = column.table.hints.outcomes
    if column.is_name_label or not column.is_measurable:
        return False
    if stated is not None:
        return column.name in stated and column.level_count > 1
    if column.is_requested or column.is_identifier or column.level_count < 2:
        return False
    if column.hint in (NameHint.MEASUREMENT, NameHint.QUANTITY):
        return {"gold", "expected", "answer"}.isdisjoint(split_words(column.name))
    if column.hint is not NameHint.NONE or partitions.determines(prompts, column.codes):
        return False
    if causes:
        return not column.is_counter and not any(_is_proportional(column, c) for c in causes)
    # Consecutive integers that occur equally often number the rows or the repeats.
    is_index = column.is_counter and column.level_count > 2
    evenness = partitions.measure_evenness(column.codes)
    return not (is_index and (evenness.is_zero or evenness.is_below_chance()))


def _is_proportional(column: ColumnProfile, cause: ColumnProfile) -> bool:
    if not cause.is_numeric:
        return False
    row = np.nanargmax(np.abs(cause.numbers))
    expected = cause.numbers * column.numbers[row]
    return np.allclose(column.numbers * cause.numbers[row], expected, equal_nan=True)
