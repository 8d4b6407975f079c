"""Sentences on the parameters' effects. Each states the result of a test."""

import numpy as np

from mirror_core.inference.effects import Effect
from mirror_core.inference.peaks import Peak
from mirror_core.runtime.labels import shorten_labels
from mirror_core.sentences.formatting import format_list
from mirror_core.sentences.naming import format_quantity, get_display_name
from mirror_core.study.study import Study

_MAX_NAMED_LEVELS, _MAX_NAMED_PARAMETERS, _MAX_LABEL_LENGTH = 3, 5, 60
# Below this share, a parameter is described by its effect within the dominant category.
_MIN_STATED_SHARE = 0.05
_ACTION_PHRASES = {
    "moves": "mainly changes what the responses say",
    "spreads": "mainly changes how varied the responses are",
    "moves and spreads": "changes both what the responses say and how varied they are",
    "reshapes": "changes the responses in ways other than their average or their variety",
    "empties": "changes how often the response is empty",
}


def rank_parameters(study: Study) -> list[str]:
    """Return the detected parameters by descending share, followed by the others."""
    effects = study.effects.parameters
    detected = [name for name in effects if effects[name].detected]
    detected.sort(key=lambda name: -effects[name].share)
    return [*detected, *(name for name in effects if name not in detected)]


def format_effect_share(study: Study, name: str | None) -> str:
    """Format the share of `name`, or for None the remainder, rounded so that all sum to 100%."""
    effects = study.effects
    shares = [
        *(effect.share for effect in effects.parameters.values()),
        effects.interaction_share or 0,
    ]
    index = [*effects.parameters, None].index(name)
    if shares[index] < 0.01:
        return "under 1%"
    if 0.99 < shares[index] < 1:
        return "over 99%"
    percentages, remainders = np.divmod(100 * np.array(shares), 1)
    percentages[np.argsort(-remainders)[: round(remainders.sum())]] += 1
    return f"{percentages[index]:.0f}%"


def summarise_effect(effect: Effect) -> str:
    """Return a few words for a table or a bar."""
    if effect.p_value is None:
        return "cannot be tested"
    if effect.irregular:
        return "irregular" if effect.detected else "no consistent effect"
    return effect.action or "no detectable effect"


def describe_parameter(study: Study, name: str) -> str:
    effects, label = study.effects, get_display_name(study, name)
    effect = effects.parameters[name]
    if effect.p_value is None:
        return f"{label} cannot be tested: the design does not vary it enough apart from the rest."
    if effect.action is None:
        return f"{label} has no {_get_missing_quality(study, [name])} effect."
    if effect.irregular:
        return f"{label} changes the responses irregularly: its values differ, with no trend."
    action = _ACTION_PHRASES[effect.action]
    if effect.changes_empty_share and effect.action != "empties":
        action += ", as well as how often they are empty"
    if _is_overshadowed(study, name):
        category = get_display_name(study, effects.dominant_category or "")
        return f"{label} {action}, though far less than {category} does."
    if len(effects.parameters) == 1 or effect.action == "empties":
        return f"{label} {action}."
    return f"{label} accounts for {format_effect_share(study, name)} of the change, and {action}."


def describe_effect_within(study: Study, name: str) -> str | None:
    """State the effect of `name` at each level of the dominant category; None without one."""
    category = study.effects.dominant_category
    by_level = {row: each[name] for row, each in study.effects.within.items() if name in each}
    detected = {row: effect for row, effect in by_level.items() if effect.detected}
    if category is None or not detected:
        return None
    label, category_label = get_display_name(study, name), get_display_name(study, category)
    levels = _name_levels(study, category, list(detected))
    scope = f"Within each {category_label}"
    if len(detected) < len(by_level):
        scope = f"Within {category_label} {_format_some(levels, _MAX_NAMED_LEVELS)}"
    sizes = [effect.size for effect in detected.values() if effect.size]
    change = "changes the responses"
    if len(sizes) == len(detected):
        span = " to ".join(dict.fromkeys(f"{size:.2g}" for size in (min(sizes), max(sizes))))
        change = f"moves the responses by about {span} standard deviations"
    rest = "; in the rest it has no detectable effect" if len(detected) < len(by_level) else ""
    return f"{scope}, {label} {change}{rest}."


