"""The sentences, charts and tables of each section of the report."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from mirror_core import explore, plots
from mirror_core.explore.decisions import summarize_decision
from mirror_core.explore.findings import get_leading_parameter
from mirror_core.plots.decisions import plot_decision, plot_outcome
from mirror_core.plots.parameter_surface import opens_over_parameters
from mirror_core.plots.rate_profile import get_profiled_parameters, plot_rate_profile
from mirror_core.plots.style import is_3d
from mirror_core.recovery.results import METHODS
from mirror_core.report import tables
from mirror_core.report.figures import plot_text_change
from mirror_core.report.results import ExportView, describe_validation, get_validations
from mirror_core.sentences import dimension as dimension_sentences
from mirror_core.sentences.effects import describe_effects
from mirror_core.sentences.naming import format_setting_name
from mirror_core.sentences.recovery import describe_coverage, describe_generalization
from mirror_core.study.study import Study

_MAX_PARAMETER_COUNT = 6
_MAX_QUOTE_COUNT = 3
_SECTIONS_BY_TOPIC = {
    "noise": ["Dimension"],
    "text": ["Words", "Effects"],
    "effects": ["Effects"],
    "decision": ["Decision"],
    "recovery": ["Recovery"],
}


@dataclass(frozen=True)
class Chart:
    figure: go.Figure
    flat: go.Figure | None = None
    """The 2D alternative to a 3D figure, also used where WebGL is unavailable."""


@dataclass(frozen=True)
class Quotes:
    heading: str
    phrases: list[str]
    setting: str
    responses: list[tuple[str, int]]


@dataclass(frozen=True)
class Section:
    title: str
    question: str
    sentences: list[str]
    charts: list[Chart] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    quotes: list[Quotes] = field(default_factory=list)


def build_overview_chart(view: ExportView) -> Chart:
    study = view.study
    if opens_over_parameters(study):
        chart = _build_chart(plots.overview, study)
    else:
        chart = _build_chart(plots.space, study, get_leading_parameter(view.source))
    # The first screen is for readers who do not know what the mirror's axes are.
    for figure in filter(None, (chart.figure, chart.flat)):
        layout = figure.layout
        scene_axes = [layout.scene[f"{name}axis"] for name in "xyz"] if is_3d(figure) else []
        for axis in scene_axes or [layout.xaxis, layout.yaxis]:
            if re.match(r"(mirror )?axis \d", axis.title.text or "", re.IGNORECASE):
                axis.title.text = " "
    return chart


def build_sections(view: ExportView) -> list[Section]:
    """Return the sections that have something to show."""
    builders = (
        _build_text_section,
        _build_effects_section,
        _build_decision_section,
        _build_mirror_section,
        _build_dimension_section,
        _build_recovery_section,
    )
    return [section for build in builders if (section := build(view))]


def find_evidence(finding: explore.Finding, sections: list[Section]) -> Section | None:
    by_title = {section.title: section for section in sections}
    return next(filter(None, map(by_title.get, _SECTIONS_BY_TOPIC[finding.topic])), None)


def _build_chart(draw: Callable[..., go.Figure], study: Study, *arguments: Any) -> Chart:
    overlay = plots.Overlay(flagged=tuple(explore.stray_settings(study).settings))
    figure = draw(study, *arguments, overlay=overlay)
    flat = draw(study, *arguments, flat=True, overlay=overlay) if is_3d(figure) else None
    return Chart(figure, flat)


def _wrap_figures(figures: Iterable[go.Figure | None]) -> list[Chart]:
    return [Chart(figure) for figure in figures if figure is not None]


def _build_text_section(view: ExportView) -> Section | None:
    study = view.study
    if study.responses.texts is None or study.noise.is_all_noise:
        return None
    quotes = []
    for axis in range(study.noise.count_interpretable_axes(len(tables.get_explained_axes(study)))):
        phrases = explore.explain_axis(study, axis).phrases
        values = study.mirror.coordinates[:, axis]
        for end, setting in (("low", int(values.argmin())), ("high", int(values.argmax()))):
            typical = explore.typical_responses(study, setting, _MAX_QUOTE_COUNT)
            quotes.append(
                Quotes(
                    f"The {end} end of axis {axis + 1}",
                    phrases["phrase"][phrases["end"] == end].tolist(),
                    format_setting_name(study, setting),
                    list(zip(typical["text"], typical["count"], strict=True)),
                )
            )
    charts = _wrap_figures([plot_text_change(study)])
    return Section("Words", "What changes in the text?", [], charts, quotes=quotes)


def _build_effects_section(view: ExportView) -> Section:
    study = view.study
    names = get_profiled_parameters(study)[:_MAX_PARAMETER_COUNT]
    figures = [plot_rate_profile(study, name) for name in names]
    if study.effects.anything_detected:
        figures[:0] = [plots.effect_shares(study)] * (len(study.design.parameters) > 1)
        figures.append(plots.prompt_sensitivity(study))
    question = "Which parameter matters, and where?"
    effects = {"Tests of each parameter": tables.build_effects_table(study)}
    return Section("Effects", question, describe_effects(study), _wrap_figures(figures), effects)


def _build_decision_section(view: ExportView) -> Section | None:
    summary = summarize_decision(view.source, view.include_text)
    if summary.headline is None and not view.source.responses.outcomes:
        return None
    sentences = list(filter(None, [summary.headline, *summary.sentences]))
    names = list(view.source.responses.outcomes)[:_MAX_PARAMETER_COUNT]
    outcomes = [
        plot_outcome(view.source, name) for name in names if not view.source.outcomes[name].is_exact
    ]
    charts = _wrap_figures([*plot_decision(view.source, summary), *outcomes])
    question = "Which setting should be used?"
    if summary.recommendation is None:
        question = "How do the settings compare?"
    return Section("Decision", question, sentences, charts, summary.tables)


def _build_mirror_section(view: ExportView) -> Section:
    study = view.study
    leading = get_leading_parameter(view.source)
    names = [name for name in study.design.parameters if name != leading]
    if opens_over_parameters(study):
        lead, names = dimension_sentences.HEIGHT_SENTENCE, []
    else:
        lead = dimension_sentences.DISTANCE_SENTENCE
    charts = [_build_chart(plots.space, study, name) for name in names[:_MAX_PARAMETER_COUNT]]
    axes = range(study.noise.count_interpretable_axes(len(tables.get_explained_axes(study))))
    if plots.has_surface(study):
        charts += [_build_chart(plots.surface, study, axis) for axis in axes]
    sentences = [lead] * bool(axes)
    sentences += [explore.explain_axis(study, axis).sentence for axis in axes]
    sentences.append(explore.alike_groups(view.source).sentence)
    if (outliers := explore.stray_settings(study)).settings:
        sentences.append(outliers.sentence)
    question = "How do the responses move as the parameters change?"
    return Section("Mirror", question, sentences, charts)


def _build_dimension_section(view: ExportView) -> Section:
    study = view.study
    sentences = [
        dimension_sentences.describe_dimension(study),
        dimension_sentences.describe_falsely_close_pairs(study, study.dimension),
        dimension_sentences.describe_negative_eigenvalues(study),
    ]
    if study.dimension != study.suggested_dimension:
        sentences.insert(1, f"This report uses {study.dimension}, by its author's choice.")
    charts = _wrap_figures([plots.scree(study), plots.distance_heatmap(study)])
    question = "How many dimensions are real?"
    return Section("Dimension", question, list(filter(None, sentences)), charts)


def _build_recovery_section(view: ExportView) -> Section | None:
    study = view.study
    if not (validations := get_validations(study)):
        return None
    primary = validations[0]
    sentences = [describe_validation(study, primary), describe_coverage(primary, study)]
    sentences += describe_generalization(primary, study)
    sentences += [f"{METHODS[each.method]}: {note}" for each in validations for note in each.notes]
    names = list(primary.sets[0].estimate)[:_MAX_PARAMETER_COUNT]
    figures = [plots.validation(study, primary, name) for name in names]
    charts = _wrap_figures([*figures, plots.interval_widths(study, primary)])
    errors = {"Errors by method": tables.build_validation_table(study, validations)}
    question = "Can a setting be recovered from its responses?"
    return Section("Recovery", question, list(filter(None, sentences)), charts, errors)
