"""The properties of one column that role inference uses."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mirror_core.dataset import limits
from mirror_core.io import arrow_columns, file_names, partitions
from mirror_core.io.column_names import (
    NameHint,
    classify_name,
    is_numeric_request_field,
    rank_response_name,
    split_words,
)
from mirror_core.io.labels import Labels
from mirror_core.io.table import Table

MAX_VARIANT_COUNT = 12
"""Up to this many texts may be the levels of a parameter. More are a set of prompts."""

_SAMPLE_SIZE = 200
_MIN_PROSE_BYTES = 15
_SENTENCE = re.compile(r"\s\S+\s+\S+\s|\s\S+[.?!]$|[。、，！？]|[^\x00-\xff]{12}")
_QUOTED_SENTENCE = re.compile(r'"(?:[^" ]+ ){4}')
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d|1[5-9]\d{8}")


class ColumnProfile:
    def __init__(self, table: Table, name: str) -> None:
        self.name = name
        self.table = table
        self._column = table.columns[name]

    @cached_property
    def hint(self) -> NameHint:
        # Sentences under a name such as temp_0.7 are the responses at that setting.
        is_wide = is_numeric_request_field(self.name) and self.holds_prose
        return NameHint.NONE if is_wide or self.contradicts_name else classify_name(self.name)

    @cached_property
    def contradicts_name(self) -> bool:
        """Whether the name is that of a repeat's index, but the values are words or chosen."""
        if classify_name(self.name) is not NameHint.REPLICATE or self.is_name_label:
            return False
        if pa.types.is_nested(self._column.type) or rank_response_name(self.name) is not None:
            return False
        distinct = set(self.sample)
        if not 1 < len(distinct) <= min(MAX_VARIANT_COUNT, len(self.sample) / 2):
            return False
        labels = self._sample_labels
        if not labels.is_numeric:
            return not any(re.search(r"\d", cell) for cell in distinct)
        words = split_words(self.name)
        if "seed" in words or "id" in words:
            return False
        numbers = np.unique(self.numbers[~np.isnan(self.numbers)])
        return not (np.diff(numbers) == 1).all()

    @cached_property
    def codes(self) -> np.ndarray:
        """(N,) each row's level. Labels are parsed only if they are few enough to be settings."""
        codes, values = self.table.encode_column(self.name)
        if len(values) > limits.MAX_SETTINGS:
            return codes
        labels = self.table.get_labels(self.name)
        return labels.codes if self.is_requested else labels.imputed_codes

    @cached_property
    def level_count(self) -> int:
        return partitions.count_levels(self.codes)

    @cached_property
    def is_repeated(self) -> bool:
        """Whether at least three in four levels have several rows."""
        return bool(np.mean(np.bincount(self.codes) == 1) <= 0.25)

    @cached_property
    def is_outer_loop(self) -> bool:
        """Whether each level is one run of rows, and all runs but the last are equally long."""
        if partitions.count_runs(self.codes) != self.level_count:
            return False
        sizes = np.diff(np.flatnonzero(np.diff(self.codes, prepend=-1)), append=len(self.codes))
        return bool((sizes[:-1] == sizes[0]).all() and 1 < sizes[-1] <= sizes[0])

    @cached_property
    def sample(self) -> list[str]:
        """Non-blank cells from evenly spaced rows."""
        column = self._column
        if pa.types.is_dictionary(column.type) and arrow_columns.is_list(column.type.value_type):
            column = column.dictionary
        while arrow_columns.is_list(column.type):
            column = column.flatten()
        rows = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE_SIZE)).astype(int)]
        return [cell for cell in arrow_columns.cast_to_text(column.take(rows)).to_pylist() if cell]

    @cached_property
    def _sample_labels(self) -> Labels:
        return Labels.from_column(pa.array(self.sample, arrow_columns.TEXT))

    @property
    def is_numeric(self) -> bool:
        return self._sample_labels.is_numeric

    @property
    def is_boolean(self) -> bool:
        return self._sample_labels.is_boolean

    @cached_property
    def is_measurable(self) -> bool:
        """Whether the cells are numbers, with or without a unit, or are true and false."""
        return self.is_numeric or self.is_boolean or self._sample_labels.quantities is not None

    @cached_property
    def holds_prose(self) -> bool:
        """Whether the cells are sentences, or are lists or objects with sentences in them."""
        leaf_type = arrow_columns.get_leaf_type(arrow_columns.get_value_type(self._column.type))
        if pa.types.is_struct(leaf_type):
            return any(map(_QUOTED_SENTENCE.search, self.sample))
        return arrow_columns.is_text(leaf_type) and self.is_prose

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are sentences, in a script with or without spaces."""
        is_sentence = [
            len(cell.encode()) >= _MIN_PROSE_BYTES and _SENTENCE.search(cell[:200]) is not None
            for cell in self.sample
        ]
        return sum(is_sentence) > len(is_sentence) / 2

    @cached_property
    def is_time(self) -> bool:
        return bool(self.sample) and all(map(_TIME.match, self.sample))

    @cached_property
    def numbers(self) -> np.ndarray:
        """(N,) each row's number, with NaN where it has none."""
        return self.table.parse_numbers(self.name)

    @cached_property
    def _distinct_numbers(self) -> np.ndarray:
        numbers = self.numbers[partitions.find_first_rows(self.codes)]
        return np.unique(numbers[~np.isnan(numbers)])

    @cached_property
    def is_counter(self) -> bool:
        """Whether the values are consecutive integers."""
        if not self.is_numeric:
            return False
        values = self._distinct_numbers
        return bool((np.diff(values) == 1).all() and (values % 1 == 0).all())

    @cached_property
    def is_round(self) -> bool:
        """Whether the values look chosen: evenly spaced, powers of two, or such as 20 and 0.75."""
        if not self.is_numeric:
            return False
        values = self._distinct_numbers
        steps = np.diff(values)
        if len(steps) > 1 and np.allclose(steps, steps[0], atol=0):
            return True
        return all(
            re.match(r"\d\.(0000|5000|\d500)", f"{value:.4e}") or np.log2(value) % 1 == 0
            for value in np.abs(values).tolist()
        )

    @property
    def is_name_label(self) -> bool:
        """Whether the values come from the names of files or of a wide table's columns."""
        return self.name not in self.table.records or self.name in self.table.header_labels

    @cached_property
    def is_residual_label(self) -> bool:
        """Whether the values are the parts of file names that have no key."""
        is_file_label = self.name not in self.table.records and not self.table.has_user_labels
        return is_file_label and file_names.is_residual_name(self.name)

    @cached_property
    def is_shard_label(self) -> bool:
        """Whether the names only number the pieces of one data set, as in part_2 or response_3."""
        if self.name in self.table.header_labels:
            return self.is_counter
        if not self.is_residual_label:
            return False
        if self.is_numeric:
            return self.is_counter or self.is_time
        return all(map(file_names.is_shard_label, self.table.get_labels(self.name).cells))

    @cached_property
    def is_requested(self) -> bool:
        """Whether the format, the user or a request field's name says that the value was set."""
        if self.is_name_label:
            return self.table.has_user_labels or self.hint is NameHint.REQUEST
        stated = self.table.hints.parameters
        return self.hint is NameHint.REQUEST if stated is None else self.name in stated

    @property
    def is_identifier(self) -> bool:
        """Whether the column identifies a row, a repeat or a moment."""
        is_named = self.hint in (NameHint.METADATA, NameHint.REPLICATE)
        return not self.is_requested and (is_named or self.is_time or self.is_shard_label)

    def determines(self, other: ColumnProfile) -> bool:
        return partitions.determines(self.codes, other.codes)

    def get_texts(self, rows: np.ndarray) -> list[str]:
        return pc.fill_null(arrow_columns.cast_to_text(self._column.take(rows)), "").to_pylist()


def cross_profiles(profiles: Iterable[ColumnProfile], row_count: int) -> np.ndarray:
    """Return (N,) codes of the combinations of values in `profiles`."""
    return partitions.cross_codes((profile.codes for profile in profiles), row_count)


def list_names(profiles: Iterable[ColumnProfile]) -> list[str]:
    return [profile.name for profile in profiles]
