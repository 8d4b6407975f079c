"""Gaussian process regression with a Matérn 5/2 ARD kernel, level effects and known noise.

    k(x, x') = amplitude * Matérn(x, x') * exp(-sum_j roughness_j * [x_j != x'_j])

The last factor gives each level of parameter j a random effect that its neighbours do not share.
Hyperparameters are maximum a posteriori estimates, under normal priors on their logarithms.

Reference: Rasmussen and Williams, "Gaussian Processes for Machine Learning", Algorithm 2.1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints
from mirror_core.runtime.result_registry import register_result

_NEIGHBOR_COUNT = 8
_LEVEL_TOLERANCE = 1e-14
# Weak priors, for designs too small to identify the hyperparameters: (mean, sd, lower, upper).
_LENGTH_SCALE_PRIOR = 0.3, 1.5, -3.5, 5.0
_ROUGHNESS_PRIOR = -6.0, 3.0, -16.0, 2.0
_AMPLITUDE_PRIOR = 0.5, 3.0, -12.0, 7.0
_NUGGET_PRIOR = -7.0, 3.0, -16.0, 1.0
_NUGGET_SLOPE_PRIOR = 1.0, 1.5, 0.0, 6.0


class KernelInputs:
    """How each of k points differs from each of m sites."""

    def __init__(self, points: ParameterPoints, sites: ParameterPoints) -> None:
        self.points, self.sites = points, sites
        self.squared_differences = points.compute_squared_differences(sites)

    @cached_property
    def level_axes(self) -> IntArray:
        """The numeric axes whose levels several sites share. On others the nugget is the effect."""
        counts = np.array([len(levels) for levels in self.sites.levels])
        return np.flatnonzero(counts <= len(self.sites) - 2)

    @cached_property
    def level_differences(self) -> FloatArray:
        """(k, m, level axes) 1 where the point and the site have different levels."""
        return (self.squared_differences.take(self.level_axes, axis=2) > _LEVEL_TOLERANCE).astype(
            float
        )

    @cached_property
    def is_between_levels(self) -> BoolArray:
        """(k, numeric axes) whether no site has the point's value."""
        is_between = np.empty(self.points.unit.shape, dtype=bool)
        for axis, levels in enumerate(self.sites.levels):
            differences = levels[:, None] - self.points.unit[:, axis]
            is_between[:, axis] = np.square(differences).min(axis=0) > _LEVEL_TOLERANCE
        return is_between

    @cached_property
    def bridge_shape(self) -> FloatArray:
        """(k, numeric axes) a factor that is 0 at a level and 1 midway between two."""
        fractions = np.zeros(self.points.unit.shape)
        for axis, levels in enumerate(self.sites.levels):
            ranks = np.interp(self.points.unit[:, axis], levels, np.arange(len(levels)))
            fractions[:, axis] = ranks.round(7) % 1
        # The cube root allows for a curve that is steep beside a level, as a logarithm is.
        return np.cbrt(4 * fractions * (1 - fractions))

    @cached_property
    def squared_distances(self) -> FloatArray:
        return _contract_last_axis(
            self.squared_differences, np.ones(self.squared_differences.shape[2])
        )

    @cached_property
    def shepard_weights(self) -> FloatArray:
        """(k, m) inverse-distance weights, which interpolate."""
        weights = 1 / np.square(np.square(self.squared_distances + 1e-6))
        return weights / weights.sum(axis=1, keepdims=True)

    def compute_neighbor_maximum(self, values: FloatArray) -> FloatArray:
        """(k, columns) the maximum of `values` (m, columns) over the sites around each point."""
        count = min(2 ** min(self.sites.unit.shape[1], 3), len(self.sites))
        neighbors = np.argsort(self.squared_distances, axis=1)[:, :count]
        is_site = self.squared_distances.min(axis=1, keepdims=True) <= _LEVEL_TOLERANCE
        return values[np.where(is_site, neighbors[:, :1], neighbors)].max(axis=1)


