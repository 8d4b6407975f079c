"""Three real sweeps and the paper's two simulations. None needs a model or the network."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mirror_core.dataset.responses import Columns, ResponseSets
from mirror_core.distances.config import DistanceConfig
from mirror_core.distances.memory import DistanceMemory
from mirror_core.distances.setting_distances import SettingDistances
from mirror_core.embedding import EmbedderIdentity
from mirror_core.geometry.mds import align_procrustes
from mirror_core.runtime.notes import Note
from mirror_core.runtime.paths import get_app_directory
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study.fitting import DEFAULT_DISTANCE, fit
from mirror_core.study.options import Decision
from mirror_core.study.presentation import Presentation
from mirror_core.study.statistics import compute_noise_floor
from mirror_core.study.study import Study

EXAMPLES_DIRECTORY = get_app_directory() / "data" / "examples"


@dataclass(frozen=True)
class Example:
    """A sweep of a real model, shipped with its vectors and distances."""

    title: str
    description: str
    file_stem: str
    columns: Columns
    presentation: Presentation = field(default_factory=Presentation)
    decision: Decision = field(default_factory=Decision)

    def load(self, progress: Progress = ignore_progress) -> Study:
        """Return the study. A shipped distance is keyed by content, so it is never stale."""
        with np.load(EXAMPLES_DIRECTORY / f"{self.file_stem}_distances.npz") as arrays:
            memory = DistanceMemory.from_arrays(arrays)
        return self.measure(memory, progress)

    def measure(self, memory: DistanceMemory, progress: Progress = ignore_progress) -> Study:
        """Return the study, computing the distances that `memory` lacks."""
        sets = _read_example(self.file_stem, self.columns)
        embedder = json.loads((EXAMPLES_DIRECTORY / "embedder.json").read_text("utf-8"))
        config = DistanceConfig(DEFAULT_DISTANCE, memory=DistanceMemory(memory))
        study = Study(
            self.title,
            sets,
            EmbedderIdentity(**embedder),
            config,
            SettingDistances.from_responses(sets, config, progress, memory),
            presentation=self.presentation,
            decision=self.decision,
        )
        compute_noise_floor(study, progress)
        return study


EXAMPLES = {
    "demo": Example(
        "Weekend trips (demo)",
        "A small language model was asked 8,100 times to suggest a weekend trip for a tired "
        "engineer, at nine temperatures and nine strengths of a nudge (logit_bias) toward words "
        "about the sea.",
        "trip",
        Columns("response", ("temperature", "logit_bias")),
    ),
    "quantization": Example(
        "How far can this model be compressed?",
        "A small language model, with its weights rounded from 16 bits down to 3, was asked for "
        "the capitals of 20 countries at three temperatures. Each answer is marked right or wrong.",
        "quantization",
        Columns("response", ("weight_bits", "temperature"), "prompt", None, ("correct", "size_mb")),
        Presentation(
            display_names={"weight_bits": "precision", "size_mb": "model size"},
            units={"weight_bits": "bits", "size_mb": "MB"},
        ),
        Decision({"weight_bits": 16.0}, minimize="size_mb", require=("correct>=0.7",)),
    ),
    "steering": Example(
        "Where does steering take hold?",
        "A direction that stands for music was added to a small language model's activations, at "
        "five layers and six strengths, while it wrote about its morning.",
        "steering",
        Columns("response", ("layer", "strength")),
        decision=Decision({"strength": 0.0}),
    ),
}


def demo(progress: Progress = ignore_progress) -> Study:
    return EXAMPLES["demo"].load(progress)


def load_held_out_sets() -> ResponseSets:
    """Return the demo's held-out sets, embedded, labelled by `source` and true setting."""
    labels = ("source", *EXAMPLES["demo"].columns.parameters)
    return _read_example("trip_new", Columns("response", labels))


def read_example_table(file_stem: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the table, and those of its responses that are not empty."""
    table = pd.read_parquet(EXAMPLES_DIRECTORY / f"{file_stem}.parquet")
    return table, table["response"][table["response"].str.strip() != ""]


def _read_example(file_stem: str, columns: Columns) -> ResponseSets:
    table, responses = read_example_table(file_stem)
    # The file holds one vector for each distinct text, in order of first appearance.
    vectors = np.load(EXAMPLES_DIRECTORY / f"{file_stem}_vectors.npy").astype(np.float32)
    labels = table[list(columns.parameters)]
    notes = []
    if response_count := len(table) - len(responses):
        notes.append(Note("empty_responses", t"Left out {response_count:,} empty responses."))
    return ResponseSets.build(
        labels.astype(dict.fromkeys(labels.select_dtypes("number"), float)),
        texts=table["response"].tolist(),
        vectors=vectors[pd.factorize(responses)[0]],
        prompts=table[columns.prompt].tolist() if columns.prompt else None,
        columns=columns,
        notes=notes,
        outcomes={name: table[name] for name in columns.outcomes},
        empty=~table.index.isin(responses.index),
    )


@dataclass(frozen=True)
class Simulation:
    """Normal samples on a 10 × 10 grid of (x1, x2), for which the true mirror is known."""

    title: str
    description: str
    bounds: tuple[float, float]
    distance: str
    dimension: int
    mean_and_deviation: Callable[[np.ndarray], np.ndarray]

    def sample_responses(self, n: int, seed: int = 0) -> ResponseSets:
        axis = np.linspace(*self.bounds, 10)
        settings = pd.MultiIndex.from_product([axis, axis], names=["x1", "x2"]).to_frame(
            index=False
        )
        rows = settings.loc[settings.index.repeat(n)]
        values = np.random.default_rng(seed).normal(*self.mean_and_deviation(rows.to_numpy()).T)
        columns = Columns(parameters=("x1", "x2"), vectors="value")
        return ResponseSets.build(rows, vectors=values[:, None], columns=columns)

    def fit_study(self, n: int, seed: int = 0, progress: Progress = ignore_progress) -> Study:
        sets = replace(
            self.sample_responses(n, seed), notes=(Note("simulation", t"{self.description}"),)
        )
        name = f"{self.title}, n = {n}"
        return fit(
            sets,
            distance=self.distance,
            dim=self.dimension,
            name=name,
            cache=False,
            progress=progress,
        )

    def compute_true_mirror(self, study: Study) -> np.ndarray:
        """Return the true coordinates (m, study.dimension), Procrustes-aligned to the estimate."""
        true = self.mean_and_deviation(study.responses.settings.to_numpy())
        true = np.pad(true, ((0, 0), (0, max(0, study.dimension - 2))))
        estimate = np.pad(
            study.scaling.get_coordinates(self.dimension),
            ((0, 0), (0, true.shape[1] - self.dimension)),
        )
        return align_procrustes(true, estimate, true)[:, : study.dimension]


SIMULATIONS = {
    "bowl": Simulation(
        "Simulation 5.1: a bowl",
        "Simulated numbers, whose mean grows with the squared distance from the grid's centre.",
        (1, 10),
        "w1",
        1,
        lambda x: np.column_stack([0.1 * np.square(x - 5.5).sum(axis=1), np.ones(len(x))]),
    ),
    "spread": Simulation(
        "Simulation 5.2: mean and spread",
        "Simulated numbers, whose mean follows x1 and whose spread follows x2.",
        (0, 1),
        "w2",
        2,
        lambda x: 2 * (0.1 + x) ** 2,
    ),
}
