"""The concatenated records of all files, before columns have roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mirror_core.io import arrow_columns, column_names, file_names, partitions
from mirror_core.io.formats.plain_text import TextSplit
from mirror_core.io.labels import BOOLEAN_WORDS, Labels
from mirror_core.io.source_table import RoleHints, deduplicate_names
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_names

FILE = "file"


@dataclass(frozen=True, eq=False)
class Table:
    records: dict[str, pa.Array] = field(repr=False)
    """The columns inside the files."""
    files: tuple[str, ...]
    file_index: np.ndarray
    """(N,) each record's index in `files`."""
    positions: np.ndarray
    """(N,) each record's position in its file."""
    units: tuple[str, ...]
    """What positions count in each file, such as rows or lines."""
    name_labels: dict[str, list[str]]
    """Labels from the files' names or typed by the user, one value per file."""
    hints: RoleHints = field(default_factory=RoleHints)
    notes: tuple[Note, ...] = ()
    decimal_comma: bool = False
    has_user_labels: bool = False
    header_labels: tuple[str, ...] = ()
    """The columns of `records` that were read from the headers of a wide table."""
    serialized_columns: tuple[str, ...] = ()
    """The columns of JSON text whose fields are also columns."""
    files_without: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a column that only some files have, the other files."""
    text_split: TextSplit | None = None
    unread: tuple[Note, ...] = ()
    """The parts of the files that the records do not account for, and that may be data."""
    _encoded: dict[str, tuple[np.ndarray, pa.Array]] = field(
        default_factory=dict, init=False, repr=False
    )
    _labels: dict[str, Labels] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """The columns inside the files, then the files' labels."""
        columns = dict(self.records)
        for name, values in self.name_labels.items():
            column = pa.array(values, arrow_columns.TEXT).take(self.file_index)
            record_column = column_names.find_column(name, self.records)
            if record_column is None:
                columns[name] = column
                continue
            # A label fills in for the files that lack its column.
            cells = arrow_columns.cast_to_text(columns[record_column])
            has_values = (
                np.bincount(self.file_index, ~arrow_columns.is_blank(cells), len(self.files)) > 0
            )
            if not has_values[self.file_index].all():
                columns[record_column] = pc.if_else(has_values[self.file_index], cells, column)
            elif not partitions.determines(
                arrow_columns.encode_values(cells)[0], arrow_columns.encode_values(column)[0]
            ) or (file_names.is_residual_name(name) and len(cells.unique()) > len(self.files)):
                columns[f"file_{name}"] = column  # The column of that name means something else.
        return columns

    def describe_row(self, row: int) -> str:
        """Return the origin of `row`, such as 'sweep.csv, row 12'."""
        file = self.file_index[row]
        return f"{self.files[file]}, {self.units[file]} {self.positions[row]}"

    def match_columns(self, names: str | Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the columns that `names` refer to, and the names that match none.

        A string is a comma-separated list, in which a column's name may itself hold commas.
        """
        pending = names.split(",") if isinstance(names, str) else list(names)
        matches: list[str] = []
        missing: list[str] = []
        while pending:
            for length in range(len(pending) if isinstance(names, str) else 1, 0, -1):
                if column := column_names.find_column(",".join(pending[:length]), self.columns):
                    matches.append(column)
                    break
            else:
                missing += filter(str.strip, pending[:1])
            del pending[:length]
        return list(dict.fromkeys(matches)), missing

    def resolve_columns(self, names: str | Sequence[str], option: str) -> list[str]:
        """Return the columns that `names`, the value of `option`, refer to."""
        matches, missing = self.match_columns(names)
        for name in missing[:1]:
            raise MirrorError(
                "unknown_column",
                t"There is no column {name!r} in {self.title}. The columns are "
                t"{format_names(self.columns, 40)}. Name one of those with {Option(option)}.",
            )
        return matches

    @property
    def title(self) -> str:
        return self.files[0] if len(self.files) == 1 else f"the {len(self.files):,} files"

    def encode_column(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """Return each row's index into the distinct values of the column, and those values."""
        if name not in self._encoded:
            self._encoded[name] = arrow_columns.encode_values(self.columns[name])
        return self._encoded[name]

    def get_labels(self, name: str) -> Labels:
        if name not in self._labels:
            decimal_comma = self.decimal_comma and name in self.records
            self._labels[name] = Labels.from_encoded(*self.encode_column(name), decimal_comma)
        return self._labels[name]

    def parse_numbers(self, name: str) -> np.ndarray:
        """Return (N,) finite floats, with true as 1 and NaN for whatever is not a number."""
        column = self.columns[name]
        if arrow_columns.is_number(column.type):
            numbers = arrow_columns.parse_floats(column).astype(float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
        labels = self.get_labels(name)
        if labels.quantities is not None:
            return labels.quantities[labels.cell_index]
        booleans = [BOOLEAN_WORDS.get(cell.casefold(), np.nan) for cell in labels.cells]
        return np.where(np.isnan(labels.numbers), booleans, labels.numbers)[labels.cell_index]

    def get_file_labels(self) -> pd.DataFrame:
        """One row per file: its name under 'file', then its labels as text."""
        return pd.DataFrame({**{FILE: self.files}, **self.name_labels})

    def with_file_labels(self, frame: pd.DataFrame) -> Self:
        """The table with these labels in place of those in the names. Blank columns are dropped."""
        if FILE in frame.columns and tuple(frame[FILE]) != self.files:
            frame = frame.drop_duplicates(FILE).set_index(FILE)
            frame = frame.loc[[file for file in self.files if file in frame.index]]
        if len(frame) != len(self.files):
            raise MirrorError(
                "file_label_count",
                t"The labels need one row for each of {format_names(self.files)}.",
            )
        labels = {
            name: ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
            for name, (_, cells) in zip(
                deduplicate_names(frame.columns), frame.items(), strict=True
            )
            if name != FILE
        }
        user_labels = {name: values for name, values in labels.items() if any(values)}
        if user_labels == self.name_labels:
            return self
        return replace(self, name_labels=user_labels, has_user_labels=True)

    def take(self, rows: np.ndarray, replacements: Mapping[str, pa.Array] | None = None) -> Self:
        """Select `rows`, which may repeat. Columns in `replacements` are used as they are."""
        select = arrow_columns.repeat_rows if len(rows) > len(self) else pc.take
        return replace(
            self,
            records={
                name: replacements[name]
                if replacements and name in replacements
                else select(column, rows)
                for name, column in self.records.items()
            },
            file_index=self.file_index[rows],
            positions=self.positions[rows],
        )
