"""A study's slow results, computed in the background and saved with it."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from mirror_core import explore
from mirror_core.explore.decisions import describe_comparison
from mirror_core.explore.pair_tests import find_groups
from mirror_core.plots.spectrum import count_scree_bars
from mirror_core.report import result_tables
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import MemoizedFunction
from mirror_core.runtime.progress import Progress
from mirror_core.study.decision import propose_decision
from mirror_core.study.recovery import (
    compute_recovery_errors,
    fit_calibration,
    validate_calibration,
)
from mirror_core.study.statistics import compute_effects, compute_noise_floor
from mirror_core.study.study import Study
from mirror_core.ui.components.mirror_viewer import precompute_preview
from mirror_core.ui.components.viewer_scene import precompute_scene
from mirror_core.ui.state import foreground, jobs, previews, session

type Statistic = MemoizedFunction[..., Any]
"""A memoized function of a study and a progress callback."""

_PRECOMPUTED = compute_effects, compute_recovery_errors, fit_calibration
_JOB_TITLES: dict[Statistic, str] = {
    compute_noise_floor: "Measuring the noise",
    compute_effects: "Testing each parameter",
    compute_recovery_errors: "Trying recovery in each dimension",
    fit_calibration: "Calibrating recovery",
    validate_calibration: "Hiding and recovering each setting",
}


def ensure_results(study: Study, *statistics: Statistic, is_deferred: bool = False) -> bool:
    """Return whether all `statistics` are cached. If not, compute them and show the progress.

    With `is_deferred`, start once the page is drawn, so that its other figures are not delayed.
    """
    return all(
        statistic.is_cached(study) or _run_statistic(study, statistic, is_deferred)
        for statistic in statistics
    )


def precompute_statistics(study: Study) -> None:
    """Start computing, with no progress bar, the results that other pages will need.

    Not for a subset, whose filter may be about to change, nor while a full study is being built.
    """
    full_build = previews.get_full_build()
    if session.get_conditions() or (full_build and not full_build.ended.is_set()):
        return
    entry = session.get_entry()

    def compute_all(progress: Progress) -> None:
        pausing_progress = foreground.pause_for_foreground(progress)
        # A page may block on a step that takes no callback, so such a step pauses only beforehand.
        steps: list[Callable[[], object]] = [
            lambda: precompute_preview(study, count_scree_bars(study)),
            lambda: precompute_scene(study),
            lambda: _compare_with_default_baseline(study),
            lambda: compute_recovery_errors(study, pausing_progress),
            lambda: explore.paired_responses(study, 0, 1),  # Imports the transport solver.
            lambda: explore.compare(study, 0, len(study.responses) - 1),
            lambda: find_groups(study, progress=pausing_progress),
            lambda: result_tables(study),  # Caches the phrases and measures in them.
            lambda: study.complete(pausing_progress),
        ]
        try:
            compute_effects(study, progress)
            for index, step in enumerate(steps):
                pausing_progress("Preparing", index, len(steps))
                step()
        finally:
            entry.save()

    key, title = _get_precompute_key(), "Preparing the statistics"
    jobs.start_job(key, title, compute_all, jobs.RENDER_DELAY_SECONDS)


def _compare_with_default_baseline(study: Study) -> None:
    decision = propose_decision(study)
    with suppress(MirrorError):  # The Decide page shows it.
        describe_comparison(study, study.compare(decision.baseline or {}, decision.tolerance))


def _run_statistic(study: Study, statistic: Statistic, is_deferred: bool) -> bool:
    entry = session.get_entry()
    key = session.get_study_id(), statistic.get_key(study)
    title = _JOB_TITLES.get(statistic, "Computing")

    def compute_and_save(progress: Progress) -> bool:
        statistic(study, progress)
        entry.save()
        return True

    job, precompute_job = jobs.find_job(key), jobs.find_job(_get_precompute_key())
    # A second job for the same result would block on the cache's lock and report no progress.
    if statistic in _PRECOMPUTED and precompute_job and not job:
        if not precompute_job.ended.is_set():
            jobs.show_progress(precompute_job, until=lambda: statistic.is_cached(study))
            return False
        if precompute_job.cancelled.is_set():
            return jobs.run_job(precompute_job.key, title, compute_and_save) is not None
    if job and job.succeeded and not statistic.is_cached(study):  # The study was reloaded.
        jobs.discard_job(key)
    if is_deferred:
        jobs.start_job(key, title, compute_and_save, jobs.RENDER_DELAY_SECONDS)
    return bool(jobs.run_job(key, title, compute_and_save))


def _get_precompute_key() -> Hashable:
    # One job per study: restarting it for each change of `Choices` would slow the next click.
    return session.get_study_id(), "precompute"
