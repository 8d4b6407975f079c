import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from mirror_core import fit
from mirror_core.distances import pairwise, pairwise_distances
from mirror_core.runtime import cache
from mirror_core.runtime.errors import Cancelled

pytestmark = pytest.mark.usefixtures("cache_directory")

PAIR_COUNT = 40 * 39 // 2
JOB_CODE = """
import time, numpy
from mirror_core.distances import pairwise_distances
sets = numpy.random.default_rng(0).normal(size=(40, 100, 4))
"""


@pytest.fixture
def sets(rng):
    return list(rng.normal(size=(40, 100, 4)))


@pytest.fixture
def expected(sets, task_pair_counts):
    distances = pairwise_distances(sets)
    task_pair_counts.clear()
    return distances


def count_computed_pairs(task_pair_counts, sets, expected):
    """Return the number of pairs that a cached run computes, and check its result."""
    task_pair_counts.clear()
    np.testing.assert_allclose(pairwise_distances(sets, cache=True), expected, atol=1e-12)
    return sum(task_pair_counts)


def test_nothing_is_written_unless_asked(expected, cache_directory):
    assert not cache_directory.exists()


def test_added_sets_cost_only_their_own_pairs(sets, expected, task_pair_counts):
    pairwise_distances(sets[1:20] + sets[21:], cache=True)
    assert count_computed_pairs(task_pair_counts, sets, expected) == 39 + 38
    assert count_computed_pairs(task_pair_counts, sets[::-1], expected[::-1, ::-1]) == 0


@pytest.mark.model
def test_a_setting_added_to_a_study_costs_only_its_texts_and_pairs(
    embedded_texts, task_pair_counts, monkeypatch
):
    monkeypatch.setattr(pairwise, "_MAX_SMALL_JOB_SECONDS", 0)
    table = pd.DataFrame(
        [(size, f"{size} {letter}") for size in range(13) for letter in ("a", "b", "c", "d")],
        columns=["size", "response"],
    )
    fit(table[table["size"] != 5], ["size"], text="response")
    embedded_texts.clear()
    task_pair_counts.clear()
    fit(table, ["size"], text="response")
    assert sorted(embedded_texts) == ["5 a", "5 b", "5 c", "5 d"]
    # The noise floor compares its two halves with variant other and with the 24 other halves.
    assert sum(task_pair_counts) == 12 + 1 + 2 * 24


def test_metric_bandwidth_and_content_are_all_in_the_key(sets):
    edited = [sets[0] + 1e-9, np.vstack([sets[1], sets[1][:1]]), sets[2]]
    options = [("w1", None), ("w2", None), ("energy", None), ("mmd", 1), ("mmd", 2)]
    for variant in (sets[:3], edited, sets[:3]):
        for metric, bandwidth in options:
            cached = pairwise_distances(variant, metric, bandwidth=bandwidth, cache=True)
            fresh = pairwise_distances(variant, metric, bandwidth=bandwidth)
            np.testing.assert_allclose(cached, fresh, atol=1e-13, rtol=0)


def test_a_cancelled_job_resumes(sets, expected, task_pair_counts):
    done_counts = []

    def cancel_halfway(stage, done, total):
        if done > total / 3:
            done_counts.append(done)
            raise Cancelled

    with pytest.raises(Cancelled):
        pairwise_distances(sets, cache=True, progress=cancel_halfway)
    totals = []
    resumed = pairwise_distances(sets, cache=True, progress=lambda *step: totals.append(step[2]))
    assert set(totals) == {PAIR_COUNT - done_counts[0]}
    np.testing.assert_allclose(resumed, expected, atol=1e-12)


def test_a_killed_job_resumes(sets, expected, task_pair_counts, start_python):
    job = start_python(
        JOB_CODE
        + """
from mirror_core.distances import pair_cache
pair_cache._FLUSH_INTERVAL_SECONDS = 0
def block_forever(stage, done, total):
    if done:
        print(done, flush=True)
        time.sleep(600)
pairwise_distances(sets, cache=True, progress=block_forever)
"""
    )
    finished = int(job.stdout.readline())
    job.kill()
    job.wait()
    assert count_computed_pairs(task_pair_counts, sets, expected) == PAIR_COUNT - finished


