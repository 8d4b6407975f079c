"""A table that is built, sent and drawn only while its expander is open."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st


def show_table_expander(
    title: str, build_table: Callable[[], pd.DataFrame], expanded: bool = False, **options: Any
) -> None:
    """`title` must be unique on the page. `options` go to `st.dataframe`."""
    # With a constant key, the expander would ignore a change of `expanded`.
    with st.expander(title, expanded, key=f"{title} {expanded}", on_change="rerun") as expander:
        if expander.open:
            st.dataframe(build_table(), hide_index=True, **options)