def describe_sensitivity(study: Study, name: str) -> str | None:
    """State where `name` changes the responses most; None unless it has a curve of rates."""
    profile, label = study.effects.parameters[name].profile, get_display_name(study, name)
    if profile is None or len(profile.overall.rates) < 2:
        return None
    overall = profile.overall.peak
    peaks = {row: curve.peak for row, curve in profile.by_level.items() if curve.peak}
    condition = profile.condition or ""
    condition_label = get_display_name(study, condition)
    rows_by_range: dict[str, list[int]] = {}
    for row, peak in peaks.items():
        rows_by_range.setdefault(_format_peak(study, name, peak), []).append(row)
    if (
        overall
        and all(_overlap(peak, overall) for peak in peaks.values())
        and len(rows_by_range) < 2
    ):
        rows_by_range = {}
    if rows_by_range:
        clauses = [
            f"{where} when {condition_label} is "
            + " or ".join(_name_levels(study, condition, rows)[:_MAX_NAMED_LEVELS])
            for where, rows in list(rows_by_range.items())[:_MAX_NAMED_LEVELS]
        ]
        return f"{label} changes the responses most {', and '.join(clauses)}."
    if overall:
        dependence = f", by an amount that depends on {condition_label}" if condition else ""
        return (
            f"{label} changes the responses most {_format_peak(study, name, overall)}{dependence}."
        )
    if condition:
        return f"How fast {label} changes the responses depends on {condition_label}."
    return f"No part of the range of {label} stands out from the rest."


def describe_peak(study: Study, name: str) -> str | None:
    """Return `describe_sensitivity` if a test locates a peak, overall or at some level."""
    profile = study.effects.parameters[name].profile
    curves = [profile.overall, *profile.by_level.values()] if profile else []
    return describe_sensitivity(study, name) if any(curve.peak for curve in curves) else None


def describe_main_effects(study: Study) -> list[str]:
    """Summarize which parameter matters and where, in at most two sentences."""
    effects, ranked = study.effects.parameters, rank_parameters(study)
    first, *others = ranked
    if not effects[first].detected:
        return [describe_missing_effects(study)]
    location = describe_peak(study, first)
    if not others:
        return [describe_parameter(study, first), *filter(None, [location])]
    overshadowed = [name for name in others if _is_overshadowed(study, name)]
    if overshadowed and (within := describe_effect_within(study, overshadowed[0])):
        return [describe_parameter(study, first), within]
    detected = [name for name in ranked if effects[name].detected]
    label, share = get_display_name(study, first), format_effect_share(study, first)
    opening = f"{label} accounts for {share} of the change"
    shares = [
        f"{get_display_name(study, name)} for {format_effect_share(study, name)}"
        for name in detected[1:_MAX_NAMED_PARAMETERS]
    ]
    clauses = [format_list([opening, *shares]), *_describe_undetected(study)]
    if location or len(detected) > 1:
        return ["; ".join(clauses) + ".", *filter(None, [location])]
    return [describe_parameter(study, first), "; ".join(clauses[1:]) + "."]


def describe_missing_effects(study: Study) -> str:
    """Describe a study in which no parameter is detected."""
    clauses = "; ".join(_describe_undetected(study))
    is_tested = all(effect.p_value is not None for effect in study.effects.parameters.values())
    if is_tested and _differs_irregularly(study):
        return f"The settings differ irregularly: {clauses}."
    return f"{clauses}."


