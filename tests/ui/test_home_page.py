"""The top of Home, without a browser."""

import pytest

from mirror_core.ui import page_layout
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.views.home import background_validation
from tests import sweeps
from tests.ui.designs import DESIGNS, SHIFTING_MODEL
from tests.ui.support import (
    assert_page_rendered,
    find_widget,
    get_button_labels,
    get_elements,
    get_figures,
    get_page_text,
    press_button,
    save_study,
)

SENTENCES = ('<p class="mirror-box', '<div class="finding')


@pytest.mark.parametrize("design", DESIGNS)
def test_findings_and_every_step_render_on_every_design(run_page, save_design, design):
    app = run_page("Home", study=save_design(design), setting=1)
    assert get_figures(app)
    assert get_elements(app, "error") == []
    app = press_button(run_page, app, "Present")
    while not find_widget(app.button, "Next").disabled:
        app = press_button(run_page, app, "Next")
        assert_page_rendered(app)
    if "Reveal" in get_button_labels(app):
        app = press_button(run_page, app, "Reveal")
        assert_page_rendered(app)
        assert "It was" in get_page_text(app)
        assert "nan%" not in get_page_text(app)


@pytest.mark.parametrize("page", ["Home", "Mirror"])
@pytest.mark.parametrize(
    "model", [sweeps.make_shift_model(), SHIFTING_MODEL], ids=["noise", "signal"]
)
def test_noise_is_said_first(run_page, page, model):
    is_noise = model is not SHIFTING_MODEL
    study = save_study(
        sweeps.fit_sweep(sweeps.build_square_grid(4), model, seed=1), f"stamp {is_noise}"
    )
    app = run_page(page, study=study)
    first = next((e.proto.body for e in app.get("html") if e.proto.body.startswith(SENTENCES)), "")
    assert ("cannot be told apart" in first) is is_noise


def test_a_simulation_shows_the_truth_and_takes_another_n(run_page):
    app = run_page(study="bowl-30")
    assert list(get_figures(app)) == ["overview", "truth"]
    app.select_slider[0].set_value(10)
    assert "a bowl, n = 10<" in get_page_text(run_page(app=app))


def test_leaving_home_cancels_its_validation(run_page, monkeypatch):
    monkeypatch.setattr(background_validation, "_START_DELAY_SECONDS", 600)
    study = sweeps.fit_sweep(sweeps.build_square_grid(4), SHIFTING_MODEL, 30)
    app = run_page("Home", study=save_study(study, "left early"))
    job = app_state.jobs.find_job("", app.session_state["job slot view"])
    run_page(app=app)
    assert not job.cancelled.is_set()
    run_page(app=app.switch_page(page_layout.PAGES["Data"]))
    assert job.cancelled.is_set()
