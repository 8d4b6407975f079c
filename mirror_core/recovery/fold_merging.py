"""One `Validation` from the recoveries of the folds that hold out levels."""

from dataclasses import replace

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.arrays import BoolArray
from mirror_core.recovery.accuracy import compute_half_widths, summarize_recoveries
from mirror_core.recovery.folds import Fold
from mirror_core.recovery.hold_out import SetRecoveries
from mirror_core.recovery.results import Recovery, Validation
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note


def merge_folds(
    sets: ResponseSets, design: Design, folds: list[Fold], results: list[SetRecoveries]
) -> Validation:
    """One recovery per set, with each parameter taken from the fold that held out its level."""
    merged: dict[int, Recovery] = {}
    subsample_series: dict[int, list[Recovery]] = {}
    is_new_level = np.zeros(design.unit.shape, dtype=bool)
    for fold, pairs in zip(folds, results, strict=True):
        seen: dict[int, Recovery] = {}
        for index, recovery in pairs:
            if index in seen:
                subsample_series.setdefault(index, [seen[index]]).append(recovery)
                continue
            seen[index] = recovery
            is_new_level[index] |= fold.is_new_level[index]
            names = [design.numeric[axis] for axis in np.flatnonzero(fold.is_new_level[index])]
            merged[index] = _replace_parameters(merged.get(index, recovery), recovery, names)
    if not merged:
        raise MirrorError(
            "nothing_to_validate",
            t"No response can be held out and recovered. Collect several per setting and prompt.",
        )
    indices = sorted(merged)
    recoveries = [merged[index] for index in indices]
    series = list(subsample_series.values()) or [[recovery] for recovery in recoveries]
    return replace(
        summarize_recoveries("calibrated", design, recoveries, is_new_level[indices]),
        half_widths=_compute_widths_by_size(design, series),
        notes=_describe_folds(is_new_level[indices].any(axis=1), len(sets)),
    )


def _compute_widths_by_size(
    design: Design, series: list[list[Recovery]]
) -> dict[int, dict[str, float]]:
    """Half-widths by sample size. Each of `series` is a whole set, followed by its subsamples.

    Every size uses the same sets, those of at least the median size, so that sizes are comparable.
    """
    full_size = int(np.median([whole.n for whole, *_ in series]))
    by_size: dict[int, list[Recovery]] = {}
    for whole, *subsamples in series:
        if whole.n >= full_size:
            by_size.setdefault(full_size, []).append(whole)
            for subsample in subsamples:
                if subsample.n < full_size:
                    by_size.setdefault(subsample.n, []).append(subsample)
    return {size: compute_half_widths(design, by_size[size]) for size in sorted(by_size)}


def _replace_parameters(base: Recovery, source: Recovery, names: list[str]) -> Recovery:
    interval = {n: pair for n, pair in (base.interval or {}).items() if n not in names}
    interval |= {n: pair for n, pair in (source.interval or {}).items() if n in names}
    return replace(
        base,
        estimate=base.estimate | {name: source.estimate[name] for name in names},
        interval={name: interval[name] for name in base.estimate if name in interval},
        unrevealed=tuple(
            n for n in base.estimate if n in (source if n in names else base).unrevealed
        ),
    )


def _describe_folds(has_new_level: BoolArray, set_count: int) -> tuple[Note, ...]:
    notes = []
    if has_new_level.any():
        notes.append(
            Note(
                "levels_held_out",
                t"Whole levels were held out, and everything was refitted without them, so each "
                t"estimate is of a value that the fit never saw.",
            )
        )
    if count := int((~has_new_level).sum()):
        notes.append(
            Note(
                "responses_held_out",
                t"{count:,} of the settings lie between no others, so half of their responses were "
                t"held out instead.",
            )
        )
    if (count := len(has_new_level)) < set_count:
        notes.append(Note("sets_validated", t"{count:,} of the {set_count:,} sets were recovered."))
    return tuple(notes)
