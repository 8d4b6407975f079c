"""The sections of `benchmarks.trust` on recovery. Each yields (measure, result) rows."""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import mirror_core as mc
from benchmarks.designs import FACTORS, generate_sweep
from mirror_core import examples
from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.io import read_new_sets
from mirror_core.recovery.cross_validation import validate_calibrated
from mirror_core.recovery.hold_out import hold_out_rows
from mirror_core.recovery.inputs import prepare_sets
from mirror_core.runtime.progress import ignore_progress

SUITE = "weight", "steering", "decoding", "one_factor", "prompts", "quantization"
DESIGN_COUNT, SETS_PER_DESIGN, NULL_SEED_COUNT = 300, 5, 100

load_demo = cache(examples.demo)


@dataclass(frozen=True)
class Scores:
    """(sets, numeric parameters) arrays. Errors and half-widths are shares of the range."""

    errors: np.ndarray
    is_covered: np.ndarray
    half_widths: np.ndarray

    @property
    def rmse(self):
        return np.sqrt(np.square(self.errors).mean(axis=0))

    def format(self):
        half_widths = format_percent(np.nanmean(self.half_widths, axis=0))
        return f"{format_percent(self.rmse)}; {self.is_covered.mean():.0%}; {half_widths}"


def score_recoveries(design, recoveries, truths=None):
    """Every set counts, whatever its verdict. A missing interval does not cover."""
    names = list(design.numeric)
    truth = pd.DataFrame(truths or [recovery.group for recovery in recoveries])[names].to_numpy()
    estimates = pd.DataFrame([recovery.estimate for recovery in recoveries])[names].to_numpy()
    bounds = np.array(
        [[(each.interval or {}).get(name, (np.nan,) * 2) for name in names] for each in recoveries]
    ).reshape(len(recoveries), len(names), 2)
    span = np.ptp(design.settings[names].to_numpy(), axis=0)
    is_covered = (bounds[..., 0] <= truth) & (truth <= bounds[..., 1])
    return Scores((estimates - truth) / span, is_covered, np.ptp(bounds, axis=2) / 2 / span)


def format_percent(values):
    return ", ".join(f"{value:.1%}" for value in np.atleast_1d(values))


def format_share(flags):
    return f"{sum(flags)} of {len(flags)}"


def is_rejected(recovery):
    return recovery.verdict == "fits_no_setting"


def read_test_sets(study, path, *extra_labels):
    sets = read_new_sets(
        path, study.responses.columns, by=[*extra_labels, *study.design.parameters]
    )
    return prepare_sets(sets, None, study.responses, study.embedder, ignore_progress)


def check_at_truth(study, sets):
    """Check each set on its own, at its true setting, and return those settings too."""
    truths = [sets.get_setting(index) for index in range(len(sets))]
    subsets = (sets.take(sets.get_rows(index)) for index in range(len(sets)))
    return [study.check(*pair)[0] for pair in zip(subsets, truths, strict=True)], truths


def fit_without(sets, is_held_out, cross_prompt=False):
    design = Design.from_settings(sets.settings)
    return hold_out_rows(sets, design, is_held_out, cross_prompt=cross_prompt)[0]


def measure_suite(directory):
    for name in SUITE:
        study = mc.fit(directory / "suite" / f"{name}.parquet")
        for suffix in ("test", "unseen_test") if name == "prompts" else ("test",):
            sets = read_test_sets(study, directory / "suite" / f"{name}_{suffix}.parquet")
            recoveries, truths = check_at_truth(study, sets)
            scores = score_recoveries(study.design, recoveries, truths)
            failures = format_share([recovery.passed is False for recovery in recoveries])
            label = f"{name}_{suffix} ({', '.join(study.design.numeric)})"
            yield (
                f"{label}: errors; coverage; half-widths; failed checks",
                f"{scores.format()}; {failures}",
            )


