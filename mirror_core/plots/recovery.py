"""An estimate with its uncertainty, and how well estimates do on hidden settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.interpolate import griddata

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import Setting
from mirror_core.explore import Answer
from mirror_core.plots import marks, style, tessellation
from mirror_core.plots.effects import BAR_AXIS_STYLE, build_bar_trace
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay, Pin
from mirror_core.plots.spectrum import build_identity_line
from mirror_core.plots.style import Trace
from mirror_core.plots.surface_slice import build_plane_layout
from mirror_core.recovery.results import METHODS, Recovery, Region, Validation
from mirror_core.sentences.naming import format_axis_title, get_display_name
from mirror_core.study.study import Study

_REGION_STEPS, _PROFILE_BINS, _MAX_CATEGORY_COUNT = 60, 200, 12
_REGION_SCALE = ["rgba(232,89,12,0.18)", "rgba(232,89,12,0.7)"]
_REGION_LABEL = "95% region"
_ZOOM_PADDING = 0.14


def estimate_pin(study: Study, found: Recovery) -> Pin:
    """Under `fits_no_setting` it is labelled as the nearest setting, never as an estimate."""
    label = "Nearest setting" if found.verdict == "fits_no_setting" else METHODS[found.method]
    coordinates = (
        _predict_coordinates(study, found.estimate)
        if found.coordinates is None
        else found.coordinates
    )
    kind = "estimate" if found.method == "calibrated" else "guess"
    return Pin(label, found.estimate, coordinates, kind)


def build_answer_pins(study: Study, answer: Answer) -> tuple[Pin, ...]:
    """Each estimate that reveals anything, over the truth where that is known."""
    informative = [
        recovery
        for recovery in answer.recoveries
        if set(recovery.estimate) - set(recovery.unrevealed)
    ]
    pins = [estimate_pin(study, recovery) for recovery in informative]
    if answer.truth:
        pins.append(
            Pin("True label", answer.truth, _predict_coordinates(study, answer.truth), "truth")
        )
    return tuple(pins[::-1])


def _predict_coordinates(study: Study, setting: Setting) -> np.ndarray:
    mirror = study.get_mirror(max(3, study.dimension), study.choices.surface)
    return mirror.predict(pd.DataFrame([setting]))[0]


def region(
    study: Study,
    found: Recovery,
    *,
    over: Sequence[str] | None = None,
    overlay: Overlay = EMPTY_OVERLAY,
) -> go.Figure:
    """The plausible settings over one or two numeric parameters; probabilities if there are none.

    Pass the estimate itself in `overlay`; see `estimate_pin`.
    """
    design = study.design
    if not design.numeric:
        return probabilities(found, design.categories[0], study)
    over = list(over or design.numeric[:2])
    sample = None if found.verdict == "fits_no_setting" else _select_set_points(found.region, over)
    points = np.column_stack([style.locate_settings(design, name) for name in over])
    layout: dict[str, Any]
    if len(over) == 1:
        traces = (
            [
                _build_profile_trace(design, sample, over[0]),
                _build_threshold_trace(design, sample, over[0]),
            ]
            if sample
            else []
        )
        points = np.column_stack([points, np.zeros(len(points))])
        layout = {
            "xaxis": style.build_parameter_axis(study, over[0]),
            "yaxis": style.build_axis_title("Plausibility")
            | {"range": [-0.05, 1.1], "visible": bool(sample)},
        }
    else:
        traces, layout = (
            [_build_region_trace(design, sample, over)] if sample else [],
            {
                key: axis | {"showgrid": True}
                for key, axis in build_plane_layout(study, over).items()
            },
        )
        if sample:
            for axis, bounds in zip(
                layout.values(), _compute_zoom_ranges(design, sample, over, overlay), strict=True
            ):
                axis["range"] = bounds
    traces.append(marks.build_setting_markers(study, points, marker={"color": style.FAINT}))
    traces += marks.build_selection_markers(points, overlay)
    for pin in overlay.pins:
        position = np.array([pin.setting.get(name) for name in over], dtype=float).tolist()
        traces.append(marks.build_pin_marker(pin, [*position, 1.0][:2]))
    caption = "Shaded settings could have produced the responses."
    if sample is None:
        caption = "Markers are only the nearest settings, with no interval."
    return style.build_figure(traces, "The estimate among the settings", caption, **layout)


def _select_set_points(sample: Region | None, names: list[str]) -> Region | None:
    """Drop the points at which any of `names` is unset; None if no plausible point remains."""
    if sample is None:
        return None
    is_set = sample.settings[names].notna().all(axis=1).to_numpy()
    if not (sample.plausibility[is_set] >= sample.threshold).any():
        return None
    return Region(sample.settings[is_set], sample.plausibility[is_set], sample.threshold)


def _compute_zoom_ranges(
    design: Design, sample: Region, over: list[str], overlay: Overlay
) -> list[list]:
    """Axis ranges around the region and the pins, which would otherwise hide a small region."""
    inside = sample.settings[sample.plausibility >= sample.threshold]
    visible = pd.concat([inside, *(pd.DataFrame([pin.setting]) for pin in overlay.pins)])
    unit = np.nan_to_num(design.to_unit(visible), nan=0.0)
    bounds = np.array([unit.min(axis=0) - _ZOOM_PADDING, unit.max(axis=0) + _ZOOM_PADDING])
    values = tessellation.convert_unit_coordinates(design, bounds.clip(-0.04, 1.04), over).T
    return [
        (np.log10(pair) if name in design.log else pair).tolist()
        for name, pair in zip(over, values, strict=True)
    ]


def _build_profile_trace(design: Design, sample: Region, name: str) -> Trace:
    """The best plausibility at each value, whatever the other parameters."""
    unit = design.to_unit(sample.settings)[:, design.numeric.index(name)]
    table = pd.DataFrame({"value": sample.settings[name], "height": sample.plausibility})
    best = table.loc[table.groupby((unit * _PROFILE_BINS).round())["height"].idxmax()]
    appearance = {
        "line": {"color": style.HIGHLIGHT},
        "fill": "tozeroy",
        "fillcolor": _REGION_SCALE[0],
    }
    return marks.build_scatter(best.to_numpy(), name="Plausibility", mode="lines", **appearance)


def _build_threshold_trace(design: Design, sample: Region, name: str) -> Trace:
    bounds = np.column_stack([design.get_range(name), [sample.threshold] * 2])
    line = {"color": style.MUTED, "dash": "dot"}
    return marks.build_scatter(bounds, name=f"{_REGION_LABEL} (above)", mode="lines", line=line)


def _build_region_trace(design: Design, sample: Region, over: list[str]) -> Trace:
    inside = sample.plausibility >= sample.threshold
    if len(design.patches) > 1 or len(design.numeric) > 2 or design.rank < 2:
        marker = {"size": 7, "color": sample.plausibility[inside], "colorscale": _REGION_SCALE}
        points = sample.settings[over].to_numpy(float)[inside]
        return marks.build_scatter(points, name=_REGION_LABEL, marker=marker)
    unit = design.to_unit(sample.settings)
    low, high = unit[inside].min(axis=0), unit[inside].max(axis=0)
    padding = 0.2 * (high - low) + 0.005
    ticks = np.linspace((low - padding).clip(min=0), (high + padding).clip(max=1), _REGION_STEPS)
    order = [design.numeric.index(name) for name in over]
    # Candidates far from the region add nothing to its outline but time.
    is_near = ((unit >= ticks[0] - 0.06) & (unit <= ticks[-1] + 0.06)).all(axis=1)
    log_ratios = np.log(sample.plausibility.clip(min=1e-12))
    heights = griddata(
        unit[is_near][:, order], log_ratios[is_near], tuple(np.meshgrid(*ticks[:, order].T))
    )
    x, y = tessellation.convert_unit_coordinates(design, ticks, over).T
    return {
        "type": "contour",
        "name": _REGION_LABEL,
        "x": x,
        "y": y,
        "z": np.nan_to_num(heights, nan=log_ratios.min()),
        # Plotly shades the part that breaks the constraint.
        "contours": {"type": "constraint", "operation": "<", "value": np.log(sample.threshold)},
        "fillcolor": "rgba(232,89,12,0.28)",
        "line": {"color": style.HIGHLIGHT, "width": 1.5},
        "hoverinfo": "skip",
    }


def probabilities(found: Recovery, name: str, study: Study | None = None) -> go.Figure:
    """The likeliest levels of a categorical parameter. Pass `study` for its display name."""
    distribution = (found.probabilities or {}).get(name) or {str(found.estimate[name]): 1.0}
    ranked = sorted(distribution.items(), key=lambda item: -item[1])[:_MAX_CATEGORY_COUNT]
    levels, values = zip(*ranked, strict=True)
    is_rejected = found.verdict == "fits_no_setting"
    trace = build_bar_trace(
        values, range(len(values)), name, style.MUTED if is_rejected else style.HIGHLIGHT
    )
    return style.build_figure(
        [trace | {"texttemplate": "%{x:.0%}"}],
        f"Which {get_display_name(study, name) if study else name}",
        "None of these fits the responses; the longest bar is only the nearest."
        if is_rejected
        else "The longer a bar, the likelier that it produced these responses.",
        xaxis=style.build_axis_title("Probability") | {"tickformat": ".0%", "range": [0, 1.12]},
        yaxis=style.build_category_axis(levels, "") | BAR_AXIS_STYLE,
        showlegend=False,
    )


def validation(
    study: Study, result: Validation, name: str, overlay: Overlay = EMPTY_OVERLAY
) -> go.Figure:
    """Each hidden set's estimate of one parameter, against the truth."""
    sets, design, label = study.responses, study.design, format_axis_title(study, name)
    rows = np.array(result.find_setting_rows(sets.settings))
    pairs = [(recovery.group[name], recovery.estimate[name]) for recovery in result.sets]
    points = np.full((len(sets), 2), np.nan)
    options: Trace = {"marker": {"color": style.get_parameter_colour(design, name), "opacity": 0.8}}
    if name in design.numeric:
        points[rows], bounds = np.array(pairs, dtype=float), design.get_range(name)
        x_axis = y_axis = style.build_parameter_axis(study, name)
        if result.coverage is not None:
            low, high = np.array(
                [(recovery.interval or {}).get(name, (np.nan, np.nan)) for recovery in result.sets]
            ).T
            bar = {"array": high - points[rows, 1], "arrayminus": points[rows, 1] - low}
            options["error_y"] = bar | {"color": style.FAINT, "thickness": 1, "width": 0}
    else:
        levels = design.get_levels(name)
        points[rows] = [[levels.index(level) for level in pair] for pair in pairs]
        bounds = 0, len(levels) - 1
        x_axis = y_axis = style.build_category_axis(levels, name, 16) | {
            "range": [-0.6, len(levels) - 0.4]
        }
        # At Plotly's default angle the last label runs off the edge, and is dropped.
        x_axis = x_axis | {"tickangle": -30}
    return style.build_figure(
        [
            build_identity_line(*bounds, "Exactly right"),
            marks.build_setting_markers(study, points, rows, name="Hidden set", **options),
            *marks.build_selection_markers(points, overlay, rows),
        ],
        f"{METHODS[result.method]}: {label}",
        "These estimates do no better than guessing."
        if name in result.unrecoverable
        else "The nearer the line, the better a hidden setting was recovered.",
        xaxis=x_axis | style.build_axis_title(f"True {label}"),
        yaxis=y_axis | style.build_axis_title(f"Estimated {label}"),
    )


def interval_widths(study: Study, result: Validation) -> go.Figure | None:
    """None under Algorithm 2, and with no numeric parameter."""
    sizes = sorted(result.half_widths)
    if not sizes or not study.design.numeric:
        return None
    traces = [
        marks.build_parameter_line(
            study,
            name,
            sizes,
            [result.half_widths[size][name] for size in sizes],
            "±%{y:.1%} with %{x} responses",
        )
        for name in study.design.numeric
    ]
    ticks = [size for size in sizes if size == sizes[-1] or 1.6 * size < sizes[-1]]
    return style.build_figure(
        traces,
        "How many responses to collect",
        "The more responses in a set, the narrower its 95% interval.",
        xaxis=style.build_axis_title("Responses in the set") | {"type": "log", "tickvals": ticks},
        yaxis=style.build_axis_title("± share of range")
        | {"tickformat": "~%", "rangemode": "tozero"},
    )
