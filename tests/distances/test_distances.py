import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import energy_distance

from benchmarks import baseline
from mirror_core.distances import (
    METRIC_LABELS,
    compute_transport_plan,
    estimate_distance_seconds,
    metrics,
    pairwise,
    pairwise_distances,
)
from mirror_core.distances.metrics import check_sizes, compute_median_bandwidth
from mirror_core.distances.pairwise import compute_cross_distances
from mirror_core.runtime.errors import MirrorError

TRANSPORT = pytest.mark.parametrize(("metric", "power"), [("w1", 1), ("w2", 2)])
EVERY_METRIC = pytest.mark.parametrize("metric", METRIC_LABELS)


def compute_by_definition(a, b, metric, bandwidth=None):
    if metric == "mean":
        return np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))
    if metric in ("w1", "w2"):
        cost = cdist(a, b) ** int(metric[1])
        return ot.emd2([], [], cost, numItermax=10**8) ** (1 / int(metric[1]))
    within_a, within_b, between = cdist(a, a), cdist(b, b), cdist(a, b)
    if metric == "energy":
        return np.sqrt(max(0, 2 * between.mean() - within_a.mean() - within_b.mean()))
    aa, bb, ab = (np.exp(-0.5 * (d / bandwidth) ** 2).mean() for d in (within_a, within_b, between))
    return np.sqrt(max(0, aa + bb - 2 * ab))


@EVERY_METRIC
@given(
    sizes=st.lists(st.sampled_from([1, 2, 5, 6, 33, 50, 50, 71, 100, 210]), min_size=2, max_size=5),
    dimension=st.sampled_from([1, 2, 24]),
    distinct=st.sampled_from([1, 3, 40, 5_000]),
    seed=st.integers(0, 999),
)
def test_matches_the_definition_with_repeats_and_any_sizes(
    metric, sizes, dimension, distinct, seed
):
    rng = np.random.default_rng(seed)
    population = rng.normal(size=(distinct, dimension))
    sets = [population[rng.integers(distinct, size=size)] for size in sizes]
    expected = [[compute_by_definition(a, b, metric, 1.5) for b in sets] for a in sets]
    actual = pairwise_distances(sets, metric, bandwidth=1.5)
    np.testing.assert_allclose(actual, expected, atol=2e-7)
    assert np.array_equal(actual, actual.T)


@TRANSPORT
@pytest.mark.parametrize("dimension", [1, 16])
def test_agrees_with_the_baseline_across_tiles(rng, metric, power, dimension):
    sizes = [100] * 12 + rng.integers(60, 141, size=10).tolist()
    sets = [rng.normal(index / 10, size=(size, dimension)) for index, size in enumerate(sizes)]
    expected = baseline.distance_matrix(sets, power)
    np.testing.assert_allclose(pairwise_distances(sets, metric), expected, atol=1e-9)


@EVERY_METRIC
def test_a_large_jobs_tasks_span_several_tiles(rng, metric, monkeypatch, task_pair_counts):
    sets = [rng.normal(size=(size, 3)) for size in [100] * 10 + [1, 70, 900]]
    expected = pairwise_distances(sets, metric)
    small_tasks = task_pair_counts.copy()
    task_pair_counts.clear()
    monkeypatch.setattr(pairwise, "_TARGET_GROUP_COUNT", 1)
    np.testing.assert_allclose(pairwise_distances(sets, metric), expected, atol=1e-12)
    assert task_pair_counts == ([sum(small_tasks)] if small_tasks else [])


@TRANSPORT
@pytest.mark.parametrize("dimension", [2, 64])
def test_large_equal_sets_under_either_solver(rng, metric, power, dimension):
    sets = [rng.normal(shift, size=(400, dimension)) for shift in (0, 0.1, 2)]
    expected = baseline.distance_matrix(sets, power)
    np.testing.assert_allclose(pairwise_distances(sets, metric), expected, atol=1e-9)


