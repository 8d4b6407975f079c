"""A real server, a real Chromium, and Streamlit's own test runner for the cheap cases."""

import os
import shutil
import time
from contextlib import ExitStack
from functools import cache

import pytest
from streamlit.testing.v1 import AppTest

from benchmarks.driver import Tab, serve_app, start_chromium
from mirror_core.runtime.paths import get_app_directory
from mirror_core.ui import page_layout
from mirror_core.ui.state import foreground, shared_studies, statistics
from mirror_core.ui.state.app_state import app_state
from tests import sweeps
from tests.ui.designs import DESIGNS, SHIFTING_MODEL
from tests.ui.support import save_study


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium") and os.environ.get("CI") != "true":
        pytest.skip("chromium is not on PATH")
    with start_chromium() as instance:
        yield instance


@pytest.fixture(scope="session")
def server(browser, mirror_home):
    """The address of the owner's server, which keeps its studies in `mirror_home`."""
    with serve_app() as address:
        yield address


@pytest.fixture
def new_tab(browser):
    """Opens tabs that share no cookies. None may ask for anything but its own server."""
    with ExitStack() as stack:
        tabs = []

        def open_tab(address, through=browser, **options):
            tabs.append(Tab(through, address, **options))
            stack.callback(tabs[-1].page.context.close)
            return tabs[-1]

        yield open_tab
    assert [request for tab in tabs for request in tab.external_requests] == []


@pytest.fixture
def tab(new_tab, server):
    return new_tab(server)


@pytest.fixture
def run_page(monkeypatch):
    """Runs a page with no browser, until its jobs have ended. Nothing is computed ahead."""
    monkeypatch.setattr(app_state, "drafts", {})
    monkeypatch.setattr(foreground, "claim_priority", lambda: None)
    monkeypatch.setattr(shared_studies, "preload_demo", lambda: None)
    monkeypatch.setattr(statistics, "precompute_statistics", lambda study: None)

    def run_until_idle(name="Home", app=None, **query):
        if app is None:
            app = AppTest.from_file(str(get_app_directory() / "app.py"), default_timeout=120)
            app.query_params.update({key: str(value) for key, value in query.items()})
            app.switch_page(page_layout.PAGES[name])
        while True:
            for key in getattr(app, "open_popovers", ()):
                app.session_state[key] = True
            if all(button.label != "Cancel" for button in app.run().button):
                break
            time.sleep(0.05)
        assert not app.exception
        return app

    return run_until_idle


@pytest.fixture(scope="session")
def save_design(mirror_home):
    """Returns the ID of the saved study of one of `DESIGNS`, which is fitted once."""
    return cache(lambda design: save_study(DESIGNS[design](), design))


@pytest.fixture(scope="session")
def linear_study_id(mirror_home):
    return save_study(
        sweeps.fit_sweep(sweeps.build_square_grid(4), SHIFTING_MODEL, 30, prompts=2), "linear"
    )