@register_result
@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """All outputs share one kernel."""

    inverse_squared_lengths: FloatArray
    """(d,)."""
    roughness: FloatArray
    """(level axes,)."""
    amplitude: float
    nugget: FloatArray
    """(m,) variance of a site's deviation from the smooth surface. It is log-linear in
    `log_precision`, because the mode of nearly deterministic responses changes in jumps."""
    noise: FloatArray
    """(m,) sampling variance."""
    precision: FloatArray
    """(m, m) inverse of the covariance of the observations."""
    prior_mean: FloatArray
    residuals: FloatArray
    standardized_errors: FloatArray
    """(m,) squared leave-one-out error over its predicted variance."""
    negative_log_posterior: float

    @classmethod
    def fit(
        cls, inputs: KernelInputs, values: FloatArray, noise: FloatArray, log_precision: FloatArray
    ) -> Self:
        """`values` is (m, outputs), and `noise` (m,) is their mean sampling variance.

        `log_precision` (m,) is the log of the pooled within-site variance over the site's own.
        """
        from scipy.optimize import minimize

        prior_mean = values.mean(axis=0)
        residuals = values - prior_mean
        scale = float(np.square(residuals).mean() + noise.mean()) or 1.0
        noise = noise + 1e-7 * scale
        gram = residuals @ residuals.T / (scale * values.shape[1])
        priors = np.array(
            [_LENGTH_SCALE_PRIOR] * inputs.squared_differences.shape[2]
            + [_ROUGHNESS_PRIOR] * len(inputs.level_axes)
            + [_AMPLITUDE_PRIOR, _NUGGET_PRIOR, _NUGGET_SLOPE_PRIOR]
        )
        # The outputs are correlated, so their effective number is smaller.
        effective_outputs = np.sqrt(values.shape[1])
        optimum = minimize(
            compute_negative_log_posterior,
            priors[:, 0],
            args=(inputs, gram, noise / scale, log_precision, priors.T, effective_outputs),
            jac=True,
            method="L-BFGS-B",
            bounds=priors[:, 2:],
            options={"ftol": 1e-4},
        )
        lengths, roughness, amplitude, nugget = _unpack_theta(optimum.x, inputs, log_precision)
        amplitude, nugget = scale * amplitude, scale * nugget
        kernel = _evaluate_kernel(inputs, lengths, roughness)[0]
        precision = _invert_covariance(amplitude * kernel + np.diag(noise + nugget))[0]
        errors = np.square(precision @ residuals).mean(axis=1) / np.diag(precision)
        return cls(
            *(lengths, roughness, amplitude, nugget, noise, precision),
            *(prior_mean, residuals, errors, float(optimum.fun)),
        )

    def predict(self, inputs: KernelInputs) -> tuple[FloatArray, FloatArray]:
        """The mean (k, outputs) and its error variance per output (k,).

        The posterior variance is rescaled by the leave-one-out errors of nearby sites, because a
        stationary kernel does not suit the whole range.
        """
        kernel = self._compute_covariances(inputs)
        weights = kernel @ self.precision
        mean = self.prior_mean + weights @ self.residuals
        variance = (self.amplitude - np.einsum("km,km->k", weights, kernel)).clip(min=0)
        variance += inputs.shepard_weights @ self.nugget
        # The prior mean is an estimate too, and takes the weight that the sites do not.
        mean_weight = (1 - weights.sum(axis=1, keepdims=True)) / len(self.noise)
        variance += np.square(mean_weight[:, 0]) * self.noise.sum()
        neighbors = self.compute_neighbor_weights(inputs)
        local_error = neighbors @ self.standardized_errors
        if len(self.prior_mean) == 1:
            return mean, variance * local_error.clip(min=1)
        # With many outputs, the error is precise enough to subtract its sampling share.
        noise_share = neighbors @ (self.noise * np.diag(self.precision))
        local_error = (local_error - noise_share) / (1 - noise_share).clip(min=1e-9)
        sampling_variance = np.square(weights + mean_weight) @ self.noise
        return mean, np.maximum(variance * local_error, sampling_variance)

    def compute_site_weights(self, inputs: KernelInputs) -> FloatArray:
        """(k, m) the weight of each site's value in the predicted mean."""
        weights = self._compute_covariances(inputs) @ self.precision
        return weights + (1 - weights.sum(axis=1, keepdims=True)) / len(self.noise)

    def _compute_covariances(self, inputs: KernelInputs) -> FloatArray:
        correlations = _evaluate_kernel(inputs, self.inverse_squared_lengths, self.roughness)[0]
        return self.amplitude * correlations

    def compute_held_out_errors(self, folds: IntArray) -> FloatArray:
        """(m, outputs) each site's residual when its fold is held out; 0 where `folds` is -1."""
        errors, weighted = np.zeros(self.residuals.shape), self.precision @ self.residuals
        for fold in np.unique(folds[folds >= 0]):
            rows = np.flatnonzero(folds == fold)
            errors[rows] = np.linalg.solve(self.precision[np.ix_(rows, rows)], weighted[rows])
        return errors

    def compute_neighbor_weights(self, inputs: KernelInputs) -> FloatArray:
        """(k, m) Nadaraya-Watson weights, with a k-nearest-neighbour bandwidth."""
        distances = _contract_last_axis(inputs.squared_differences, self.inverse_squared_lengths)
        # Single precision suffices for smoothing weights, and its exponential is vectorized.
        squared_distances = distances.astype(np.float32)
        rank = min(_NEIGHBOR_COUNT, squared_distances.shape[1]) - 1
        bandwidths = np.partition(squared_distances, rank, axis=1)[:, rank, None] + 1e-12
        weights = np.exp(squared_distances * (-1.5 / bandwidths))
        return weights / weights.sum(axis=1, keepdims=True)


