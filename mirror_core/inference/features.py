"""Label-blind features of the responses, averaged into the units that effect tests permute."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.rows import get_row_indices
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray

_MAX_CELL_COUNT, _MAX_ROW_COUNT, _TARGET_UNIT_COUNT = 6_000, 30_000, 1_200
_LOCATION_DIMENSION, _SHAPE_DIMENSION, _FOURIER_FEATURE_COUNT = 96, 16, 192


@dataclass(frozen=True, eq=False)
class Observations:
    """n responses, empty ones included, sorted by setting and prompt and shuffled within a cell."""

    setting_index: IntArray
    prompt_index: IntArray
    vectors: FloatArray
    """(n, q), with zeros for an empty response."""
    is_empty: BoolArray

    @classmethod
    def from_sets(cls, sets: ResponseSets, seed: int) -> Self:
        """Subsample the prompts and the rows of a large study to a bounded size."""
        prompt_count, response_count = len(sets.prompts), len(sets.set_index)
        settings, prompts = get_row_indices(sets)
        tested_prompts = sample_indices(prompt_count, max(_MAX_CELL_COUNT // len(sets), 1))
        rows = np.flatnonzero((settings < len(sets)) & np.isin(prompts, tested_prompts))
        cells = settings[rows] * prompt_count + prompts[rows]
        order = np.lexsort([np.random.default_rng(seed).random(len(rows)), cells])
        rows, cells = rows[order], cells[order]
        if len(rows) > _MAX_ROW_COUNT:
            rows = rows[_rank_within_runs(cells) < _MAX_ROW_COUNT // len(np.unique(cells))]
        is_empty = rows >= response_count
        vectors = np.zeros((len(rows), sets.embedded.shape[1]), dtype=np.float32)
        # Centring precedes the conversion to float32, which would round a large offset coarsely.
        points = sets.embedded[rows[~is_empty]]
        centred = points - points[:1]
        vectors[~is_empty] = centred / (np.abs(centred).max(initial=0) or 1)
        return cls(
            settings[rows], np.searchsorted(tested_prompts, prompts[rows]), vectors, is_empty
        )

    def select_settings(self, mask: BoolArray) -> Observations:
        """Return the rows of the settings in (m,) `mask`, with the settings renumbered."""
        rows = mask[self.setting_index]
        setting_index = (mask.cumsum() - 1)[self.setting_index[rows]]
        return Observations(
            setting_index, self.prompt_index[rows], self.vectors[rows], self.is_empty[rows]
        )


@dataclass(frozen=True, eq=False)
class Units:
    """u means of equally many responses from one cell, sorted by setting and prompt.

    Features are centred within each group of stratum and prompt, and use no label beyond those.
    So the units of a group are exchangeable if its settings have one distribution.
    """

    settings: IntArray
    """(s,) the settings that have units, as rows of the design."""
    setting_index: IntArray
    """(u,) indices into `settings`."""
    prompt_index: IntArray
    group_index: IntArray
    block_size: int
    """The number of responses in a unit."""
    location: FloatArray
    """(u, k) the leading principal components of the mean vector."""
    dispersion: FloatArray
    """(u, 1) the mean distance of the responses from their centre."""
    emptiness: FloatArray
    """(u, 1) the share of empty responses."""
    shape: FloatArray
    """(u, k) kernel mean embeddings, in a basis of each prompt's own."""

    @cached_property
    def counts(self) -> IntArray:
        """(s,) units per setting."""
        return np.bincount(self.setting_index)

    @property
    def prompt_count(self) -> int:
        return int(self.prompt_index.max()) + 1

    @property
    def cell_index(self) -> IntArray:
        return self.setting_index * self.prompt_count + self.prompt_index

    def compute_setting_means(self, values: FloatArray) -> FloatArray:
        """Reduce (u, k) to (s, k)."""
        return compute_group_means(values, self.setting_index)

    def compute_family_means(self) -> list[FloatArray]:
        """Return (s, ...) means of location, dispersion, emptiness, and shape at every prompt."""
        shared = map(self.compute_setting_means, (self.location, self.dispersion, self.emptiness))
        cell_count = len(self.settings) * self.prompt_count
        shape = compute_group_means(self.shape, self.cell_index, cell_count)
        return [*shared, shape.reshape(len(self.settings), -1)]

    def compute_residuals(self, values: FloatArray) -> tuple[FloatArray, int]:
        """Return (u, k) `values` less their setting's mean, and the degrees of freedom left."""
        group_count = len(np.unique(self.group_index))
        # Each stratum's mean is counted both among the settings and among the groups.
        stratum_count = len(np.unique(self.group_index // self.prompt_count))
        freedom = len(values) - len(self.settings) - group_count + stratum_count
        return values - self.compute_setting_means(values)[self.setting_index], freedom


def build_units(
    observations: Observations, strata: IntArray, seed: int, is_exchangeable: bool = True
) -> Units | None:
    """Return the units of the settings that share one of (m,) `strata`; None if no two do.

    Unless `is_exchangeable`, dispersion is measured from the mean of each cell, as by Levene.
    """
    prompt_count = int(observations.prompt_index.max(initial=0)) + 1
    cells = observations.setting_index * prompt_count + observations.prompt_index
    groups = strata[observations.setting_index] * prompt_count + observations.prompt_index
    _, first_rows, cell_index, sizes = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    is_compared = np.bincount(groups[first_rows])[groups[first_rows]] > 1
    if not is_compared.any():
        return None
    compared_sizes = sizes[is_compared]
    total_size, min_size = int(compared_sizes.sum()), int(compared_sizes.min())
    block_size = max(1, min(total_size // _TARGET_UNIT_COUNT, min_size // 2))
    max_unit_count = max(2, 4 * _TARGET_UNIT_COUNT // len(compared_sizes))
    row_counts = is_compared * np.minimum(sizes // block_size, max_unit_count) * block_size
    rows = np.flatnonzero(_rank_within_runs(cells) < row_counts[cell_index])

    prompts = np.unique(observations.prompt_index[rows], return_inverse=True)[1]
    groups = strata[observations.setting_index[rows]] * (prompts.max() + 1) + prompts
    is_empty, rng = observations.is_empty[rows], np.random.default_rng(seed)
    vectors = _centre_responses(observations.vectors[rows], groups, is_empty)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    deviations = norms
    if (
        not is_exchangeable
        and (cell_sizes := np.bincount(cells[rows], ~is_empty)[cells[rows]]).min() > 1
    ):
        residuals = _centre_responses(vectors, cells[rows], is_empty)
        deviations = np.linalg.norm(residuals, axis=1, keepdims=True)
        deviations *= np.sqrt(cell_sizes / (cell_sizes - 1))[:, None]
    scales = np.sqrt(compute_group_means(np.square(norms), prompts))[prompts]
    scaled = vectors / np.where(scales > 0, scales, 1)
    kernel_features = np.hstack([scaled, compute_fourier_features(scaled, rng)])

    unit_groups, unit_prompts = groups[::block_size], prompts[::block_size]

    def average_blocks(values: FloatArray) -> FloatArray:
        means = _centre_responses(values, groups, is_empty).reshape(-1, block_size, values.shape[1])
        return means.mean(axis=1)

    embeddings = average_blocks(kernel_features)
    shape = np.zeros((len(embeddings), _SHAPE_DIMENSION), dtype=np.float32)
    for prompt_rows in np.split(
        unit_prompts.argsort(kind="stable"), np.bincount(unit_prompts).cumsum()[:-1]
    ):
        components = reduce_dimension(embeddings[prompt_rows], _SHAPE_DIMENSION, rng)
        shape[prompt_rows, : components.shape[1]] = components
    emptiness = is_empty[:, None].astype(np.float32)
    emptiness -= compute_group_means(emptiness, groups)[groups]
    settings, setting_index = np.unique(
        observations.setting_index[rows[::block_size]], return_inverse=True
    )
    return Units(
        settings,
        setting_index,
        unit_prompts,
        unit_groups,
        int(block_size),
        reduce_dimension(average_blocks(vectors), _LOCATION_DIMENSION, rng),
        average_blocks(deviations),
        emptiness.reshape(-1, block_size).mean(axis=1, keepdims=True),
        shape,
    )


def compute_fourier_features(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return random Fourier features of several Gaussian kernels, for (n, q) unit-scale points."""
    frequencies = rng.standard_normal((points.shape[1], _FOURIER_FEATURE_COUNT), dtype=np.float32)
    frequencies *= rng.uniform(0.7, 2.8, _FOURIER_FEATURE_COUNT)
    phases = rng.uniform(0, 2 * np.pi, _FOURIER_FEATURE_COUNT).astype(np.float32)
    angles = points.astype(np.float32, copy=False) @ frequencies + phases
    return np.cos(angles) * np.float32(2 / np.sqrt(_FOURIER_FEATURE_COUNT))


def reduce_dimension(values: FloatArray, dimension: int, rng: np.random.Generator) -> FloatArray:
    """Project (n, q) `values` on about their `dimension` leading axes, by subspace iteration."""
    if values.shape[1] <= dimension:
        return values
    basis = rng.standard_normal((values.shape[1], min(dimension, len(values))), dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(values.T @ (values @ basis))[0]
    return values @ basis


def compute_group_means(values: FloatArray, groups: IntArray, count: int = 0) -> FloatArray:
    """Return the mean of (n, k) `values` for each code of (n,) `groups`; 0 for an unused code."""
    sizes = np.bincount(groups, minlength=count)
    weights = (1 / sizes[groups]).astype(values.dtype)
    return (
        csr_array((weights, (groups, np.arange(len(groups)))), (len(sizes), len(groups))) @ values
    )


def _centre_responses(values: FloatArray, groups: IntArray, is_empty: BoolArray) -> FloatArray:
    """Centre the non-empty rows of (n, k) `values` within `groups`, and set the others to 0."""
    codes = 2 * np.unique(groups, return_inverse=True)[1] + is_empty
    # Subtracting a member first makes a constant group exactly 0, free of rounding error.
    members = np.zeros(codes.max() + 1, dtype=int)
    members[codes] = np.arange(len(codes))
    shifted = values - values[members[codes]]
    shifted -= compute_group_means(shifted, codes)[codes]
    shifted[is_empty] = 0
    return shifted


def _rank_within_runs(sorted_codes: IntArray) -> IntArray:
    return np.arange(len(sorted_codes)) - np.searchsorted(sorted_codes, sorted_codes)
