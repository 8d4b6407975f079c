"""Parameter recovery on a study: each method's estimator and its validation, memoized."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mirror_core.dataset.responses import EmptyResponses, ResponseSets
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.recovery import projection
from mirror_core.recovery.calibrated.calibration import Calibration
from mirror_core.recovery.calibrated.estimator import CalibratedEstimator
from mirror_core.recovery.cross_validation import validate_calibrated
from mirror_core.recovery.inputs import parse_expected_setting, prepare_sets
from mirror_core.recovery.new_prompts import has_new_prompts
from mirror_core.recovery.projection_validation import validate_projection
from mirror_core.recovery.results import Estimator, Recovery, Validation
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.notes import Option
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study import statistics
from mirror_core.study.data import StudyData
from mirror_core.study.statistics import get_design, get_mirror

_SURFACE_OPTIONS = "choices.log", "choices.surface", "choices.surface_parameters"


@memoize("choices.log")
def can_calibrate(study: StudyData) -> bool:
    """Whether the study has enough replicates for the calibrated method."""
    return Calibration.is_possible(study.responses, get_design(study))


@memoize("choices.log", persistent=True)
def fit_calibration(study: StudyData, progress: Progress = ignore_progress) -> Calibration:
    return Calibration.fit(study.responses, get_design(study), progress=progress)


@memoize("choices.log", persistent=True)
def validate_calibration(study: StudyData, progress: Progress = ignore_progress) -> Validation:
    return validate_calibrated(study.responses, get_design(study), progress)


@memoize(*_SURFACE_OPTIONS, persistent=True)
def compute_recovery_errors(
    study: StudyData, progress: Progress = ignore_progress
) -> projection.ErrorByDimension | None:
    """Algorithm 2's leave-one-out error by dimension; None if the design has no surface."""
    mirror = get_mirror(study, 1, study.choices.surface)
    return projection.compute_error_by_dimension(statistics.get_scaling(study), mirror, progress)


def select_recovery_dimension(study: StudyData) -> int | None:
    """The dimension in which Algorithm 2 works: the user's, or else the suggested one."""
    if study.choices.recovery_dimension:
        return study.choices.recovery_dimension
    errors = compute_recovery_errors(study)
    return errors.suggested if errors else None


@memoize(*_SURFACE_OPTIONS, "choices.recovery_dimension")
def _validate_projection(study: StudyData, progress: Progress = ignore_progress) -> Validation:
    mirror = get_mirror(study, select_recovery_dimension(study) or 1, study.choices.surface)
    return validate_projection(study.responses, mirror, progress)


@memoize("choices.log")
def _fit_calibrated_estimator(
    study: StudyData, use_text: bool, cross_prompt: bool, progress: Progress
) -> CalibratedEstimator:
    design = get_design(study)
    if use_text and not cross_prompt:
        return CalibratedEstimator(fit_calibration(study, progress), design)
    calibration = Calibration.fit(study.responses, design, use_text, cross_prompt, progress)
    return CalibratedEstimator(calibration, design)


def _build_calibrated_estimator(
    study: StudyData, responses: ResponseSets, progress: Progress
) -> CalibratedEstimator:
    use_text = responses.texts is not None or study.responses.texts is None
    cross_prompt = has_new_prompts(responses, study.responses)
    return _fit_calibrated_estimator(study, use_text, cross_prompt, progress)


def _build_projection_estimator(
    study: StudyData, responses: ResponseSets, progress: Progress
) -> projection.ProjectionEstimator:
    if has_new_prompts(responses, study.responses):
        raise MirrorError(
            "projection_needs_prompts",
            t"Algorithm 2 compares responses prompt by prompt, so each must name one of the "
            t"study's prompts. Use {Option('method', 'calibrated')}.",
        )
    effects = statistics.compute_effects(study, progress).parameters
    return projection.ProjectionEstimator(
        distances=study.distances,
        measure_distances=lambda new: study.setting_distances.compute_row(
            study.responses, new, study.distance_config
        ),
        describe_correction=study.setting_distances.get_row_notes,
        displayed_mirror=get_mirror(
            study, max(3, statistics.get_dimension(study)), study.choices.surface
        ),
        dimension=select_recovery_dimension(study) or 1,
        unrevealed=tuple(name for name, effect in effects.items() if not effect.detected),
    )


