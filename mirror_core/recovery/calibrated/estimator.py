"""Posterior summaries of one set: point estimate, 95% intervals, likelihood region and verdict."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import UNSET_LABEL, Setting, format_setting
from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.recovery.calibrated.calibration import Calibration
from mirror_core.recovery.calibrated.copies import select_independent_rows
from mirror_core.recovery.calibrated.gaussian_process import KernelInputs
from mirror_core.recovery.calibrated.importance_sampling import PosteriorSample, PosteriorSampler
from mirror_core.recovery.calibrated.observation import Observation, predict_candidates
from mirror_core.recovery.calibrated.parameter_points import ParameterPoints
from mirror_core.recovery.calibrated.parameter_space import ParameterSpace
from mirror_core.recovery.calibrated.prior import list_domains
from mirror_core.recovery.results import MIN_RESPONSES_FOR_VERDICT, Recovery, Region
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option

_UNREVEALED_WIDTH = 0.8
_UNREVEALED_ODDS = 1.5
_TEST_POINT_COUNT = 24
_OUTLIER_COUNT = 5
_SWITCH_MASS, _SWITCH_ODDS = 0.2, 1000
_ALTERNATIVE_COUNT = 600
# On a design of arms, the share of the false-alarm rate for the test of lying on an arm.
_OFF_DESIGN_WEIGHT = 0.3
_TRAINING_OVERLAP_NOTE = Note(
    "training_overlap",
    t"These responses seem to be in the study already, so recovering them is an easier test than "
    t"new ones would be.",
)


@dataclass(frozen=True, eq=False)
class _Posterior:
    responses: ResponseSets
    """Without pseudo-replicates."""
    observation: Observation
    sample: PosteriorSample
    estimate: ParameterPoints


class CalibratedEstimator:
    def __init__(self, calibration: Calibration, design: Design, seed: int = 0) -> None:
        self.calibration, self.design = calibration, design
        self.space = ParameterSpace(design, calibration.scales)
        atom_axes = calibration.likelihood.find_rough_axes() if calibration.likelihood else ()
        self.sampler = PosteriorSampler(
            list_domains(self.space, atom_axes), partial(predict_candidates, calibration), seed
        )
        self.critical_value = float(chdtri(max(self.space.warped.rank, 1), SIGNIFICANCE_LEVEL))

    def recover(self, responses: ResponseSets) -> Recovery:
        """`responses` is one embedded set, with the study's prompt indices."""
        return self.check(responses, None, SIGNIFICANCE_LEVEL)

    def estimate_setting(
        self, responses: ResponseSets, features: FloatArray, has_verdict: bool
    ) -> Recovery:
        """As `recover`, given the responses' `features`, with no region and no notes."""
        posterior = self._sample_posterior(responses, features)
        recovery = replace(self._summarize_posterior(posterior), n=len(responses.set_index))
        return (
            self._add_verdict(recovery, posterior, SIGNIFICANCE_LEVEL) if has_verdict else recovery
        )

    def check(self, responses: ResponseSets, expect: Setting | None, alpha: float) -> Recovery:
        """Test the fit and the expected setting, with a Bonferroni correction for the two."""
        level, posterior = alpha / 2 if expect else alpha, self._sample_posterior(responses)
        sample, copy_count = (
            posterior.sample,
            len(responses.set_index) - posterior.observation.count,
        )
        region = Region(
            self.space.build_settings(sample.points),
            np.exp((sample.deviance.min() - sample.deviance) / 2),
            float(np.exp(-self.critical_value / 2)),
        )
        recovery = replace(
            self._add_verdict(self._summarize_posterior(posterior), posterior, level),
            n=len(responses.set_index),
            region=region,
            notes=self._list_notes(posterior.observation, copy_count),
        )
        if expect is None:
            return recovery
        p_value = self._test_expected_setting(posterior, expect) if expect else None
        if recovery.verdict == "too_little_data":
            return replace(recovery, expected_p_value=p_value)
        passed = recovery.verdict == "fits" and (p_value is None or p_value > level)
        return replace(recovery, passed=passed, expected_p_value=p_value)

    def _sample_posterior(
        self,
        responses: ResponseSets,
        features: FloatArray | None = None,
        may_hold_copies: bool = True,
    ) -> _Posterior:
        observation = Observation(self.calibration, responses, features)
        sample = self.sampler.sample(observation.compute_deviance)
        assert sample is not None  # no coordinate is fixed
        estimate = self._compute_point_estimate(sample, observation)
        if may_hold_copies and observation.count:
            # Copies do not bias the estimate, which says how many of them to expect.
            inputs = KernelInputs(estimate, self.calibration.sites)
            rate = inputs.compute_neighbor_maximum(self.calibration.collision_rates[:, None]).item()
            rows = select_independent_rows(responses, rate)
            if len(rows) < observation.count:
                return self._sample_posterior(responses.take(rows), may_hold_copies=False)
        return _Posterior(responses, observation, sample, estimate)

    def _compute_point_estimate(
        self, sample: PosteriorSample, observation: Observation
    ) -> ParameterPoints:
        """The posterior mean in the most probable sampled domain; the mode if that is unlikely."""
        weights = sample.sampled_weights
        in_domain = sample.domain_index == np.bincount(sample.domain_index, weights).argmax()
        rows = np.flatnonzero(in_domain & sample.in_hull)
        rows = rows if len(rows) else np.flatnonzero(in_domain)
        mode = rows[[sample.deviance[rows].argmin()]]
        unit = np.average(sample.points.unit[rows], axis=0, weights=weights[rows] + 1e-300)
        # Between the only two levels of a switch the curve is unknown, which blurs the mean.
        for axis, levels in enumerate(self.calibration.sites.levels):
            masses = [weights @ (sample.points.unit[:, axis] == end) for end in (0, 1)]
            if len(levels) == 2 and max(masses) > max(_SWITCH_MASS, _SWITCH_ODDS * min(masses)):
                unit[axis] = np.argmax(masses)
        mean = ParameterPoints(unit[None].round(12), sample.points.codes[mode])
        deviance = observation.compute_deviance(predict_candidates(self.calibration, mean))[0]
        mode_deviance = self._compute_nested_deviance(observation, sample.points[mode], mean)
        is_plausible = deviance <= mode_deviance + self.critical_value
        return mean if is_plausible else sample.points[mode]

    def _summarize_posterior(self, posterior: _Posterior) -> Recovery:
        design, sample = self.design, posterior.sample
        estimate = self.space.build_setting(posterior.estimate)
        is_unset = self.space.find_unset(sample.points.codes)
        bounds = _compute_intervals(sample, is_unset, posterior.estimate.unit[0])
        lower, upper = self.space.from_unit(bounds).tolist()
        probabilities = {}
        for name, codes in zip(design.categories, sample.points.codes.T, strict=False):
            levels = self.space.warped.get_levels(name)
            marginal = np.bincount(codes, sample.weights, len(levels)).clip(max=1)
            probabilities[name] = dict(zip(levels, marginal.tolist(), strict=True))
        unrevealed = [
            name
            for name, width in zip(design.numeric, np.ptp(bounds, axis=0), strict=True)
            if width >= _UNREVEALED_WIDTH and estimate[name] is not None
        ]
        unrevealed += [
            name
            for name, marginal in probabilities.items()
            if max(marginal.values()) < _UNREVEALED_ODDS * min(marginal.values())
        ]
        for name in self.space.optional:
            share = min(1.0, float(sample.weights @ is_unset[:, design.numeric.index(name)]))
            probabilities[name] = {UNSET_LABEL: share}
        intervals = zip(design.numeric, zip(lower, upper, strict=True), strict=True)
        return Recovery(
            "calibrated",
            posterior.observation.count,
            estimate,
            interval={name: pair for name, pair in intervals if estimate[name] is not None},
            probabilities=probabilities,
            unrevealed=tuple(unrevealed),
            empty_count=len(posterior.responses.empty),
        )

    def _add_verdict(self, recovery: Recovery, posterior: _Posterior, level: float) -> Recovery:
        responses, observation, sample = (
            posterior.responses,
            posterior.observation,
            posterior.sample,
        )
        has_enough = observation.count >= MIN_RESPONSES_FOR_VERDICT
        p_value, misfit = observation.test_fit(_resample_points(sample, sample.sampled_weights))
        if has_enough and not sample.is_sampled.all():
            gain = sample.deviance[sample.is_sampled].min() - sample.deviance.min()
            # Far from the arms the mean is so uncertain that it can absorb every score.
            free_count = max(len(self.design.numeric), observation.scores.shape[1])
            degrees = max(free_count - self.space.warped.rank, 1)
            off_design = float(chdtrc(degrees, gain)) / _OFF_DESIGN_WEIGHT
            # Off the arms the variance is unknown too, so a mixture needs the stronger evidence.
            is_off_design = misfit == "content" or (misfit == "mixture" and off_design < p_value)
            misfit = "off_design" if is_off_design else misfit
            p_value = min(1.0, p_value / (1 - _OFF_DESIGN_WEIGHT), off_design)
        novelty = self.calibration.novelty
        is_accepted = has_enough and p_value > level
        # The few texts of a mostly empty set are fragments, which need not resemble any other.
        can_test = not is_accepted and observation.count > len(responses.empty)
        if can_test and novelty and novelty.is_unrelated(responses.embedded):
            recovery, misfit = replace(recovery, interval=None, probabilities=None), "unrelated"
            p_value = min(p_value, level)
        if p_value > level:
            if not has_enough:
                return replace(recovery, verdict="too_little_data")
            return replace(recovery, verdict="fits", fit_p_value=p_value)
        worst: tuple[str, ...] = ()
        if responses.texts is not None and observation.count and misfit != "empty":
            order = np.argsort(-observation.compute_outlier_scores(posterior.estimate))
            worst = tuple(dict.fromkeys(responses.texts[order]))[:_OUTLIER_COUNT]
        return replace(
            recovery, verdict="fits_no_setting", fit_p_value=p_value, misfit=misfit, worst=worst
        )

    def _test_expected_setting(self, posterior: _Posterior, expect: Setting) -> float:
        """The p-value of a profile likelihood-ratio test; other parameters are nuisances."""
        design, sampler = self.design, self.sampler
        point = self.space.to_points(pd.DataFrame([design.settings.iloc[0].to_dict() | expect]))
        fixed = {
            column: float(point.unit[0, column])
            for column, name in enumerate(design.numeric)
            if expect.get(name) is not None
        }
        names = (*design.categories, *self.space.optional)
        codes = {column: point.codes[0, column] for column, n in enumerate(names) if n in expect}
        constrained = sampler.sample(posterior.observation.compute_deviance, fixed, codes)
        if constrained is None:
            setting = format_setting(expect)
            raise MirrorError(
                "expected_outside_design",
                t"The expected setting ({setting}) lies outside the settings of the study, so it "
                t"cannot be tested. Fit a study that covers it.",
            )
        # The verdict tests for settings off the arms, so those count only if `expect` is one.
        null_row = np.lexsort([constrained.deviance, ~constrained.is_sampled])[:1]
        null = constrained.points[null_row]
        sample = posterior.sample
        rows = np.flatnonzero(sample.is_sampled | ~constrained.is_sampled[null_row])
        order = np.argsort(sample.deviance[rows])
        best_rows = rows[order[:_ALTERNATIVE_COUNT]]
        points = sample.points[best_rows]
        least_deviance = self._compute_nested_deviance(posterior.observation, points, null)
        excess = constrained.deviance[null_row[0]] - least_deviance
        return float(chdtrc(len(expect), max(excess, 0)))

    def _compute_nested_deviance(
        self, observation: Observation, points: ParameterPoints, null: ParameterPoints
    ) -> float:
        """The least deviance of `points` under the level effects of the one point `null`.

        Only with equal level effects are the models nested, as a likelihood-ratio test requires.
        """
        is_between_levels = KernelInputs(null, self.calibration.sites).is_between_levels
        candidates = predict_candidates(self.calibration, points, is_between_levels)
        return float(observation.compute_deviance(candidates).min())

    def _list_notes(self, observation: Observation, copy_count: int) -> tuple[Note, ...]:
        notes = [_TRAINING_OVERLAP_NOTE] * (observation.training_count > observation.count / 4)
        if copy_count > observation.count / 10:
            notes.append(
                Note(
                    "copies_counted_once",
                    t"Responses repeat more often than the study's do at such a setting, so their "
                    t"copies were not counted as evidence.",
                )
            )
        if self.calibration.prompt_effects is None:
            notes.append(
                Note(
                    "new_prompts",
                    t"The responses do not all name a prompt of the study, so only features that "
                    t"carry across prompts were used.",
                )
            )
        return (*notes, *_describe_scales(self.space))


