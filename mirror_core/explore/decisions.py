"""A comparison and a recommendation as sentences and tables, for every front end."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirror_core.explore.contrasts import distinguishing_phrases
from mirror_core.runtime.memo import memoize
from mirror_core.sentences import decisions as sentences
from mirror_core.study.comparison import Comparison
from mirror_core.study.decision import resolve_decision
from mirror_core.study.onsets import Onset
from mirror_core.study.options import Decision
from mirror_core.study.recommendation import Recommendation
from mirror_core.study.study import Study

_MAX_DESCRIBED_ONSETS = 6
_PHRASE_COUNT = 3


@dataclass(frozen=True, eq=False)
class DecisionSummary:
    headline: str | None
    """None if the study has neither a baseline nor an objective."""
    sentences: list[str]
    comparison: Comparison | None
    recommendation: Recommendation | None
    tables: dict[str, pd.DataFrame]


def summarize_decision(study: Study, include_text: bool = True) -> DecisionSummary:
    """Summarise the study's saved or evident decision. Phrases need `include_text`."""
    decision = resolve_decision(study)
    comparison = study.compare(decision.baseline, decision.tolerance) if decision.baseline else None
    recommendation = compute_recommendation(study, decision)
    lines, tables = [], {}
    if recommendation:
        lines += describe_recommendation(study, recommendation)
        tables["Recommendation"] = tabulate_recommendation(study, recommendation)
    if comparison:
        lines += describe_comparison(study, comparison, include_text)
        tables["Change from the baseline"] = tabulate_comparison(comparison)
    if lines:
        lines += sentences.describe_tracking_axes(study)
    tables["Outcomes"] = tabulate_outcomes(study)
    return DecisionSummary(next(iter(lines), None), lines[1:], comparison, recommendation, tables)


def compute_recommendation(study: Study, decision: Decision) -> Recommendation | None:
    if not (decision.maximize or decision.minimize):
        return None
    return study.recommend(
        maximize=decision.maximize,
        minimize=decision.minimize,
        require=decision.require,
        baseline=decision.baseline if decision.require_equivalence else None,
        tolerance=decision.tolerance,
        against=decision.against,
    )


def describe_recommendation(study: Study, recommendation: Recommendation) -> list[str]:
    return [
        sentences.describe_best(study, recommendation),
        *sentences.describe_recommendation_details(study, recommendation),
    ]


def describe_comparison(
    study: Study, comparison: Comparison, include_text: bool = True
) -> list[str]:
    lines = [sentences.describe_verdicts(study, comparison)]
    onsets = comparison.onsets
    if len(onsets) > _MAX_DESCRIBED_ONSETS:
        indices = np.linspace(0, len(onsets) - 1, _MAX_DESCRIBED_ONSETS - 1).round().astype(int)
        onsets = tuple(onsets[index] for index in indices)
    for onset in onsets:
        phrases = (
            sentences.describe_phrases(*find_onset_phrases(study, onset)) if include_text else ""
        )
        lines.append(f"{sentences.describe_onset(study, onset)} {phrases}".strip())
    lines += sentences.describe_level_scores(study, comparison)
    caveats = (
        sentences.describe_small_changes(comparison),
        sentences.describe_undecided(study, comparison),
    )
    return [*lines, *filter(None, caveats)]


def find_onset_phrases(study: Study, onset: Onset) -> tuple[list[str], list[str]]:
    """Return the phrases that came and that went, at the most changed level that still answers."""
    answered = [
        change
        for change in onset.changes
        if change.verdict == "differs"
        and change.empty_share <= 0.5
        and change.baseline_index < len(study.responses)
    ]
    if not answered or study.responses.texts is None:
        return [], []
    change = max(answered, key=lambda change: change.change)
    return _find_phrases(study, change.baseline_index, change.index)


@memoize()
def _find_phrases(study: Study, baseline: int, setting: int) -> tuple[list[str], list[str]]:
    sets = study.responses
    prompts = [set(sets.prompt_index[sets.get_rows(index)]) for index in (baseline, setting)]
    if prompts[0].isdisjoint(prompts[1]):
        return [], []
    table = distinguishing_phrases(study, baseline, setting, _PHRASE_COUNT)
    appeared, disappeared = (table["phrase"][table["side"] == side].tolist() for side in "ba")
    return appeared, disappeared


def tabulate_comparison(comparison: Comparison) -> pd.DataFrame:
    changes = comparison.settings
    results = {
        "change": [change.change for change in changes],
        "low": [change.interval[0] for change in changes],
        "high": [change.interval[1] for change in changes],
        "verdict": [change.verdict for change in changes],
        "more responses": [change.more_responses or np.nan for change in changes],
    }
    if any(change.empty_share for change in changes):
        results["empty share"] = [change.empty_share for change in changes]
    return _join_columns(pd.DataFrame([change.parameters for change in changes]), results)


def tabulate_recommendation(study: Study, recommendation: Recommendation) -> pd.DataFrame:
    """List the qualifying settings, best first."""
    rows = list(recommendation.qualifying_indices)
    ranks = dict.fromkeys(rows[:1], "best") | dict.fromkeys(recommendation.tied_indices, "tied")
    results: dict[str, object] = {"rank": [ranks.get(index, "") for index in rows]}
    for objective in filter(None, (recommendation.objective, recommendation.against)):
        if objective.name not in study.responses.settings.columns:
            results |= _list_estimates(
                objective.name or "change", objective.means[rows], objective.intervals[rows]
            )
    if recommendation.against:
        results["Pareto front"] = np.isin(rows, recommendation.pareto_indices)
    return _join_columns(study.responses.all_settings.iloc[rows], results)


def tabulate_outcomes(study: Study) -> pd.DataFrame:
    results: dict[str, object] = {}
    for name, outcome in study.outcomes.items():
        results |= _list_estimates(name, outcome.means, outcome.intervals)
    return _join_columns(study.responses.all_settings, results)


def _list_estimates(name: str, means: np.ndarray, intervals: np.ndarray) -> dict[str, object]:
    if (intervals[:, 0] == intervals[:, 1]).all():
        return {name: means}
    return {name: means, f"{name} low": intervals[:, 0], f"{name} high": intervals[:, 1]}


def _join_columns(settings: pd.DataFrame, results: dict[str, object]) -> pd.DataFrame:
    """Put `results` beside `settings`, renaming any that has the name of a parameter."""
    table = pd.DataFrame(results).rename(columns={name: f"{name} (result)" for name in settings})
    return pd.concat([settings.reset_index(drop=True), table], axis=1)
