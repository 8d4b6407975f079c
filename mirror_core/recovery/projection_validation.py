"""Leave-one-out validation of Algorithm 2."""

from dataclasses import replace

from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.mirror import Mirror
from mirror_core.recovery.accuracy import summarize_recoveries
from mirror_core.recovery.projection import recover_leave_one_out
from mirror_core.recovery.results import Recovery, Validation
from mirror_core.runtime.notes import Note
from mirror_core.runtime.progress import Progress, ignore_progress


def validate_projection(
    sets: ResponseSets, mirror: Mirror, progress: Progress = ignore_progress
) -> Validation:
    """Algorithm 2's leave-one-out, as published. Settings off the surface are not tested."""
    estimates = recover_leave_one_out(mirror, progress)
    recoveries = [
        Recovery("mirror", int(sets.counts[index]), estimate, sets.get_setting(index))
        for index, estimate in zip(estimates.index, estimates.to_dict("records"), strict=True)
    ]
    dimension = mirror.coordinates.shape[1]
    notes = [
        Note("labels_held_out", t"Each set's label was hidden in turn, in {dimension} dimensions.")
    ]
    if not all(patch.rank for patch in mirror.design.patches):
        notes.append(
            Note(
                "single_setting_category",
                t"A category with a single setting cannot be named once that is hidden.",
            )
        )
    return replace(summarize_recoveries("mirror", mirror.design, recoveries), notes=tuple(notes))
