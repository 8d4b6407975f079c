"""A beta-binomial test of a set's share of empty or failed responses."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaln, gammaln

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.geometry.arrays import FloatArray
from mirror_core.recovery.calibrated.gaussian_process import KernelInputs
from mirror_core.recovery.calibrated.grouping import Grouping
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints
from mirror_core.recovery.calibrated.parameter_space import ParameterSpace
from mirror_core.runtime.result_registry import register_result

# Failures cluster by prompt and by run, so a site counts as at most this many responses.
_MAX_CONCENTRATION = 50
_MAX_EMPTY_SETTINGS = 300


@register_result
@dataclass(frozen=True, eq=False)
class EmptyShareTest:
    sites: ParameterPoints
    """The calibration's sites, and then the settings at which every response was empty."""
    counts: FloatArray
    """(sites, 2) empty and other responses."""

    @classmethod
    def fit(
        cls, sets: ResponseSets, space: ParameterSpace, sites: ParameterPoints, grouping: Grouping
    ) -> Self:
        empty_by_row = (sets.empty_counts / sets.counts)[sets.set_index]
        counts = np.column_stack([np.bincount(grouping.site, empty_by_row), grouping.counts])
        if not len(sets.empty.settings):
            return cls(sites, counts)
        points = space.to_points(sets.empty.settings)
        rows = np.flatnonzero(
            (points.codes >= 0).all(axis=1) & np.isfinite(points.unit).all(axis=1)
        )
        rows = rows[sample_indices(len(rows), _MAX_EMPTY_SETTINGS)]
        totals = np.bincount(sets.empty.set_index)[len(sets) + rows]
        unit, codes = np.vstack([sites.unit, points.unit[rows]]), [sites.codes, points.codes[rows]]
        counts = np.vstack([counts, np.column_stack([totals, 0 * totals])])
        return cls(ParameterPoints(unit, np.vstack(codes)), counts)

    def compute_tails(self, empty_count: int, total_count: int) -> FloatArray:
        """(sites, 2) posterior predictive probabilities of at most and at least `empty_count`."""
        counts, site_rows = np.unique(self.counts, axis=0, return_inverse=True)
        shrinkage = (_MAX_CONCENTRATION / counts.sum(axis=1, keepdims=True)).clip(max=1)
        alpha, beta = np.hsplit(shrinkage * counts + 0.5, 2)
        empty = np.arange(total_count + 1)
        other = total_count - empty
        log_binomial = gammaln(total_count + 1) - gammaln(empty + 1) - gammaln(other + 1)
        masses = np.exp(log_binomial + betaln(alpha + empty, beta + other) - betaln(alpha, beta))
        return np.column_stack(
            [masses[:, : empty_count + 1].sum(1), masses[:, empty_count:].sum(1)]
        )[site_rows]

    def compute_p_values(self, points: ParameterPoints, tails: FloatArray) -> FloatArray:
        """(k,) two-sided. Between sites, the share may be that of any site nearby."""
        if not self.counts[:, 0].any():
            return np.full(len(points), min(1, 2 * tails[:, 1].max()))
        nearby = KernelInputs(points, self.sites).compute_neighbor_maximum(tails)
        return (2 * nearby.min(axis=1)).clip(max=1)
