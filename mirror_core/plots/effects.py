"""Which parameter matters, where in its range, and for which prompts."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from mirror_core.plots import marks, style, tessellation
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.surface_slice import build_contour, build_plane_layout
from mirror_core.sentences.effects import format_effect_share, rank_parameters, summarise_effect
from mirror_core.sentences.naming import get_display_name
from mirror_core.study.study import Study

_MAP_STEPS, _MAX_PROMPTS = 33, 12
BAR_AXIS_STYLE = {"showgrid": False, "ticklabelstandoff": 8}
"""For the labelled axis of `build_bar_trace`."""
_RATE_TITLE = "Rate of change"
_TRACK = {
    "type": "rect",
    "x0": 0,
    "x1": 1,
    "layer": "below",
    "fillcolor": style.REGION_FILL,
    "line": {"width": 0},
}
"""The background of a bar, from 0% to 100%."""


def build_bar_trace(
    values: Sequence[float], rows: Sequence[int], name: str, colour: str
) -> style.Trace:
    """Horizontal bars, for an axis from `style.build_category_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(rows),
        "width": 0.65,
        "name": style.escape_text(name),
        "marker": {"color": colour, "cornerradius": 3},
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def effect_shares(study: Study) -> go.Figure:
    """Plot each parameter's share of the change that is not noise."""
    effects, rows = study.effects, []
    for name in rank_parameters(study):
        effect, label = effects.parameters[name], get_display_name(study, name)
        if effect.detected:
            colour = style.get_parameter_colour(study.design, name)
            rows.append((label, effect.share, format_effect_share(study, name), colour))
        else:
            rows.append((label, effect.share, summarise_effect(effect), style.FAINT))
    if effects.anything_detected and (remainder := effects.interaction_share or 0) >= 0.01:
        label = "In combination" if effects.has_interaction else "Unexplained"
        rows.append((label, remainder, format_effect_share(study, None), style.MUTED))
    traces: list[style.Trace] = [
        build_bar_trace([share], [row], label, colour) | {"text": [text]}
        for row, (label, share, text, colour) in enumerate(rows)
    ]
    # A bar's label lies to its right.
    x_limit = max(1.08, 1.3 * max(row[1] for row in rows))
    return style.build_figure(
        traces,
        "Share of the change",
        "The longer a bar, the more of the real change in the responses it explains.",
        xaxis=style.build_axis_title("Share of the change")
        | {"tickformat": ".0%", "range": [0, x_limit], "tickvals": [0, 0.5, 1], "showgrid": False},
        yaxis=style.build_category_axis([row[0] for row in rows], "") | BAR_AXIS_STYLE,
        shapes=[_TRACK | {"y0": row - 0.325, "y1": row + 0.325} for row in range(len(rows))],
        barmode="overlay",
        showlegend=False,
        uniformtext={"minsize": 14, "mode": "show"},
    )


def get_mapped_parameters(study: Study) -> list[str]:
    """The parameters that have both a detected effect and a surface to map it on."""
    spanned = {name for patch, _ in study.mirror.surfaces for name in patch.parameters}
    effects = study.effects.parameters
    return [name for name in study.design.numeric if name in spanned and effects[name].detected]


def effect_map(study: Study, name: str, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure | None:
    """The rate of change of a numeric parameter; None if no surface spans it."""
    design = study.mirror.design
    patches = [patch for patch, _ in study.mirror.surfaces if name in patch.parameters]
    if not patches:
        return None
    label = get_display_name(study, name)
    heading = f"Rate of change with {label}"
    if len(patches) == 1 and patches[0].rank == len(patches[0].parameters) == 2:
        axis_names = patches[0].parameters
        table = tessellation.build_setting_grid(design, axis_names, patches[0].category, _MAP_STEPS)
        points = design.settings[list(axis_names)].to_numpy(float)
        colour_style = {"colorscale": style.get_parameter_scale(study.design, name), "zmin": 0}
        rates = study.rates(name, table).to_numpy()
        colour_style |= {"zmax": np.nanmax(rates), "colorbar": style.build_colour_bar(_RATE_TITLE)}
        return style.build_figure(
            [
                build_contour(table, axis_names, rates) | colour_style,
                marks.build_setting_markers(study, points, marker={"size": 6}),
                *marks.build_selection_markers(points, overlay),
            ],
            heading,
            f"The lighter the colour, the more a small step in {label} changes the responses.",
            **build_plane_layout(study, axis_names),
        )
    rates, values = study.rates(name), design.settings[name]
    points, rows = np.column_stack([values, rates]), np.flatnonzero(rates.notna())
    means = rates.groupby(values).mean().dropna()
    line = {"color": style.get_parameter_colour(study.design, name), "width": 3}
    return style.build_figure(
        [
            marks.build_scatter(np.c_[means.index, means], name="Average", mode="lines", line=line),
            marks.build_setting_markers(study, points, rows),
            *marks.build_selection_markers(points, overlay, rows),
        ],
        heading,
        f"The higher the line, the more a small step in {label} changes the responses.",
        xaxis=style.build_parameter_axis(study, name),
        yaxis=style.build_axis_title(_RATE_TITLE) | {"rangemode": "tozero"},
    )


def prompt_sensitivity(study: Study) -> go.Figure | None:
    """The most sensitive prompts, by their labels; None with a single prompt."""
    ranked = list(study.effects.prompt_sensitivity.items())[:_MAX_PROMPTS]
    if not ranked:
        return None
    prompts, values = zip(*ranked, strict=True)
    hover = {
        "hovertext": [style.wrap_hover_text(prompt) for prompt in prompts],
        "hoverinfo": "text",
    }
    return style.build_figure(
        [build_bar_trace(values, range(len(values)), "Change beyond noise", style.ACCENT) | hover],
        "The most sensitive prompts",
        "The longer a bar, the more the settings change the responses to that prompt.",
        xaxis=style.build_axis_title("Sensitivity"),
        yaxis=style.build_category_axis(prompts, "Prompt") | BAR_AXIS_STYLE,
        showlegend=False,
    )
