"""The decision that a study opens with: its saved one, completed by what the data makes evident."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from statistics import mode

from mirror_core.dataset.conditions import parse_condition, tabulate_parameters
from mirror_core.dataset.settings import UNSET_LABEL, Setting
from mirror_core.runtime.errors import MirrorError
from mirror_core.study.cells import list_settings
from mirror_core.study.comparison import match_baselines, resolve_baseline
from mirror_core.study.data import StudyData
from mirror_core.study.options import Decision
from mirror_core.study.recommendation import list_objectives, propose_direction

_BASELINE_LABELS = frozenset(
    {UNSET_LABEL, "baseline", "base", "control", "default", "none", "off", "original"}
)


def resolve_decision(study: StudyData) -> Decision:
    """Return `study.decision` with defaults for the parts that are absent or no longer apply."""
    decision, sets = study.decision, study.responses
    candidates = filter(None, [decision.baseline, *_list_evident_baselines(study)])
    baseline = next((each for each in candidates if is_usable_baseline(study, each)), None)
    decision = replace(
        decision,
        baseline=baseline and resolve_baseline(study, baseline),
        require_equivalence=decision.require_equivalence and baseline == decision.baseline,
    )
    objectives = list_objectives(study)
    if (decision.maximize or decision.minimize) in objectives and _succeeds(
        lambda: _validate_conditions(study, decision.require, objectives)
    ):
        return decision
    decision = Decision(decision.baseline, decision.tolerance)
    # Without a condition, the cheapest setting is no advice; the best score is.
    scores = (name for name in sets.outcomes if propose_direction(name))
    return replace(decision, maximize=next(scores, None))


def propose_decision(study: StudyData) -> Decision:
    """As `resolve_decision`, with a proposed baseline if the study has no evident one."""
    decision = resolve_decision(study)
    return replace(decision, baseline=decision.baseline or propose_baseline(study))


def propose_baseline(study: StudyData) -> Setting:
    """Return a baseline for a study with no evident one: an end of its most varied parameter."""
    sets = study.responses
    name = sets.settings.nunique().idxmax()
    level = sets.settings[name].min() if name in sets.settings.select_dtypes("number") else None
    first = sets.get_setting(0)
    baseline: Setting = {name: first[name] if level is None else float(level)}
    return baseline if is_usable_baseline(study, baseline) else first


def find_base_setting(study: StudyData) -> Setting | None:
    """Return the setting from which each other one differs in one of several parameters."""
    settings = list_settings(study)
    base = {name: mode(setting[name] for setting in settings) for name in settings[0]}
    distances = [sum(setting[name] != base[name] for name in base) for setting in settings]
    return base if len(base) > 1 and (min(distances), max(distances)) == (0, 1) else None


def is_usable_baseline(study: StudyData, baseline: Setting) -> bool:
    return _succeeds(lambda: match_baselines(study, resolve_baseline(study, baseline)))


def _list_evident_baselines(study: StudyData) -> Iterator[Setting]:
    """Yield an ablation's base, then unset levels, labels such as "control", and a zero."""
    if base := find_base_setting(study):
        yield base
    settings = study.responses.settings
    numeric = settings.select_dtypes("number")
    for name in numeric.columns[numeric.isna().any()]:
        yield {name: None}
    for name in settings.columns.difference(numeric.columns, sort=False):
        levels = settings[name].unique()
        yield from ({name: level} for level in levels if level.casefold() in _BASELINE_LABELS)
    zeros: Setting = {name: 0.0 for name in numeric if (numeric[name] == 0).any()}
    # With a zero in several parameters, the data does not say which one means "off".
    if len(zeros) == 1:
        yield zeros


def _validate_conditions(
    study: StudyData, conditions: Iterable[str], objectives: Iterable[str]
) -> None:
    """Raise `MirrorError` if a condition names a column or a level that `study` lacks."""
    parameters = tabulate_parameters(study.responses)
    for text in conditions:
        condition = parse_condition(text, [*objectives, *parameters])
        if condition.name in parameters:
            condition.evaluate(parameters[condition.name], require_levels=True)


def _succeeds(action: Callable[[], object]) -> bool:
    try:
        action()
    except MirrorError:
        return False
    return True
