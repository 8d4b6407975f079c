"""Group means and ANOVA residuals of responses, in a two-way layout of site and prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mirror_core.inference.features import compute_group_means

_ROW_BATCH_SIZE = 512
_BACKFITTING_ITERATIONS = 10
_MAX_CELLS_PER_RESPONSE = 0.7


@dataclass(frozen=True, eq=False)
class Grouping:
    """The site and prompt of each of n responses. A cell is one site with one prompt."""

    site: np.ndarray
    prompt: np.ndarray
    prompt_shares: np.ndarray
    """Each prompt's share of the reference responses."""

    @classmethod
    def from_prompts(cls, prompt: np.ndarray, prompt_shares: np.ndarray) -> Self:
        """Group responses that all belong to one site. New prompts have a share of zero."""
        prompt_shares = np.pad(prompt_shares, (0, max(prompt.max() + 1 - len(prompt_shares), 0)))
        return cls(np.zeros(len(prompt), dtype=int), prompt, prompt_shares)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.site)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The key of each cell, the cell of each response, and the size of each cell."""
        key = self.site * len(self.prompt_shares) + self.prompt
        keys, cell_index, sizes = np.unique(key, return_inverse=True, return_counts=True)
        return keys, cell_index, sizes

    @cached_property
    def imbalance(self) -> np.ndarray:
        """(m,) squared distance between a site's prompt shares and `prompt_shares`."""
        keys, _, sizes = self._cells
        site, prompt = np.divmod(keys, len(self.prompt_shares))
        expected = self.prompt_shares[prompt]
        changes = np.square(sizes / self.counts[site] - expected) - expected**2
        return (np.bincount(site, changes) + self.prompt_shares @ self.prompt_shares).clip(min=0)

    @property
    def is_replicated(self) -> bool:
        """Whether enough cells have several responses to estimate the variance within cells."""
        return len(self._cells[0]) <= _MAX_CELLS_PER_RESPONSE * len(self.site)

    @property
    def cell_noise_share(self) -> float:
        """The variance that sampling adds to a cell's mean, relative to that of the residuals."""
        return float(np.mean(1 / self._cells[2])) if self.is_replicated else 1.0

    def compute_cell_means(self, values: np.ndarray) -> np.ndarray:
        return compute_group_means(values, self._cells[1], len(self._cells[0]))

    def compute_site_means(self, values: np.ndarray) -> np.ndarray:
        return compute_group_means(values, self.site, len(self.counts))

    def fit_prompt_effects(self, values: np.ndarray) -> np.ndarray:
        """(prompts, columns) prompt effects of the additive model site + prompt, by backfitting.

        Zero in a balanced layout, where they cannot bias a site's mean.
        """
        effects = np.zeros((len(self.prompt_shares), values.shape[1]), dtype=values.dtype)
        if self.imbalance.max() < 1e-12:
            return effects
        site, prompt = np.divmod(self._cells[0], len(effects))
        cell_means = self.compute_cell_means(values)
        for _ in range(_BACKFITTING_ITERATIONS):
            site_effects = compute_group_means(cell_means - effects[prompt], site, len(self.counts))
            effects = compute_group_means(cell_means - site_effects[site], prompt, len(effects))
        return effects.astype(values.dtype)

    def compute_residuals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals with the variance of one response, and the site of each.

        They are taken within cells if cells are replicated, and otherwise within sites.
        """
        groups = self._cells[1] if self.is_replicated else self.site
        return _center_groups(values, groups, self.site)

    def compute_prompt_residuals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals of the cell means within each site, and the site of each."""
        site = self._cells[0] // len(self.prompt_shares)
        return _center_groups(self.compute_cell_means(values), site, site)


def subtract_group_values(values: np.ndarray, offsets: np.ndarray, groups: np.ndarray) -> None:
    """`values -= offsets[groups]`, without a temporary array of that size."""
    for start in range(0, len(values), _ROW_BATCH_SIZE):
        rows = slice(start, start + _ROW_BATCH_SIZE)
        values[rows] -= offsets[groups[rows]].astype(values.dtype, copy=False)


def _center_groups(
    values: np.ndarray, groups: np.ndarray, site: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Subtract group means, with Bessel's correction. Groups of one row are dropped."""
    sizes = np.bincount(groups)
    is_replicated = sizes[groups] > 1
    groups = groups[is_replicated]
    residuals = values[is_replicated]
    subtract_group_values(residuals, compute_group_means(residuals, groups, len(sizes)), groups)
    residuals *= np.sqrt(sizes[groups] / (sizes[groups] - 1))[:, None]
    return residuals, site[is_replicated]
