"""A study's findings: what changed in the text, which parameter did it, and what follows."""

from dataclasses import dataclass
from typing import Literal

from mirror_core.dataset.ngrams import compile_phrase_pattern
from mirror_core.explore.contrasts import Levels
from mirror_core.explore.decisions import summarize_decision
from mirror_core.explore.pair_tests import shows_only_noise
from mirror_core.explore.text_change import (
    NAMED_PHRASE_COUNT,
    TextChange,
    find_text_change,
    select_quoted_rows,
)
from mirror_core.runtime.memo import memoize
from mirror_core.sentences.dimension import describe_noise_floor
from mirror_core.sentences.effects import (
    describe_main_effects,
    describe_peak,
    rank_parameters,
)
from mirror_core.sentences.formatting import format_list
from mirror_core.sentences.naming import format_quantity, get_display_name
from mirror_core.sentences.recovery import describe_accuracy
from mirror_core.study.decision import resolve_decision
from mirror_core.study.recovery import validate_calibration
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study

type Topic = Literal["noise", "text", "effects", "decision", "recovery"]

_QUALIFICATION_COUNT = 2
_MAX_QUOTE_LENGTH = 150
# A phrase that is common at both ends would often be highlighted in one quote only.
_MIN_HIGHLIGHT_RATIO = 2
# A change this large in the share of empty responses is stated before the phrases.
_MIN_LEADING_EMPTY_DIFFERENCE = 0.25


@dataclass(frozen=True)
class Quote:
    label: str
    """The end that it comes from, such as "strength = 0"."""
    text: str
    phrases: tuple[str, ...]
    """The phrases that are more frequent at this end."""


@dataclass(frozen=True)
class Finding:
    topic: Topic
    sentence: str
    detail: str = ""
    quotes: tuple[Quote, ...] = ()


def list_findings(study: Study, include_text: bool = True) -> list[Finding]:
    """Return the findings in order. Without `include_text` they hold no phrase and no quote.

    The last is the recommendation or the change from a baseline that the user chose; without
    either, it is the accuracy of recovery, if that has been computed.
    """
    findings, noise, effects = [], study.noise, study.effects
    if not noise.has_signal or (noise.is_marginal and not effects.shows_differences):
        findings.append(Finding("noise", describe_noise_floor(study), _suggest_next_step(study)))
    if change := find_text_change(study):
        findings.append(describe_text_change(study, change, include_text))
    if not shows_only_noise(study):
        sentence, *details = describe_main_effects(study)
        # Say where the parameter of the first finding acts, if a test supports a location.
        is_secondary = change and change.parameter != rank_parameters(study)[0]
        if change and is_secondary and (peak := describe_peak(study, change.parameter)):
            details = [peak]
        findings.append(Finding("effects", sentence, " ".join(details)))
    decision = resolve_decision(study)
    has_decision = decision.maximize or decision.minimize or study.decision.baseline
    if has_decision and (summary := summarize_decision(study, include_text=False)).headline:
        qualifications = summary.sentences[:_QUALIFICATION_COUNT] if summary.recommendation else []
        findings.append(Finding("decision", summary.headline, " ".join(qualifications)))
    elif validate_calibration.is_cached(study) and not study.noise.is_all_noise:
        findings.append(Finding("recovery", describe_accuracy(study.validate(), study)))
    return findings


def get_leading_parameter(study: Study) -> str:
    """Return the parameter of the first finding, or else the one with the largest effect."""
    if not compute_effects.is_cached(study):
        return study.design.parameters[0]
    change = find_text_change(study)
    return change.parameter if change else rank_parameters(study)[0]


@memoize("presentation")
def describe_text_change(study: Study, change: TextChange, include_text: bool = True) -> Finding:
    name = get_display_name(study, change.parameter)
    first, second = (format_levels(study, change.parameter, levels) for levels in change.levels)
    clauses = []
    if not change.phrases.empty:
        clauses.append(_describe_phrases(change) if include_text else _describe_shares(change))
        if include_text:
            clauses.append(_describe_top_phrase(change))
    if change.word_counts:
        before, after = change.word_counts
        verb = "lengthen" if after > before else "shorten"
        subject = "non-empty responses" if change.empty_shares else "the responses"
        clauses.append(f"{subject} {verb} from {before:,.0f} to {after:,.0f} words")
    if change.empty_shares:
        before, after = change.empty_shares
        position = 0 if after - before >= _MIN_LEADING_EMPTY_DIFFERENCE else len(clauses)
        clauses.insert(position, f"empty responses rise from {before:.0%} to {after:.0%}")
    is_numeric = change.parameter in study.design.numeric
    opening = f"As {name} goes" if is_numeric else f"When {name} changes"
    sentence = f"{opening} from {first} to {second}, {clauses[0]}."
    detail = " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses[1:])
    if not include_text:
        return Finding("text", sentence, detail)
    texts, quotes = study.responses.texts, []
    assert texts is not None
    for side, end, row in zip(
        "ab", (first, second), select_quoted_rows(study, change), strict=True
    ):
        phrases = change.get_phrases(side, min_ratio=_MIN_HIGHLIGHT_RATIO)
        quotes.append(
            Quote(f"{name} = {end}", extract_excerpt(texts[row], phrases), tuple(phrases))
        )
    return Finding("text", sentence, detail, tuple(quotes))


def format_levels(study: Study, name: str, levels: Levels) -> str:
    """Format one level of parameter `name`, or a sorted range of levels."""
    last = format_quantity(study, name, levels[-1])
    return last if len(levels) == 1 else f"{format_quantity(study, name, levels[0])}–{last}"


def extract_excerpt(text: str, phrases: list[str], max_length: int = _MAX_QUOTE_LENGTH) -> str:
    """Cut `text` at spaces to about `max_length`, keeping the first of `phrases` that it holds."""
    text = " ".join(text.split())
    matches = (compile_phrase_pattern([phrase]).search(text) for phrase in phrases)
    match, start = next(filter(None, matches), None), 0
    if match and match.end() > max_length:
        start = max(0, match.start() - max_length // 2)
        start = text.find(" ", start, match.start()) + 1 or start
    stop = start + max_length
    if stop < len(text):
        boundary = text.rfind(" ", match.end() if match else start + max_length // 2, stop)
        stop = stop if boundary < 0 else boundary
    return "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))


def _describe_phrases(change: TextChange) -> str:
    clauses = [
        f"{format_list([f'“{phrase}”' for phrase in phrases[:NAMED_PHRASE_COUNT]])} {frequency}"
        for side, frequency in (("a", "less often"), ("b", "more often"))
        if (phrases := change.get_phrases(side))
    ]
    return f"the responses say {', and '.join(clauses)}"


def _describe_top_phrase(change: TextChange) -> str:
    phrase, before, after = change.phrases.iloc[0][["phrase", "share_a", "share_b"]]
    return f"“{phrase}” goes from {before:.0%} to {after:.0%} of the responses"


def _describe_shares(change: TextChange) -> str:
    before, after = change.phrases.iloc[0][["share_a", "share_b"]]
    return f"the wording changes: one phrase goes from {before:.0%} to {after:.0%} of the responses"


def _suggest_next_step(study: Study) -> str:
    if not shows_only_noise(study) or not study.distances.any():
        return ""
    return (
        f"That holds for these {study.responses.counts.sum():,} responses. More of them, or "
        "settings farther apart, could still show a difference."
    )
