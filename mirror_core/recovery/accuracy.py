"""Error, coverage and skill over guessing, from recoveries whose true settings are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc, stdtr

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.arrays import BoolArray, FloatArray
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.recovery.results import Recovery, Validation

# With too few sets for a test, an error below this share of the guess's shows skill all the same.
_DECISIVE_ERROR_RATIO = 0.6
_DECISIVE_PROBABILITY = 0.9


def summarize_recoveries(
    method: str,
    design: Design,
    recoveries: Sequence[Recovery],
    is_new_level: BoolArray | None = None,
) -> Validation:
    """`is_new_level` (sets, numeric parameters) marks the values that were held out of the fit.

    With it, the error estimates that of a setting drawn from the whole range: the two end levels
    have half weight (the trapezoidal rule), and cannot lower the error of the new levels.
    """
    truth = _tabulate_settings(design, [recovery.group for recovery in recoveries])
    estimates = _tabulate_settings(design, [recovery.estimate for recovery in recoveries])
    true_unit, estimated_unit = design.to_unit(truth), design.to_unit(estimates)
    rmse, relative_rmse, coverage, unrecoverable = {}, {}, {}, []
    for axis, name in enumerate(design.numeric):
        is_set = (truth[name].notna() & estimates[name].notna()).to_numpy()
        if not is_set.any():
            unrecoverable.append(name)
            continue
        values, estimated = truth[name].to_numpy()[is_set], estimates[name].to_numpy()[is_set]
        errors = np.column_stack([estimated - values, (estimated_unit - true_unit)[is_set, axis]])
        levels = np.array(design.get_levels(name))
        ranks, estimated_ranks = (
            np.interp(x, levels, range(len(levels))) for x in (values, estimated)
        )
        has_skill = _beats_mean_guess(ranks, estimated_ranks)
        squared_errors = np.square(errors).mean(axis=0)
        if is_new_level is not None:
            weights = np.where(np.isin(values, levels[[0, -1]]), 0.5, 1.0)
            squared_errors = np.average(np.square(errors), axis=0, weights=weights)
            is_new = is_new_level[is_set, axis]
            if len(np.unique(values[is_new])) > 1:
                squared_errors = np.maximum(squared_errors, np.square(errors[is_new]).mean(axis=0))
                # Telling the sampled end levels apart says nothing of the values between them.
                is_unrevealed = np.array([name in r.unrevealed for r in recoveries])[is_set]
                if is_unrevealed[is_new].mean() > 0.5:
                    has_skill &= _is_correlated(ranks[is_new], estimated_ranks[is_new])
        rmse[name], relative_rmse[name] = np.sqrt(squared_errors).tolist()
        lower, upper = _tabulate_bounds(design, recoveries)
        coverage[name] = float(
            truth[name].between(lower[name], upper[name])[truth[name].notna()].mean()
        )
        unrecoverable += [] if has_skill else [name]
    unrecoverable += [name for name in design.categories if not _beats_mode_guess(recoveries, name)]
    return Validation(
        method,
        tuple(recoveries),
        rmse,
        relative_rmse,
        coverage if method == "calibrated" else None,
        {name: float((estimates[name] == truth[name]).mean()) for name in design.categories},
        unrecoverable=tuple(name for name in design.parameters if name in unrecoverable),
    )


def compute_half_widths(design: Design, recoveries: Sequence[Recovery]) -> dict[str, float]:
    """The mean half-width of each numeric parameter's intervals, as a share of its range."""
    lower, upper = map(design.to_unit, _tabulate_bounds(design, recoveries))
    means = pd.DataFrame((upper - lower) / 2, columns=design.numeric).mean()
    return {name: float(mean) for name, mean in means.fillna(0.5).items()}


def _beats_mean_guess(values: FloatArray, estimates: FloatArray) -> bool:
    """A one-sided paired t-test of the squared errors against those of guessing the mean."""
    losses, guess_losses = np.square(estimates - values), np.square(values - values.mean())
    if losses.mean() < _DECISIVE_ERROR_RATIO**2 * guess_losses.mean():
        return True
    gains = guess_losses - losses
    if len(gains) < 2 or gains.std() < 1e-9:
        return False
    t_value = gains.mean() / gains.std(ddof=1) * np.sqrt(len(gains))
    return bool(stdtr(len(gains) - 1, -t_value) <= SIGNIFICANCE_LEVEL)


def _is_correlated(values: FloatArray, estimates: FloatArray) -> bool:
    """A one-sided t-test of Pearson's correlation."""
    if len(values) < 3 or estimates.std() < 1e-9:
        return False
    correlation, degrees = np.corrcoef(values, estimates)[0, 1], len(values) - 2
    t_value = correlation * np.sqrt(degrees / max(1 - correlation**2, 1e-12))
    return bool(stdtr(degrees, -t_value) <= SIGNIFICANCE_LEVEL)


def _beats_mode_guess(recoveries: Sequence[Recovery], name: str) -> bool:
    """A one-sided binomial test of the accuracy against that of guessing the commonest level."""
    labels = pd.Series([recovery.group[name] for recovery in recoveries])
    correct_count = sum(recovery.estimate[name] == recovery.group[name] for recovery in recoveries)
    guess_accuracy = labels.value_counts(normalize=True).max()
    probabilities = [
        (recovery.probabilities or {}).get(name, {}).get(str(recovery.group[name]), 0.0)
        for recovery in recoveries
    ]
    if np.mean(probabilities) > max(_DECISIVE_PROBABILITY, guess_accuracy):
        return True
    return bool(bdtrc(correct_count - 1, len(labels), guess_accuracy) <= SIGNIFICANCE_LEVEL)


def _tabulate_settings(design: Design, settings: Sequence[Setting]) -> pd.DataFrame:
    table = pd.DataFrame(settings, columns=design.parameters, index=range(len(settings)))
    return table.astype(dict.fromkeys(design.numeric, float))


def _tabulate_bounds(design: Design, recoveries: Sequence[Recovery]) -> list[pd.DataFrame]:
    intervals = [recovery.interval or {} for recovery in recoveries]
    return [
        _tabulate_settings(
            design, [{n: pair[side] for n, pair in row.items()} for row in intervals]
        )
        for side in (0, 1)
    ]
