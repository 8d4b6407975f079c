"""The statistics that the report, the figures and the tables share."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from mirror_core import plots
from mirror_core.explore.groups import alike_groups
from mirror_core.explore.pair_tests import shows_only_noise
from mirror_core.recovery.results import METHODS, Validation
from mirror_core.report.labels import describe_disclosure
from mirror_core.report.privacy import redact_study, relabel_study
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.threads import prefetch_result
from mirror_core.sentences.recovery import describe_accuracy
from mirror_core.study.recovery import compute_recovery_errors, validate_calibration
from mirror_core.study.statistics import compute_effects, compute_noise_floor
from mirror_core.study.study import Study


@dataclass(frozen=True, eq=False)
class ExportView:
    """A study as one privacy setting allows it to be exported."""

    study: Study
    """The redacted copy. Everything in it may be shown."""
    source: Study
    """The copy that still has its responses, for statistics that need them."""
    include_text: bool
    disclosure: list[str]


def prepare_view(
    study: Study,
    include_text: bool = False,
    show_labels: Collection[str] = (),
    progress: Progress = ignore_progress,
    *,
    is_complete: bool = False,
) -> ExportView:
    """Compute the statistics that `study` has, or all of them if `is_complete`, and redact it."""
    source = relabel_study(study, include_text, show_labels)
    compute_noise_floor(source, progress)
    if is_complete:
        prefetch_result(partial(alike_groups, source))
    for statistic in (compute_effects, compute_recovery_errors, validate_calibration):
        if is_complete or statistic.is_cached(study):
            # A study that is too small for cross-validation still gets the other sections.
            with suppress(MirrorError):
                statistic(source, progress)
    get_validations(source, progress)
    redacted = redact_study(source, include_text)
    disclosure = describe_disclosure(study, include_text, show_labels)
    return ExportView(redacted, source, include_text, disclosure)


def can_leave_one_out(study: Study) -> bool:
    """Whether Algorithm 2 still has a surface after one setting is held out."""
    return plots.has_surface(study) and len(study.responses) > 2


def get_validations(study: Study, progress: Progress = ignore_progress) -> list[Validation]:
    """The calibrated validation if it is computed, and Algorithm 2's if there is a surface."""
    methods = ["calibrated"] if validate_calibration.is_cached(study) else []
    if compute_recovery_errors.is_cached(study) and can_leave_one_out(study):
        methods.append("mirror")
    return [study.validate(method, progress) for method in methods]


def describe_validation(study: Study, validation: Validation) -> str:
    if shows_only_noise(study):
        return "The settings cannot be told apart, so these estimates are no more than guesses."
    suffix = (
        "" if validation.method == "calibrated" else f" That is by {METHODS[validation.method]}."
    )
    return describe_accuracy(validation, study) + suffix
