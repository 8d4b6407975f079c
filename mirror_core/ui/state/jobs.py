"""The current visitor's background jobs, and their status on the page.

A key is any hashable value. It should identify the study and every input of the job.
"""

import time
import zlib
from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st

from mirror_core.ui.components import text
from mirror_core.ui.state import access
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.foreground import pause_for_foreground
from mirror_core.ui.state.job_registry import Job, JobFunction

_INLINE_TIMEOUT_SECONDS, _BLOCKING_TIMEOUT_SECONDS = 0.1, 1.0
_POLL_INTERVAL_SECONDS = 0.3
RENDER_DELAY_SECONDS = 0.4


def start_job(key: Hashable, title: str, function: JobFunction, delay: float = 0.0) -> Job:
    """Return the job with this key, and start it if it does not exist."""
    return app_state.jobs.start_job(access.get_visitor_id(), key, title, function, delay)


def schedule_job(
    key: Hashable, title: str, function: JobFunction, delay: float = RENDER_DELAY_SECONDS
) -> Job:
    """Start a job after the page has rendered, and pause it whenever a page is rendering."""
    return start_job(key, title, lambda progress: function(pause_for_foreground(progress)), delay)


def find_job(key: Hashable) -> Job | None:
    return app_state.jobs.find_job(access.get_visitor_id(), key)


def discard_job(key: Hashable) -> None:
    app_state.jobs.discard_job(access.get_visitor_id(), key)


def discard_previous_job(slot: str, key: Hashable | None) -> None:
    """Make `key` this session's job in `slot`, and discard an earlier one that is still running."""
    previous_key = st.session_state.get(f"job slot {slot}")
    st.session_state[f"job slot {slot}"] = key
    if previous_key != key and (job := find_job(previous_key)) and not job.ended.is_set():
        discard_job(previous_key)


def schedule_view_job(
    key: Hashable, title: str, function: JobFunction, delay: float = RENDER_DELAY_SECONDS
) -> Job:
    """As `schedule_job`, for a job that is discarded if the session leaves its view first."""
    discard_previous_job("view", key)
    return schedule_job(key, title, function, delay)


def enter_view(view: Hashable) -> None:
    """Record what the session shows. On a change, discard the job of `schedule_view_job`."""
    if st.session_state.get("current view") != view:
        discard_previous_job("view", None)
    st.session_state["current view"] = view


def run_job(
    key: Hashable, title: str, function: JobFunction, retry: bool = True, is_blocking: bool = False
) -> Any:
    """Return the job's result. Until it has one, show its status and return None."""
    job = start_job(key, title, function)
    if not show_job_status(job, is_blocking) and job.ended.is_set() and (retry or not job.error):
        st.button("Try again", key=_get_widget_key("retry", job), on_click=discard_job, args=[key])
    return job.result


def show_job_status(job: Job, is_blocking: bool = False) -> bool:
    """Return whether the job has succeeded. If not, show its progress, error or cancellation.

    With `is_blocking`, the page has nothing to show without the result, so wait longer for it.
    """
    timeout = 0 if job.stage else _INLINE_TIMEOUT_SECONDS
    if is_blocking:
        timeout = max(0, job.started + _BLOCKING_TIMEOUT_SECONDS - time.monotonic())
    if not job.ended.wait(timeout):
        show_progress(job)
        return False
    if job.error:
        text.show_error(job.error)
    elif not job.succeeded:
        text.show_note(f"{job.title}: cancelled.")
    return job.succeeded


@st.fragment(run_every=_POLL_INTERVAL_SECONDS)
def show_progress(job: Job, until: Callable[[], bool] = lambda: False) -> None:
    """Show a progress bar, and rerun the page when the job ends or `until()` is true."""
    if job.ended.is_set() or until():
        st.rerun()
    is_stopping = job.cancelled.is_set()
    stage = "stopping" if is_stopping else job.stage.lower() or "starting"
    status = job.title if stage in job.title.lower() else f"{job.title}: {stage}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(job.fraction, text.format_label(f"{status}…"))
        key = _get_widget_key("cancel", job)
        st.button("Cancel", key=key, on_click=job.cancelled.set, disabled=is_stopping)


def _get_widget_key(prefix: str, job: Job) -> str:
    return f"{prefix}-{zlib.crc32(repr(job.key).encode())}"
