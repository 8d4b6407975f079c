"""Points in parameter space, and the nearest-neighbour clustering of settings into sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.runtime.result_registry import register_result

_MIN_SITE_COUNT, _MAX_SITE_COUNT = 5, 300
_MIN_RESPONSES_PER_SITE = 4


@register_result
@dataclass(frozen=True, eq=False)
class ParameterPoints:
    unit: np.ndarray
    """(k, numeric parameters) in the design's unit coordinates."""
    codes: np.ndarray
    """(k, categorical parameters) indices of levels."""

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The distinct values on each numeric axis, ascending."""
        return [np.unique(column) for column in self.unit.T]

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, rows: np.ndarray) -> ParameterPoints:
        return ParameterPoints(self.unit[rows], self.codes[rows])

    def compute_squared_differences(self, other: ParameterPoints) -> np.ndarray:
        """(len(self), len(other), d). Two different categories differ by 1."""
        numeric = [(a[:, None] - b) ** 2 for a, b in zip(self.unit.T, other.unit.T, strict=True)]
        categorical = [a[:, None] != b for a, b in zip(self.codes.T, other.codes.T, strict=True)]
        return np.stack([*numeric, *categorical], axis=2, dtype=float)


def assign_sites(sets: ResponseSets, design: Design) -> Grouping:
    """One site per setting, unless settings are too many or have too few responses.

    Then each setting joins the nearest of a random sample of settings with its categories.
    """
    site = np.arange(len(sets))
    supported_count = max(len(sets.set_index) // _MIN_RESPONSES_PER_SITE, _MIN_SITE_COUNT)
    site_count = min(_MAX_SITE_COUNT, supported_count)
    if site_count < len(sets):
        _, first_rows, category = np.unique(
            design.codes, axis=0, return_index=True, return_inverse=True
        )
        centers = np.union1d(sample_indices(len(sets), site_count), first_rows)
        ranks = pd.DataFrame(design.unit).rank(pct=True).to_numpy()
        for index, point in enumerate(ranks):
            eligible = centers[category[centers] == category[index]]
            site[index] = eligible[np.square(ranks[eligible] - point).sum(axis=1).argmin()]
    site = np.unique(site, return_inverse=True)[1]
    shares = np.bincount(sets.prompt_index, minlength=len(sets.prompts)) / len(sets.set_index)
    return Grouping(site[sets.set_index], sets.prompt_index, shares)


def locate_sites(design: Design, set_index: np.ndarray, grouping: Grouping) -> ParameterPoints:
    """Each site lies at the mean of its responses' settings."""
    first_rows = np.unique(grouping.site, return_index=True)[1]
    unit = grouping.compute_site_means(design.unit[set_index]).round(12)
    return ParameterPoints(unit, design.codes[set_index[first_rows]])
