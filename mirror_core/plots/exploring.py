"""Figures for `explore`: a map for selecting settings, and comparisons of settings or mirrors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mirror_core import explore
from mirror_core.plots import marks, scales, style
from mirror_core.plots.effects import BAR_AXIS_STYLE, build_bar_trace
from mirror_core.plots.layout_2d import (
    build_mirror_axes,
    build_setting_layout,
    is_category_list,
    is_planar,
)
from mirror_core.plots.marks import EMPTY_OVERLAY, Overlay
from mirror_core.plots.mirror_space import space
from mirror_core.plots.parameter_surface import has_surface, surface
from mirror_core.plots.style import Trace
from mirror_core.sentences.formatting import format_share
from mirror_core.study.study import Study

_SIDE_COLOURS = {"a": style.HIGHLIGHT, "b": style.ACCENT}
"""The marker colours of the first and the second selected setting."""


def plot_setting_map(study: Study, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure:
    """Plot every setting in 2D as a clickable marker, for any design."""
    design = study.design
    if design.one_at_a_time:
        layout_2d = build_setting_layout(study)
        caption = "Each row varies one parameter, and holds the others at a common base."
        return style.build_figure(
            layout_2d.build_traces(overlay), "The settings", caption, **layout_2d.layout
        )
    if (is_planar(design) or design.rank == 1) and has_surface(study):
        return style.set_heading(surface(study, flat=True, overlay=overlay), "The settings")
    return space(study, axes=[0] if is_category_list(design) else [0, 1], overlay=overlay)


def plot_value_map(study: Study, values: pd.Series, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure:
    """A named share for each setting, such as `explore.word_share`."""
    layout_2d = build_setting_layout(study)
    scale = scales.build_measure_scale(
        str(values.name),
        values.to_numpy(float),
        formatter=format_share,
        limits=(0, max(values.max(), 0.01)),
    )
    return style.build_figure(
        layout_2d.build_traces(overlay, scale),
        str(values.name),
        "The lighter a point, the more of its responses say it.",
        **layout_2d.layout,
    )


def plot_indistinguishable_groups(study: Study, overlay: Overlay = EMPTY_OVERLAY) -> go.Figure:
    """`explore.alike_groups`, each drawn as a star from its centre to its members."""
    layout_2d = build_setting_layout(study)
    groups = [layout_2d.points[list(members)] for members in explore.alike_groups(study).members]
    rays = [[group.mean(axis=0), point, [np.nan] * 2] for group in groups for point in group]
    line = {"color": style.TRUTH, "width": 4}
    links = marks.build_scatter(np.reshape(rays, (-1, 2)), name="Alike", mode="lines", line=line)
    return style.build_figure(
        [links, *layout_2d.build_traces(overlay)],
        "Settings that cannot be told apart",
        "Settings joined in green differ no more than repeated samples of one setting would.",
        **layout_2d.layout,
    )


def plot_distance_against_noise(comparison: explore.Comparison) -> go.Figure | None:
    """None for settings that share no prompt, or have no repeats."""
    if comparison.distance is None or comparison.noise is None:
        return None
    rows = [
        ("Measured", comparison.distance, style.TRUTH),
        ("By chance", comparison.noise, style.MUTED),
    ]
    return style.build_figure(
        [
            build_bar_trace([value], [row], name, colour) | {"text": [f"{value:.3g}"]}
            for row, (name, value, colour) in enumerate(rows)
        ],
        "Distance against noise",
        "Chance is the distance once the two sets are mixed and dealt again.",
        xaxis=style.build_axis_title("Distance")
        | {"range": [0, 1.2 * max(comparison.distance, comparison.noise) or 1]},
        yaxis=style.build_category_axis([row[0] for row in rows], "") | BAR_AXIS_STYLE,
        barmode="overlay",
        showlegend=False,
    )


def plot_phrase_shares(phrases: pd.DataFrame, names: Mapping[str, str]) -> go.Figure:
    """A table from `explore.distinguishing_phrases`, as bars back to back; `names` by side."""
    rows, traces = range(len(phrases)), []
    for side, sign in (("a", -1), ("b", 1)):
        shares = phrases[f"share_{side}"]
        trace = build_bar_trace(sign * shares, rows, names[side], _SIDE_COLOURS[side])
        trace["marker"]["opacity"] = np.where(phrases["side"] == side, 1, 0.35)
        traces.append(
            trace | {"text": [f"{share:.0%}" for share in shares], "textfont": {"size": 12}}
        )
    left, right = phrases[["share_a", "share_b"]].max()
    label_width = 0.35 * (left + right)
    x_axis = style.build_axis_title("Share of responses") | {
        "range": [-left - label_width, right + label_width],
        "showticklabels": False,
    }
    return style.build_figure(
        traces,
        "Words that tell them apart",
        "How many of each side's responses hold a phrase. Only gaps beyond chance are shown.",
        xaxis=x_axis | {"showgrid": False},
        yaxis=style.build_category_axis(phrases["phrase"], "", 22) | BAR_AXIS_STYLE,
        barmode="overlay",
        uniformtext={"minsize": 12, "mode": "show"},
    )


def plot_aligned_mirrors(study: Study, agreement: explore.Agreement, other: str) -> go.Figure:
    """Plot the study's mirror with a Procrustes-aligned second mirror labelled `other`."""
    reference, aligned = study.scaling.get_coordinates(2), agreement.aligned[:, :2]
    layout = build_mirror_axes()
    if study.dimension == 1:
        reference, aligned = (
            np.c_[np.arange(1, len(reference) + 1), points[:, 0]] for points in (reference, aligned)
        )
        layout = {"xaxis": style.build_axis_title("Settings, in order"), "yaxis": layout["xaxis"]}
    segments = np.stack([reference, aligned, np.full_like(reference, np.nan)], axis=1).reshape(
        -1, 2
    )
    marker = {"color": style.TRUTH, "symbol": "diamond", "size": 8}
    traces: list[Trace] = [
        marks.build_scatter(segments, mode="lines", line={"color": style.FAINT}, showlegend=False),
        marks.build_setting_markers(study, reference, name="This study"),
        marks.build_scatter(aligned, name=style.escape_text(other, 50), marker=marker),
    ]
    return style.build_figure(
        traces,
        "The two mirrors, laid over each other",
        "Each line joins one setting's two places. The shorter the lines, the better they agree.",
        annotations=marks.build_noise_annotation(study),
        **layout,
    )
