"""A parameter's rate of change along its range, with a confidence band."""

import numpy as np
import plotly.graph_objects as go

from mirror_core.inference.rate_profile import RateCurve
from mirror_core.plots import style
from mirror_core.plots.scales import build_parameter_scale
from mirror_core.sentences.naming import get_display_name
from mirror_core.study.study import Study

# With more levels, their bands would hide each other, so only the overall curve has one.
_MAX_BANDED_LEVELS = 3
_MAX_KNOT_TICKS = 13
_PEAK_STYLE = {
    "type": "rect",
    "yref": "paper",
    "y0": 0,
    "y1": 1,
    "fillcolor": style.REGION_FILL,
    "line": {"width": 0},
    "layer": "below",
}


def get_profiled_parameters(study: Study) -> list[str]:
    """Return the parameters that have a curve of at least two segments."""
    return [
        name
        for name, effect in study.effects.parameters.items()
        if effect.profile and len(effect.profile.overall.rates) > 1
    ]


def plot_rate_profile(study: Study, name: str) -> go.Figure | None:
    """Plot where `name` acts; None unless it is one of `get_profiled_parameters`."""
    profile = study.effects.parameters[name].profile
    if profile is None or name not in get_profiled_parameters(study):
        return None
    label, overall = get_display_name(study, name), profile.overall
    has_level_bands = 0 < len(profile.by_level) <= _MAX_BANDED_LEVELS
    traces, legend_title = [], ""
    if profile.condition:
        scale = build_parameter_scale(study, profile.condition)
        legend_title = get_display_name(study, profile.condition)
        for setting in sorted(profile.by_level, key=lambda row: scale.values[row]):
            curve = profile.by_level[setting]
            colour = scale.get_colour(scale.values[setting])
            traces += _build_traces(curve, scale.texts[setting], colour, has_level_bands)
    if not has_level_bands:
        colour = style.TEXT_COLOUR if traces else style.get_parameter_colour(study.design, name)
        traces += [
            trace | {"legendrank": 1} for trace in _build_traces(overall, "all", colour, True)
        ]

    xaxis = style.build_parameter_axis(study, name)
    if (
        "tickvals" not in xaxis
        and len(overall.knots) <= _MAX_KNOT_TICKS
        and len(overall.knots) == len(study.design.get_levels(name))
    ):
        xaxis["tickvals"] = overall.knots.tolist()
    caption = f"The higher the line, the more a step in {label} changes the responses."
    shapes = []
    if overall.peak and not has_level_bands:
        low, high = overall.peak.interval
        shape: style.Trace = {"x0": low, "x1": high}
        # A label that is wider than the peak extends toward the middle of the plot.
        side = "right" if high == overall.knots[-1] else "left"
        shape["label"] = {
            "text": "<b>Peak</b>",
            "textposition": f"top {side}",
            "font": {"size": 13},
        }
        shapes.append(shape | _PEAK_STYLE)
    # The top tenth stays free for the label of the peak.
    top = 1.12 * np.nanmax(np.concatenate([trace["y"] for trace in traces])) or 1
    return style.build_figure(
        traces,
        f"Where {label} acts",
        f"{caption} Bands are 95% intervals.",
        xaxis=xaxis,
        yaxis=style.build_axis_title("Rate of change") | {"range": [-0.01 * top, top]},
        shapes=shapes,
        showlegend=bool(profile.condition),
        legend=style.build_legend_title(legend_title),
    )


def _build_traces(curve: RateCurve, name: str, colour: str, has_band: bool) -> list[style.Trace]:
    """Draw a curve with a band as steps, and one without as a thin line between midpoints."""
    label = style.escape_text(name)
    line: style.Trace = {
        "type": "scatter",
        "mode": "lines",
        "name": label,
        "legendgroup": label,
        "hovertemplate": "%{y:.2f}",
    }
    if not has_band:
        midpoints = (curve.knots[1:] + curve.knots[:-1]) / 2
        return [line | {"x": midpoints, "y": curve.rates, "line": {"color": colour, "width": 1.5}}]
    x, (low, high) = curve.knots.repeat(2)[1:-1], curve.band.repeat(2, axis=1)
    band = line | {
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([high, low[::-1]]),
        "fill": "toself",
        "fillcolor": style.MUTED if colour == style.TEXT_COLOUR else colour,
        "opacity": 0.25,
        "line": {"width": 0},
        "hoverinfo": "skip",
        "hovertemplate": None,
        "showlegend": False,
    }
    return [
        band,
        line | {"x": x, "y": curve.rates.repeat(2), "line": {"color": colour, "width": 3}},
    ]
