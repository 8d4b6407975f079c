"""From responses, and any studies beside them, to a study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.distances.config import DistanceConfig
from mirror_core.embedding import EmbedderIdentity
from mirror_core.io.sources import DATA_SUFFIXES
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.threads import prefetch_result
from mirror_core.study.embedding import apply_model, embed_sets
from mirror_core.study.file_format import STUDY_SUFFIX
from mirror_core.study.inputs import FitInput, read_input
from mirror_core.study.measuring import (
    measure_sets,
    require_fittable,
)
from mirror_core.study.options import Choices, convert_to_tuple
from mirror_core.study.recovery import can_calibrate, fit_calibration
from mirror_core.study.statistics import compute_noise_floor
from mirror_core.study.study import Study

DEFAULT_DISTANCE = "w1"
# Beyond this, calibrating beside the other statistics takes too much memory.
_MAX_PREFETCH_RESPONSES = 30_000


def fit(
    source: Any,
    params: Sequence[str] | None = None,
    *,
    text: str | None = None,
    prompt: str | None = None,
    vectors: str | None = None,
    outcomes: Sequence[str] | None = None,
    split: str | None = None,
    keep_reasoning: bool = False,
    where: Sequence[str] = (),
    model: str | EmbedderIdentity | None = None,
    prefix: str | None = None,
    distance: str | None = None,
    dim: int | None = None,
    recovery_dim: int | None = None,
    surface: str | None = None,
    log: Sequence[str] | None = None,
    surface_params: Sequence[str] | None = None,
    name: str | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    complete: bool = False,
    progress: Progress = ignore_progress,
) -> Study:
    """Read, embed and measure `source`: a DataFrame, paths, `ResponseSets`, or studies among them.

    The first study among the inputs supplies the options that are None, and its vectors and
    distances are reused. The result has its mirror and noise floor; its other statistics follow on
    first use, or at once with `complete`. `model` only records the source of the `vectors` that
    are named. Other supplied vectors are kept if `model` made them, and otherwise replaced.
    """
    if not isinstance(inputs := source, FitInput):
        inputs = read_input(
            source,
            where,
            params=params,
            text=text,
            prompt=prompt,
            vectors=vectors,
            outcomes=outcomes,
            split=split,
            keep_reasoning=keep_reasoning,
        )
    inputs = apply_model(inputs, model, prefix)
    sets, base = inputs.sets, next(iter(inputs.studies), None)
    distance = select_distance(inputs, distance)
    require_fittable(sets, distance)
    design = Design.from_settings(sets.settings)
    overrides: dict[str, Any] = {
        "dimension": dim,
        "recovery_dimension": recovery_dim,
        "surface": surface,
        "log": _match_parameter_case(sets, log),
        "surface_parameters": _match_parameter_case(sets, surface_params),
    }
    choices = replace(
        base.choices.restrict_to(design) if base else Choices(),
        **{key: value for key, value in overrides.items() if value is not None},
    )
    choices.require_valid(Design.from_settings(sets.settings, choices.log))

    embedder, sets = embed_sets(inputs, model, prefix, scheduler, progress)
    config = DistanceConfig.from_vectors(distance, sets.embedded, scheduler, cache)
    config, setting_distances = measure_sets(sets, config, inputs.studies, progress)
    name = name or (base.name if base else derive_study_name(source))
    study = Study(name, sets, embedder, config, setting_distances, choices)
    if base:
        study = replace(study, presentation=base.presentation, decision=base.decision)
    if complete and len(sets.set_index) <= _MAX_PREFETCH_RESPONSES and can_calibrate(study):
        prefetch_result(partial(fit_calibration, study))
    compute_noise_floor(study, progress)
    return study.complete(progress) if complete else study


def select_distance(inputs: FitInput, distance: str | None) -> str:
    if distance is None:
        return inputs.studies[0].distance_config.metric if inputs.studies else DEFAULT_DISTANCE
    return distance


def derive_study_name(source: Any) -> str:
    """Return the first file's name without its extension: "trip_v1.2" for trip_v1.2.csv."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    name = Path(first).name if isinstance(first, str | Path) else ""
    while (suffix := Path(name).suffix).lower() in {*DATA_SUFFIXES, STUDY_SUFFIX}:
        name = name.removesuffix(suffix)
    return name or "Study"


def _match_parameter_case(
    sets: ResponseSets, names: Sequence[str] | None
) -> tuple[str, ...] | None:
    if names is None:
        return None
    spellings = {name.casefold(): name for name in sets.settings.columns}
    return tuple(spellings.get(name.casefold(), name) for name in convert_to_tuple(names))
