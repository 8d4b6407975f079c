"""Sentences on estimates, checks and cross-validation.

With a `study`, they use its display names and units.
"""

import math
from typing import Any

from mirror_core.dataset.settings import UNSET_LABEL, format_value
from mirror_core.recovery.results import MIN_RESPONSES_FOR_VERDICT, Recovery, Validation
from mirror_core.sentences.formatting import format_list, round_significant
from mirror_core.sentences.naming import attach_unit, get_display_name
from mirror_core.study.data import StudyData
from mirror_core.study.statistics import compute_effects

VERDICT_LABELS = {
    "fits": "Fits",
    "fits_no_setting": "Fits no setting",
    "too_little_data": "Too little data",
}
# By misfit: a label for a table, and the cause in a sentence.
_MISFITS = {
    "content": ("", "they may come from another model or prompt, or from outside its range"),
    "mixture": (
        "mixture",
        "they vary more than any one setting, and look like a mixture of several",
    ),
    "empty": (
        "empty share",
        "{empty} of {total} are empty or failed, unlike the settings they resemble",
    ),
    "off_design": (
        "off the arms",
        "they lie off the sampled arms, where several parameters differ from the base at once, or "
        "come from another model or prompt",
    ),
    "unrelated": ("unrelated", "they are far from every response in it"),
}


def describe_accuracy(validation: Validation, study: StudyData | None = None) -> str:
    """Claim recovery only of the parameters for which it beats guessing."""
    sentences = []
    if clauses := _list_accuracy_clauses(validation, study):
        sentences.append(f"With its label hidden, a set of responses reveals {clauses}.")
    if names := [_get_name(study, name) for name in validation.unrecoverable]:
        pronoun = "they" if len(names) > 1 else "it"
        sentences.append(
            f"Estimates of {format_list(names)} do no better than guessing, so {pronoun} cannot be "
            "recovered."
        )
    if names := _list_undetected_names(validation, study):
        sentences.append(
            f"The test of effects did not detect {format_list(names)}, so here recovery is the "
            "more sensitive of the two."
        )
    return " ".join(sentences)


def _list_undetected_names(validation: Validation, study: StudyData | None) -> list[str]:
    """The recoverable parameters in which the study's test of effects found nothing."""
    if study is None or not compute_effects.is_cached(study):
        return []
    return [
        _get_name(study, name)
        for name, effect in compute_effects(study).parameters.items()
        if effect.p_value is not None
        and not effect.detected
        and name not in validation.unrecoverable
    ]


def describe_coverage(validation: Validation, study: StudyData | None = None) -> str | None:
    if not validation.coverage:
        return None
    clauses = [
        f"{_get_name(study, name)} {share:.0%} of the time"
        for name, share in validation.coverage.items()
    ]
    return f"The 95% intervals held the true {format_list(clauses)}."


def describe_generalization(validation: Validation, study: StudyData | None = None) -> list[str]:
    """State the results on prompts, and on categories, that the fit never saw."""
    sentences = []
    if new_prompts := validation.new_prompts:
        size = max(new_prompts.half_widths)
        clauses = _list_accuracy_clauses(new_prompts, study) or "no parameter better than a guess"
        sentence = f"On prompts that the fit never saw, {size:,} responses reveal {clauses}."
        sentences.append(" ".join(filter(None, [sentence, describe_coverage(new_prompts, study)])))
    sentences += [
        f"With one {_get_name(study, name)} left out of the fit, {share:.0%} of its sets were "
        "flagged as fitting no setting."
        for name, share in validation.left_out_detection.items()
    ]
    return sentences


def describe_recovery(recovery: Recovery, study: StudyData | None = None) -> list[str]:
    """State the verdict, then the estimate, then the parameters that are not identifiable."""
    if recovery.verdict == "fits_no_setting":
        sentences = [f"These responses fit no setting of the study: {_describe_misfit(recovery)}."]
        if recovery.misfit != "unrelated":
            nearest = ", ".join(_format_assignment(recovery, n, study) for n in recovery.estimate)
            sentences.append(
                f"The nearest setting is {nearest}, but that is not an estimate of their source."
            )
        return sentences
    sentences = []
    if recovery.verdict == "fits":
        sentences.append(f"These {recovery.n} responses fit the study.")
    if recovery.verdict == "too_little_data":
        sentences.append(
            f"It takes at least {MIN_RESPONSES_FOR_VERDICT} responses to tell whether they fit the "
            "study at all; the estimate assumes that they do."
        )
    estimates = [
        _format_assignment(recovery, name, study) + _parenthesize_uncertainty(recovery, name)
        for name in recovery.estimate
        if name not in recovery.unrevealed
    ]
    if estimates:
        sentences.append(f"The best estimate is {format_list(estimates)}.")
    if names := [_get_name(study, name) for name in recovery.unrevealed]:
        sentences.append(f"They do not reveal {format_list(names)}: nearly any value is possible.")
    return sentences


