"""The finding on recovery, computed in the background only while Home stays open."""

import streamlit as st

from mirror_core import explore
from mirror_core.runtime.progress import Progress
from mirror_core.study.recovery import validate_calibration
from mirror_core.study.study import Study
from mirror_core.ui.components import finding_cards
from mirror_core.ui.state import jobs, previews, session

_MAX_RESPONSE_COUNT = 20_000
_START_DELAY_SECONDS, _POLL_INTERVAL_SECONDS = 2.0, 2.0
_PENDING = explore.Finding("recovery", "", "Testing whether the responses reveal their settings…")


def is_affordable(study: Study) -> bool:
    """Whether validation can run unasked: on a small study, with no filter or build to delay."""
    is_busy = previews.get_full_build() or session.get_conditions()
    return study.responses.counts.sum() <= _MAX_RESPONSE_COUNT and not is_busy


@st.fragment(run_every=_POLL_INTERVAL_SECONDS)
def render_recovery_finding(study: Study) -> None:
    """Poll without rerunning the page, which would close an open dialog."""
    if validate_calibration.is_cached(study):
        finding_cards.render_finding(explore.list_findings(study)[-1])
        return
    entry = session.get_entry()

    def validate_and_save(progress: Progress) -> None:
        validate_calibration(study, progress)
        entry.save()

    # The job holds the GIL, and so would slow any other page that the visitor goes to.
    key = session.get_study_id(), "home validation", study.choices
    job = jobs.schedule_view_job(key, "Validating", validate_and_save, _START_DELAY_SECONDS)
    if not job.error:
        finding_cards.render_finding(_PENDING)
        if job.ended.is_set():
            jobs.discard_job(key)
