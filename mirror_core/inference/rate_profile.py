"""Where in its range a parameter acts: its rate of change, overall and by another parameter."""

from dataclasses import dataclass, replace

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.geometry.arrays import FloatArray
from mirror_core.inference.model_terms import (
    encode_levels,
)
from mirror_core.inference.parameter_tests import ParameterTest
from mirror_core.inference.peaks import Peak, find_peak, score_heterogeneity
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.inference.step_model import StepModel, Steps
from mirror_core.runtime.result_registry import register_result

_MAX_DRAWN_SEGMENTS, _MAX_CONDITION_LEVELS = 12, 12


@register_result
@dataclass(frozen=True, eq=False)
class RateCurve:
    knots: FloatArray
    """(k + 1,) values of the parameter."""
    rates: FloatArray
    """(k,) change per the whole range, relative to the spread of one setting's responses."""
    band: FloatArray
    """(2, k) pointwise 95% limits."""
    peak: Peak | None


@register_result
@dataclass(frozen=True, eq=False)
class RateProfile:
    overall: RateCurve
    condition: str | None
    """Another parameter whose level changes the curve, if a test shows one."""
    by_level: dict[int, RateCurve]
    """The curve at each level of `condition`, keyed by the first setting that has the level."""


def estimate_rate_profile(
    design: Design, name: str, test: ParameterTest, use_dispersion: bool, alpha: float, seed: int
) -> RateProfile | None:
    """Return None if the numeric parameter `name` has under two levels that can be compared.

    The error rate `alpha` is split between the overall peak and curves that differ by level.
    """
    model = StepModel(design, name, test, use_dispersion, np.random.default_rng(seed))
    fits = [steps for knots in model.list_knots() if (steps := model.fit_steps(knots))]
    if not fits:
        return None
    curves = [_build_curve(steps, alpha / 2 / len(fits)) for steps in fits]
    drawn = next((curve for curve in curves if len(curve.rates) <= _MAX_DRAWN_SEGMENTS), curves[-1])
    overall = next((curve for curve in curves if curve.peak), drawn)

    candidates = {}
    for other in design.parameters if model.has_pure_error else ():
        codes = encode_levels(design, [other])[test.units.settings]
        if other != name and 1 < len(np.unique(codes)) <= _MAX_CONDITION_LEVELS:
            candidates[other] = model.fit_each_level(drawn.knots, codes)
    margins = {}
    for other, levels in candidates.items():
        complete = [steps for steps in levels.values() if len(steps.knots) == len(drawn.knots)]
        if len(complete) > 1:
            margins[other] = score_heterogeneity(complete, alpha / 2 / len(candidates))
    condition = max(margins, key=margins.__getitem__, default=None)
    if condition is None or margins[condition] <= 1:
        return RateProfile(overall, None, {})
    levels = candidates[condition]
    by_level = {}
    for row, steps in levels.items():
        curve = _build_curve(steps, SIGNIFICANCE_LEVEL / len(levels))
        # The true peak of a level that lacks part of the range may lie in that part.
        spans_range = np.ptp(curve.knots) == np.ptp(drawn.knots)
        by_level[int(test.units.settings[row])] = (
            curve if spans_range else replace(curve, peak=None)
        )
    return RateProfile(overall, condition, by_level)


def _build_curve(steps: Steps, alpha: float) -> RateCurve:
    squares = steps.compute_squared_rates()
    limits = squares - np.quantile(steps.simulate_errors(squares), [0.975, 0.025], axis=0)
    rates = np.sqrt(squares.clip(min=0))
    band = np.sqrt(limits.clip(min=0))
    return RateCurve(steps.knots, rates, band, find_peak(steps, alpha))
