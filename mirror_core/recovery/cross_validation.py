"""Cross-validation of calibrated recovery: each set is recovered by a fit that excludes it."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.subsampling import sample_indices
from mirror_core.geometry.arrays import BoolArray, IntArray
from mirror_core.recovery.accuracy import compute_half_widths, summarize_recoveries
from mirror_core.recovery.calibrated.parameter_space import ParameterSpace
from mirror_core.recovery.fold_merging import merge_folds
from mirror_core.recovery.folds import Fold, split_design
from mirror_core.recovery.hold_out import (
    HeldOutSample,
    SetRecoveries,
    hold_out_rows,
    recover_samples,
)
from mirror_core.recovery.new_prompts import MIN_PROMPT_COUNT
from mirror_core.recovery.results import Validation
from mirror_core.runtime.notes import Note
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.runtime.threads import open_thread_executor
from mirror_core.runtime.workers import run_tasks

_MAX_TESTED_SETS = 120
_SUBSAMPLE_SIZES = (1, 5, 10, 25, 50, 100, 250, 1000)
_SETS_PER_SIZE = 10
_PROMPT_FOLD_COUNT = 3
_MAX_LEFT_OUT_LEVELS, _SETS_PER_LEFT_OUT_LEVEL = 5, 6
# Each concurrent fold holds its own features in memory.
_MAX_CONCURRENT_FOLDS, _MAX_CONCURRENT_ROWS = 4, 60_000


def validate_calibrated(
    sets: ResponseSets, design: Design, progress: Progress = ignore_progress
) -> Validation:
    """Hold out levels, and where the study allows it also prompts and whole categories."""
    folds = split_design(sets, ParameterSpace.from_design(design).warped)
    tested = sample_indices(len(sets), _MAX_TESTED_SETS)
    first_fold = np.zeros(len(sets), dtype=int)
    for index, fold in reversed(list(enumerate(folds))):
        first_fold[sets.set_index[fold.rows]] = index
    subsampled = tested[sample_indices(len(tested), _SETS_PER_SIZE)]
    level_tasks = [
        partial(_recover_fold, sets, design, fold, tested, subsampled, first_fold == index)
        for index, fold in enumerate(folds)
    ]
    prompt_tasks = [
        partial(_recover_new_prompts, sets, design, index, tested)
        for index in range(_PROMPT_FOLD_COUNT * (len(sets.prompts) >= MIN_PROMPT_COUNT))
    ]
    left_out = _list_left_out_levels(design)
    category_tasks = [partial(_recover_left_out, sets, design, *level) for level in left_out]
    results = iter(_run_folds([*level_tasks, *prompt_tasks, *category_tasks], sets, progress))

    validation = merge_folds(sets, design, folds, [next(results) for _ in level_tasks])
    if prompt_results := [pair for _ in prompt_tasks for pair in next(results)]:
        recoveries = [recovery for _, recovery in prompt_results]
        size = int(np.median([recovery.n for recovery in recoveries]))
        note = Note(
            "prompts_held_out",
            t"For new prompts, a third of the prompts were held out at a time, and about {size} "
            t"responses to them were recovered per setting.",
        )
        new_prompts = replace(
            summarize_recoveries("calibrated", design, recoveries),
            sets=(),
            half_widths={size: compute_half_widths(design, recoveries)},
            notes=(note,),
        )
        validation = replace(validation, new_prompts=new_prompts)
    verdicts: dict[str, list[bool]] = {}
    for (name, _), pairs in zip(left_out, results, strict=True):
        for _, recovery in pairs:
            verdicts.setdefault(name, []).append(recovery.verdict == "fits_no_setting")
    rates = {name: float(np.mean(values)) for name, values in verdicts.items()}
    return replace(validation, left_out_detection=rates)


def _run_folds(
    tasks: Sequence[Callable[[], SetRecoveries]], sets: ResponseSets, progress: Progress
) -> list[SetRecoveries]:
    memory_limit = max(_MAX_CONCURRENT_ROWS // len(sets.set_index), 1)
    results: dict[int, SetRecoveries] = {}
    # The folds are few and long, so with one thread per core the last would leave cores idle.
    with open_thread_executor(min(_MAX_CONCURRENT_FOLDS, memory_limit), 2) as executor:
        arguments = [(index, (task,)) for index, task in enumerate(tasks)]

        def report_progress() -> None:
            progress("Validation", len(results), len(tasks))

        for index, result in run_tasks(executor, operator.call, arguments, report_progress):
            results[index] = result
    return [results[index] for index in range(len(tasks))]


def _recover_fold(
    sets: ResponseSets,
    design: Design,
    fold: Fold,
    tested: IntArray,
    subsampled: IntArray,
    is_first: BoolArray,
) -> SetRecoveries:
    """Each tested set in `fold`. Its first fold adds a verdict and smaller subsamples."""
    indices = np.intersect1d(sets.set_index[fold.rows], tested)
    if not len(indices):
        return []
    estimator, is_testable = hold_out_rows(sets, design, fold.rows)
    samples = []
    for index in np.intersect1d(indices, sets.set_index[is_testable]).tolist():
        rows = _find_rows(sets, is_testable, index)
        samples.append(HeldOutSample(rows, has_verdict=is_first[index]))
        for size in _SUBSAMPLE_SIZES if is_first[index] and index in subsampled else ():
            if size < len(rows):
                samples.append(HeldOutSample(rows[sample_indices(len(rows), size)]))
    return recover_samples(estimator, sets, samples)


def _recover_new_prompts(
    sets: ResponseSets, design: Design, fold_index: int, tested: IntArray
) -> SetRecoveries:
    is_held_out = sets.prompt_index % _PROMPT_FOLD_COUNT == fold_index
    estimator, _ = hold_out_rows(sets, design, is_held_out, cross_prompt=True)
    indices = np.intersect1d(tested[fold_index::_PROMPT_FOLD_COUNT], sets.set_index[is_held_out])
    samples = [HeldOutSample(_find_rows(sets, is_held_out, index)) for index in indices.tolist()]
    return recover_samples(estimator, sets, samples)


def _list_left_out_levels(design: Design) -> list[tuple[str, str]]:
    """A sample of the categories without which at least two settings remain."""
    levels = [
        (name, level)
        for name in design.categories
        for level, count in design.settings[name].value_counts(sort=False).items()
        if len(design.settings) - count >= 2
    ]
    return [levels[index] for index in sample_indices(len(levels), _MAX_LEFT_OUT_LEVELS)]


def _recover_left_out(sets: ResponseSets, design: Design, name: str, level: str) -> SetRecoveries:
    is_held_out = (design.settings[name] == level).to_numpy()[sets.set_index]
    estimator, is_testable = hold_out_rows(sets, design, is_held_out)
    indices = np.unique(sets.set_index[is_testable])
    samples = [
        HeldOutSample(_find_rows(sets, is_testable, index), has_verdict=True)
        for index in indices[sample_indices(len(indices), _SETS_PER_LEFT_OUT_LEVEL)].tolist()
    ]
    return recover_samples(estimator, sets, samples)


def _find_rows(sets: ResponseSets, mask: BoolArray, index: int) -> IntArray:
    return np.flatnonzero(mask & (sets.set_index == index))
