"""Piecewise-linear regression of the mean response on one parameter, with a wild bootstrap.

The coefficient of a segment is the step that the mean response takes across it. Its squared norm,
less the bias that sampling adds, gives the rate. A mixture and a shift that both grow linearly have
a constant rate.
"""

from dataclasses import dataclass

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray
from mirror_core.inference.features import Units
from mirror_core.inference.model_terms import (
    build_indicators,
    build_nuisance_basis,
    compute_orthonormal_basis,
)
from mirror_core.inference.parameter_tests import ParameterTest

_BOOTSTRAP_COUNT = 400
_MAX_SEGMENTS, _MAX_SCATTERED_SEGMENTS = 96, 6


@dataclass(frozen=True, eq=False)
class Steps:
    """The k fitted steps between k + 1 `knots`, and bootstrap replicates of their errors."""

    knots: FloatArray
    widths: FloatArray
    """(2, k) as shares of the range, and of the number of levels."""
    directions: FloatArray
    """(k, q) unit vectors."""
    squares: FloatArray
    """(k,) unbiased squared norms."""
    linear_errors: FloatArray
    """(bootstrap, k) the error of a squared norm per unit of the true norm."""
    quadratic_errors: FloatArray
    """(bootstrap, k) its error when the true norm is 0."""

    def compute_squared_rates(self, scale: int = 0) -> FloatArray:
        return self.squares / self.widths[scale] ** 2

    def simulate_errors(self, squared_rates: FloatArray | float, scale: int = 0) -> FloatArray:
        """Return (bootstrap, k) errors of the squared rates, if these are the true ones."""
        norms = np.sqrt(np.maximum(squared_rates, 0)) * self.widths[scale]
        return (norms * self.linear_errors + self.quadratic_errors) / self.widths[scale] ** 2