def describe_effects(study: Study) -> list[str]:
    """Return every sentence on the effects: each parameter, then the remainder and the prompts."""
    sentences: list[str | None] = []
    if not study.effects.anything_detected:
        return [describe_missing_effects(study)]
    for name in rank_parameters(study):
        sentences += [
            describe_parameter(study, name),
            describe_effect_within(study, name),
            describe_sensitivity(study, name),
        ]
    sentences += [describe_interaction(study), describe_sensitive_prompts(study)]
    return [sentence for sentence in sentences if sentence]


def describe_interaction(study: Study) -> str | None:
    if not study.effects.has_interaction or (study.effects.interaction_share or 0) < 0.01:
        return None
    return (
        f"{format_effect_share(study, None)} of the change belongs to combinations of the "
        "parameters, not to any one of them."
    )


def describe_noise_share(study: Study) -> str | None:
    share = study.effects.noise_share or 0
    if share < 0.01 or not study.effects.anything_detected:
        return None
    return (
        f"Sampling noise, which the shares leave out, makes up {share:.0%} of the raw differences "
        "between subsamples of the settings."
    )


def describe_sensitive_prompts(study: Study) -> str | None:
    """Name the prompts that changed most in this sample. The order is not tested."""
    ranked = list(study.effects.prompt_sensitivity)
    if len(ranked) < 2 or not study.effects.anything_detected:
        return None
    labels = shorten_labels(ranked, _MAX_LABEL_LENGTH)[: min(3, len(ranked) - 1)]
    names = format_list([f"“{label}”" for label in labels])
    noun = "prompt" if len(labels) == 1 else "prompts"
    return f"In this sample, the responses changed most for the {noun} {names}."


def _differs_irregularly(study: Study) -> bool:
    if study.effects.anything_detected:
        return False
    return study.effects.shows_differences or (
        study.noise.has_signal and not study.noise.is_marginal
    )


def _get_missing_quality(study: Study, names: list[str]) -> str:
    is_irregular = any(study.effects.parameters[name].irregular for name in names)
    return "consistent" if is_irregular or _differs_irregularly(study) else "detectable"


def _describe_undetected(study: Study) -> list[str]:
    effects, clauses = study.effects.parameters, []
    untested = [name for name in effects if effects[name].p_value is None]
    undetected = [name for name in effects if name not in untested and not effects[name].detected]

    def format_names(names: list[str]) -> str:
        labels = [get_display_name(study, name) for name in names]
        return _format_some(labels, _MAX_NAMED_PARAMETERS)

    if undetected:
        verb, quality = (
            "has" if len(undetected) == 1 else "have",
            _get_missing_quality(study, undetected),
        )
        clauses.append(f"{format_names(undetected)} {verb} no {quality} effect")
    if untested:
        clauses.append(f"{format_names(untested)} cannot be tested with this design")
    return clauses


def _is_overshadowed(study: Study, name: str) -> bool:
    effects = study.effects
    effect = effects.parameters[name]
    return bool(effects.dominant_category) and effect.detected and effect.share < _MIN_STATED_SHARE


def _name_levels(study: Study, name: str, settings: list[int]) -> list[str]:
    values = (study.responses.get_setting(setting)[name] for setting in settings)
    return shorten_labels(
        [format_quantity(study, name, value) for value in values], _MAX_LABEL_LENGTH
    )


def _format_some(labels: list[str], max_count: int) -> str:
    if len(labels) <= max_count + 1:
        return format_list(labels)
    return format_list([*labels[:max_count], f"{len(labels) - max_count} more"])


def _format_peak(study: Study, name: str, peak: Peak) -> str:
    """Name the single level at which the responses stand out, or else the interval."""
    low, high = peak.interval
    if peak.is_spike:
        return f"at {format_quantity(study, name, peak.value)}"
    return f"between {format_quantity(study, name, low)} and {format_quantity(study, name, high)}"


def _overlap(first: Peak, second: Peak) -> bool:
    return first.interval[0] < second.interval[1] and second.interval[0] < first.interval[1]
