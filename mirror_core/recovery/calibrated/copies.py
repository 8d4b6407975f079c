"""Removal of pseudo-replicates from a new set, by comparing its collision rate with the study's."""

import numpy as np
import pandas as pd

from mirror_core.dataset.responses import (
    ResponseSets,
)
from mirror_core.geometry.arrays import FloatArray, IntArray
from mirror_core.recovery.calibrated.grouping import Grouping

# With fewer distinct responses, repetition is the set's behavior and not a copied row.
_MIN_DISTINCT_COUNT = 5
_COLLISION_RATIO = 4


def compute_collision_rates(sets: ResponseSets, grouping: Grouping) -> FloatArray:
    """(sites,) the probability that two responses of a site to one prompt are identical."""
    table = pd.DataFrame({"site": grouping.site, "prompt": grouping.prompt})
    identical = (table.assign(content=sets.checksums).groupby([*table, "content"])).size()
    cells = table.groupby([*table]).size()
    pair_counts = [(size * (size - 1)).groupby("site").sum() for size in (identical, cells)]
    return (pair_counts[0] / pair_counts[1].clip(lower=1)).to_numpy()


def select_independent_rows(responses: ResponseSets, collision_rate: float) -> IntArray:
    """The rows of one set without its copies, given the largest plausible `collision_rate`.

    If copies are far too common for that rate, one of each is kept. Otherwise a common divisor of
    their counts, as when a file is read twice, is divided out.
    """
    keys = responses.prompt_index.astype(np.int64) << 32 | responses.checksums
    _, first_rows, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(counts) < _MIN_DISTINCT_COUNT:
        return np.arange(len(keys))
    sizes = np.bincount(responses.prompt_index)
    if counts @ (counts - 1) > _COLLISION_RATIO * collision_rate * (sizes @ (sizes - 1)):
        return np.sort(first_rows)
    return np.sort(np.argsort(keys, kind="stable")[:: np.gcd.reduce(counts)])
