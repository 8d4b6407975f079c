"""Scales that map a value of each setting to a colour or a position, with their ticks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import format_value
from mirror_core.geometry.arrays import FloatArray
from mirror_core.plots import style
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.labels import shorten_labels
from mirror_core.runtime.text import format_names
from mirror_core.sentences.naming import format_axis_title, format_quantity
from mirror_core.study.study import Study

type Tick = tuple[float, str]
type NumberFormatter = Callable[[float], str]

_MAX_LEVEL_TICKS = 12
_MAX_LEVEL_LENGTH = 28


@dataclass(frozen=True, eq=False)
class Scale:
    label: str
    values: FloatArray
    """(m,) in [0, 1], or level indices if `is_discrete`. NaN where unset or missing."""
    ticks: list[Tick]
    """Positions on the scale of `values`, with unescaped text."""
    texts: list[str]
    """(m,) each setting's value as unescaped text."""
    colours: Sequence[str] = ()
    """Evenly spaced stops, or one colour per level if `is_discrete`."""
    is_discrete: bool = False
    parameter: str | None = None
    limits: tuple[float, float] = (0, 1)
    """The measured values that map to 0 and 1. Not used for a parameter."""

    def get_colour(self, value: float) -> str:
        """Return the colour of one of `values`."""
        if np.isnan(value):
            return style.MUTED
        if self.is_discrete:
            return self.colours[int(value)]
        return sample_colorscale(list(self.colours), [float(value)])[0]

    def normalize_values(self, values: FloatArray) -> FloatArray:
        low, high = self.limits
        return (values - low) / (high - low) if high > low else values * 0 + 0.5


def build_colour_scale(study: Study, colour: str | pd.Series | None) -> Scale:
    """Scale a parameter by its name (by default the first), or any named (m,) series."""
    parameters = study.design.parameters
    if not isinstance(colour, pd.Series):
        name = parameters[0] if colour is None else colour
        if name not in parameters:
            choices = format_names(parameters)
            raise MirrorError(
                "unknown_parameter",
                t"`colour` must be a parameter ({choices}) or a series; got {name!r}.",
            )
        return build_parameter_scale(study, name)
    name = str(colour.name)
    if len(colour) != len(study.responses):
        expected, actual = len(study.responses), len(colour)
        raise MirrorError(
            "wrong_length", t"`colour` needs {expected} values, one per setting; got {actual}."
        )
    if name in parameters and colour.equals(study.design.settings[name]):
        return build_parameter_scale(study, name)
    if not pd.api.types.is_numeric_dtype(colour):
        return _build_category_scale(name, colour, sorted(colour.dropna().unique()))
    return build_measure_scale(name, colour.to_numpy(float))


def build_parameter_scale(study: Study, name: str) -> Scale:
    """The one colour scale of a parameter. A few levels get evenly spaced colours, by rank."""
    design, label = study.design, format_axis_title(study, name)
    column, levels = design.settings[name], design.get_levels(name)
    if name not in design.numeric:
        return replace(_build_category_scale(label, column, levels), parameter=name)
    values, ticks = _locate_levels(study, name)
    if len(levels) > 1 and _has_few_levels(design, name):
        ranks = np.linspace(0, 1, len(levels))
        values = np.interp(column.to_numpy(float), levels, ranks)
        ticks = list(zip(ranks.tolist(), map(format_value, levels), strict=True))
    texts = [format_quantity(study, name, value) for value in column]
    colours = style.get_parameter_scale(design, name)
    return Scale(label, values, ticks, texts, colours, parameter=name)


def build_position_scale(study: Study, name: str) -> Scale:
    """A parameter as a coordinate: proportional to its value, with unset before the lowest."""
    scale = build_parameter_scale(study, name)
    if scale.is_discrete:
        last = max(len(scale.ticks) - 1, 1)
        ticks = [(level / last, text) for level, text in scale.ticks]
        return replace(scale, values=scale.values / last, ticks=ticks, is_discrete=False)
    values, ticks = _locate_levels(study, name)
    if np.isnan(values).any():
        ticks = [(style.UNSET_POSITION, format_value(None)), *ticks]
    return replace(scale, values=np.nan_to_num(values, nan=style.UNSET_POSITION), ticks=ticks)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def build_measure_scale(
    label: str,
    values: FloatArray,
    colours: Sequence[str] = style.SEQUENTIAL_SCALE,
    formatter: NumberFormatter = format_number,
    limits: tuple[float, float] | None = None,
) -> Scale:
    """Scale the (m,) `values` linearly between `limits`, by default their range."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    low, high = limits or (low, high)
    texts = [formatter(value) if np.isfinite(value) else "not measured" for value in values]
    scale = Scale(label, values, [], texts, colours, limits=(low, high))
    tick_values = compute_round_ticks(low, high) if high > low else finite[:1]
    tick_texts = [formatter(value) for value in tick_values]
    if len(set(tick_texts)) < len(tick_texts):
        tick_texts = [f"{value:.10g}" for value in tick_values]
    ticks = list(zip(scale.normalize_values(tick_values).tolist(), tick_texts, strict=True))
    return replace(scale, values=scale.normalize_values(values), ticks=ticks)


def compute_round_ticks(low: float, high: float, max_interval_count: float = 7) -> FloatArray:
    """Return the multiples of a step of 1, 2 or 5 times a power of ten in [`low`, `high`]."""
    min_step = (high - low) / max_interval_count or 1
    steps = 10 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
    step = steps[steps >= min_step][0]
    # Adding 0 turns a negative zero into zero.
    return step * np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) + 0.0


def _has_few_levels(design: Design, name: str) -> bool:
    """Whether each level gets a tick. The values of a scattered design are not levels."""
    level_count = len(design.get_levels(name))
    is_scattered = len(design.numeric) > 1 and level_count == len(design.settings) > 3
    return level_count <= _MAX_LEVEL_TICKS and not is_scattered


def _locate_levels(study: Study, name: str) -> tuple[FloatArray, list[Tick]]:
    """Return the (m,) unit coordinates of a numeric parameter, and ticks on that scale."""
    design = study.design
    column, tick_values = design.numeric.index(name), design.get_levels(name)
    if not _has_few_levels(design, name):
        low, high = design.get_range(name)
        is_log = name in design.log
        tick_values = list(np.geomspace(low, high, 6) if is_log else compute_round_ticks(low, high))
        texts = [format_number(value) if is_log else f"{value:.10g}" for value in tick_values]
    else:
        texts = [format_value(value) for value in tick_values]
    table = pd.DataFrame(dict.fromkeys(design.numeric, tick_values))
    positions = design.to_unit(table)[:, column].tolist()
    return design.unit[:, column], list(zip(positions, texts, strict=True))


def _build_category_scale(label: str, column: pd.Series, levels: list[str]) -> Scale:
    names = shorten_labels(levels, _MAX_LEVEL_LENGTH)
    codes = pd.Index(levels, dtype=object).get_indexer(column)
    colours = [style.get_category_marker(index)["color"] for index in range(len(levels))]
    texts = [names[code] if code >= 0 else format_value(None) for code in codes]
    values = np.where(codes >= 0, codes, np.nan)
    return Scale(label, values, list(enumerate(names)), texts, colours, is_discrete=True)