class StepModel:
    """The means (s, k) of the tested settings, and bootstrap replicates of their errors."""

    def __init__(
        self,
        design: Design,
        name: str,
        test: ParameterTest,
        use_dispersion: bool,
        rng: np.random.Generator,
    ) -> None:
        units = test.units
        self.values = design.settings[name].to_numpy()[units.settings]
        self.positions = design.unit[units.settings, design.numeric.index(name)]
        self.is_set = ~np.isnan(self.values)
        self.levels, first_rows = np.unique(self.values[self.is_set], return_index=True)
        self.level_positions = self.positions[self.is_set][first_rows]
        self.strata = None if test.strata is None else test.strata[units.settings]
        if test.strata is None:
            self.nuisance = build_nuisance_basis(design, name, units.settings)

        residuals, freedom = units.compute_residuals(units.location)
        spread = np.sqrt(units.block_size * np.square(residuals).sum() / max(freedom, 1))
        spread = spread or np.sqrt(np.square(units.location).sum(axis=1).mean()) or 1
        # An empty response lies as far from the others as they lie from each other.
        features = np.hstack([units.location / spread, np.sqrt(2) * units.emptiness])
        features = (units.dispersion / spread if use_dispersion else features).astype(np.float32)
        self.means = units.compute_setting_means(features)
        is_replicated = units.counts > 1
        self.weights = np.sqrt(np.minimum(units.counts, np.median(units.counts)))[:, None]
        self.has_pure_error = test.strata is not None and freedom > 0 and is_replicated.mean() > 0.5
        sign_count = len(features) if self.has_pure_error else len(self.means)
        self.signs = rng.choice(np.float32([-1, 1]), (sign_count, _BOOTSTRAP_COUNT))
        if self.has_pure_error:
            self.mean_errors = self._bootstrap_means(units, features, rng)
            self.mean_errors *= np.sqrt(test.consistency.overdispersion if test.consistency else 1)

    def _bootstrap_means(
        self, units: Units, features: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        """Return (s, bootstrap, k). A setting with a single unit draws from all the residuals."""
        counts = units.counts[units.setting_index, None]
        inflation = np.sqrt(counts / np.maximum(counts - 1, 1)).astype(np.float32)
        residuals = units.compute_residuals(features)[0] * inflation
        errors = np.empty((len(units.counts), _BOOTSTRAP_COUNT, features.shape[1]), np.float32)
        for index, (stop, count) in enumerate(
            zip(units.counts.cumsum(), units.counts, strict=True)
        ):
            rows = slice(stop - count, stop)
            if count > 1:
                errors[index] = self.signs[rows].T @ residuals[rows] / count
            else:
                errors[index] = rng.choice(residuals[counts[:, 0] > 1], _BOOTSTRAP_COUNT)
        return errors

    def list_knots(self) -> list[FloatArray]:
        """Return nested choices of knots among the levels, the finest first."""
        count = min(len(self.levels) - 1, _MAX_SEGMENTS)
        if not self.has_pure_error:
            count = min(count, _MAX_SCATTERED_SEGMENTS, max(len(self.means) // 8, 1))
        counts = [count] if count > 0 else []
        while counts and counts[-1] >= 6:
            counts.append(counts[-1] // 2)
        last = len(self.levels) - 1
        return [
            self.levels[np.linspace(0, last, count + 1).round().astype(int)] for count in counts
        ]

    def fit_each_level(self, knots: FloatArray, codes: IntArray) -> dict[int, Steps]:
        """Fit each of (s,) `codes` on the knots that it has. A key is the code's first index."""
        fits = {}
        for index in np.unique(codes, return_index=True)[1]:
            mask = codes == codes[index]
            own_knots = knots[np.isin(knots, self.values[mask])]
            if len(own_knots) > 1 and (steps := self.fit_steps(own_knots, mask)):
                fits[int(index)] = steps
        return fits

    def fit_steps(self, knots: FloatArray, mask: BoolArray | None = None) -> Steps | None:
        """Fit the settings in (s,) `mask`. Return None if they do not determine every step."""
        rows = np.flatnonzero(self.is_set if mask is None else self.is_set & mask)
        ranks = np.searchsorted(self.levels, knots)
        edges = self.level_positions[ranks]
        ramps = ((self.positions[rows, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)
        if len(rows) < len(knots):
            return None
        weights = self.weights[rows]
        if self.strata is None:
            nuisance = compute_orthonormal_basis(weights * self.nuisance[rows])
        else:
            nuisance = weights * build_indicators(self.strata[rows])
            nuisance /= np.linalg.norm(nuisance, axis=0)
        ramps = weights * ramps - nuisance @ (nuisance.T @ (weights * ramps))
        basis = compute_orthonormal_basis(ramps)
        if basis.shape[1] < ramps.shape[1]:
            return None
        estimator = (np.linalg.pinv(ramps) * weights.T).astype(np.float32)
        steps = estimator @ self.means[rows]
        if self.has_pure_error:
            mean_errors = (
                self.mean_errors if len(rows) == len(self.means) else self.mean_errors[rows]
            )
        else:
            fitted, weighted = np.hstack([nuisance, basis]), weights * self.means[rows]
            freedom = 1 - np.square(fitted).sum(axis=1, keepdims=True)
            if freedom.sum() < len(knots) + 2:
                return None
            residuals = weighted - fitted @ (fitted.T @ weighted)
            residuals /= weights * np.sqrt(freedom.clip(min=0.1))
            mean_errors = self.signs[rows, :, None] * residuals[:, None].astype(np.float32)
        step_errors = np.tensordot(estimator, mean_errors, axes=1)
        squares = np.square(steps).sum(axis=1, dtype=float)
        error_squares = np.square(step_errors).sum(axis=2).T.astype(float)
        bias = error_squares.mean(axis=0)
        directions = steps / np.sqrt(squares.clip(min=1e-30))[:, None]
        linear_errors = 2 * np.einsum("kbq,kq->bk", step_errors, directions.astype(np.float32))
        widths = np.array([np.diff(edges), np.diff(ranks) / np.ptp(ranks)])
        return Steps(knots, widths, directions, squares - bias, linear_errors, error_squares - bias)
