"""Each column of a draft with its role and the reason, and the readings of an open question."""

from dataclasses import replace

import streamlit as st

from mirror_core.io import ColumnRole, Role
from mirror_core.io.column_roles.design import GIVEN
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.text import format_count, truncate_label
from mirror_core.ui import page_layout
from mirror_core.ui.components import text
from mirror_core.ui.state import draft_jobs, session
from mirror_core.ui.state.draft import Draft, Reading
from mirror_core.ui.state.query_parameters import bind_widget
from mirror_core.ui.views.data import summary

_ROLE_LABELS = {
    Role.TEXT: "Text",
    Role.PARAMETER: "Parameter",
    Role.PROMPT: "Prompt",
    Role.OUTCOME: "Outcome",
    Role.VECTORS: "Vectors",
    Role.UNUSED: "Not used",
}
_PAGE_SIZE = 12
_READINGS_PER_ROW = 3


def show_roles(draft: Draft, reading: Reading) -> None:
    columns = _arrange_columns(draft, list(reading.proposal.roles))
    count_key = f"{draft.id} column count"
    used_count = max((i + 1 for i, c in enumerate(columns) if c.role != Role.UNUSED), default=0)
    count = st.session_state.get(count_key, max(_PAGE_SIZE, min(used_count, 3 * _PAGE_SIZE)))
    with st.container(key="roles", gap=None):
        for column in columns[:count]:
            _show_role(draft, column)
    if len(columns) > count:
        st.button(
            f"Show more columns ({len(columns) - count:,} left)",
            on_click=st.session_state.update,
            args=[{count_key: count + 3 * _PAGE_SIZE}],
        )


def _arrange_columns(draft: Draft, columns: list[ColumnRole]) -> list[ColumnRole]:
    # The order is fixed at the first showing, so that a row does not move when its role changes.
    order = st.session_state.setdefault(f"{draft.id} order", {})
    for column in sorted(columns, key=lambda column: list(_ROLE_LABELS).index(column.role)):
        order.setdefault(column.name, len(order))
    columns = sorted(columns, key=lambda column: order[column.name])
    # Changing one role makes all of them explicit; the others keep the reason they were given.
    reasons = st.session_state.setdefault(f"{draft.id} reasons", {})
    for index, column in enumerate(columns):
        key = column.name, column.role
        if column.reason.code != GIVEN.code or key not in reasons:
            reasons[key] = column.reason
        columns[index] = replace(column, reason=reasons[key])
    return columns


def _show_role(draft: Draft, column: ColumnRole) -> None:
    def assign_role(role: Role) -> None:
        if draft.reading:
            try:
                roles = draft.reading.proposal.assign_role(column.name, role)
                reading = replace(draft.reading, roles=roles)
                _ = reading.proposal
                draft.reading = reading
            except MirrorError as error:
                session.set_callback_error(error)

    choices = [role for role in _ROLE_LABELS if role in (column.role, *column.choices)]
    if draft.purpose == "correct":
        # The study's vectors belong to its text.
        fixed = Role.TEXT, Role.VECTORS
        is_fixed = column.role in fixed
        choices = [column.role] if is_fixed else [role for role in choices if role not in fixed]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        name, reason = truncate_label(column.name, 80), column.reason
        st.html(
            f'<p class="mirror-column" data-role="{column.role}">'
            f"<b>{text.escape_html(name)}</b><span>{text.escape_html(reason)}</span></p>"
        )
        st.selectbox(
            f"Role of {text.format_label(column.name)}",
            choices,
            format_func=_ROLE_LABELS.__getitem__,
            label_visibility="collapsed",
            disabled=len(choices) < 2,
            width=136,
            **bind_widget(f"{draft.id} role {column.name}", column.role, assign_role),
        )


def show_alternatives(draft: Draft, reading: Reading) -> None:
    """Show what each answer to the reader's question would build."""
    alternatives = reading.alternatives
    for index, (description, alternative) in enumerate(alternatives):
        if index % _READINGS_PER_ROW == 0:
            cards = st.columns(min(_READINGS_PER_ROW, len(alternatives) - index), border=True)
        with cards[index % _READINGS_PER_ROW]:
            text.show_heading(description)
            with page_layout.catch_errors():
                if not alternative.proposal.question:
                    text.show_paragraph(summary.describe_sets(alternative.sets))
                    summary.show_samples(alternative.sets, 2)
                else:
                    count = format_count(len(alternative.proposal.table), "response")
                    text.show_paragraph(f"{count}. Another question follows.")
            st.button(
                "Use this reading",
                key=f"reading-{index}",
                type="primary",
                on_click=_select_alternative,
                args=[draft, reading, alternative],
            )


def _select_alternative(draft: Draft, reading: Reading, alternative: Reading) -> None:
    if reading.asks_for_split and (split := alternative.table.text_split):
        draft_jobs.start_reading(draft, draft.source, split.rule)
    else:
        draft.reading = alternative
