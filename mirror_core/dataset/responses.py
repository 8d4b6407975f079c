"""Responses grouped into sets, one set per setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mirror_core.dataset.checksums import compute_text_checksums, compute_vector_checksums
from mirror_core.dataset.settings import Setting, rank_settings
from mirror_core.runtime.notes import Note

type Outcomes = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Columns:
    """The role of each column of the user's table."""

    text: str | None = None
    parameters: tuple[str, ...] = ()
    prompt: str | None = None
    vectors: str | None = None
    outcomes: tuple[str, ...] = ()
    keep_reasoning: bool = False
    constant_checksums: dict[str, int] | None = field(default=None, compare=False)
    """Of the prompt and request columns that had one value, for checking rows added later."""


@dataclass(frozen=True, eq=False)
class EmptyResponses:
    """The k rows that are left out of the sets because their response is empty or failed."""

    set_index: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """(k,) ascending rows of `ResponseSets.all_settings`, so an index can be m or more."""
    prompt_index: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """(k,) indices into `ResponseSets.prompts` followed by `prompts`."""
    outcomes: Outcomes = field(default_factory=dict)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The settings that have no other response, and so no set."""
    prompts: tuple[str, ...] = ()
    """The prompts that have no other response."""

    def __len__(self) -> int:
        return len(self.set_index)


@dataclass(frozen=True, eq=False)
class ResponseSets:
    """N responses in m sets.

    A cell is one set's responses to one prompt. Its rows are shuffled in a way that depends only
    on their content, so its first k rows are an unbiased, reproducible subsample.
    """

    settings: pd.DataFrame
    """(m, parameters), in natural order. Numeric parameters are float64, categories strings."""
    set_index: np.ndarray
    """(N,) each response's row of `settings`, ascending."""
    prompt_index: np.ndarray
    """(N,) each response's index into `prompts`, ascending within a set."""
    prompts: tuple[str, ...]
    """Sorted prompt labels; a single empty label when the data names none."""
    texts: np.ndarray | None
    """(N,) Python strings."""
    vectors: np.ndarray | None
    """(N, q)."""
    columns: Columns = field(default_factory=Columns)
    notes: tuple[Note, ...] = ()
    outcomes: Outcomes = field(default_factory=dict)
    """(N,) for each outcome column, with true as 1 and a missing value as NaN."""
    empty: EmptyResponses = field(default_factory=EmptyResponses)
    constants: Setting = field(default_factory=dict)
    """The parameters that were set aside because they have one value."""

    @classmethod
    def build(
        cls,
        labels: pd.DataFrame,
        *,
        texts: Sequence[str] | np.ndarray | None = None,
        vectors: np.ndarray | None = None,
        prompts: Sequence[str] | np.ndarray | None = None,
        columns: Columns | None = None,
        notes: Sequence[Note] = (),
        outcomes: Mapping[str, ArrayLike] | None = None,
        empty: np.ndarray | None = None,
        constants: Setting | None = None,
    ) -> Self:
        """Group clean rows by `labels` (with no columns they form one set).

        The mask `empty` marks the empty or failed rows. `vectors` may omit those rows; every other
        array has one entry per row of `labels`.
        """
        names = list(labels.columns)
        is_empty = np.zeros(len(labels), bool) if empty is None else np.asarray(empty, bool)
        set_index, set_count = _renumber_usable_first(rank_settings(labels), is_empty)
        settings = labels.iloc[np.unique(set_index, return_index=True)[1]]
        prompt_codes, sorted_prompts = _factorize_labels(
            [""] * len(labels) if prompts is None else prompts
        )
        prompt_index, prompt_count = _renumber_usable_first(prompt_codes, is_empty)
        first_rows = np.unique(prompt_index, return_index=True)[1]
        prompt_labels = tuple(sorted_prompts[code] for code in prompt_codes[first_rows])

        rows = np.flatnonzero(~is_empty)
        text_array = None if texts is None else np.array(texts, dtype=object)[rows]
        if vectors is not None and len(vectors) > len(rows):
            vectors = vectors[rows]
        cells = set_index * len(prompt_labels) + prompt_index
        order = _shuffle_within_cells(cells[rows], text_array, vectors)
        empty_rows = np.flatnonzero(is_empty)[cells[is_empty].argsort(kind="stable")]
        values = {name: np.asarray(column, float) for name, column in (outcomes or {}).items()}
        return cls(
            settings.iloc[:set_count].reset_index(drop=True),
            set_index[rows[order]],
            prompt_index[rows[order]],
            prompt_labels[:prompt_count],
            None if text_array is None else text_array[order],
            None if vectors is None else vectors[order],
            replace(columns or Columns(parameters=tuple(names)), outcomes=tuple(values)),
            tuple(notes),
            _take_outcomes(values, rows[order]),
            EmptyResponses(
                set_index[empty_rows],
                prompt_index[empty_rows],
                _take_outcomes(values, empty_rows),
                settings.iloc[set_count:].reset_index(drop=True),
                prompt_labels[prompt_count:],
            ),
            constants or {},
        )

    def __len__(self) -> int:
        return len(self.settings)

    @cached_property
    def counts(self) -> np.ndarray:
        """(m,) responses per set."""
        return np.bincount(self.set_index, minlength=len(self))

    @property
    def embedded(self) -> np.ndarray:
        """`vectors`, where the caller knows that they exist."""
        if self.vectors is None:
            raise RuntimeError("These responses have not been embedded.")
        return self.vectors

    def get_rows(self, index: int) -> slice:
        """Return the rows of the set at `index`."""
        start, stop = np.searchsorted(self.set_index, [index, index + 1])
        return slice(int(start), int(stop))

    def get_setting(self, index: int) -> Setting:
        """Return a row of `all_settings`. An unset numeric parameter is None."""
        settings = self.settings if index < len(self) else self.all_settings
        return {name: _convert_to_builtin(settings[name].iloc[index]) for name in settings.columns}

    @cached_property
    def all_settings(self) -> pd.DataFrame:
        """`settings`, followed by those at which every response was empty."""
        if not len(self.empty.settings):
            return self.settings
        return pd.concat([self.settings, self.empty.settings], ignore_index=True)

    @property
    def numbered_labels(self) -> dict[str, dict[str, float]]:
        """By parameter, the numbers that labels such as "7B" were read as."""
        fields = (note.fields for note in self.notes if note.code == "numbered_labels")
        return {each["name"]: each["values"] for each in fields}

    @cached_property
    def empty_counts(self) -> np.ndarray:
        """(m,) empty or failed responses per set."""
        return np.bincount(self.empty.set_index, minlength=len(self))[: len(self)]

    @cached_property
    def cells(self) -> list[dict[int, slice]]:
        """For each prompt, the rows of each set that answered it."""
        cells: list[dict[int, slice]] = [{} for _ in self.prompts]
        key = self.set_index * len(self.prompts) + self.prompt_index
        _, starts, sizes = np.unique(key, return_index=True, return_counts=True)
        for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
            cells[self.prompt_index[start]][int(self.set_index[start])] = slice(start, start + size)
        return cells

    @cached_property
    def cell_sizes(self) -> list[list[int]]:
        """For each prompt, the number of responses of each set that answered it."""
        return [[rows.stop - rows.start for rows in cells.values()] for cells in self.cells]

    @property
    def checksums(self) -> np.ndarray:
        """(N,) a 32-bit checksum of each response's text, or without text of its vector."""
        if self.texts is None:
            return compute_vector_checksums(self.embedded)
        return compute_text_checksums(self.texts)

    def take(self, rows: np.ndarray | slice) -> Self:
        """Select `rows` (ascending, or a mask), and all empty rows of the sets that remain.

        Keeps every prompt label.
        """
        remaining_sets, set_index = np.unique(self.set_index[rows], return_inverse=True)
        empty_rows = np.isin(self.empty.set_index, remaining_sets)
        return replace(
            self,
            settings=self.settings.iloc[remaining_sets].reset_index(drop=True),
            set_index=set_index,
            prompt_index=self.prompt_index[rows],
            texts=None if self.texts is None else self.texts[rows],
            vectors=None if self.vectors is None else self.vectors[rows],
            outcomes=_take_outcomes(self.outcomes, rows),
            empty=EmptyResponses(
                np.searchsorted(remaining_sets, self.empty.set_index[empty_rows]),
                self.empty.prompt_index[empty_rows],
                _take_outcomes(self.empty.outcomes, empty_rows),
                prompts=self.empty.prompts,
            ),
        )