def test_two_processes_share_one_cache(sets, expected, task_pair_counts, start_python):
    grow = "for count in range(2, 41, 2): pairwise_distances(sets[::{}][:count], cache=True)"
    for job in [start_python(JOB_CODE + grow.format(step)) for step in (1, -1)]:
        assert job.communicate() == ("", "")
    assert count_computed_pairs(task_pair_counts, sets, expected) == 0


@pytest.mark.parametrize("damage", ["zeroblob(length(value))", "substr(value, 2)", "NULL", "7"])
def test_a_damaged_entry_is_computed_again(sets, expected, task_pair_counts, damage):
    pairwise_distances(sets, cache=True)
    with closing(sqlite3.connect(cache.DiskCache("distances").path)) as database, database:
        database.execute(f"UPDATE entries SET value = {damage} WHERE rowid = 1")
    assert 0 < count_computed_pairs(task_pair_counts, sets, expected) < 40
    assert count_computed_pairs(task_pair_counts, sets, expected) == 0


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:9_000]])
def test_a_damaged_file_is_recreated(sets, expected, task_pair_counts, damage):
    pairwise_distances(sets, cache=True)
    path = cache.DiskCache("distances").path
    path.write_bytes(damage(path.read_bytes()))
    assert count_computed_pairs(task_pair_counts, sets, expected) == PAIR_COUNT
    assert count_computed_pairs(task_pair_counts, sets, expected) == 0


def test_flipped_bytes_never_give_a_wrong_value(rng):
    store = cache.DiskCache("noise")
    entries = {rng.bytes(16): rng.bytes(100) for _ in range(200)}
    store.add_entries(entries.items())
    intact = np.frombuffer(store.path.read_bytes(), np.uint8)
    assert dict(store.read_entries(list(entries))) == entries
    hit_counts = []
    for _ in range(200):
        damaged = intact.copy()
        damaged[rng.integers(len(damaged), size=4)] ^= 0xFF
        store.path.write_bytes(damaged.tobytes())
        hits = list(store.read_entries(list(entries)))
        assert all(entries[key] == value for key, value in hits)
        hit_counts.append(len(hits))
    # Most reads must return some entries and reject others, or the assertion above is vacuous.
    assert sum(0 < count < len(entries) for count in hit_counts) > 100


def test_a_full_disk_keeps_the_result_and_earlier_work(
    sets, expected, task_pair_counts, monkeypatch, caplog
):
    pairwise_distances(sets[:5], cache=True)
    with monkeypatch.context() as patch:
        # SQLite answers a page limit as it does a full disk.
        patch.setattr(cache, "_SCHEMA", cache._SCHEMA + "PRAGMA max_page_count = 1;")
        assert count_computed_pairs(task_pair_counts, sets, expected) == PAIR_COUNT - 10
    assert caplog.text.count("disk is full") == 1
    assert count_computed_pairs(task_pair_counts, sets[:5], expected[:5, :5]) == 0


def test_a_cache_directory_that_cannot_be_created(
    sets, expected, task_pair_counts, cache_directory
):
    cache_directory.parent.write_text("a file in the way")
    assert count_computed_pairs(task_pair_counts, sets, expected) == PAIR_COUNT


def test_a_locked_cache_is_waited_for_once(monkeypatch, caplog):
    timeouts, connect = [], sqlite3.connect

    def record_timeout(path, timeout):
        timeouts.append(timeout)
        return connect(path, timeout=0)

    store = cache.DiskCache("locked")
    store.add_entries([(b"first", b"value")])
    monkeypatch.setattr(sqlite3, "connect", record_timeout)
    with closing(connect(store.path)) as other_process:
        other_process.execute("BEGIN IMMEDIATE")
        for _ in range(3):
            cache.DiskCache("locked").add_entries([(b"second", b"value")])
            assert list(store.read_entries([b"first", b"second"])) == [(b"first", b"value")]
    assert timeouts == [cache._LOCK_TIMEOUT_SECONDS] + [0] * 5
    assert len(caplog.records) == 1
    store.add_entries([(b"second", b"value")])
    assert len(list(store.read_entries([b"first", b"second"]))) == 2
    assert timeouts[-1] == cache._LOCK_TIMEOUT_SECONDS
