import numpy as np

from mirror_core.plots.polylines import join_paths

GAP = [np.nan, np.nan]


def test_adjacent_triangles_become_one_outline():
    triangles = np.array([[0, 0], [1, 0], [1, 1], GAP, [0, 0], [1, 1], [0, 1], GAP])
    expected = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0], GAP]
    np.testing.assert_array_equal(join_paths(triangles, closed=True), expected)


def test_overlapping_triangles_keep_their_winding_number():
    triangles = np.tile([[0, 0], [1, 0], [1, 1], GAP], (2, 1))
    x, y = join_paths(triangles, closed=True).T
    assert np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2 == 1


def test_segments_are_chained_from_their_start_and_separate_ones_stay_apart():
    segments = np.array([[1, 0], [0, 0], GAP, [2, 0], [1, 0], GAP, [5, 5], [6, 6], GAP])
    expected = [[2, 0], [1, 0], [0, 0], GAP, [5, 5], [6, 6], GAP]
    np.testing.assert_array_equal(join_paths(segments), expected)
