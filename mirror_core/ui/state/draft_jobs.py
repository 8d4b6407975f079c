"""The current visitor's drafts, which survive a reload, and the jobs that read and build them.

The `draft` query parameter names the draft that the Data page shows.
"""

import io
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mirror_core.io import Table, read_table
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.progress import Progress
from mirror_core.study import correction, fitting
from mirror_core.study.file_format import STUDY_SUFFIX
from mirror_core.study.loading import load
from mirror_core.study.study import Study
from mirror_core.ui.state import access, previews, query_parameters, session
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.draft import Draft, DraftSource, Reading
from mirror_core.ui.state.job_registry import Job
from mirror_core.ui.state.source_archive import SavedSource, read_source, write_source
from mirror_core.ui.state.study_store import require_study_name

_GUEST_DRAFT_LIFETIME_SECONDS = 24 * 3600


def list_drafts() -> list[Draft]:
    return list(_get_drafts().values())


def get_open_draft() -> Draft | None:
    return _get_drafts().get(str(query_parameters.get_value("draft")))


def open_draft(draft: Draft | None) -> None:
    query_parameters.set_value("draft", draft and draft.id)


def discard_draft(draft: Draft) -> None:
    if draft is get_open_draft():
        open_draft(None)
    if job := draft.running_job:
        job.cancelled.set()
    _get_drafts().pop(draft.id, None)


def open_result(draft: Draft) -> None:
    session.open_study(draft.study_id)
    discard_draft(draft)


def add_draft(source: DraftSource, base: Study | None = None) -> None:
    """Start reading uploads or, for the owner, a path: for a new study, or to extend `base`."""
    names = [source] if isinstance(source, str) else [upload.name for upload in source]
    title = names[0] if len(names) == 1 else f"{len(names):,} files"
    name = fitting.derive_study_name(names[0]) if len(names) == 1 else f"Sweep of {title}"
    draft = Draft(title, source, {"name": name, "distance": fitting.DEFAULT_DISTANCE})
    if base:
        _set_base(draft, base)
    _register_draft(draft)
    start_reading(draft, source)


def add_correction(study: Study) -> None:
    """Open the rows of the open `study` as a draft, so that its roles and labels can be changed."""
    table, roles = correction.tabulate_responses(study.responses)
    options = {"name": f"{study.name} (corrected)", "distance": study.distance_config.metric}
    reading = Reading(table, roles, keep_reasoning=True)
    draft = Draft(options["name"], (), options, "correct", study, reading=reading)
    draft.source_archive = session.get_store().get_source_path(str(session.get_source_id()))
    _register_draft(draft)


def has_saved_source(draft: Draft) -> bool:
    return draft.source_archive is not None and draft.source_archive.exists()


def reopen_saved_source(correction_draft: Draft) -> None:
    """Replace `correction_draft` by a draft of the files that its study was built from."""
    if (path := correction_draft.source_archive) is None:
        return
    try:
        saved = read_source(path)
    except MirrorError as error:
        session.set_callback_error(error)
        return
    discard_draft(correction_draft)
    name = correction_draft.options["name"]
    draft = Draft(name, saved.source, saved.options | {"name": name})
    _register_draft(draft)
    start_reading(draft, saved.source, saved.split, saved)


def start_reading(
    draft: Draft, source: DraftSource, split: str | None = None, saved: SavedSource | None = None
) -> None:
    """Read `source` into `draft`, which stays as it was if that fails."""
    store, is_guest = session.get_store(), access.is_guest()

    def read_files(progress: Progress) -> str | None:
        if is_guest and isinstance(source, str):
            raise MirrorError(
                "guest_path", t"Guests cannot name a path on the server. Upload the files instead."
            )
        study, files = _separate_study(source)
        if study:
            study = access.restrict_embedder(study) if is_guest else study
            if draft.base or (draft.reading and not files):
                raise MirrorError(
                    "two_studies", t"Only files of responses can be added to a study."
                )
            if not files:
                return store.add_study(study)
        table = read_table(files, split=split)
        progress("Inspecting the columns", 1, 2)
        if study:
            _set_base(draft, study)
        draft.set_table(table, {rule: read_table(files, split=rule) for rule in _list_rules(table)})
        if saved and draft.reading:
            if saved.labels:
                draft.set_labels(pd.DataFrame(saved.labels))
            draft.reading = replace(
                draft.reading, roles=saved.roles, keep_reasoning=saved.keep_reasoning
            )
        draft.source, draft.split = files, split
        return None

    draft.read_job = Job((draft.id, "read"), f"Reading {draft.title}", read_files, delay=0)


def _list_rules(table: Table) -> list[str]:
    """List the split rules that the reader offers in its questions about `table`."""
    options = (part for note in table.unread for part in note.segments if isinstance(part, Option))
    return list(dict.fromkeys(str(option.value) for option in options if option.name == "split"))


def start_building(draft: Draft) -> None:
    """Build the current reading of `draft` in the background, and save the study."""
    reading, base, store = draft.reading, draft.base, session.get_store()
    if reading is None or draft.running_job:
        return
    options = draft.options | {"name": require_study_name(draft.options["name"])}
    options["scheduler"] = app_state.scheduler

    def build_study(progress: Progress) -> str:
        sets = reading.sets
        if base and draft.purpose == "correct":
            study = correction.correct_study(base, sets, progress)
            return store.add_study(replace(study, name=options["name"]))
        if base:
            name, scheduler = options["name"], options["scheduler"]
            study = fitting.fit(
                reading.fit_input, name=name, scheduler=scheduler, progress=progress
            )
            return store.add_study(study)
        numeric = sets.settings.select_dtypes("number").columns
        log, surface_parameters = (
            [name for name in options.get(option, ()) if name in numeric]
            for option in ("log", "surface_params")
        )
        scales = {"log": log, "surface_params": surface_parameters or None}
        study_id = previews.build_study(sets, options | scales, store, progress)
        with suppress(MirrorError):  # The study itself reports a full disk.
            write_source(draft, store.get_source_path(study_id))
        return study_id

    draft.build_job = Job((draft.id, "build"), "Building the mirror", build_study, delay=0)


def _get_drafts() -> dict[str, Draft]:
    return app_state.drafts.setdefault(access.get_visitor_id(), {})


def _register_draft(draft: Draft) -> None:
    expiry = time.monotonic() - _GUEST_DRAFT_LIFETIME_SECONDS
    for visitor_id, drafts in app_state.drafts.copy().items():
        for other in list(drafts.values()):
            is_expired = bool(visitor_id) and other.created < expiry
            if is_expired or (drafts is _get_drafts() and other.is_unreadable):
                drafts.pop(other.id, None)
    _get_drafts()[draft.id] = draft
    open_draft(draft)


def _set_base(draft: Draft, base: Study) -> None:
    draft.purpose, draft.base = "extend", base
    draft.options |= {"name": f"{base.name} (extended)", "distance": base.distance_config.metric}


def _separate_study(source: DraftSource) -> tuple[Study | None, DraftSource]:
    """Return the study in `source`, if it has one, and the remaining files."""
    if isinstance(source, str):
        path = Path(source).expanduser()
        return (load(path), ()) if path.suffix == STUDY_SUFFIX else (None, source)
    studies = [upload for upload in source if upload.suffix == STUDY_SUFFIX]
    if len(studies) > 1:
        raise MirrorError("two_studies", t"These files hold several studies. Upload one at a time.")
    files = [upload for upload in source if upload.suffix != STUDY_SUFFIX]
    return (load(io.BytesIO(studies[0].data)) if studies else None), files
