"""Pooling of per-prompt squared distances, so that the mix of prompts is not an effect.

With every prompt at every setting, the pooled squared distance is the mean over prompts. Otherwise
the multiplicative model d²_p(i, j) = s_p D²(i, j), with a scale s_p of mean 1 for prompt p, is
fitted to the observed entries by iterative proportional fitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import format_setting
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option

_GLOBAL_ITERATION_COUNT = 20
_LOCAL_ITERATION_COUNT = 3
_NEIGHBOUR_COUNT = 3
_SHRINKAGE = 0.1
"""The weight of a prompt's global scale in the estimate of its local scale."""


@dataclass(frozen=True, eq=False)
class PromptDistances:
    members: np.ndarray
    """(k,) the settings with responses to this prompt."""
    squared: np.ndarray
    """(k, k) squared distances."""
    size: int
    """The sample size at which `squared` is estimated."""

    def expand_matrix(self, setting_count: int) -> np.ndarray:
        """Return `squared` as (setting_count, setting_count), with zeros for absent settings."""
        matrix = np.zeros((setting_count, setting_count))
        matrix[np.ix_(self.members, self.members)] = self.squared
        return matrix


def pool_prompts(
    prompts: Sequence[PromptDistances], setting_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return D² (m, m), which is NaN for a pair with no common prompt, and the scales s (P,)."""
    total = sum(
        (prompt.expand_matrix(setting_count) for prompt in prompts),
        np.zeros((setting_count, setting_count)),
    )
    incidence = np.array(
        [np.isin(np.arange(setting_count), prompt.members) for prompt in prompts], float
    )
    sums = np.array([prompt.squared.sum() for prompt in prompts])
    scales = np.ones(len(prompts))
    with np.errstate(invalid="ignore"):
        for _ in range(1 if incidence.all() else _GLOBAL_ITERATION_COUNT):
            squared = total / ((incidence.T * scales) @ incidence)
            expected = ((incidence @ np.nan_to_num(squared)) * incidence).sum(axis=1)
            scales = np.where(expected > 0, sums / expected.clip(min=1e-300), 1).clip(min=1e-9)
            scales /= scales.mean()
        if not incidence.all():
            neighbours = np.argsort(squared, axis=1, kind="stable")[:, :_NEIGHBOUR_COUNT]
            for _ in range(_LOCAL_ITERATION_COUNT):
                squared = total / _sum_local_scales(prompts, incidence, scales, squared, neighbours)
    return squared, scales


def _sum_local_scales(
    prompts: Sequence[PromptDistances],
    incidence: np.ndarray,
    scales: np.ndarray,
    squared: np.ndarray,
    neighbours: np.ndarray,
) -> np.ndarray:
    """Return, for each pair (m, m), the sum of the local scales of its common prompts.

    A prompt's scale can vary over the parameter range, so it is estimated for each pair as a ratio
    of sums over the pair's `neighbours` (m, k), shrunk towards `scales` (P,).
    """

    def sum_over_neighbours(matrix: np.ndarray) -> np.ndarray:
        return matrix[neighbours].sum(axis=1).T[neighbours].sum(axis=1)

    squared = np.nan_to_num(squared)
    prior = _SHRINKAGE * sum_over_neighbours(squared) + 1e-200
    common_sum, total_sum = np.zeros_like(squared), np.zeros_like(squared)
    for prompt, is_present, scale in zip(prompts, incidence, scales, strict=True):
        is_common = np.outer(is_present, is_present)
        observed = sum_over_neighbours(prompt.expand_matrix(len(squared)))
        expected = sum_over_neighbours(is_common * squared)
        local_scale = (observed + prior * scale) / (expected + prior)
        common_sum += is_common * local_scale
        total_sum += local_scale
    return len(prompts) * common_sum / total_sum


def require_shared_prompts(sets: ResponseSets) -> None:
    """Raise unless the bipartite graph of settings and their prompts is connected."""
    setting_count, prompt_count = len(sets), len(sets.prompts)
    if prompt_count == 1:
        return
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = (sets.set_index, setting_count + sets.prompt_index)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(setting_count + prompt_count,) * 2)
    components = connected_components(graph, directed=False)[1][:setting_count]
    if len(disconnected := np.flatnonzero(components != components[0])):
        first, second = (
            format_setting(sets.get_setting(int(index))) for index in (0, disconnected[0])
        )
        raise MirrorError(
            "no_shared_prompt",
            t"The settings ({first}) and ({second}) share no prompt, so they cannot be compared. "
            t"Give them prompts in common; or, if the prompt changes only with the parameters, "
            t"choose no prompt column ({Option('prompt', '')}).",
        )