@TRANSPORT
def test_sets_of_7_and_900_in_mixed_precision(rng, metric, power):
    shapes = [(7, np.float32), (900, np.float64), (30, np.float16), (9, np.int64)]
    sets = [(3 * rng.normal(size=(size, 8))).astype(dtype) for size, dtype in shapes]
    expected = baseline.distance_matrix(sets, power)
    np.testing.assert_allclose(pairwise_distances(sets, metric), expected, atol=1e-9)


@pytest.mark.statistical
def test_a_problem_beyond_the_solvers_default_iterations(rng):
    a, b = rng.normal(size=(3_500, 12)), rng.normal(size=(3_499, 12))
    with pytest.warns(UserWarning, match="numItermax"):
        ot.emd2([], [], cdist(a, b))
    assert pairwise_distances([a, b])[0, 1] == pytest.approx(baseline.wasserstein(a, b), abs=1e-9)


@EVERY_METRIC
@pytest.mark.parametrize("dimension", [1, 20])
def test_the_same_responses_in_any_order_or_dtype_are_exactly_0_apart(rng, metric, dimension):
    a = rng.normal(size=(60, dimension)).astype(np.float16)
    actual = pairwise_distances([a, a[::-1].astype(np.float64), a + 1], metric)
    assert actual[0, 1] == 0
    assert actual[0, 2] == actual[1, 2] > 0
    assert compute_cross_distances([a], [np.asfortranarray(a)], metric)[0, 0] == 0


@pytest.mark.parametrize("metric", ["w1", "w2", "mean"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e45, 0), (1, 1e6)])
def test_units_and_origin_do_not_cost_digits(rng, metric, scale, offset):
    sets = [rng.normal(size=(size, 4)) for size in (50, 50, 37)]
    transformed = pairwise_distances([points * scale + offset for points in sets], metric)
    np.testing.assert_allclose(transformed / scale, pairwise_distances(sets, metric), atol=1e-8)


@TRANSPORT
def test_a_tiny_shift_beside_a_distant_set(rng, metric, power):
    a = rng.normal(size=(40, 4))
    actual = pairwise_distances([a, a + 1e-9, a + 1e4], metric)
    assert actual[0, 1] == pytest.approx(2e-9, rel=1e-5)


@EVERY_METRIC
def test_cross_distances_are_a_block_of_the_matrix(rng, metric):
    sets = [rng.normal(size=(size, 6)) for size in (25, 25, 100, 100, 40)]
    full_matrix = pairwise_distances(
        sets, metric, bandwidth=compute_median_bandwidth(np.vstack(sets[2:]))
    )
    np.testing.assert_allclose(
        compute_cross_distances(sets[:2], sets[2:], metric), full_matrix[:2, 2:]
    )


@TRANSPORT
@pytest.mark.parametrize("dimension", [1, 5])
def test_the_plan_has_even_margins_and_costs_the_distance(rng, metric, power, dimension):
    a, b = rng.normal(size=(45, dimension)), rng.normal(size=(70, dimension))
    plan = compute_transport_plan(a, b, metric)
    np.testing.assert_allclose(plan.sum(axis=1), 1 / 45)
    np.testing.assert_allclose(plan.sum(axis=0), 1 / 70)
    cost = (plan * cdist(a, b) ** power).sum() ** (1 / power)
    assert cost == pytest.approx(baseline.wasserstein(a, b, power))


def test_bandwidth_is_the_median_distance_whatever_the_order(rng):
    few, many = rng.normal(size=(200, 3)), rng.normal(size=(3_000, 3))
    assert compute_median_bandwidth(few) == pytest.approx(np.median(pdist(few)))
    assert compute_median_bandwidth(many) == compute_median_bandwidth(rng.permutation(many))
    assert compute_median_bandwidth(np.ones((5, 3))) == 1


