"""The best setting for an outcome under conditions, its statistical ties, and a Pareto front."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mirror_core.dataset.conditions import (
    Condition,
    parse_condition,
    resolve_name,
    tabulate_parameters,
)
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.arrays import BoolArray, FloatArray, IntArray
from mirror_core.inference.outcomes import Outcome
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.inference.ranking import find_pareto_front, select_best_subset
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.study.cells import list_settings
from mirror_core.study.comparison import Comparison
from mirror_core.study.data import StudyData
from mirror_core.study.outcomes import (
    OutcomeTable,
    compute_empty_shares,
    convert_parameter_to_outcome,
)

_MAX_EMPTY_SHARE = 0.5
# Names only propose a direction, which every result states.
_COST_PATTERN = re.compile(
    r"cost|price|latenc|size|memory|loss|error|perplex|toxic|halluc|refus|empty|fail|duration"
    r"|(?<![a-z])(time|seconds|ms|mb|gb|usd)(?![a-z])",
    re.IGNORECASE,
)
_SCORE_PATTERN = re.compile(
    r"score|correct|accura|reward|quality|rating|success|recall|precision|bleu|rouge|match"
    r"|(?<![a-z])(acc|pass|passed|win|f1)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Objective:
    name: str | None
    """An outcome or a numeric parameter; None for the change from the baseline."""
    maximize: bool
    means: FloatArray
    """(M,) at `responses.all_settings`."""
    intervals: FloatArray
    """(M, 2)."""

    @property
    def scores(self) -> FloatArray:
        """(M,) higher is better. Rounded, so that equal means are equal in every bit."""
        means = np.array([float(f"{mean:.12g}") for mean in self.means])
        return means if self.maximize else -means

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "direction": "maximize" if self.maximize else "minimize"}


@dataclass(frozen=True, eq=False)
class Recommendation:
    """Indices are rows of `responses.all_settings`."""

    objective: Objective
    against: Objective | None
    """The second objective of the Pareto front."""
    conditions: tuple[Condition, ...]
    comparison: Comparison | None
    settings: tuple[Setting, ...]
    qualifying_indices: tuple[int, ...]
    """The settings that meet the conditions, best first."""
    tied_indices: tuple[int, ...] = ()
    pareto_indices: tuple[int, ...] = ()
    interval: tuple[float, float] | None = None
    """For the best setting's mean, simultaneous over the qualifying settings (Bonferroni)."""
    certain_indices: tuple[int, ...] = ()
    """The qualifying settings whose whole intervals meet the conditions, best first."""

    @property
    def best_index(self) -> int | None:
        return self.qualifying_indices[0] if self.qualifying_indices else None

    @property
    def best(self) -> Setting | None:
        return None if self.best_index is None else self.settings[self.best_index]

    @property
    def tied(self) -> list[Setting]:
        """The other settings that could be the best one."""
        return [self.settings[index] for index in self.tied_indices]

    @property
    def pareto(self) -> list[Setting]:
        return [self.settings[index] for index in self.pareto_indices]

    def to_json(self) -> dict[str, Any]:
        best = self.best_index
        return {
            "best": self.best,
            "tied": self.tied,
            "pareto": self.pareto,
            "mean": None if best is None else float(self.objective.means[best]),
            "interval": self.interval,
            "objective": self.objective.to_json(),
            "against": self.against.to_json() if self.against else None,
            "qualifying_count": len(self.qualifying_indices),
            "notes": self.comparison.notes if self.comparison else (),
        }


def recommend_setting(
    study: StudyData,
    maximize: str | None,
    minimize: str | None,
    require: Sequence[str],
    against: str | None,
    comparison: Comparison | None,
) -> Recommendation:
    """Rank the settings whose means meet `require` and that `comparison` finds equivalent."""
    sets = study.responses
    if (maximize is None) == (minimize is None):
        raise MirrorError(
            "one_objective_required",
            t"Give exactly one of {Option('maximize')} and {Option('minimize')}. Name the second "
            t"outcome of a Pareto front with {Option('against')}.",
        )
    name = resolve_name(maximize or minimize or "", list_objectives(study), "outcome")
    outcome = _get_outcome(study, name)
    objective = Objective(name, maximize is not None, outcome.means, outcome.intervals)
    names = [*OutcomeTable(study), *sets.settings.columns, *sets.constants]
    conditions = tuple(parse_condition(text, names).replace_labels(sets) for text in require)
    second = _select_second_objective(study, name, against, conditions, comparison)

    qualifies, is_certain = _evaluate_conditions(study, conditions)
    if comparison:
        equivalent = [each.index for each in comparison.settings if each.verdict == "equivalent"]
        qualifies &= np.isin(np.arange(len(qualifies)), [*equivalent, *comparison.baseline_indices])
    scores = objective.scores
    second_scores = np.nan_to_num(second.scores, nan=-np.inf) if second else np.zeros(len(scores))
    order = np.lexsort([compute_empty_shares(study), -second_scores, -scores])
    ranked = order[(qualifies & np.isfinite(scores))[order]]
    if limit := _limit_empty_share(study, ranked, [name, *(each.name for each in conditions)]):
        conditions += (limit,)
        meets_conditions, is_certain = _evaluate_conditions(study, conditions)
        ranked = ranked[meets_conditions[ranked]]
    settings = tuple(list_settings(study))
    if not len(ranked):
        return Recommendation(objective, second, conditions, comparison, settings, ())

    is_tied = select_best_subset(outcome, ranked, 1 if objective.maximize else -1)
    front = find_pareto_front(np.column_stack([scores, second_scores])[ranked])
    low, high = outcome.compute_intervals(SIGNIFICANCE_LEVEL / len(ranked))[ranked[0]].tolist()
    return Recommendation(
        objective,
        second,
        conditions,
        comparison,
        settings,
        tuple(ranked.tolist()),
        tuple(ranked[is_tied][1:].tolist()),
        tuple(ranked[front].tolist()),
        (low, high) if np.isfinite(low) else None,
        tuple(ranked[is_certain[ranked]].tolist()),
    )


