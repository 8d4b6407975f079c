"""The figures of a study that can be saved one by one."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import plotly.graph_objects as go

from mirror_core import plots
from mirror_core.explore.decisions import summarize_decision
from mirror_core.explore.findings import describe_text_change
from mirror_core.explore.text_change import find_text_change
from mirror_core.plots.decisions import plot_decision, plot_outcome
from mirror_core.plots.effects import get_mapped_parameters
from mirror_core.plots.exploring import plot_indistinguishable_groups, plot_phrase_shares
from mirror_core.plots.parameter_surface import opens_over_parameters
from mirror_core.plots.rate_profile import get_profiled_parameters, plot_rate_profile
from mirror_core.plots.style import escape_text, format_axis_name
from mirror_core.report.results import ExportView
from mirror_core.sentences.naming import describe_embedder, get_display_name
from mirror_core.study.outcomes import get_outcome_label
from mirror_core.study.recovery import validate_calibration
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study

type FigureFunctions = dict[str, Callable[[], go.Figure | None]]

_CREDIT_HEIGHT = 16


def list_result_figures(view: ExportView) -> FigureFunctions:
    """Map figure names to functions that draw them, omitting those that lack statistics."""
    study = view.study
    labels = {name: get_display_name(study, name) for name in study.design.parameters}
    if len(set(labels.values())) < len(labels):
        labels = {name: name for name in labels}
    figures: FigureFunctions = {}
    if opens_over_parameters(study):
        # The first figure is the default, and a single axis reads best over the parameters.
        # It is flat, since Plotly takes over a second to start drawing in 3D.
        suffix = ", as a map" if study.mirror.design.rank > 1 else ""
        figures[format_axis_name(0) + suffix] = partial(plots.surface, study, flat=True)
    for name, label in labels.items():
        figures[f"The mirror by {label}"] = partial(plots.space, study, name, flat=True)
        if not study.noise.is_noise_axis(1) and len(study.responses) > 3:
            figures[f"The mirror by {label}, in 3D"] = partial(plots.space, study, name)
    for axis in range(study.dimension if plots.has_surface(study) else 0):
        draw_surface = partial(plots.surface, study, axis)
        figures[format_axis_name(axis)] = draw_surface
        if study.mirror.design.rank > 1:
            figures[f"{format_axis_name(axis)}, as a map"] = partial(draw_surface, flat=True)
    figures["Scree plot"] = partial(plots.scree, study)
    figures["Distances between settings"] = partial(plots.distance_heatmap, study)
    figures["Distances on the mirror"] = partial(plots.fidelity, study)
    figures["Settings that cannot be told apart"] = partial(plot_indistinguishable_groups, study)
    if compute_effects.is_cached(study):
        figures["Share of the change"] = partial(plots.effect_shares, study)
        for name in get_profiled_parameters(study):
            figures[f"Where {labels[name]} acts"] = partial(plot_rate_profile, study, name)
        for name in get_mapped_parameters(study):
            figures[f"Sensitivity to {labels[name]}"] = partial(plots.effect_map, study, name)
        if study.effects.prompt_sensitivity:
            figures["The most sensitive prompts"] = partial(plots.prompt_sensitivity, study)
        if view.include_text and find_text_change(study):
            figures["Phrases that changed"] = partial(plot_text_change, study)
    for name in view.source.outcomes:
        if pd.Series(view.source.outcomes[name].means).nunique() > 1:
            title = f"Outcome: {get_outcome_label(view.source, name)}"
            figures[title] = partial(plot_outcome, view.source, name)
    for figure in plot_decision(view.source, summarize_decision(view.source, view.include_text)):
        figures.setdefault(plots.name_of(figure), partial(go.Figure, figure))
    if validate_calibration.is_cached(study):
        validation = study.validate()
        for name in validation.sets[0].estimate:
            figures[f"Recovery of {labels[name]}"] = partial(
                plots.validation, study, validation, name
            )
        if study.design.numeric:
            figures["How many responses to collect"] = partial(
                plots.interval_widths, study, validation
            )
    return figures


def plot_text_change(study: Study) -> go.Figure | None:
    """Plot the share of each phrase of the first finding at its two ends."""
    change = find_text_change(study)
    if change is None or change.phrases.empty:
        return None
    first, second = describe_text_change(study, change).quotes
    phrases = change.phrases.sort_values("side", kind="stable")
    return plot_phrase_shares(phrases, {"a": first.label, "b": second.label})


def add_credit(figure: go.Figure, study: Study) -> go.Figure:
    """Name the embedding model in the bottom margin of `figure`."""
    margin = (figure.layout.margin.b or 0) + _CREDIT_HEIGHT
    credit = {
        "text": escape_text(describe_embedder(study)),
        "font": {"size": 10, "color": "#5f6675"},
        "xref": "container",
        "yref": "container",
        "x": 0.01,
        "y": 0.012,
        "xanchor": "left",
        "yanchor": "bottom",
    }
    return figure.update_layout(title=credit, margin_b=margin)
