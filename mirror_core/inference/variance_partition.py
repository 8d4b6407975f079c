"""Distance-based variance partitioning: marginal (type II) sums of squares, less noise.

Reference: Anderson (2001), A new method for non-parametric multivariate analysis of variance.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.geometry.arrays import FloatArray
from mirror_core.inference.blocks import Blocks
from mirror_core.inference.model_terms import (
    build_indicators,
    build_smooth_terms,
    compute_orthonormal_basis,
    encode_levels,
)


@dataclass(frozen=True, eq=False)
class VariancePartition:
    distance: FloatArray
    """Per parameter; with `interaction` they sum to 1."""
    location: FloatArray
    """Per parameter, the sum of squares of the mean vectors."""
    dispersion: FloatArray
    """Per parameter, the sum of squares of the dispersions."""
    interaction: float | None
    noise: float | None
    by_prompt: dict[int, float]
    """By prompt index, the root mean square signal of a block."""


def partition_variance(design: Design, blocks: list[Blocks]) -> VariancePartition:
    terms = [_build_main_terms(design, name) for name in design.parameters]
    # Each row holds three sums of squares: distance, location and dispersion.
    main, additive, total = np.zeros((len(terms), 3)), np.zeros(3), np.zeros(3)
    noise, interaction_rank, by_prompt = 0.0, 0, defaultdict(list)
    for prompt in blocks:
        columns = [term[prompt.setting_index] for term in terms]
        additive_basis = _compute_centred_basis(prompt, columns)
        # Without replicates, the residual of the additive model counts as noise.
        has_replicates = prompt.counts.max() > 1
        setting_basis = (
            _compute_centred_basis(prompt, [build_indicators(prompt.setting_index)])
            if has_replicates
            else additive_basis
        )
        variances = _estimate_noise_variances(prompt, setting_basis)
        compute_signal = partial(_compute_signal_squares, prompt, variances)
        for index in range(len(terms)):
            reduced_basis = _compute_centred_basis(prompt, columns[:index] + columns[index + 1 :])
            if reduced_basis.shape[1] < additive_basis.shape[1]:
                main[index] += compute_signal(additive_basis) - compute_signal(reduced_basis)
            else:
                # A confounded parameter has no marginal sum of squares, so it is fitted alone.
                main[index] += compute_signal(_compute_centred_basis(prompt, [columns[index]]))
        additive += compute_signal(additive_basis)
        total += (signal := compute_signal(setting_basis))
        noise += (len(prompt.settings) - 1) * variances[:, 0].mean()
        interaction_rank += setting_basis.shape[1] - additive_basis.shape[1]
        by_prompt[prompt.prompt_index].append(signal[0] / len(prompt.setting_index))

    main = main.clip(min=0)
    interaction = max(total[0] - additive[0], 0.0)
    explained = max(additive[0], 0.0) + interaction
    weights = main[:, 0] / (main[:, 0].sum() or 1)
    interaction_share = float(interaction / explained) if explained else 0.0
    return VariancePartition(
        weights * (1 - interaction_share),
        main[:, 1],
        main[:, 2],
        interaction_share if interaction_rank else None,
        float(noise / (noise + explained)) if noise else None,
        {index: float(np.sqrt(max(np.mean(rounds), 0))) for index, rounds in by_prompt.items()},
    )


def _build_main_terms(design: Design, name: str) -> FloatArray:
    """Return (m, k) indicators if levels recur, as on a grid; otherwise a polynomial."""
    count, parameters = len(design.settings), len(design.parameters)
    levels = len(design.get_levels(name))
    if parameters == 1 or design.one_at_a_time or levels <= max(count / 2, 2):
        return build_indicators(encode_levels(design, [name]))
    return build_smooth_terms(design, name, min(8, count // (3 * parameters)))


def _compute_centred_basis(prompt: Blocks, columns: list[FloatArray]) -> FloatArray:
    stacked = np.column_stack([np.zeros(len(prompt.setting_index)), *columns])
    return compute_orthonormal_basis(stacked - stacked.mean(axis=0))


def _compute_sums_of_squares(prompt: Blocks, directions: FloatArray) -> FloatArray:
    """Return (k, 3) sums of squares along the columns of (u, k) `directions`."""
    return np.column_stack(
        [
            (directions * (prompt.gram @ directions)).sum(axis=0),
            np.square(directions.T @ prompt.means).sum(axis=1),
            np.square(directions.T @ prompt.dispersions),
        ]
    )


def _estimate_noise_variances(prompt: Blocks, fitted: FloatArray) -> FloatArray:
    """Return (u, 3) per-block variances: squared residuals over 1 - leverage (HC2)."""
    residual = np.eye(len(fitted)) - 1 / len(fitted) - fitted @ fitted.T
    squares = _compute_sums_of_squares(prompt, residual)
    degrees_of_freedom = np.diag(residual)[:, None]
    pooled = squares.sum(axis=0) / max(degrees_of_freedom.sum(), 0.1)
    return np.where(degrees_of_freedom > 0.1, squares / degrees_of_freedom.clip(min=0.1), pooled)


def _compute_signal_squares(prompt: Blocks, noise: FloatArray, basis: FloatArray) -> FloatArray:
    return (
        _compute_sums_of_squares(prompt, basis).sum(axis=0) - np.square(basis).sum(axis=1) @ noise
    )
