"""A study from the fast model, shown while the chosen model builds the full one."""

import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mirror_core import explore
from mirror_core.dataset.responses import ResponseSets
from mirror_core.embedding import DEFAULT_MODEL, FAST_MODEL, select_default_model
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import Memo
from mirror_core.runtime.progress import Progress
from mirror_core.study import fitting
from mirror_core.study.duration import estimate_fit_seconds
from mirror_core.study.statistics import compute_noise_floor
from mirror_core.study.study import Study
from mirror_core.ui.state import query_parameters, session
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.job_registry import Job
from mirror_core.ui.state.source_archive import read_source
from mirror_core.ui.state.study_store import StudyStore

PREVIEW_SUFFIX = " (preview)"
MIN_SECONDS_FOR_PREVIEW = 10.0
# The full build would slow the first drawing of the preview.
_FULL_BUILD_DELAY_SECONDS = 2.0


@dataclass(frozen=True)
class FullStudy:
    id: str
    agreement: str
    """A sentence on how well its mirror agrees with the preview's."""


def estimate_seconds(sets: ResponseSets, options: dict[str, Any]) -> tuple[float, bool]:
    """Return the expected duration of the full build, and whether a preview comes first."""
    model, distance = options.get("model"), options["distance"]
    seconds = estimate_fit_seconds(sets, model, distance, options.get("prefix"))
    if sets.vectors is not None or sets.texts is None or seconds <= MIN_SECONDS_FOR_PREVIEW:
        return seconds, False
    is_english = select_default_model(sets.texts.tolist())[0] == DEFAULT_MODEL
    return seconds, is_english and estimate_fit_seconds(sets, FAST_MODEL, distance) < 0.9 * seconds


def build_study(
    sets: ResponseSets, options: dict[str, Any], store: StudyStore, progress: Progress
) -> str:
    """Fit and save a study and return its ID; if that is slow, do so for a preview instead."""
    if estimate_seconds(sets, options)[1]:
        overrides = {"model": FAST_MODEL, "prefix": None, "name": options["name"] + PREVIEW_SUFFIX}
        try:
            preview = fitting.fit(sets, progress=progress, **options | overrides)
        except MirrorError as error:  # For example, the fast model cannot be downloaded.
            logging.getLogger(__name__).warning("Building without a preview: %s", error)
        else:
            preview_id = store.add_study(preview)
            start_full_build(preview_id, store, sets, options, _FULL_BUILD_DELAY_SECONDS)
            return preview_id
    return store.add_study(fitting.fit(sets, progress=progress, **options))


def start_full_build(
    preview_id: str, store: StudyStore, sets: ResponseSets, options: dict[str, Any], delay: float
) -> None:
    preview = store.get_entry(preview_id).study

    def build_full_study(progress: Progress) -> FullStudy:
        study = orient_like(fitting.fit(sets, progress=progress, **options), preview)
        compute_noise_floor(study, progress)
        study_id = store.add_study(study)
        with suppress(OSError):
            shutil.copy(store.get_source_path(preview_id), store.get_source_path(study_id))
        return FullStudy(study_id, explore.agreement(preview, study).sentence)

    job = Job((preview_id, "full"), "Building the full study", build_full_study, delay)
    app_state.full_builds[preview_id] = job


def restart_full_build() -> None:
    """Build the open preview's full study from its own rows, with the model that was chosen."""
    preview, preview_id, store = (
        session.get_source(),
        str(session.get_source_id()),
        session.get_store(),
    )
    source_path = store.get_source_path(preview_id)
    try:
        chosen = read_source(source_path).options if source_path.exists() else {}
    except MirrorError as error:
        session.set_callback_error(error)
        return
    options = {
        "name": preview.name.removesuffix(PREVIEW_SUFFIX),
        "model": chosen.get("model"),
        "prefix": chosen.get("prefix"),
        "distance": preview.distance_config.metric,
        "scheduler": app_state.scheduler,
    }
    sets = replace(preview.responses, vectors=None)
    start_full_build(preview_id, store, sets, options, 0)


def orient_like(study: Study, reference: Study) -> Study:
    """Negate each axis of `study` that points against the same axis of `reference`."""
    dimension = max(3, reference.dimension)
    coordinates, expected = (each.scaling.get_coordinates(dimension) for each in (study, reference))
    flipped_axes = tuple(np.flatnonzero((coordinates * expected).sum(axis=0) < 0).tolist())
    return replace(study, flipped_axes=flipped_axes, cache=Memo()) if flipped_axes else study


def get_full_build() -> Job | None:
    return app_state.full_builds.get(str(session.get_source_id()))


def is_preview(source: Study) -> bool:
    """Whether the open study is a preview. The name marks one whose server has been restarted."""
    is_fast = source.embedder is not None and source.embedder.model == FAST_MODEL
    is_own = session.get_source_entry().path is not None
    return is_own and is_fast and bool(get_full_build() or source.name.endswith(PREVIEW_SUFFIX))


def cancel_full_build(preview_id: str) -> None:
    if job := app_state.full_builds.pop(preview_id, None):
        job.cancelled.set()


def keep_preview() -> None:
    """Make the open preview an ordinary study. A full study that has finished stays saved."""
    cancel_full_build(str(session.get_source_id()))
    entry = session.get_source_entry()
    if (name := entry.study.name).endswith(PREVIEW_SUFFIX):
        entry.study = replace(entry.study, name=name.replace(PREVIEW_SUFFIX, " (fast model)"))
        entry.save_and_wait()


def open_full_study(full_study: FullStudy) -> None:
    """Replace the open preview by `full_study`, with the same view and the user's edits."""
    store, preview, preview_id = session.get_store(), session.get_source(), session.get_source_id()
    entry = store.get_entry(full_study.id)
    entry.study = replace(
        entry.study,
        name=preview.name.removesuffix(PREVIEW_SUFFIX),
        choices=preview.choices,
        presentation=preview.presentation,
        decision=preview.decision,
    )
    entry.save_and_wait()
    query_parameters.set_value("camera", session.get_camera_id())
    query_parameters.set_value("study", full_study.id)
    cancel_full_build(str(preview_id))
    if not entry.save_error:
        store.delete_study(str(preview_id))
