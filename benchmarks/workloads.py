"""The workloads that `benchmarks.speed` runs, each in a new process.

    python -m benchmarks.workloads FUNCTION OUTPUT.npz [ARGUMENT...]

Each imports only what it uses, because the baseline's start-up is part of its time.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

EXAMPLES_DIRECTORY = Path(__file__).resolve().parents[1] / "data" / "examples"
TRIP = EXAMPLES_DIRECTORY / "trip.parquet"

_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_PARAMETERS = ["temperature", "logit_bias"]
_DIMENSION = 2

type Result = dict[str, Any]


def run_baseline(text_column: str, parameters: str, *paths: str) -> Result:
    """Embed, measure, scale and recover with `benchmarks.baseline`. `parameters` is A,B,..."""
    from benchmarks import baseline

    read_table = pd.read_parquet if paths[0].endswith(".parquet") else pd.read_csv
    table = pd.concat(map(read_table, paths), ignore_index=True).dropna(subset=text_column)
    groups = table.groupby(parameters.split(",")).indices
    vectors = baseline.embed(table[text_column].tolist(), _MODEL)
    distances = baseline.distance_matrix([vectors[rows] for rows in groups.values()])
    coordinates, eigenvalues = baseline.cmds(distances, 10)
    baseline.leave_one_out(distances, np.reshape(list(groups), (len(groups), -1)), _DIMENSION)
    return {"coordinates": coordinates, "eigenvalues": eigenvalues}


def save_demo(path: str) -> Result:
    """Save the demo as `mirror fit` would: complete, but not validated."""
    from mirror_core import examples, fit

    demo = examples.demo()
    fit(demo.responses, model=demo.embedder).complete().save(path)
    return {}


def time_matrix(side: str, metric: str, shape: str) -> Result:
    sets = _build_sets(shape)
    if side == "baseline":
        from benchmarks import baseline

        return _time_call(partial(baseline.distance_matrix, sets, p=int(metric[1])), 2)
    from mirror_core import pairwise_distances

    return _time_call(partial(pairwise_distances, sets, metric), 2)


def time_leave_one_out(side: str) -> Result:
    if side == "baseline":
        from benchmarks import baseline
    from mirror_core import examples
    from mirror_core.geometry.mds import compute_classical_mds
    from mirror_core.geometry.mirror import Mirror
    from mirror_core.recovery.projection import recover_leave_one_out

    demo = examples.demo()
    distances, settings = demo.distances, demo.responses.settings

    def recover_settings() -> np.ndarray:
        if side == "baseline":
            return baseline.leave_one_out(distances, settings.to_numpy(), _DIMENSION)
        mirror = Mirror(demo.design, compute_classical_mds(distances).get_coordinates(_DIMENSION))
        return recover_leave_one_out(mirror)[list(settings)].to_numpy()

    return _time_call(recover_settings, 2)


def time_noise_floor() -> Result:
    """Time the noise floor under W1 at 81 × 1,000. Each vector blends two of the demo's."""
    from mirror_core.dataset.responses import ResponseSets
    from mirror_core.distances.config import DistanceConfig
    from mirror_core.distances.setting_distances import SettingDistances
    from mirror_core.study.statistics import compute_noise_floor
    from mirror_core.study.study import Study

    settings, demo_sets = _read_demo()
    rng = np.random.default_rng(0)
    vectors = np.concatenate(
        [points[rng.integers(100, size=(2, 1_000))].sum(axis=0) for points in demo_sets]
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    sets = ResponseSets.build(settings.loc[settings.index.repeat(1_000)], vectors=vectors)
    # The settings' own matrix is not timed, so it comes from the cheapest metric.
    distances = SettingDistances.from_responses(sets, DistanceConfig("mean"))
    study = Study("benchmark", sets, None, DistanceConfig("w1"), distances)
    return _time_call(lambda: compute_noise_floor(study).dimensions or 0)


def time_recovery_errors(design: str) -> Result:
    """Time Algorithm 2's error by dimension on a simulated `design`: scattered or categories."""
    from mirror_core.dataset.responses import ResponseSets
    from mirror_core.distances.config import DistanceConfig
    from mirror_core.distances.setting_distances import SettingDistances
    from mirror_core.study.study import Study

    rng = np.random.default_rng(0)
    if design == "scattered":
        settings = pd.DataFrame(rng.uniform(size=(150, 4)), columns=list("abcd"))
        means = np.sin(2 * settings.to_numpy()) @ rng.normal(size=(4, 16))
    else:
        levels = [f"level {index}" for index in range(40)]
        settings = pd.DataFrame(product(levels, levels), columns=["model", "task"])
        means = (rng.normal(size=(40, 1, 16)) + rng.normal(size=(1, 40, 16))).reshape(-1, 16)
    rows = settings.index.repeat(10)
    sets = ResponseSets.build(settings.loc[rows], vectors=rng.normal(means[rows]))
    config = DistanceConfig("energy")
    study = Study("benchmark", sets, None, config, SettingDistances.from_responses(sets, config))
    return _time_call(lambda: study.recovery_errors is not None)


def _read_demo() -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Return the demo's 81 settings, and the (100, 384) vectors of each."""
    table = pd.read_parquet(TRIP)
    vectors = np.load(EXAMPLES_DIRECTORY / "trip_vectors.npy").astype(np.float32)
    vectors = vectors[pd.factorize(table["response"])[0]]
    groups = table.groupby(_PARAMETERS).indices
    settings = pd.DataFrame(list(groups), columns=_PARAMETERS, dtype=float)
    return settings, [vectors[rows] for rows in groups.values()]


def _build_sets(shape: str) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    if shape == "line":
        return [rng.normal(mean, 1, size=(10_000, 1)) for mean in np.linspace(0, 1, 100)]
    vectors = np.concatenate(_read_demo()[1])
    if shape == "large":
        return np.split(vectors[:8_000], 8)
    if shape == "unequal":
        starts = np.linspace(0, len(vectors) - 140, 81, dtype=int)
        return [vectors[start : start + rng.integers(60, 141)] for start in starts]
    return np.split(vectors, 81)


def _time_call(call: Callable[[], Any], repeat_count: int = 1) -> Result:
    """Return the answer and the best time. A second call leaves lazy imports out of the time."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        answer = call()
        durations.append(time.perf_counter() - start)
    return {"answer": answer, "seconds": min(durations)}


if __name__ == "__main__":
    function_name, output_path, *arguments = sys.argv[1:]
    np.savez(output_path, allow_pickle=False, **globals()[function_name](*arguments))
