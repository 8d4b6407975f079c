"""A setting's most typical responses (medoids) and most unusual ones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirror_core.dataset.conditions import SettingReference
from mirror_core.distances.euclidean import compute_squared_distances
from mirror_core.explore.response_table import (
    build_response_table,
    count_duplicates,
    find_first_duplicates,
)
from mirror_core.explore.selection import get_cell_rows
from mirror_core.runtime.memo import memoize
from mirror_core.study.study import Study

_MAX_REFERENCE_COUNT = 300


def typical_responses(
    study: Study, setting: SettingReference, count: int = 5, prompt: int | None = None
) -> pd.DataFrame:
    """The distinct responses that lie nearest the setting's others, most typical first.

    Columns: row, setting, prompt (its label), text, count (of duplicates) and oddness: the mean
    distance to the other responses to the same prompt, scaled to average 1.
    """
    rows, scores = _rank_by_centrality(study, study.get_setting_index(setting), prompt)
    return build_response_table(study, rows[:count]).assign(oddness=scores[:count])


def unusual_responses(
    study: Study, setting: SettingReference, count: int = 5, prompt: int | None = None
) -> pd.DataFrame:
    """As `typical_responses`, in reverse order and without the most typical response."""
    ranking = _rank_by_centrality(study, study.get_setting_index(setting), prompt)
    rows, scores = (values[:0:-1][:count] for values in ranking)
    return build_response_table(study, rows).assign(oddness=scores)


def find_typical_rows(study: Study) -> list[int]:
    """Return the row of each setting's most typical response."""
    indices = range(len(study.responses))
    return [int(_rank_by_centrality(study, index, None)[0][0]) for index in indices]


@memoize()
def _rank_by_centrality(
    study: Study, setting: int, prompt: int | None
) -> tuple[NDArray[np.int64], NDArray[np.floating]]:
    """Return the rows of the distinct responses, most typical first, and their scores."""
    cells = [rows for (rows,) in get_cell_rows(study, [setting], prompt).values()]
    if not cells:
        return np.zeros(0, dtype=int), np.zeros(0)
    rows = np.concatenate(cells)
    # One or two responses to a prompt are equally central, so they are scored in the whole set.
    if max(map(len, cells)) < 3:
        cells = [rows]
    vectors = study.responses.embedded
    scores = np.concatenate([compute_relative_mean_distances(vectors[cell]) for cell in cells])
    is_first = find_first_duplicates(study)[rows] == rows
    rows, scores = rows[is_first], scores[is_first]
    order = np.lexsort([-count_duplicates(study)[rows], scores])
    return rows[order], scores[order]


def compute_relative_mean_distances(points: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return (n,) each of the (n, q) points' mean distance to the others, over the average."""
    distances = np.sqrt(compute_squared_distances(points, points[:_MAX_REFERENCE_COUNT])).mean(
        axis=1
    )
    return distances / distances.mean() if distances.any() else np.ones(len(points))