def _describe_scales(space: ParameterSpace) -> list[Note]:
    """State each scale that was chosen from the data and is not linear."""
    notes = []
    for name, scale in space.scales.items():
        if scale != "linear" and name not in space.design.log:
            wording = "a log scale" if scale == "log" else "a scale that spaces its levels evenly"
            option = Option("log", name)
            notes.append(
                Note(
                    "scale_selected",
                    t"{name} is estimated on {wording}, which fits the responses better than a "
                    t"linear one. {option} sets a log scale throughout.",
                    scale=scale,
                )
            )
    return notes


def _compute_intervals(
    sample: PosteriorSample, is_unset: BoolArray, estimate: FloatArray
) -> FloatArray:
    """(2, d) the union of the equal-tailed credible interval and the profile likelihood interval.

    The first allows for long tails; only the second can contain an end of the range. Both are
    conditional on the parameter being set.
    """
    is_likely = sample.deviance - sample.deviance.min() <= chdtri(1, SIGNIFICANCE_LEVEL)
    bounds = np.zeros((2, len(estimate)))
    for axis, (values, is_set) in enumerate(zip(sample.points.unit.T, ~is_unset.T, strict=True)):
        weights, tails = (
            sample.weights[is_set] + 1e-300,
            [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2],
        )
        credible = np.quantile(values[is_set], tails, weights=weights, method="inverted_cdf")
        included = np.concatenate([credible, values[is_set & is_likely], estimate[[axis]]])
        bounds[:, axis] = included.min(), included.max()
    return bounds


def _resample_points(sample: PosteriorSample, weights: FloatArray) -> ParameterPoints:
    """Systematic resampling."""
    quantiles = (np.arange(_TEST_POINT_COUNT) + 0.5) / _TEST_POINT_COUNT
    return sample.points[np.unique(np.searchsorted(np.cumsum(weights), quantiles))]