def test_no_sets_and_one_set():
    assert pairwise_distances([]).shape == (0, 0)
    assert pairwise_distances([[[1, 2]]]).tolist() == [[0]]
    assert compute_cross_distances([], [[1, 2]]).shape == (0, 1)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([[0, 1], [2, np.nan]], "Set 2, row 2 holds NaN"),
        ([[0, 1], [1, 1], [-np.inf, 0]], "Set 2, row 3 holds NaN, infinity"),
        ([[0, 1], [1, 2, 3]], "Set 2, whose row 2 differs in length"),
        ([[0, 1, 2]], "Set 2, row 1 has a vector of length 3"),
        (np.empty((0, 2)), "at least one response"),
        (np.ones((2, 2, 2)), "has shape"),
        ([["a", "b"]], "not an array of numbers"),
        ([[1j, 2]], "not an array of numbers"),
        (None, "not an array of numbers"),
    ],
)
def test_bad_sets_are_named_before_any_solver_runs(task_pair_counts, second, message):
    with pytest.raises(MirrorError, match=message):
        pairwise_distances([[[0, 0]], second])
    assert not task_pair_counts


def test_bad_options():
    with pytest.raises(MirrorError, match="Choose from w1, w2"):
        pairwise_distances([[0], [1]], "w3")
    with pytest.raises(MirrorError, match="bandwidth"):
        pairwise_distances([[0], [1]], "mmd", bandwidth=0)
    with pytest.raises(MirrorError, match="no transport plan"):
        compute_transport_plan([0], [1], "energy")


def test_exact_transport_stops_at_its_limit_and_names_the_alternatives(rng):
    large, small = rng.normal(size=(10_001, 2)), rng.normal(size=(3, 2))
    with pytest.raises(MirrorError, match="10,000 per set. Subsample .*energy"):
        pairwise_distances([large, small])
    check_sizes([10_001], 2, "energy")
    at_limit = pairwise_distances([large[1:], small])[0, 1]
    assert at_limit == pytest.approx(baseline.wasserstein(large[1:], small))


def test_one_dimension_takes_any_size(rng):
    a, b = rng.normal(size=200_000), rng.normal(1, size=150_001)
    assert pairwise_distances([a, b], "w2")[0, 1] == pytest.approx(
        baseline.wasserstein(a[:, None], b[:, None], 2)
    )
    assert pairwise_distances([a, b], "energy")[0, 1] == pytest.approx(energy_distance(a, b))


def test_energy_of_sets_larger_than_one_block(rng):
    a, b = rng.normal(size=(2_500, 2)), rng.normal(1, size=(2_100, 2))
    assert pairwise_distances([a, b], "energy")[0, 1] == pytest.approx(
        compute_by_definition(a, b, "energy")
    )


def test_expected_time_follows_the_number_of_pairs():
    small, large = (estimate_distance_seconds([100] * count, 384, "w1") for count in (81, 810))
    assert large / small == pytest.approx(810 * 809 / (81 * 80))
    assert estimate_distance_seconds([100], 384, "w1") == pytest.approx(0, abs=1e-9)


def test_neither_solver_imports_torch(start_python):
    code = """
import sys, numpy
from mirror_core.distances import pairwise_distances
sets = numpy.random.default_rng(0).normal(size=(3, 50, 4))
pairwise_distances(sets)
pairwise_distances([sets[0], sets[1][:47]])
print("torch" in sys.modules)
"""
    assert start_python(code).communicate() == ("False\n", "")


def test_a_new_metric_is_one_class(rng, monkeypatch, cache_directory):
    for registry in (metrics.METRIC_LABELS, metrics._METRIC_CLASSES):
        monkeypatch.setitem(registry, "manhattan", None)  # Removed again after the test.

    class ManhattanEnergy(metrics.DissimilarityMetric):
        name, label = "manhattan", "Manhattan energy distance"

        def compute_dissimilarities(self, a, b):
            return cdist(a, b, "cityblock")

    a, b = rng.normal(size=(30, 2)), rng.normal(1, size=(20, 2))
    expected = np.hypot(*(energy_distance(a[:, axis], b[:, axis]) for axis in (0, 1)))
    assert METRIC_LABELS["manhattan"] == ManhattanEnergy.label
    assert pairwise_distances([a, b], "manhattan", cache=True)[0, 1] == pytest.approx(expected)
    assert estimate_distance_seconds([30, 20], 2, "manhattan") > 0
