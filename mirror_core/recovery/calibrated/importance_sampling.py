"""Adaptive multiple importance sampling (AMIS) of the posterior over settings.

A lattice is followed by Gaussian proposals that are fitted to the tempered posterior. Every sample
is weighted against the mixture of all proposals.

Reference: Cornuet, Marin, Mira and Robert, "Adaptive multiple importance sampling", Scandinavian
Journal of Statistics (2012).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints
from mirror_core.recovery.calibrated.prior import Domain, FixedCoordinates

_INITIAL_SAMPLE_SIZE, _PROPOSAL_SAMPLE_SIZE, _MAX_ITERATIONS = 1700, 400, 12
_TARGET_EFFECTIVE_SIZE = 200
_MAX_REFINED_DOMAINS, _REFINEMENT_MARGIN = 4, 30
# The prior has an atom of about 5% at each end of a range, where settings are often run. Samples
# in a margin beyond the end are clipped to it and given extra weight.
_MARGIN = 0.0125
_MARGIN_WEIGHT = 4


@dataclass(frozen=True, eq=False)
class PosteriorSample:
    points: ParameterPoints
    deviance: FloatArray
    log_weight: FloatArray
    """Log of the prior density over the proposal density."""
    domain_index: IntArray
    in_hull: BoolArray
    is_sampled: BoolArray
    """Whether the point's domain is one that the design samples."""

    @cached_property
    def weights(self) -> FloatArray:
        """Self-normalized importance weights."""
        return softmax(self.log_weight - self.deviance / 2)

    @cached_property
    def sampled_weights(self) -> FloatArray:
        """The weights given that the point lies in a sampled domain."""
        return softmax(np.where(self.is_sampled, self.log_weight - self.deviance / 2, -np.inf))


@dataclass(frozen=True, eq=False)
class _Batch[T]:
    """Samples that lie in a domain's support."""

    cube: FloatArray
    unit: FloatArray
    in_hull: BoolArray
    prediction: T


class PosteriorSampler[T]:
    """`predict` does the part of the likelihood that does not depend on the observation.

    Its result on each domain's lattice is computed once. The domains are equally likely.
    """

    def __init__(
        self, domains: list[Domain], predict: Callable[[ParameterPoints], T], seed: int = 0
    ) -> None:
        self.domains, self.predict, self.seed = domains, predict, seed
        sample_size = max(_INITIAL_SAMPLE_SIZE // len(domains), 100)
        self.lattices = [_build_lattice(domain.rank, sample_size, seed) for domain in domains]
        self._initial_batches: dict[int, _Batch[T]] = {}

    def sample(
        self,
        compute_deviance: Callable[[T], FloatArray],
        fixed: FixedCoordinates | None = None,
        codes: dict[int, int] | None = None,
    ) -> PosteriorSample | None:
        """`fixed` and `codes` constrain columns of the points. None if no domain allows that."""
        runs = []
        for index, (domain, lattice) in enumerate(zip(self.domains, self.lattices, strict=True)):
            if any(domain.codes[column] != code for column, code in (codes or {}).items()):
                continue
            if fixed and not domain.contains_fixed(fixed):
                continue
            evaluate = partial(self._evaluate_samples, domain, fixed or {})
            if not fixed and index not in self._initial_batches:
                self._initial_batches[index] = evaluate(lattice)
            # A constraint on every coordinate leaves one point.
            is_point = len(fixed or {}) == domain.basis.shape[1]
            initial = evaluate(lattice[: 1 if is_point else None]) if fixed else None
            batch = initial or self._initial_batches[index]
            run = _SamplingRun(evaluate, compute_deviance, batch, len(lattice), index)
            runs.append((run, is_point))
        if not runs:
            return None
        runs.sort(key=lambda pair: pair[0].deviance.min())
        least_deviance = runs[0][0].deviance.min()
        for rank, (run, is_point) in enumerate(runs[:_MAX_REFINED_DOMAINS]):
            is_competitive = rank < 2 or run.deviance.min() < least_deviance + _REFINEMENT_MARGIN
            if is_competitive and not is_point:
                run.adapt(self.seed)
        columns = zip(*(run.get_columns() for run, _ in runs), strict=True)
        unit, deviance, log_weight, domain_index, in_hull = map(np.concatenate, columns)
        all_codes = np.array([domain.codes for domain in self.domains])
        is_sampled = np.array([domain.is_sampled for domain in self.domains])[domain_index]
        points = ParameterPoints(unit, all_codes[domain_index])
        return PosteriorSample(points, deviance, log_weight, domain_index, in_hull, is_sampled)

    def _evaluate_samples(
        self, domain: Domain, fixed: FixedCoordinates, cube: FloatArray
    ) -> _Batch[T]:
        cube = cube[(np.abs(cube - 0.5) <= 0.5 + _MARGIN).all(axis=1)]
        points = domain.map_cube(cube, fixed)
        in_hull, is_supported = domain.compute_support(points)
        is_supported = is_supported | bool(fixed)
        unit = domain.to_unit(points[is_supported]).clip(0, 1)
        prediction = self.predict(ParameterPoints(unit, np.tile(domain.codes, (len(unit), 1))))
        return _Batch(cube[is_supported], unit, in_hull[is_supported], prediction)


def _build_lattice(rank: int, sample_size: int, seed: int) -> FloatArray:
    """(samples, rank) a grid on the cube and its margin; random points above three dimensions."""
    if rank == 0:
        return np.zeros((1, 0))
    if rank > 3:
        return np.random.default_rng(seed).uniform(-_MARGIN, 1 + _MARGIN, (2 * sample_size, rank))
    step_count = min(int(sample_size ** (1 / rank)), 165)
    axes = [np.linspace(-0.99 * _MARGIN, 1 + 0.99 * _MARGIN, step_count)] * rank
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, rank)


