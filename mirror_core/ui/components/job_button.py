"""Jobs that start only on a button press, never from a URL alone."""

from collections.abc import Hashable
from typing import Any

import streamlit as st

from mirror_core.ui.state import jobs
from mirror_core.ui.state.job_registry import JobFunction


def run_job_on_click(label: str, key: Hashable, title: str, function: JobFunction) -> Any:
    """Show a button and return None until it is pressed; then behave as `jobs.run_job`."""
    if jobs.find_job(key):
        return jobs.run_job(key, title, function)

    def schedule_job() -> None:
        jobs.schedule_job(key, title, function)

    st.button(label, type="primary", on_click=schedule_job)
    return None
