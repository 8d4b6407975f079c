"""The records of one file or sheet."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from mirror_core.io import column_names
from mirror_core.runtime.notes import Note


@dataclass(frozen=True)
class RoleHints:
    """The column roles that a file's format specifies."""

    text: str | None = None
    prompt: str | None = None
    vectors: str | None = None
    parameters: tuple[str, ...] | None = None
    """The columns that hold what was requested. None when the format does not say."""
    outcomes: tuple[str, ...] | None = None
    """The columns that hold what was measured. None when the format does not say."""


@dataclass(frozen=True, eq=False)
class SourceTable:
    name: str
    columns: dict[str, pa.Array]
    positions: np.ndarray
    """Each record's position in the file, counted from 1 in `unit`s."""
    unit: str = "row"
    hints: RoleHints = field(default_factory=RoleHints)
    notes: tuple[Note, ...] = ()
    decimal_comma: bool = False
    """Whether the file's form shows that a comma marks decimals."""
    unread: tuple[Note, ...] = ()
    """The parts of the file that `columns` do not account for, and that may be data."""

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: np.ndarray | list[int]) -> Self:
        rows = np.asarray(rows, np.int64)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, positions=self.positions[rows])


def number_records(count: int) -> np.ndarray:
    return np.arange(1, count + 1)


def deduplicate_names(header: Iterable[object]) -> list[str]:
    """Return column names that are trimmed, non-empty and unique ignoring case."""
    unique_names: dict[str, str] = {}
    for index, cell in enumerate(header, 1):
        name = str(cell).strip() or f"unnamed {index}"
        while column_names.normalize_name(name) in unique_names:
            name = f"{name} ({index})"
        unique_names[column_names.normalize_name(name)] = name
    return list(unique_names.values())