class _SamplingRun[T]:
    """AMIS in one domain."""

    def __init__(
        self,
        evaluate: Callable[[FloatArray], _Batch[T]],
        compute_deviance: Callable[[T], FloatArray],
        initial: _Batch[T],
        lattice_size: int,
        index: int,
    ) -> None:
        self.evaluate, self.compute_deviance = evaluate, compute_deviance
        self.lattice_size, self.index = lattice_size, index
        self.proposals: list[tuple[FloatArray, FloatArray]] = []
        self.cube, self.unit, self.in_hull = initial.cube, initial.unit, initial.in_hull
        self.deviance = compute_deviance(initial.prediction)
        self.prior_total = self._compute_prior(self.cube).sum()

    def adapt(self, seed: int) -> None:
        """Add proposals until the effective sample size reaches its target."""
        rank, rng = self.cube.shape[1], np.random.default_rng(seed)
        for _ in range(_MAX_ITERATIONS if rank else 0):
            log_weight, temperature = self._compute_log_weights(), 1.0
            weights = softmax(log_weight - self.deviance / 2)
            if _compute_effective_size(weights) >= _TARGET_EFFECTIVE_SIZE:
                return
            # Temper the likelihood until enough samples determine the proposal's covariance.
            while _compute_effective_size(weights) < 3 * rank + 3 and temperature <= 1e6:
                temperature *= 1.5
                weights = softmax(log_weight - self.deviance / (2 * temperature))
            mean = weights @ self.cube
            covariance = (self.cube - mean).T * weights @ (self.cube - mean)
            factor = np.linalg.cholesky((1 + 2 / rank) * covariance + 1e-10 * np.eye(rank))
            draws = rng.standard_normal((_PROPOSAL_SAMPLE_SIZE // 2, rank)) @ factor.T
            self.proposals.append((mean, factor))
            batch = self.evaluate(mean + np.concatenate([draws, -draws]))
            self.cube = np.vstack([self.cube, batch.cube])
            self.unit = np.vstack([self.unit, batch.unit])
            self.in_hull = np.append(self.in_hull, batch.in_hull)
            self.deviance = np.append(self.deviance, self.compute_deviance(batch.prediction))

    def get_columns(self) -> tuple[np.ndarray, ...]:
        domain_index = np.full(len(self.cube), self.index)
        return self.unit, self.deviance, self._compute_log_weights(), domain_index, self.in_hull

    def _compute_prior(self, cube: np.ndarray) -> np.ndarray:
        # The outer points of a coarse lattice already carry the mass of the atoms.
        is_coarse = self.lattice_size < 30 ** cube.shape[1] and cube.shape[1] <= 3
        return (1.0 if is_coarse else _MARGIN_WEIGHT) ** (np.abs(cube - 0.5) > 0.5).sum(axis=1)

    def _compute_log_weights(self) -> np.ndarray:
        rank = self.cube.shape[1]
        uniform = self.lattice_size / (1 + 2 * _MARGIN) ** rank
        mixture = np.full(len(self.cube), uniform)
        for mean, factor in self.proposals:
            whitened = solve_triangular(factor, (self.cube - mean).T, lower=True)
            peak = _PROPOSAL_SAMPLE_SIZE / ((2 * np.pi) ** (rank / 2) * np.prod(np.diag(factor)))
            mixture += peak * np.exp(-np.square(whitened).sum(axis=0) / 2)
        return np.log(uniform / mixture * self._compute_prior(self.cube) / self.prior_total)


def _compute_effective_size(weights: np.ndarray) -> float:
    return float(1 / (weights @ weights))
