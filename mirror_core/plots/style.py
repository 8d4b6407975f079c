"""The template and palettes of all figures, and escaping of user text for Plotly."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import format_value
from mirror_core.runtime.labels import shorten_labels
from mirror_core.runtime.text import truncate_label
from mirror_core.sentences.naming import format_axis_title
from mirror_core.study.study import Study

type Trace = dict[str, Any]

# The chart component replaces these two colours in the dark theme; the rest suit both themes.
TEXT_COLOUR, BACKGROUND_COLOUR = "#252a37", "#ffffff"
MUTED, FAINT, GRID = "#8b93a3", "rgba(139,147,163,0.5)", "rgba(139,147,163,0.22)"
REGION_FILL = "rgba(139,147,163,0.13)"
ACCENT, HIGHLIGHT, TRUTH = "#3f7fd6", "#e8590c", "#12a37f"
HEIGHT_SCALE = ["#2f62b0", "#6fa8dc", "#dfe3e0", "#f4b067", "#d4572f"]
NOISE_SCALE = ["#7d838f", "#c9ccd3"]
SEQUENTIAL_SCALE = ["#33478f", "#2b8a9e", "#5fc47c", "#f3e04b"]
# Lightness increases monotonically along each scale, so order is visible with colour blindness.
_PARAMETER_SCALES = [
    ["#6a2c9c", "#bb3a7b", "#ef6f3c", "#fbc742"],
    ["#2447b2", "#1f8ac0", "#35c2b0", "#c2e88a"],
    ["#7d4318", "#b8741f", "#dfab45", "#f3e2a0"],
    ["#4b43a0", "#7f6ed0", "#bc9ce8", "#f3cdf0"],
    ["#1c6244", "#3e9455", "#85c46c", "#d6eca3"],
]
_PARAMETER_COLOURS = ["#d9537a", "#1f9bbf", "#c98a22", "#8a74d8", "#4a9f58"]
_CATEGORY_COLOURS = [
    *("#0a7fc2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#b5a81b"),
    *("#7a5fd0", "#9c6644", "#a3245c", "#6fcfb0", "#66788f"),
]
_CATEGORY_SYMBOLS = ["circle", "square", "diamond"]

FONT_FAMILY = "Source Sans, Helvetica, Arial, sans-serif"

UNSET_POSITION = -0.2
"""The coordinate of an unset parameter, where its sampled range is [0, 1]."""
_MAX_TICK_COUNT = 10

_AXIS = {
    "gridcolor": GRID,
    "linecolor": FAINT,
    "zeroline": False,
    "automargin": True,
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 15}},
}
_SCENE_AXIS = {
    "gridcolor": "#aab0bc",
    "showbackground": False,
    "zeroline": False,
    "showspikes": False,
    "nticks": 6,
    "tickfont": {"size": 11},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {
            "family": FONT_FAMILY,
            "size": 14,
            "color": TEXT_COLOUR,
        },
        "paper_bgcolor": BACKGROUND_COLOUR,
        "plot_bgcolor": BACKGROUND_COLOUR,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "maxheight": 0.6,
            "font": {"size": 13},
            "title": {"font": {"size": 14}},
            "tracegroupgap": 0,
        },
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": BACKGROUND_COLOUR,
            "bordercolor": MUTED,
            "font": {"color": TEXT_COLOUR},
        },
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "scene": {"xaxis": _SCENE_AXIS, "yaxis": _SCENE_AXIS, "zaxis": _SCENE_AXIS},
    }
).to_plotly_json()


def build_figure(
    traces: Iterable[Trace], name: str, caption: str, *, flattened: bool = False, **layout: Any
) -> go.Figure:
    """Apply the shared template. `name` and `caption` are plain text, kept in `layout.meta`."""
    meta = {"name": name, "reading": caption, "flattened": flattened}
    layout = {"template": _TEMPLATE, "showlegend": True, "meta": meta} | layout
    traces = list(traces)
    if "scene" not in layout:
        layout["margin"] = _estimate_margins(traces, layout)
    return go.Figure(traces, layout)


def _estimate_margins(traces: list[Trace], layout: dict[str, Any]) -> dict[str, int]:
    """Estimate margins in pixels; Plotly's automargin redraws the figure if they are too small."""
    label_length = max(map(len, layout.get("yaxis", {}).get("ticktext", [])), default=0)
    has_colour_bar = any(
        "colorbar" in trace or "colorbar" in trace.get("marker", {}) for trace in traces
    )
    has_legend = layout["showlegend"] and any(trace.get("showlegend", True) for trace in traces)
    return {
        "l": max(76, 64 + 6 * min(label_length, 32)),
        "r": 108 if has_colour_bar else 70 if "yaxis2" in layout else 20,
        "t": 48 if has_legend else 20,
        "b": 66,
    }


def name_of(figure: go.Figure) -> str:
    """Return the figure's heading as unescaped plain text."""
    return figure.layout.meta["name"]


def reading_of(figure: go.Figure) -> str:
    """Return the figure's one-line caption as unescaped plain text."""
    return figure.layout.meta["reading"]


def is_3d(figure: go.Figure) -> bool:
    return any(trace.type.endswith("3d") for trace in figure.data)


def is_flattened(figure: go.Figure) -> bool:
    """Whether this is the 2D alternative to a 3D figure."""
    return figure.layout.meta["flattened"]