def compute_negative_log_posterior(
    theta: FloatArray,
    inputs: KernelInputs,
    gram: FloatArray,
    noise: FloatArray,
    log_precision: FloatArray,
    priors: FloatArray,
    effective_outputs: float,
) -> tuple[float, FloatArray]:
    """The objective of the hyperparameters `theta`, up to a constant, and its gradient.

    With K the covariance and G = `gram` the mean of y yᵀ over outputs, twice the negative log
    marginal likelihood is tr(K⁻¹ G) + log det K, and its differential is tr((K⁻¹ - K⁻¹ G K⁻¹) dK).
    """
    lengths, roughness, amplitude, nugget = _unpack_theta(theta, inputs, log_precision)
    kernel, root, decay = _evaluate_kernel(inputs, lengths, roughness)
    precision, log_determinant = _invert_covariance(amplitude * kernel + np.diag(noise + nugget))
    deviance = (precision * gram).sum() + log_determinant
    sensitivity = precision - precision @ gram @ precision
    # The derivative of the kernel with respect to the squared distance is -5/6 (1 + root) decay.
    distance_terms = 5 / 3 * amplitude * sensitivity * (1 + root) * decay
    kernel_terms, nugget_terms = amplitude * sensitivity * kernel, nugget * np.diag(sensitivity)
    gradient = np.concatenate(
        [
            lengths * np.tensordot(distance_terms, inputs.squared_differences, axes=2),
            -roughness * np.tensordot(kernel_terms, inputs.level_differences, axes=2),
            [kernel_terms.sum(), nugget_terms.sum(), nugget_terms @ log_precision],
        ]
    )
    z_scores = (theta - priors[0]) / priors[1]
    return (
        (effective_outputs * deviance + z_scores @ z_scores) / 2,
        effective_outputs * gradient / 2 + z_scores / priors[1],
    )


def _invert_covariance(covariance: FloatArray) -> tuple[FloatArray, float]:
    """The inverse and the log determinant, from one Cholesky factorization."""
    factor = cho_factor(covariance, lower=True, check_finite=False)
    inverse = cho_solve(factor, np.eye(len(covariance)), check_finite=False)
    return inverse, 2 * float(np.log(np.diag(factor[0])).sum())


def _evaluate_kernel(
    inputs: KernelInputs, inverse_squared_lengths: FloatArray, roughness: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The (k, m) correlation, with its scaled distance and its exponential factor."""
    root = np.sqrt(_contract_last_axis(inputs.squared_differences, 5 * inverse_squared_lengths))
    decay = np.exp(_contract_last_axis(inputs.level_differences, -roughness) - root)
    return (1 + root * (1 + root / 3)) * decay, root, decay


def _contract_last_axis(values: FloatArray, weights: FloatArray) -> FloatArray:
    """`values @ weights` for (k, m, d) `values`, as one BLAS call instead of k."""
    point_count, site_count, size = values.shape
    return (values.reshape(point_count * site_count, size) @ weights).reshape(
        point_count, site_count
    )


def _unpack_theta(
    theta: FloatArray, inputs: KernelInputs, log_precision: FloatArray
) -> tuple[FloatArray, FloatArray, float, FloatArray]:
    """Inverse squared lengths, roughness, amplitude and nugget."""
    log_lengths, log_roughness = np.split(theta[:-3], [inputs.squared_differences.shape[2]])
    nugget = np.exp(theta[-2] + theta[-1] * log_precision)
    return np.exp(-2 * log_lengths), np.exp(log_roughness), float(np.exp(theta[-3])), nugget
