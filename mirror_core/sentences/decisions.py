"""Sentences on outcomes, on the change from a baseline, and on the recommended setting."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from mirror_core.dataset.conditions import Condition, parse_number
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.sentences.formatting import format_list, format_share, parenthesize_setting
from mirror_core.sentences.naming import format_quantity, format_setting_name, get_display_name
from mirror_core.study.cells import list_settings
from mirror_core.study.comparison import Comparison
from mirror_core.study.decision import find_base_setting
from mirror_core.study.onsets import Onset
from mirror_core.study.outcomes import (
    compute_empty_shares,
    compute_outcome,
    find_tracking_axis,
    get_outcome_label,
)
from mirror_core.study.recommendation import Objective, Recommendation
from mirror_core.study.study import Study

_MAX_LISTED_SETTINGS = 3
# A score counts as level only if one-sided tests, with Bonferroni's correction over the settings,
# put its difference under this many standard deviations.
_MAX_LEVEL_DIFFERENCE = 0.5
_OPERATOR_SYMBOLS = {">=": "≥", "<=": "≤", "!=": "≠"}


def format_baseline(study: Study, comparison: Comparison) -> str:
    if comparison.baseline == find_base_setting(study):
        return "the base setting"
    return format_setting_name(study, comparison.baseline)


def describe_verdicts(study: Study, comparison: Comparison) -> str:
    counts: Counter[str] = Counter(change.verdict for change in comparison.settings)
    total = len(comparison.settings)
    phrases = {
        "differs": ("differs", "differ"),
        "equivalent": ("is equivalent", "are equivalent"),
        "undecided": ("is undecided", "are undecided"),
    }
    parts = [
        f"{counts[verdict]:,} {forms[counts[verdict] > 1]}"
        for verdict, forms in phrases.items()
        if counts[verdict]
    ]
    baseline = format_baseline(study, comparison)
    if len(counts) == 1 and total > 1:
        parts = [f"{'both' if total == 2 else 'all'} {phrases[next(iter(counts))][1]}"]
    noun = "setting" if total == 1 else "settings"
    return f"Of {total:,} {noun} compared with {baseline}, {format_list(parts)}."


def describe_onset(study: Study, onset: Onset) -> str:
    name = onset.parameter
    movement = (
        f"{get_display_name(study, name)} {'rises' if onset.direction == 'increasing' else 'falls'}"
    )
    # In a one-at-a-time design, it goes without saying that the others are at the base.
    is_implied = onset.given.items() <= (find_base_setting(study) or {}).items()
    opening = "As" if is_implied else f"At {format_setting_name(study, onset.given)}, as"
    if onset.first_different is None or onset.half_change is None:
        is_settled = all(change.verdict == "equivalent" for change in onset.changes)
        state = "stay equivalent to" if is_settled else "are not shown to differ from"
        return f"{opening} {movement}, the responses {state} the baseline."
    first = format_quantity(study, name, onset.first_different)
    if len(onset.changes) == 1:
        return f"{opening} {movement} to {first}, the responses differ."
    baseline = list_settings(study)[onset.changes[0].baseline_index]
    settings = [baseline, *(change.parameters for change in onset.changes)]
    levels = [float(level) for setting in settings if (level := setting[name]) is not None]
    half = format_quantity(study, name, _round_between_levels(onset.half_change, levels))
    return (
        f"{opening} {movement}, the responses first differ at {first}, and half of their largest "
        f"change is reached near {half}."
    )


def _round_between_levels(value: float, levels: Sequence[float]) -> float:
    """Round to at most a third of the step between the two `levels` that enclose `value`."""
    ordered = np.unique(levels)
    index = np.clip(np.searchsorted(ordered, value), 1, len(ordered) - 1)
    return round(value, -int(np.floor(np.log10((ordered[index] - ordered[index - 1]) / 3))))


def describe_phrases(appeared: Sequence[str], disappeared: Sequence[str]) -> str:
    parts = [
        f"{opening} {format_list([f'“{phrase}”' for phrase in phrases])}."
        for opening, phrases in (("More common:", appeared), ("Less common:", disappeared))
        if phrases
    ]
    return " ".join(parts)


def describe_undecided(study: Study, comparison: Comparison) -> str | None:
    undecided = sorted(
        (change.more_responses, change.index)
        for change in comparison.settings
        if change.more_responses
    )
    if not undecided:
        return None
    (fewest, index), (most, _) = undecided[0], undecided[-1]
    sentence = (
        f"About {fewest:,} more responses at ({format_setting_name(study, index)}), and as many "
        f"at its baseline, would probably give it a verdict."
    )
    if len(undecided) > 1:
        sentence += f" The other undecided settings need up to about {most:,}."
    if len(study.responses.prompts) > 1:
        sentence += " New prompts help more than repeats."
    return sentence


def describe_small_changes(comparison: Comparison) -> str | None:
    """Reconcile "equivalent" with the tests elsewhere that tell the same settings apart."""
    count = sum(
        change.verdict == "equivalent" and change.p_value < SIGNIFICANCE_LEVEL
        for change in comparison.settings
    )
    if not count:
        return None
    return (
        f"At {count:,} of the equivalent settings a change can be detected, but it is smaller "
        f"than the tolerance of {comparison.tolerance:g}."
    )


def describe_level_scores(study: Study, comparison: Comparison) -> list[str]:
    """Name, for each outcome column, the largest change in the responses that it does not show."""
    different = [change for change in comparison.settings if change.verdict == "differs"]
    different.sort(key=lambda change: -change.change)
    sentences = []
    for name in study.responses.outcomes:
        outcome = study.outcomes[name]
        if outcome.is_exact or not different:
            continue
        limit = _MAX_LEVEL_DIFFERENCE * outcome.standard_deviation
        differences = {
            i: outcome.compute_differences(i) for i in {c.baseline_index for c in different}
        }
        level = []
        for change in different:
            difference, error, df = (
                row[change.index] for row in differences[change.baseline_index]
            )
            margin = stdtrit(df, 1 - SIGNIFICANCE_LEVEL / 2) * error
            bound = abs(difference) + stdtrit(df, 1 - SIGNIFICANCE_LEVEL / len(different)) * error
            if abs(difference) <= margin and bound <= limit:
                level.append((change.index, difference - margin, difference + margin))
        if level:
            index, low, high = level[0]
            others = f" The same holds at {len(level) - 1} more." if len(level) > 1 else ""
            scale, unit = (100, " points") if outcome.is_binary else (1, "")
            sentences.append(
                f"At ({format_setting_name(study, index)}) the responses differ from the baseline "
                f"although {get_outcome_label(study, name)} shows no detectable change "
                f"({scale * low:+.2g} to {scale * high:+.2g}{unit}).{others}"
            )
    return sentences


def describe_tracking_axis(study: Study, name: str) -> str | None:
    if (tracking := find_tracking_axis(study, name)) is None:
        return None
    axis, correlation = tracking
    return (
        f"Along axis {axis + 1} of the mirror, {get_outcome_label(study, name)} "
        f"{'rises' if correlation > 0 else 'falls'} (correlation {correlation:.2f})."
    )


def describe_tracking_axes(study: Study) -> list[str]:
    """Describe the outcome columns that an axis tracks."""
    sentences = (describe_tracking_axis(study, name) for name in study.responses.outcomes)
    return list(filter(None, sentences))


def describe_best(study: Study, recommendation: Recommendation) -> str:
    objective, best = recommendation.objective, recommendation.best_index
    conditions = _describe_conditions(study, recommendation)
    label = get_objective_label(study, objective)
    if best is None:
        return f"Nothing qualifies: no settings {conditions or f'have a value of {label}'}."
    value = format_outcome(study, objective.name, objective.means[best])
    superlative = "highest" if objective.maximize else "lowest"
    scope = f"Of the settings that {conditions}, " if conditions else "Of all settings, "
    return (
        f"The recommended setting is {format_setting_name(study, best)}. {scope}"
        f"{label} is {superlative} there ({value})."
    )


def describe_recommendation_details(study: Study, recommendation: Recommendation) -> list[str]:
    """Return the sentences that qualify `describe_best`."""
    objective, best = recommendation.objective, recommendation.best_index
    if best is None:
        return _describe_nearest_misses(study, recommendation)
    sentences, count = [], len(recommendation.qualifying_indices)
    interval = recommendation.interval
    is_exact = interval is not None and interval[0] == interval[1]
    if interval and not is_exact:
        low, high = (format_outcome(study, objective.name, limit) for limit in interval)
        allowance = f", allowing for being the best of {count:,}" if count > 1 else ""
        sentences.append(f"Its 95% interval is {low} to {high}{allowance}.")
    if tied := recommendation.tied_indices:
        label = get_objective_label(study, objective)
        opening = f"Tied with it, at the same {label}" if is_exact else "Statistically tied with it"
        sentences.append(f"{opening}: {_list_settings(study, tied)}.")
    elif count > 1:
        sentences.append("No other candidate is tied with it.")
    if best not in (certain := recommendation.certain_indices):
        sentence = (
            "The recommended setting meets the conditions on average, but sampling noise leaves "
            "that in doubt"
        )
        if certain:
            safer = format_setting_name(study, certain[0])
            sentence += f"; the best setting that clearly meets them is ({safer})"
        sentences.append(f"{sentence}.")
    if share := compute_empty_shares(study)[best]:
        sentences.append(
            f"At this setting, {format_share(share)} of responses are empty or failed."
        )
    if (against := recommendation.against) and len(recommendation.pareto_indices) > 1:
        first, second = (
            f"{'higher' if each.maximize else 'lower'} {get_objective_label(study, each)}"
            for each in (objective, against)
        )
        sentences.append(
            f"The best trade-offs between {first} and {second} are "
            f"{_list_settings(study, recommendation.pareto_indices)}."
        )
    return sentences


def get_objective_label(study: Study, objective: Objective) -> str:
    if objective.name is None:
        return "change from the baseline"
    return get_outcome_label(study, objective.name)


def is_proportion(study: Study, name: str | None) -> bool:
    if (
        name is None
        or name in study.responses.settings.columns
        or name in study.responses.constants
    ):
        return False
    return compute_outcome(study, name).is_binary


def format_outcome(study: Study, name: str | None, value: float) -> str:
    """Format a mean: a proportion as a percentage, and others to four digits with their unit."""
    if not np.isfinite(value):
        return "unknown"
    if name is None:
        return f"{value:.3f}"
    if is_proportion(study, name):
        return format_share(value)
    return format_quantity(study, name, float(f"{value:.4g}") if abs(value) < 1e3 else round(value))


def format_outcome_title(study: Study, name: str) -> str:
    """Return the label and the unit of an outcome, for an axis or a legend."""
    unit = study.presentation.get_unit(name)
    return get_outcome_label(study, name) + (f" ({unit})" if unit else "")


def _describe_conditions(study: Study, recommendation: Recommendation) -> str:
    """Return a plural predicate, such as "have correct ≥ 70%"."""
    limits = format_list([_describe_condition(study, each) for each in recommendation.conditions])
    parts = [f"have {limits}"] if limits else []
    if comparison := recommendation.comparison:
        parts.append(f"are equivalent to {format_setting_name(study, comparison.baseline)}")
    return format_list(parts)


def _describe_condition(study: Study, condition: Condition) -> str:
    name, operand = condition.name, condition.operand
    if condition.operator[0] in "<>":
        operand = format_outcome(study, name, parse_number(name, operand))
    symbol = _OPERATOR_SYMBOLS.get(condition.operator, condition.operator)
    return f"{get_outcome_label(study, name)} {symbol} {operand}"


def _describe_nearest_misses(study: Study, recommendation: Recommendation) -> list[str]:
    """For each limit on an outcome, give the best mean that any setting reaches."""
    sentences = []
    for condition in recommendation.conditions:
        name, direction = condition.name, condition.operator[0]
        if direction in "<>" and name in study.outcomes:
            means = study.outcomes[name].means
            if np.isfinite(means).any():
                index = int(np.nanargmax(means if direction == ">" else -means))
                value = format_outcome(study, name, means[index])
                sentences.append(
                    f"The {'highest' if direction == '>' else 'lowest'} value of "
                    f"{get_outcome_label(study, name)} is {value}, "
                    f"at ({format_setting_name(study, index)})."
                )
    return sentences


def _list_settings(study: Study, indices: Sequence[int]) -> str:
    shown = indices if len(indices) <= _MAX_LISTED_SETTINGS + 1 else indices[:_MAX_LISTED_SETTINGS]
    names = [parenthesize_setting(study, index) for index in shown]
    omitted_count = len(indices) - len(shown)
    return format_list([*names, f"{omitted_count:,} more"] if omitted_count else names)
