"""Each setting's parameter values, and its rows by prompt."""

import numpy as np
import pandas as pd

from mirror_core.dataset.settings import Setting, replace_nan_with_none
from mirror_core.geometry.arrays import IntArray
from mirror_core.inference.inhomogeneity import EMPTY_ROW
from mirror_core.runtime.memo import memoize
from mirror_core.study.data import StudyData
from mirror_core.study.statistics import get_independent_rows


@memoize()
def list_settings(study: StudyData) -> list[Setting]:
    """Return the rows of `responses.all_settings`."""
    return replace_nan_with_none(study.responses.all_settings).to_dict("records")


@memoize()
def index_cells(study: StudyData, independent_only: bool = False) -> list[dict[int, IntArray]]:
    """Return each setting's rows by prompt, with `EMPTY_ROW` for an empty response."""
    sets, is_kept = study.responses, get_independent_rows(study) | (not independent_only)
    row_ids = np.arange(len(sets.set_index))
    if sets.texts is not None:
        # H has no unit, so rounding differences between the vectors of one text must not count.
        first_rows: dict[str, int] = {}
        row_ids = np.array([first_rows.setdefault(t, row) for row, t in enumerate(sets.texts)])
    cells: list[dict[int, IntArray]] = [{} for _ in range(len(sets.all_settings))]
    for prompt, slices in enumerate(sets.cells):
        for index, rows in slices.items():
            cells[index][prompt] = row_ids[rows][is_kept[rows]]
    empty_cells = pd.Series(sets.empty.prompt_index).groupby(sets.empty.set_index).value_counts()
    for (index, prompt), count in empty_cells.items():
        rows = np.append(cells[index].get(prompt, row_ids[:0]), np.full(count, EMPTY_ROW))
        cells[index][prompt] = np.random.default_rng(len(rows)).permutation(rows)
    return cells