def set_heading(figure: go.Figure, name: str) -> go.Figure:
    figure.layout.meta = figure.layout.meta | {"name": name}
    return figure


def _truncate_line(text: object, max_length: int = 40) -> str:
    return truncate_label(" ".join(str(text).split()), max_length)


def escape_text(text: object, max_length: int = 40) -> str:
    """Truncate `text`, and escape Plotly's HTML tags, templates and TeX delimiters."""
    escaped = html.escape(_truncate_line(text, max_length), quote=False)
    return escaped.replace("%{", "&#37;{").replace("$", "&#36;")


def escape_scene_text(text: object, max_length: int = 28) -> str:
    """Escape `text` for a 3D scene, which parses some tags but does not decode entities."""
    return _truncate_line(text, max_length).replace("<", "<\u200b").replace("%{", "%\u200b{")


def wrap_hover_text(text: object) -> str:
    """Escape `text` and wrap it at 60 columns for a hover label."""
    line = _truncate_line(text, 300)
    # Wrapping is slow, and a figure may have thousands of labels that need none.
    lines = textwrap.wrap(line, 60) if len(line) > 60 else [line]
    return "<br>".join(escape_text(each, 60) for each in lines)


def build_axis_title(text: object) -> dict[str, Any]:
    return {"title": {"text": escape_text(text, 60)}}


def build_ticks(ticks: Sequence[tuple[float, str]]) -> dict[str, Any]:
    """Build the tick options of an axis or a colour bar from positions and unescaped texts."""
    texts = [escape_text(text) for _, text in ticks]
    return {"tickvals": [position for position, _ in ticks], "ticktext": texts}


def locate_settings(design: Design, name: str) -> np.ndarray:
    """Return the (m,) values of a numeric parameter, with unset placed before the lowest."""
    unit = np.full((1, len(design.numeric)), UNSET_POSITION)
    unset_value = design.from_unit(unit)[0, design.numeric.index(name)]
    return design.settings[name].fillna(unset_value).to_numpy(float)


def build_parameter_axis(source: Study | Design, name: str, *, in_3d: bool = False) -> Trace:
    """Build the axis of a numeric parameter. Pass the study, to get its display name and unit."""
    design = source if isinstance(source, Design) else source.design
    label = name if isinstance(source, Design) else format_axis_title(source, name)
    text = escape_scene_text(label) if in_3d else escape_text(label)
    axis = {"title": {"text": text}, "type": "log" if name in design.log else "linear"}
    levels, is_unset = design.get_levels(name), design.settings[name].isna().to_numpy()
    if not is_unset.any() and not (name in design.log and len(levels) <= _MAX_TICK_COUNT):
        return axis
    ticks = [
        (level, format_value(level)) for level in levels[:: 1 + len(levels) // _MAX_TICK_COUNT]
    ]
    ticks += [(value, format_value(None)) for value in locate_settings(design, name)[is_unset][:1]]
    return axis | build_ticks(ticks)


def build_legend_title(label: str) -> dict[str, Any]:
    return {"title": {"text": f"<b>{escape_text(label)}</b>", "side": "top"}}


def build_scene_layout(axes: Sequence[Trace], aspect_ratio: Sequence[float]) -> dict[str, Any]:
    camera = {"eye": {"x": -1.28, "y": -1.43, "z": 0.72}, "center": {"x": 0, "y": 0, "z": -0.2}}
    camera["up"] = {"x": 0, "y": 0, "z": 1}
    ratio = dict(zip("xyz", aspect_ratio, strict=True))
    scene_axes = dict(zip(("xaxis", "yaxis", "zaxis"), axes, strict=True))
    return scene_axes | {"aspectmode": "manual", "aspectratio": ratio, "camera": camera}


def build_category_axis(
    labels: Iterable[object], name: str, max_length: int = 32
) -> dict[str, Any]:
    """Build a reversed axis with `labels` as the ticks at 0, 1, ..."""
    texts = [escape_text(label, max_length) for label in shorten_labels(labels, max_length)]
    ticks = {"tickvals": list(range(len(texts))), "ticktext": texts}
    return build_axis_title(name) | ticks | {"range": [len(texts) - 0.4, -0.6]}


def format_axis_name(axis: int) -> str:
    return f"Mirror axis {axis + 1}"


def build_colour_bar(name: str) -> dict[str, Any]:
    heading = {"text": escape_text(name), "side": "right", "font": {"size": 14}}
    return {"title": heading, "thickness": 12, "len": 0.7, "outlinewidth": 0}


def get_parameter_scale(design: Design, name: str) -> list[str]:
    return _PARAMETER_SCALES[design.parameters.index(name) % len(_PARAMETER_SCALES)]


def get_parameter_colour(design: Design, name: str) -> str:
    return _PARAMETER_COLOURS[design.parameters.index(name) % len(_PARAMETER_COLOURS)]


def get_category_marker(index: int) -> dict[str, str]:
    cycle, colour_index = divmod(index, len(_CATEGORY_COLOURS))
    symbol = _CATEGORY_SYMBOLS[(cycle + colour_index) % len(_CATEGORY_SYMBOLS)]
    return {"color": _CATEGORY_COLOURS[colour_index], "symbol": symbol}
