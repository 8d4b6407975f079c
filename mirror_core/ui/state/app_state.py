"""The state that all sessions of one server process share."""

from dataclasses import dataclass, field

from mirror_core.runtime.memo import Memo
from mirror_core.study.study import Study
from mirror_core.ui.state.draft import Draft
from mirror_core.ui.state.job_registry import Job, JobRegistry
from mirror_core.ui.state.study_store import EntryCache


@dataclass
class AppState:
    launch_studies: dict[str, Study] = field(default_factory=dict)
    """The studies given to `mirror app`, by study ID."""
    scheduler: str | None = None
    """The address of the Dask scheduler given to `mirror app`."""
    jobs: JobRegistry = field(default_factory=JobRegistry)
    drafts: dict[str, dict[str, Draft]] = field(default_factory=dict)
    """By visitor ID and draft ID."""
    full_builds: dict[str, Job] = field(default_factory=dict)
    """The job that builds each preview's full study, by the preview's study ID."""
    saved_entries: EntryCache = field(default_factory=EntryCache)
    shared_entries: Memo = field(default_factory=Memo)
    """A `StudyEntry` by study ID, for the examples and `launch_studies`."""
    preload_job: Job | None = None
    priority_deadline: float = 0.0
    """The `time.monotonic` until which speculative work pauses."""


app_state = AppState()
