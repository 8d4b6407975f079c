"""The preview from the fast model, with stand-ins for both models."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from mirror_core.embedding import DEFAULT_MODEL, FAST_MODEL, PRESETS, EmbedderIdentity
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.paths import get_studies_directory
from mirror_core.study import fitting
from mirror_core.ui.state import previews
from mirror_core.ui.state.app_state import app_state
from tests.ui.support import (
    find_widget,
    get_elements,
    get_page_text,
    load_open_study,
    open_popover,
    press_button,
    upload_files,
)

ROWS = [
    f"{a},Response number {index} is about the level {a} of this sweep."
    for a in range(5)
    for index in range(8)
]
FILES = {"slow.csv": "\n".join(["a,response", *ROWS]).encode()}


@pytest.fixture
def release(monkeypatch):
    """The event that the default model waits for. The two models agree up to noise."""
    event, fit = threading.Event(), fitting.fit

    def fit_with_stand_in(sets, *, model=None, prefix=None, progress, **options):
        while model != FAST_MODEL and not event.wait(0.02):
            progress("Embedding", 1, 2)
        levels = sets.settings["a"].to_numpy()[sets.set_index]
        noise = np.random.default_rng(len(model or "")).normal(size=(len(levels), 3))
        sets = replace(sets, vectors=noise + 5 * levels[:, None])
        return fit(sets, model=EmbedderIdentity(model or DEFAULT_MODEL, "0", ""), **options)

    monkeypatch.setattr(fitting, "fit", fit_with_stand_in)
    monkeypatch.setattr(previews, "_FULL_BUILD_DELAY_SECONDS", 0)
    monkeypatch.setattr(
        previews, "estimate_fit_seconds", lambda _, model, *rest: 1 if model == FAST_MODEL else 60
    )
    yield event
    event.set()


def build_preview(run_page):
    app = upload_files(run_page, run_page("Data"), FILES)
    assert "with a preview from the fast model first" in get_page_text(app)
    preview_id = press_button(run_page, app, "Build the mirror").session_state["view"]["study"]
    return preview_id, app_state.full_builds.get(preview_id)


def press_in_popover(run_page, app, label):
    app = open_popover(run_page, app, "preview")
    page_text = get_page_text(app)
    return press_button(run_page, app, label), page_text


def test_the_full_study_is_offered_and_takes_over_the_view(run_page, release):
    preview_id, job = build_preview(run_page)
    app = run_page("Data", study=preview_id, setting=2, where="a>=1")
    assert "full study building" in get_elements(app, "status")
    assert load_open_study(app).name == "slow (preview)"
    entry = app.session_state["source entry"]
    entry.study = entry.study.with_presentation(title="Mine").with_choices(dimension=2)

    release.set()
    assert job.ended.wait(60)
    app = run_page(app=app)
    assert "full study ready" in get_elements(app, "status")
    assert app.session_state["view"]["study"] == preview_id

    app, offer = press_in_popover(run_page, app, "Open the full study")
    assert "The two mirrors agree closely" in offer
    full = load_open_study(app)
    assert (full.name, full.title, full.dimension) == ("slow", "Mine", 2)
    assert full.embedder.model == DEFAULT_MODEL
    view = app.session_state["view"]
    assert (view["setting"], view["where"], view["camera"]) == (2, "a>=1", preview_id)
    assert "Preview" not in [popover.proto.popover.label for popover in app.get("popover")]
    assert not (get_studies_directory() / f"{preview_id}.mirror").exists()


def test_keeping_the_preview_stops_the_full_build(run_page, release):
    preview_id, job = build_preview(run_page)
    app, _ = press_in_popover(run_page, run_page("Data", study=preview_id), "Keep the preview")
    assert job.ended.wait(60) and not job.succeeded
    kept = load_open_study(app)
    assert (kept.name, kept.embedder.model) == ("slow (fast model)", FAST_MODEL)
    assert "Preview" not in [popover.proto.popover.label for popover in app.get("popover")]


def test_a_preview_is_still_marked_after_a_restart(run_page, release):
    preview_id, _ = build_preview(run_page)
    previews.cancel_full_build(preview_id)
    app = run_page("Data", study=preview_id)
    assert "fast model" in get_elements(app, "status")
    release.set()
    press_in_popover(run_page, app, "Build the full study")
    assert app_state.full_builds[preview_id].ended.wait(60)
    assert "full study ready" in get_elements(run_page(app=app), "status")


def test_a_restarted_build_uses_the_chosen_model(run_page, release):
    app = upload_files(run_page, run_page("Data"), FILES)
    find_widget(app.selectbox, "Embedding model").set_value(PRESETS["multilingual"])
    app = press_button(run_page, run_page(app=app), "Build the mirror")
    preview_id = app.session_state["view"]["study"]
    previews.cancel_full_build(preview_id)
    release.set()
    app, _ = press_in_popover(run_page, run_page("Data", study=preview_id), "Build the full study")
    assert app_state.full_builds[preview_id].ended.wait(60)
    app, _ = press_in_popover(run_page, app, "Open the full study")
    assert load_open_study(app).embedder.model == PRESETS["multilingual"]


def test_without_the_fast_model_the_full_study_is_built(run_page, release, monkeypatch):
    fit = fitting.fit

    def fit_offline(sets, **options):
        if options.get("model") == FAST_MODEL:
            raise MirrorError("offline", t"The model cannot be downloaded.")
        return fit(sets, **options)

    monkeypatch.setattr(fitting, "fit", fit_offline)
    release.set()
    study_id, job = build_preview(run_page)
    assert job is None
    assert load_open_study(run_page("Data", study=study_id)).name == "slow"


def test_the_full_study_takes_the_orientation_of_the_preview(study):
    reference = replace(study, flipped_axes=(1,), cache=type(study.cache)())
    expected = study.scaling.get_coordinates(2) * [1, -1]
    assert previews.orient_like(study, reference).scaling.get_coordinates(2) == pytest.approx(
        expected
    )
    assert previews.orient_like(study, study) is study
