"""What was read: the settings, their counts, sample responses and the notes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from mirror_core import plots
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import format_setting
from mirror_core.runtime.text import format_count, truncate_label
from mirror_core.sentences.formatting import format_list
from mirror_core.study.study import Study
from mirror_core.ui.components import charts, text
from mirror_core.ui.components.table_expander import show_table_expander
from mirror_core.ui.state import session

_MAX_SAMPLE_LENGTH = 240


def describe_sets(sets: ResponseSets) -> str:
    names = list(sets.settings.columns)
    parameters = f" of {format_list(names)}" if names else ""
    prompts = f", across {len(sets.prompts):,} prompts" if len(sets.prompts) > 1 else ""
    responses = format_count(len(sets.set_index), "response")
    return f"{responses} at {format_count(len(sets), 'setting')}{parameters}{prompts}."


def show_counts(sets: ResponseSets, study: Study | None = None) -> None:
    """Draw the grid of settings. Only a study's settings can be selected."""
    if study:
        figure = plots.plot_setting_counts(study, study.design, session.build_overlay())
        charts.render_chart(figure, "counts", height=420)
    elif len(sets) > 1:
        figure = plots.plot_setting_counts(sets)
        charts.render_chart(figure, "draft counts", height=350, on_click=None)


def show_samples(sets: ResponseSets, count: int) -> None:
    """Show `count` responses, from the first setting to the last, as they would be embedded."""
    if sets.texts is None:
        return
    cards = []
    for row in np.unique(np.linspace(0, len(sets.texts) - 1, count).astype(int)):
        label = format_setting(sets.get_setting(int(sets.set_index[row])))
        if len(sets.prompts) > 1:
            label += f" · {sets.columns.prompt or 'prompt'}: {sets.prompts[sets.prompt_index[row]]}"
        response = truncate_label(sets.texts[row], _MAX_SAMPLE_LENGTH)
        cards.append(
            f"<li><span>{text.escape_html(truncate_label(label, 160))}</span>"
            f"{text.escape_html(response)}</li>"
        )
    st.html(f'<ul class="mirror-samples">{"".join(cards)}</ul>')


def show_details(sets: ResponseSets, notes: Sequence[str]) -> None:
    if notes:
        text.show_heading("Notes")
        text.show_bullets(notes)
    show_table_expander("Every setting and its count", lambda: _tabulate_counts(sets))


def _tabulate_counts(sets: ResponseSets) -> pd.DataFrame:
    table = sets.all_settings.copy()
    counts = {"Responses": sets.set_index, "Empty or failed": sets.empty.set_index}
    for name, set_index in counts.items():
        if len(set_index):
            table[name + " (count)" * (name in table)] = np.bincount(
                set_index, minlength=len(table)
            )
    return table
