"""Bootstrap tests on fitted rates: for a peak, and for curves that differ between levels.

A peak is named where a scan of windows of segments rejects a constant rate.
"""

from dataclasses import dataclass

import numpy as np

from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.inference.step_model import Steps
from mirror_core.runtime.result_registry import register_result

_MAX_WINDOW_LENGTH = 4
# Squared rates within this ratio count as equal, however precisely they are measured.
_EQUIVALENT_RATIO = 0.7


@register_result
@dataclass(frozen=True)
class Peak:
    value: float
    interval: tuple[float, float]
    """Spans every segment whose rate is not clearly below the highest."""
    is_spike: bool
    """Whether the responses move away just before `value` and move back just after it."""

    def to_json(self) -> dict[str, float | list[float]]:
        return {"value": self.value, "interval": list(self.interval)}


def _find_raised_segments(steps: Steps, alpha: float) -> BoolArray:
    """Scan windows of segments for a mean squared rate above that of the others.

    A window must stand out both per unit and per level, so that no choice of scale creates it.
    """
    count = len(steps.squares)
    lengths = range(1, min(2 * count // 3, _MAX_WINDOW_LENGTH) + 1)
    offsets = np.arange(count)[:, None] - np.arange(count)
    windows = np.hstack([((offsets >= 0) & (offsets < n))[:, : count - n + 1] for n in lengths])
    contrasts = windows / windows.sum(axis=0) - ~windows / (~windows).sum(axis=0)
    is_raised = np.ones(windows.shape[1], dtype=bool)
    for scale in range(2):
        squares = steps.compute_squared_rates(scale)
        null_rate = np.average(squares, weights=steps.widths[scale] ** 2)
        errors = steps.simulate_errors(null_rate, scale)
        scores, null_scores = _studentise(squares @ contrasts, errors @ contrasts, squares.max())
        is_raised &= scores > np.quantile(null_scores.max(axis=1), 1 - alpha)
    return windows[:, is_raised].any(axis=1)


def find_peak(steps: Steps, alpha: float) -> Peak | None:
    count = len(steps.squares)
    if count < 2 or not (is_raised := _find_raised_segments(steps, alpha)).any():
        return None
    squares = steps.compute_squared_rates()
    errors = steps.simulate_errors(squares)
    top = int(np.where(is_raised, squares, -np.inf).argmax())
    deficits, _ = _studentise(squares[top] - squares, errors[:, [top]] - errors, squares[top])
    is_candidate = (deficits < 2) | (squares > _EQUIVALENT_RATIO * squares[top])
    candidates = np.flatnonzero(is_candidate)
    if candidates[0] == 0 and candidates[-1] == count - 1:
        return None
    run_index = np.cumsum(~is_candidate)
    run = np.flatnonzero(is_candidate & (run_index == run_index[top]))
    centre = np.average(run + 0.5, weights=squares[run].clip(min=1e-300))
    # An effect at a single level raises the segments on both sides of it, in opposite directions.
    is_spike = len(run) == len(candidates) == 2 and np.dot(*steps.directions[run]) < -0.8
    centre = round(centre) if is_spike or abs(centre - round(centre)) < 0.25 else centre
    value = float(f"{np.interp(centre, np.arange(count + 1), steps.knots):.12g}")
    low, high = steps.knots[[candidates[0], candidates[-1] + 1]].tolist()
    return Peak(value, (low, high), bool(is_spike))


def score_heterogeneity(fits: list[Steps], alpha: float) -> float:
    """Return the maxT statistic for curves that differ, divided by its critical value."""
    squares = np.array([steps.compute_squared_rates() for steps in fits])
    errors = np.array([steps.simulate_errors(squares.mean(axis=0)) for steps in fits])
    differences = (squares - squares.mean(axis=0)).ravel()
    if np.abs(differences).max() < (1 - _EQUIVALENT_RATIO) / 2 * squares.max():
        return 0.0
    centred_errors = np.hstack(errors - errors.mean(axis=0))
    scores, null_scores = _studentise(differences, centred_errors, squares.max())
    critical_value = np.quantile(np.abs(null_scores).max(axis=1), 1 - alpha)
    return float(np.abs(scores).max() / max(critical_value, 1))


def _studentise(
    estimates: FloatArray, errors: FloatArray, scale: float
) -> tuple[FloatArray, FloatArray]:
    """Divide (k,) `estimates` and (bootstrap, k) `errors` by their standard errors."""
    deviations = errors.std(axis=0) + 1e-4 * abs(scale) + 1e-300
    return estimates / deviations, errors / deviations
