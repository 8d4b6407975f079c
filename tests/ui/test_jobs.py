"""Background jobs."""

import threading
from types import SimpleNamespace

from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.ui.components import text
from mirror_core.ui.state import foreground
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.job_registry import Job, JobRegistry


def test_a_job_cancelled_during_its_delay_never_starts():
    calls = []
    job = Job("key", "Waiting", calls.append, delay=600)
    job.cancelled.set()
    assert job.ended.wait(60)
    assert (calls, job.succeeded, job.error) == ([], False, None)


def test_a_key_starts_one_job_per_visitor():
    registry, release = JobRegistry(), threading.Event()
    first, again, other = (
        registry.start_job(visitor_id, "key", "Waiting", lambda _: release.wait(60), 0)
        for visitor_id in ("ann", "ann", "bob")
    )
    registry.discard_job("bob", "key")
    release.set()
    assert first is again
    assert (first.cancelled.is_set(), other.cancelled.is_set()) == (False, True)
    assert registry.find_job("bob", "key") is None


def test_the_error_of_a_job_names_the_controls_of_the_app():
    def raise_error(progress):
        raise MirrorError("example", t"Use {Option('params')} or {Option('prompt', '')}.")

    job = Job("key", "Failing", raise_error, delay=0)
    assert job.ended.wait(60)
    assert text.format_message(job.error) == "Use “Parameter” or “Prompt: None”."


def test_speculative_work_pauses_for_a_page_but_is_never_starved(monkeypatch):
    clock = SimpleNamespace(now=100.0)

    def sleep_while_another_session_claims(seconds):
        clock.now += seconds
        foreground.claim_priority()

    fake_time = SimpleNamespace(
        monotonic=lambda: clock.now, sleep=sleep_while_another_session_claims
    )
    monkeypatch.setattr(foreground, "time", fake_time)
    monkeypatch.setattr(app_state, "priority_deadline", 0.0)
    report_times = []
    progress = foreground.pause_for_foreground(lambda *_: report_times.append(clock.now))
    progress("Idle", 0, 3)
    foreground.claim_priority()
    progress("Paused", 1, 3)
    progress("Resumed", 2, 3)
    assert report_times == [100, 101, 101]
