"""The filter in the page header: one control per parameter, and any other condition as text."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from mirror_core.dataset.conditions import Condition, format_condition, parse_condition
from mirror_core.dataset.settings import format_value
from mirror_core.runtime.errors import MirrorError
from mirror_core.study.study import Study
from mirror_core.ui.components import text
from mirror_core.ui.components.header_popover import show_header_popover
from mirror_core.ui.state import session
from mirror_core.ui.state.query_parameters import bind_widget

type ConditionsCallback = Callable[[list[str]], None]

_MAX_PROMPT_COUNT = 500


def show_filter(source: Study) -> None:
    conditions = session.get_conditions()
    error = st.session_state.pop("filter error", None)
    popover = show_header_popover("Filter", "filter", ", ".join(conditions), "active")
    if not popover.open:
        return
    with popover, st.container(width=340):
        remaining = list(conditions)
        for name, levels in _list_levels(source).items():
            owned = _show_control(source, name, levels, conditions)
            remaining = [condition for condition in remaining if condition not in owned]
        st.multiselect(
            "Other conditions",
            remaining,
            accept_new_options=True,
            placeholder="Such as name != value",
            help="A parameter or an outcome, one of = != < <= > >=, and a value.",
            **bind_widget("other filters", remaining, _replace_conditions(remaining)),
        )
        if error:
            text.show_error(error)
        text.show_caption("Every page analyses only the matching responses.")
        if conditions:
            show_clear_button("popover")


def show_clear_button(key: str) -> None:
    st.button("Clear the filter", key=f"clear-{key}", on_click=session.clear_conditions)


def _list_levels(source: Study) -> dict[str, pd.Series]:
    sets = source.responses
    levels = {}
    for name, column in sets.all_settings.items():
        is_numeric = pd.api.types.is_numeric_dtype(column)
        levels[name] = (
            column.drop_duplicates().sort_values() if is_numeric else column.drop_duplicates()
        )
    if 1 < len(sets.prompts) <= _MAX_PROMPT_COUNT:
        levels.setdefault(sets.columns.prompt or "prompt", pd.Series(sets.prompts, dtype=object))
    return levels


def _show_control(source: Study, name: str, levels: pd.Series, conditions: list[str]) -> list[str]:
    """Show a range or a list of `levels`, and return the conditions that it stands for."""
    is_range = pd.api.types.is_numeric_dtype(levels) and levels.notna().all() and len(levels) > 2
    owned, selected = [], levels
    for condition_text in conditions:
        try:
            condition = parse_condition(condition_text, [name])
            if _is_editable(condition, is_range):
                selected = selected[condition.evaluate(selected, require_levels=not is_range)]
                owned.append(condition_text)
        except MirrorError:  # It concerns another column, or is invalid.
            continue
    replace_owned = _replace_conditions(owned)
    label = text.format_label(source.presentation.get_display_name(name))
    values = levels.tolist()

    def set_range(bounds: tuple[float, float]) -> None:
        ends = zip((">=", "<="), bounds, (values[0], values[-1]), strict=True)
        replace_owned(
            [format_condition(name, op, [end]) for op, end, limit in ends if end != limit]
        )

    def set_levels(indices: list[int]) -> None:
        chosen = [values[index] for index in sorted(indices)]
        replace_owned([format_condition(name, "=", chosen)] if chosen else [])

    if is_range:
        inside = selected.tolist() or values
        binding = bind_widget(f"filter {name}", (inside[0], inside[-1]), set_range)
        st.select_slider(label, values, (values[0], values[-1]), format_value, **binding)
    else:
        indices = [levels.index.get_loc(row) for row in selected.index] if owned else []
        st.multiselect(
            label,
            range(len(values)),
            format_func=lambda index: text.format_message(format_value(values[index])),
            placeholder="All",
            **bind_widget(f"filter {name}", indices, set_levels),
        )
    return owned


def _is_editable(condition: Condition, is_range: bool) -> bool:
    return condition.operator in ((">=", "<=") if is_range else ("=",))


def _replace_conditions(previous: list[str]) -> ConditionsCallback:
    def apply_conditions(replacements: list[str]) -> None:
        others = [condition for condition in session.get_conditions() if condition not in previous]
        try:
            session.set_conditions(others + replacements)
        except MirrorError as error:
            st.session_state["filter error"] = error.note

    return apply_conditions