def _take_outcomes(outcomes: Outcomes, rows: np.ndarray | slice) -> Outcomes:
    return {name: values[rows] for name, values in outcomes.items()}


def _renumber_usable_first(codes: np.ndarray, is_empty: np.ndarray) -> tuple[np.ndarray, int]:
    """Move the codes that occur only in empty rows to the end, and count the other codes."""
    is_unused = np.bincount(codes, ~is_empty) == 0
    return is_unused.argsort(kind="stable").argsort()[codes], int((~is_unused).sum())


def _convert_to_builtin(value: object) -> float | str | None:
    if isinstance(value, int | float | np.number):
        return None if np.isnan(value) else float(value)
    return str(value)


def _factorize_labels(labels: Sequence[str] | np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    # pandas' string hashing stops at a NUL, so rank with Python's own.
    unique_labels = tuple(sorted(set(labels)))
    rank = {label: index for index, label in enumerate(unique_labels)}
    return np.fromiter(map(rank.__getitem__, labels), np.int64, len(labels)), unique_labels


def _shuffle_within_cells(
    cells: np.ndarray, texts: np.ndarray | None, vectors: np.ndarray | None
) -> np.ndarray:
    """Return the row order: by cell, then shuffled with a seed hashed from the cell's content."""
    if not len(cells):
        return np.zeros(0, np.int64)
    keys = [] if vectors is None else [compute_vector_checksums(vectors)]
    keys += [] if texts is None else [compute_text_checksums(texts)]
    by_content = np.lexsort([*keys, cells])
    _, starts, sizes = np.unique(cells[by_content], return_index=True, return_counts=True)
    seeds = np.add.reduceat(pd.util.hash_array(keys[-1][by_content]), starts).repeat(sizes)
    positions = np.arange(len(cells), dtype=np.uint64)
    return by_content[
        np.lexsort(
            [
                pd.util.hash_array(seeds + positions - positions[starts].repeat(sizes)),
                cells[by_content],
            ]
        )
    ]
