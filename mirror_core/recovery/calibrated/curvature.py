"""A prior on the curvature that a parameter with two or three levels cannot reveal.

Between two levels, the mean deviates from the fitted curve as a Brownian bridge does. Its variance
is proportional to the squared change of the mean between those levels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirror_core.geometry.arrays import FloatArray
from mirror_core.recovery.calibrated.gaussian_process import KernelInputs
from mirror_core.runtime.result_registry import register_result

_WEIGHT_BY_LEVEL_COUNT = {2: 1.0, 3: 0.25}


@register_result
@dataclass(frozen=True, eq=False)
class CurvaturePrior:
    squared_steps: FloatArray
    """(numeric axes, outputs) the mean squared change between adjacent levels, weighted by how
    little the number of levels says about curvature."""
    mean_steps: FloatArray
    """(numeric axes, outputs) the mean change along an axis of two levels; zero on other axes."""

    @classmethod
    def fit(cls, inputs: KernelInputs, means: FloatArray, noise: FloatArray) -> Self:
        """`means` is (m, outputs), and `noise` holds their variances, in a broadcastable shape."""
        sites = inputs.sites
        squared_steps = np.zeros((sites.unit.shape[1], means.shape[1]))
        mean_steps = np.zeros_like(squared_steps)
        differs = inputs.squared_differences > 0
        for axis, column in enumerate(sites.unit.T):
            levels, rank = np.unique(column, return_inverse=True)
            is_adjacent = (rank[:, None] + 1 == rank) & (differs.sum(axis=2) == 1)
            if len(levels) in _WEIGHT_BY_LEVEL_COUNT and is_adjacent.any():
                lower, upper = np.nonzero(is_adjacent)
                squares = np.square(means[upper] - means[lower]) - noise[upper] - noise[lower]
                squared_steps[axis] = _WEIGHT_BY_LEVEL_COUNT[len(levels)] * squares.mean(axis=0)
                mean_steps[axis] = (len(levels) == 2) * (means[upper] - means[lower]).mean(axis=0)
        return cls(squared_steps, mean_steps)

    def predict(self, inputs: KernelInputs) -> FloatArray:
        """(k, outputs) the squared steps, times a factor that is 0 at a level and 1 midway."""
        return inputs.bridge_shape @ self.squared_steps

    def predict_step_moments(self, inputs: KernelInputs) -> FloatArray:
        """(k, outputs, outputs) the same for the outer product of each two-level axis's step.

        An unknown monotonic curve between two levels displaces all outputs along that step.
        """
        shape = inputs.bridge_shape
        return np.tensordot(shape, self.mean_steps[:, :, None] * self.mean_steps[:, None], axes=1)
