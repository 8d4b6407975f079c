"""Controls for any setting within a study's range, sampled or not."""

from typing import Any

import pandas as pd
import streamlit as st

from mirror_core.dataset.design import Design
from mirror_core.dataset.settings import UNSET_LABEL, Setting
from mirror_core.plots.tessellation import build_setting_grid, find_central_setting
from mirror_core.sentences.formatting import round_significant
from mirror_core.sentences.naming import format_axis_title
from mirror_core.study.study import Study
from mirror_core.ui.components import text
from mirror_core.ui.state import query_parameters

_STEP_COUNT = 81
_CONTROLS_PER_ROW = 2


def render_setting_controls(study: Study, key: str, *, disabled: bool = False) -> Setting:
    """Render a slider per numeric parameter and a select box per category; return the values."""
    design = study.design
    defaults, setting = find_central_setting(design), {}
    for index, name in enumerate(design.parameters):
        if index % _CONTROLS_PER_ROW == 0:
            columns = st.columns(min(_CONTROLS_PER_ROW, len(design.parameters)), gap="medium")
        is_numeric = name in design.numeric
        widget: Any = st.select_slider if is_numeric else st.selectbox
        options: list[Any] = design.get_levels(name)
        if is_numeric:
            has_unset = bool(design.settings[name].isna().any())
            options = [UNSET_LABEL] * has_unset + _list_slider_values(design, name)
        with columns[index % _CONTROLS_PER_ROW]:
            value = query_parameters.select_option(
                text.format_label(format_axis_title(study, name)),
                options,
                f"{key}{index}",
                _encode_value(defaults[name]),
                widget,
                format_func=lambda value: value if isinstance(value, str) else f"{value:.12g}",
                disabled=disabled,
            )
        setting[name] = None if is_numeric and value == UNSET_LABEL else value
    return setting


def set_setting_controls(key: str, setting: Setting) -> None:
    for index, value in enumerate(setting.values()):
        query_parameters.set_value(f"{key}{index}", _encode_value(value))


def clear_setting_controls(design: Design, key: str) -> None:
    for index in range(len(design.parameters)):
        query_parameters.set_value(f"{key}{index}", None)


def _encode_value(value: float | str | None) -> float | str:
    return UNSET_LABEL if value is None or pd.isna(value) else value


def _list_slider_values(design: Design, name: str) -> list[float]:
    """Return even steps on the parameter's scale, plus every sampled value."""
    low, high = design.get_range(name)
    steps = {
        float(round_significant(value))
        for value in build_setting_grid(design, [name], {}, _STEP_COUNT)[name]
    }
    return sorted({step for step in steps if low < step < high} | set(design.get_levels(name)))