@dataclass(frozen=True)
class _Method:
    build_estimator: Callable[[StudyData, ResponseSets, Progress], Estimator]
    """Takes the set to recover, whose prompts and text may decide the kind of fit."""
    validate: Callable[[StudyData, Progress], Validation]
    accepts_empty_sets: bool


_METHODS = {
    "calibrated": _Method(_build_calibrated_estimator, validate_calibration, True),
    "mirror": _Method(_build_projection_estimator, _validate_projection, False),
}


def recover_single_set(
    study: StudyData, responses: Any, method: str, prompts: Sequence[str] | None = None
) -> Recovery:
    """Estimate the setting of one set, given as texts, (n, q) vectors, a table or a path."""
    new_sets = prepare_sets(responses, prompts, study.responses, study.embedder, ignore_progress)
    if (set_count := len(new_sets)) > 1:
        raise MirrorError(
            "several_sets", t"These are {set_count} sets. Use recover_sets for several."
        )
    return recover_sets(study, new_sets, method)[0]


def recover_sets(
    study: StudyData, sets: ResponseSets, method: str, progress: Progress = ignore_progress
) -> list[Recovery]:
    implementation = _get_method(method)
    new_sets = prepare_sets(sets, None, study.responses, study.embedder, progress)
    set_count = len(new_sets.all_settings if implementation.accepts_empty_sets else new_sets)

    def recover_set(responses: ResponseSets) -> Recovery:
        return implementation.build_estimator(study, responses, progress).recover(responses)

    return _map_sets(recover_set, new_sets, set_count, progress)


def check_sets(
    study: StudyData,
    responses: Any,
    expect: Mapping[str, float | str | None] | None = None,
    alpha: float = SIGNIFICANCE_LEVEL,
    progress: Progress = ignore_progress,
) -> list[Recovery]:
    """Test each set for fit and for `expect`, with a Bonferroni correction over the sets."""
    if not 0 < alpha < 1:
        raise MirrorError(
            "invalid_alpha", t"{Option('alpha')} must lie between 0 and 1; got {alpha}."
        )
    expected = parse_expected_setting(study.responses, get_design(study), expect or {})
    new_sets = prepare_sets(responses, None, study.responses, study.embedder, progress)
    set_count = len(new_sets.all_settings)

    def check_set(responses: ResponseSets) -> Recovery:
        estimator = _build_calibrated_estimator(study, responses, progress)
        return estimator.check(responses, expected, alpha / set_count)

    return _map_sets(check_set, new_sets, set_count, progress)


def validate_method(
    study: StudyData, method: str, progress: Progress = ignore_progress
) -> Validation:
    return _get_method(method).validate(study, progress)


def _get_method(method: str) -> _Method:
    if method not in _METHODS:
        choices = " or ".join(_METHODS)
        raise MirrorError("unknown_method", t"Unknown method {method!r}. Use {choices}.")
    return _METHODS[method]


def _map_sets(
    recover: Callable[[ResponseSets], Recovery],
    sets: ResponseSets,
    set_count: int,
    progress: Progress,
) -> list[Recovery]:
    """Apply `recover` to the first `set_count` of `sets.all_settings`."""
    recoveries = []
    for index in range(set_count):
        empty_rows = np.zeros(np.count_nonzero(sets.empty.set_index == index), dtype=int)
        responses = replace(
            sets.take(sets.get_rows(index)), empty=EmptyResponses(empty_rows, empty_rows)
        )
        recoveries.append(replace(recover(responses), group=sets.get_setting(index)))
        progress("Recovery", index + 1, set_count)
    return recoveries