def measure_validation(directory):
    for name in SUITE:
        validation = mc.fit(directory / "suite" / f"{name}.parquet").validate()
        errors = format_percent(list(validation.relative_rmse.values()))
        unrecoverable = ", ".join(validation.unrecoverable) or "none"
        yield f"{name}: errors by `validate`; not recoverable", f"{errors}; {unrecoverable}"


def measure_demo(directory):
    study = load_demo()
    sets = read_test_sets(study, directory / "trip_unseen.parquet")
    position = np.arange(len(sets.set_index)) % 100
    for size in (100, 25, 10):
        parts = [sets.take(position // size == part) for part in range(100 // size)]
        recoveries = [recovery for part in parts for recovery in study.recover_sets(part)]
        rejections = format_share(list(map(is_rejected, recoveries)))
        result = f"{score_recoveries(study.design, recoveries).format()}; {rejections}"
        yield f"trip_unseen, sets of {size}: errors; coverage; half-widths; flagged", result
        scores = score_recoveries(study.design, study.recover_sets(parts[0], "mirror"))
        result = f"{format_percent(scores.rmse)}; {format_percent(scores.errors.mean(axis=0))}"
        yield f"trip_unseen, sets of {size}, Algorithm 2: errors; bias", result
    changed = study.recover_sets(
        read_test_sets(study, directory / "trip_changed.parquet", "change")
    )
    yield "trip_changed: flagged", format_share(list(map(is_rejected, changed)))
    start = time.process_time()
    study.recover(sets.take(sets.get_rows(0)))
    yield "CPU seconds to recover one embedded set", f"{time.process_time() - start:.2f}"


def measure_five_models(directory, set_size=16):
    path = directory / "public" / "five_models" / "responses.parquet"
    sets = mc.fit(path, ["model", "temperature"], prompt="problem_id", distance="mean").responses
    models, rng = sets.settings["model"].to_numpy(), np.random.default_rng(0)
    cells = pd.Series(sets.set_index * len(sets.prompts) + sets.prompt_index)
    is_first_in_cell = ~cells.duplicated().to_numpy()

    def draw_sets(mask, size, repeat_count):
        for index in np.unique(sets.set_index[mask]).repeat(repeat_count):
            rows = np.flatnonzero(mask & (sets.set_index == index))
            yield models[index], sets.take(np.sort(rng.choice(rows, size, replace=False)))

    flags = {True: [], False: []}
    for left_out in np.unique(models):
        is_left_out = models[sets.set_index] == left_out
        estimator = fit_without(sets, is_left_out | is_first_in_cell)
        for model, new in [
            *draw_sets(is_left_out & is_first_in_cell, set_size, 8),
            *draw_sets(~is_left_out & is_first_in_cell, set_size, 2),
        ]:
            flags[model == left_out].append(is_rejected(estimator.recover(new)))
    measure = f"five_models, {set_size} responses to distinct prompts, flagged"
    yield (
        f"{measure}: a left-out model; the study's own",
        f"{format_share(flags[True])}; {format_share(flags[False])}",
    )
    is_correct, rejections = [], []
    for parity in (0, 1):
        is_new = sets.prompt_index % 2 == parity
        estimator = fit_without(sets, is_new, cross_prompt=True)
        for model, new in draw_sets(is_new, 10, 5):
            recovery = estimator.recover(new)
            is_correct.append(recovery.estimate["model"] == model)
            rejections.append(is_rejected(recovery))
    measure = "five_models, 10 responses to unseen prompts: the right model; flagged"
    yield measure, f"{format_share(is_correct)}; {format_share(rejections)}"


def measure_sparse_designs(_):
    sets, design = load_demo().responses, load_demo().design
    for name, is_kept in {
        "cross": (design.unit == 0.5).any(axis=1),
        "four corners": np.isin(design.unit, [0, 1]).all(axis=1),
    }.items():
        estimator, indices = fit_without(sets, ~is_kept[sets.set_index]), np.flatnonzero(~is_kept)
        truths = [sets.get_setting(index) for index in indices]
        recoveries = [estimator.recover(sets.take(sets.get_rows(index))) for index in indices]
        is_flagged = np.array(list(map(is_rejected, recoveries)))
        is_covered = score_recoveries(design, recoveries, truths).is_covered[~is_flagged].ravel()
        measure = f"The demo's {name}, its other sets: flagged; intervals of the rest that cover"
        yield measure, f"{format_share(is_flagged)}; {format_share(is_covered)}"


def check_random_design(seed, **factors):
    """One row per new set: the design's factors, its intervals' coverage, and a false alarm."""
    sweep = generate_sweep(seed, **factors)
    reference = sweep.sample_reference()
    estimator = fit_without(reference, np.zeros(len(reference.set_index), dtype=bool))
    sets = sweep.sample_responses(sweep.sample_new_settings(SETS_PER_DESIGN), seed + 1)
    truths = [sets.get_setting(index) for index in range(len(sets))]
    recoveries = [
        estimator.check(sets.take(sets.get_rows(index)), truth, 0.05)
        for index, truth in enumerate(truths)
    ]
    is_covered = score_recoveries(estimator.design, recoveries, truths).is_covered
    coverage = is_covered.mean(axis=1) if is_covered.size else np.nan
    failed = [recovery.passed is False for recovery in recoveries]
    return pd.DataFrame(sweep.factors | {"coverage": coverage, "failed": failed})


def measure_random_designs(_):
    table = pd.concat(map(check_random_design, range(DESIGN_COUNT)))
    for factor in FACTORS:
        means = table.groupby(factor)[["coverage", "failed"]].mean()
        result = ", ".join(
            f"{value}: {row.coverage:.0%} / {row.failed:.0%}" for value, row in means.iterrows()
        )
        yield f"{DESIGN_COUNT} random designs, coverage / failed checks, by {factor}", result


def measure_null_cases(_):
    sweep = generate_sweep(
        0,
        1.0,
        layout="grid",
        parameter_count=2,
        prompt_count=1,
        spacing="even",
        shape="smooth",
        repeats=False,
    )
    study, failures, claims = mc.fit(sweep.sample_reference(), cache=False), [], []
    sets = sweep.sample_responses(sweep.sample_new_settings(NULL_SEED_COUNT), 1)
    for index in range(len(sets)):
        vectors = sets.vectors[sets.get_rows(index)].repeat(2, axis=0)
        failures.append(not study.check(vectors, sets.get_setting(index))[0].passed)
    yield "A new set with every row twice: failed checks", format_share(failures)
    for seed in range(NULL_SEED_COUNT):
        rng = np.random.default_rng(seed)
        labels = pd.DataFrame(
            np.indices(rng.integers(2, 5, 2)).reshape(2, -1).T.repeat(12, axis=0),
            columns=["active", "idle"],
            dtype=float,
        )
        vectors = rng.normal(size=(len(labels), 6)) + np.outer(labels["active"], np.eye(6)[0])
        reference = ResponseSets.build(labels, vectors=vectors)
        validation = validate_calibrated(reference, Design.from_settings(reference.settings))
        claims.append("idle" not in validation.unrecoverable)
    yield "A parameter with no effect: said by `validate` to be recoverable", format_share(claims)


def measure_simulation(_):
    study = examples.SIMULATIONS["spread"].fit_study(1000)
    for method in ("calibrated", "mirror"):
        errors = list(study.validate(method).relative_rmse.values())
        yield (
            f"Simulation 5.2, n = 1,000, errors by `validate --method {method}`",
            format_percent(errors),
        )


SECTIONS = {
    "suite": measure_suite,
    "validation": measure_validation,
    "demo": measure_demo,
    "five_models": measure_five_models,
    "sparse_designs": measure_sparse_designs,
    "random_designs": measure_random_designs,
    "recovery_nulls": measure_null_cases,
    "simulation": measure_simulation,
}
REQUIRED_PATHS = {
    "suite": "suite",
    "validation": "suite",
    "demo": "trip_unseen.parquet",
    "five_models": "public/five_models",
}