def list_objectives(study: StudyData) -> list[str]:
    """Return the outcomes, followed by the numeric parameters."""
    return [*OutcomeTable(study), *study.responses.settings.select_dtypes("number").columns]


def propose_direction(name: str) -> bool | None:
    """Return whether `name` reads as something to maximize; None if it gives no hint."""
    if _COST_PATTERN.search(name) or "incorrect" in name.lower():
        return False
    return True if _SCORE_PATTERN.search(name) else None


def _get_outcome(study: StudyData, name: str) -> Outcome:
    outcomes = OutcomeTable(study)
    return outcomes[name] if name in outcomes else convert_parameter_to_outcome(study, name)


def _evaluate_conditions(
    study: StudyData, conditions: Sequence[Condition]
) -> tuple[BoolArray, BoolArray]:
    """Return the (M,) masks of the settings whose means, and whose intervals, meet `conditions`."""
    sets, outcomes = study.responses, OutcomeTable(study)
    parameters = tabulate_parameters(sets)
    qualifies, is_certain = np.ones((2, len(parameters)), dtype=bool)
    for condition in conditions:
        if condition.name in outcomes:
            outcome = outcomes[condition.name]
            qualifies &= condition.evaluate(pd.Series(outcome.means))
            # Where no response at all is empty, a limit on their share is not in doubt.
            if condition.operator[0] in "<>" and np.nanmax(np.abs(outcome.means), initial=0):
                for limits in outcome.intervals.T:
                    is_certain &= condition.evaluate(pd.Series(limits))
        else:
            qualifies &= condition.evaluate(parameters[condition.name], require_levels=True)
    return qualifies, is_certain


def _limit_empty_share(study: StudyData, ranked: IntArray, names: list[str]) -> Condition | None:
    """Return a condition against a best setting that mostly fails, and so is short and cheap.

    None if the user's `names` include the share of empty responses, or no setting would remain.
    """
    outcomes = OutcomeTable(study)
    *_, name = outcomes  # `empty_share`, with any prefix that keeps it apart from a column.
    if name in names or not len(ranked) or not len(study.responses.empty):
        return None
    shares = outcomes[name].means[ranked]
    is_needed = shares[0] > _MAX_EMPTY_SHARE >= shares.min()
    return Condition(name, "<=", str(_MAX_EMPTY_SHARE)) if is_needed else None


def _select_second_objective(
    study: StudyData,
    first: str,
    against: str | None,
    conditions: Sequence[Condition],
    comparison: Comparison | None,
) -> Objective | None:
    """Use `against`, else a required outcome, the change, or a column with a known direction."""
    names = list_objectives(study)
    directions = {
        condition.name: condition.operator[0] == ">"
        for condition in conditions
        if condition.operator[0] in "<>" and condition.name in OutcomeTable(study)
    }
    if against is not None:
        prefix, _, rest = against.partition(":")
        has_prefix = against not in names and prefix in ("max", "min")
        name = resolve_name(rest if has_prefix else against, names, "outcome")
        maximize = prefix == "max" if has_prefix else directions.get(name, propose_direction(name))
        if maximize is None:
            raise MirrorError(
                "unknown_direction",
                t"Say whether more {name} is better: {Option('against', 'max:' + name)} or "
                t"{Option('against', 'min:' + name)}.",
            )
        directions = {name: maximize}
    elif comparison and not directions.keys() - {first}:
        return _build_change_objective(comparison, len(study.responses.all_settings))
    else:
        # A cost is more often traded against a score than against another cost.
        columns = sorted(
            study.responses.outcomes,
            key=lambda name: propose_direction(name) == propose_direction(first),
        )
        for name in columns:
            if (maximize := propose_direction(name)) is not None:
                directions.setdefault(name, maximize)
        directions.pop(first, None)
    for name, maximize in directions.items():
        outcome = _get_outcome(study, name)
        return Objective(name, maximize, outcome.means, outcome.intervals)
    return None


def _build_change_objective(comparison: Comparison, setting_count: int) -> Objective:
    table = np.full((setting_count, 3), np.nan)
    table[list(comparison.baseline_indices)] = 0
    for change in comparison.settings:
        table[change.index] = change.change, *change.interval
    return Objective(None, False, table[:, 0], table[:, 1:])
