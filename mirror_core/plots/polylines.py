"""Join short paths into long ones, since Plotly draws each path as an SVG element of its own."""

from collections import Counter, defaultdict

import numpy as np

from mirror_core.geometry.arrays import FloatArray

_RELATIVE_TOLERANCE = 1e-9


def join_paths(rows: FloatArray, *, closed: bool = False) -> FloatArray:
    """Chain the directed edges of the paths in `rows` (k, 2), each followed by a row of NaN.

    Opposite edges cancel. So `closed` polygons of one orientation become the outline of their
    union, with the same winding number at every point.
    """
    is_point = ~np.isnan(rows[:, 0])
    if not is_point.any():
        return rows
    points, path_ids = rows[is_point], np.cumsum(~is_point)[is_point]
    tolerance = _RELATIVE_TOLERANCE * np.abs(points).max() or 1
    cells = np.round(points / tolerance) @ [1, 1j]
    _, first_indices, vertices = np.unique(cells, return_index=True, return_inverse=True)
    successors = np.arange(1, len(points) + 1)
    is_last = np.append(np.diff(path_ids) > 0, True)
    successors[is_last] = np.searchsorted(path_ids, path_ids[is_last])
    edges = np.column_stack([vertices, vertices[successors]])[closed | ~is_last]
    counts = Counter(map(tuple, edges.tolist()))
    targets: dict[int, list[int]] = defaultdict(list)
    for (source, target), count in counts.items():
        targets[source] += [target] * (count - counts[target, source])
    # Index -1 is the separator.
    return np.vstack([points[first_indices], [np.nan, np.nan]])[_walk_edges(targets)]


def _walk_edges(targets: dict[int, list[int]]) -> list[int]:
    """Consume the adjacency lists `targets`, and return the walks' vertices, with -1 after each."""
    in_degrees = Counter(target for each in targets.values() for target in each)
    vertices = []
    # Starting where an open path starts keeps it in one piece.
    for start in sorted(targets, key=lambda vertex: in_degrees[vertex] - len(targets[vertex])):
        while targets[start]:
            vertices.append(start)
            while remaining := targets.get(vertices[-1]):
                vertices.append(remaining.pop())
            vertices.append(-1)
    return vertices