def describe_check(recovery: Recovery) -> str:
    if recovery.passed is None:
        requirement = f"the check needs at least {MIN_RESPONSES_FOR_VERDICT} responses with content"
        return f"Too little data: {requirement}, and was given {recovery.n}."
    if recovery.passed:
        agrees = "" if recovery.expected_p_value is None else " and agree with the expected setting"
        return f"Passed: the responses fit the study{agrees}."
    if recovery.verdict == "fits_no_setting":
        return f"Failed: the responses fit no setting of the study; {_describe_misfit(recovery)}."
    p_value = recovery.expected_p_value
    return f"Failed: the responses rule out the expected setting (p = {p_value:.2g})."


def format_recovery_row(recovery: Recovery) -> dict[str, Any]:
    """Return one row of a table of estimates, by column name."""
    cells: dict[str, Any] = {f"set: {name}": value for name, value in recovery.group.items()}
    cells["responses"] = recovery.n
    for name in recovery.estimate:
        estimate = _round_estimate(recovery, name)
        cells[name] = UNSET_LABEL if estimate is None else estimate
        if recovery.verdict == "fits_no_setting":
            continue  # The value is only the nearest setting, which has no interval.
        if interval := _format_interval(recovery, name):
            cells[f"{name} 95%"] = interval
        elif probability := _format_probability(recovery, name):
            cells[f"{name} probability"] = probability
    return cells | ({"verdict": format_verdict(recovery)} if recovery.verdict else {})


def format_verdict(recovery: Recovery) -> str:
    detail = _MISFITS[recovery.misfit][0] if recovery.misfit else ""
    return VERDICT_LABELS.get(recovery.verdict or "", "") + (f" ({detail})" if detail else "")


def format_estimate(recovery: Recovery, name: str) -> str:
    """Return a table cell: the estimate of `name`, with its interval or probability."""
    value = _format_number(_round_estimate(recovery, name))
    if recovery.verdict == "fits_no_setting":
        return value
    if name in recovery.unrevealed:
        return "Not revealed"
    if interval := _format_interval(recovery, name):
        return f"{value} (95%: {interval})"
    probability = _format_probability(recovery, name)
    return f"{value} ({probability})" if probability else value


def _list_accuracy_clauses(validation: Validation, study: StudyData | None) -> str:
    clauses = [
        f"{_get_name(study, name)} to within about {float(f'{error:.2g}'):,.12g} "
        f"({validation.relative_rmse[name]:.0%} of its range)"
        for name, error in validation.rmse.items()
        if name not in validation.unrecoverable
    ]
    clauses += [
        f"the right {_get_name(study, name)} {share:.0%} of the time"
        for name, share in validation.accuracy.items()
        if name not in validation.unrecoverable
    ]
    return format_list(clauses)


def _describe_misfit(recovery: Recovery) -> str:
    cause = _MISFITS[recovery.misfit or "content"][1]
    return cause.format(empty=recovery.empty_count, total=recovery.empty_count + recovery.n)


def _get_name(study: StudyData | None, name: str) -> str:
    return get_display_name(study, name) if study else name


def _format_assignment(recovery: Recovery, name: str, study: StudyData | None) -> str:
    value = _round_estimate(recovery, name)
    text = _format_number(value)
    if study and isinstance(value, float):
        text = attach_unit(study, name, text)
    return f"{_get_name(study, name)} = {text}"


def _parenthesize_uncertainty(recovery: Recovery, name: str) -> str:
    if interval := _format_interval(recovery, name):
        return f" (95% interval {interval})"
    probability = _format_probability(recovery, name)
    return f" (probability {probability})" if probability else ""


def _round_estimate(recovery: Recovery, name: str) -> float | str | None:
    value = recovery.estimate[name]
    if value is None or isinstance(value, str):
        return value
    interval = (recovery.interval or {}).get(name)
    return _round_to_interval(value, interval) if interval else round_significant(value)


def _round_to_interval(value: float, interval: tuple[float, float]) -> float:
    """Round to the second significant digit of the interval's width, and at least of `value`."""
    width = interval[1] - interval[0]
    if width <= 0:
        return value
    scale = min(width, abs(value)) if interval[0] > 0 else width
    return round(value, 1 - math.floor(math.log10(scale))) + 0.0


def _format_interval(recovery: Recovery, name: str) -> str | None:
    if not (interval := (recovery.interval or {}).get(name)):
        return None
    return " to ".join(_format_number(_round_to_interval(bound, interval)) for bound in interval)


def _format_probability(recovery: Recovery, name: str) -> str | None:
    value = recovery.estimate[name]
    probabilities = (recovery.probabilities or {}).get(name, {})
    probability = probabilities.get(UNSET_LABEL if value is None else str(value))
    return None if probability is None else f"{probability:.0%}"


def _format_number(value: float | str | None) -> str:
    return f"{value:.10g}" if isinstance(value, float) else format_value(value)
