"""Intervals, verdicts and validation on designs and inputs unlike the demo's."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import mirror_core as mc
from mirror_core import explore
from mirror_core.dataset.responses import ResponseSets
from mirror_core.recovery.results import Recovery
from mirror_core.sentences import recovery as sentences
from tests.sweeps import (
    build_grid,
    build_square_grid,
    compute_coverage,
    compute_errors,
    convert_to_table,
    fit_sweep,
    make_shift_model,
    sample_one_set,
    sample_responses,
    sample_scattered_settings,
)


def test_a_logarithmic_axis_is_detected_and_stated(tmp_path):
    def shift_by_log(rows, noise):
        noise[:, 0] += np.log10(rows["steps"])
        return noise

    fit_sweep(build_grid(steps=[1.0, 10, 100, 1000]), shift_by_log, 100).save(tmp_path / "s.mirror")
    study = mc.load(tmp_path / "s.mirror")
    for truth in (1, 10, 30, 100):
        recovery = study.recover(sample_one_set(shift_by_log, 100, steps=float(truth)))
        assert truth / 2 < recovery.estimate["steps"] < 2 * truth
        assert [(note.code, note.fields["scale"]) for note in recovery.notes] == [
            ("scale_selected", "log")
        ]


def test_a_linear_effect_on_uneven_levels_keeps_a_linear_axis():
    model = make_shift_model(a=0.1)
    study = fit_sweep(build_grid(a=[1.0, 3, 10, 30, 100]), model, 100)
    recovery = study.recover(sample_one_set(model, 100, a=60.0))
    assert recovery.estimate["a"] == pytest.approx(60, abs=5)
    assert not recovery.notes


def test_a_parameter_whose_levels_are_arbitrary_is_not_interpolated():
    def shift_by_level(rows, noise):
        for level in rows["a"].unique():
            noise[rows["a"] == level] += np.random.default_rng(int(level * 1e6)).normal(0, 0.4, 60)
        return noise

    study = fit_sweep(build_grid(a=np.linspace(0, 1, 5), b=[0.0, 1]), shift_by_level, width=60)
    new = sample_responses(sample_scattered_settings(12, "ab"), shift_by_level, seed=1, width=60)
    assert compute_coverage(study.recover_sets(new)) >= 0.9
    validation = study.validate()
    assert "a" in validation.unrecoverable
    assert "cannot be recovered" in sentences.describe_accuracy(validation)
    assert "reveals" not in sentences.describe_accuracy(validation)


def test_a_mixture_of_two_settings_is_named(study, model):
    corners = pd.DataFrame({"a": [0.0, 1.0], "b": [0.0, 1.0]})
    recovery = study.recover(sample_responses(corners, model, 20, seed=7).vectors)
    assert (recovery.verdict, recovery.misfit) == ("fits_no_setting", "mixture")
    assert "mixture" in sentences.describe_recovery(recovery)[0]


def build_sets_with_empty_rows(sets, empty_counts):
    labels = sets.settings.iloc[
        np.append(sets.set_index, np.arange(len(sets)).repeat(empty_counts))
    ]
    is_empty = np.arange(len(labels)) >= len(sets.set_index)
    return ResponseSets.build(labels, vectors=sets.vectors, empty=is_empty)


@pytest.mark.parametrize(
    ("count", "empty_count", "passed"), [(5, 95, False), (2, 98, False), (99, 1, True)]
)
def test_the_share_of_empty_responses_is_checked(study, model, count, empty_count, passed):
    new = build_sets_with_empty_rows(sample_one_set(model, count, a=0.5, b=0.5), empty_count)
    (recovery,) = study.check(new)
    assert (recovery.passed, recovery.misfit) == (passed, None if passed else "empty")


def test_empty_responses_are_expected_where_the_study_has_them(model):
    reference = sample_responses(build_square_grid(3), model, 20)
    study = mc.fit(build_sets_with_empty_rows(reference, [60] + [0] * 8), cache=False)
    corners = sample_responses(pd.DataFrame({"a": [0.0, 1], "b": [0.0, 1]}), model, 20, seed=3)
    new = build_sets_with_empty_rows(corners, [55, 55])
    assert [recovery.passed for recovery in study.check(new)] == [True, False]


def test_a_set_with_only_empty_responses_fails_the_check(study, model):
    vectors = sample_one_set(model, a=0.5, b=0.5).vectors
    labels = pd.DataFrame({"day": [1.0] * 40 + [2.0] * 40})
    new = ResponseSets.build(labels, vectors=vectors, empty=np.arange(80) >= 40)
    assert [(each.n, each.passed) for each in study.check(new)] == [(40, True), (0, False)]
    assert [len(answer.recoveries) for answer in explore.recover_both(study, new)] == [2, 1]


def test_duplicated_rows_are_not_counted_as_evidence(study, model):
    vectors = sample_one_set(model, a=0.4, b=0.6).vectors
    once, twice = study.recover(vectors), study.recover(np.vstack([vectors, vectors]))
    assert twice.interval["a"] == pytest.approx(once.interval["a"])
    assert twice.fit_p_value == pytest.approx(once.fit_p_value, rel=1e-3)
    assert [note.code for note in twice.notes] == ["copies_counted_once"]


def test_a_setting_off_the_arms_is_flagged_and_one_on_them_has_real_intervals():
    grid, model = build_square_grid(), make_shift_model(a=6, b=6)
    study = fit_sweep(grid[(grid == 0.5).any(axis=1)].reset_index(drop=True), model)
    off_arms = study.recover(sample_one_set(model, a=0.1, b=0.9))
    assert off_arms.misfit == "off_design"
    assert "off the sampled arms" in sentences.describe_recovery(off_arms)[0]
    on_arm = study.recover(sample_one_set(model, a=0.2, b=0.5))
    assert on_arm.verdict == "fits"
    assert 0.2 < on_arm.interval["b"][0] < 0.5 < on_arm.interval["b"][1] < 0.8


@pytest.mark.parametrize("truth", [None, 0.6])
def test_an_unset_parameter_is_recovered_as_unset(truth):
    def shift_unless_unset(rows, noise):
        noise[:, 2] += 3 * rows["a"].isna()
        return make_shift_model(a=6, b=4)(rows.astype(float).fillna(0), noise)

    study = fit_sweep(build_grid(a=[0, 0.3, 0.7, 1, np.nan], b=[0, 0.5, 1]), shift_unless_unset)
    new = sample_one_set(shift_unless_unset, a=np.nan if truth is None else truth, b=0.4)
    (recovery,) = study.check(new, {"a": truth})
    assert recovery.passed
    assert recovery.estimate == pytest.approx({"a": truth, "b": 0.4}, abs=0.15)
    assert ("a" in recovery.interval) == (truth is not None)
    assert not study.check(new, {"a": 0.6 if truth is None else "unset"})[0].passed
    assert ("a = (unset)" in sentences.describe_recovery(recovery)[1]) == (truth is None)
    if truth is None:
        assert study.validate().relative_rmse["a"] < 0.1
        assert len(study.validate("mirror").sets) == 12
        assert explore.hide_and_recover(study, {"a": None, "b": 0.5}).best.estimate["a"] is None


def test_categories_alone_are_validated_and_a_left_out_one_is_caught():
    def shift_by_model(rows, noise):
        noise[np.arange(len(rows)), rows["model"].map("wxyz".index)] += 3
        return noise

    study = fit_sweep(build_grid(model=list("wxyz")), shift_by_model)
    validation = study.validate()
    assert (validation.accuracy, validation.unrecoverable) == ({"model": 1.0}, ())
    assert validation.left_out_detection == {"model": 1.0}
    assert explore.hide_and_recover(study, {"model": "x"}).best.estimate == {"model": "x"}


@pytest.mark.statistical
def test_validation_of_three_levels_predicts_the_error_of_fresh_responses():
    model = make_shift_model(a=2)
    studies = [fit_sweep(build_grid(a=[0, 0.5, 1]), model, 60, seed) for seed in range(4)]
    new = sample_responses(sample_scattered_settings(10, "a"), model, 60, seed=9)
    fresh_errors = [compute_errors(study.recover_sets(new), "a") for study in studies]
    predicted_errors = [study.validate().rmse["a"] for study in studies]
    assert 0.5 < np.mean(np.square(predicted_errors)) / np.mean(np.square(fresh_errors)) < 2


def test_digits_follow_the_width_of_the_interval():
    recovery = Recovery(
        "calibrated", 9, {"year": 2020.7312}, interval={"year": (2020.41, 2021.049)}
    )
    assert sentences.format_estimate(recovery, "year") == "2020.73 (95%: 2020.41 to 2021.05)"


@pytest.mark.statistical
def test_unrelated_text_gets_no_interval(demo):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2, 384)).astype(np.float32) / 384**0.5
    texts = ["SELECT id FROM invoices;", "The enzyme denatures."]
    recovery = demo.recover(
        ResponseSets.build(pd.DataFrame(index=[0, 1]), texts=texts, vectors=vectors)
    )
    assert (recovery.misfit, recovery.interval) == ("unrelated", None)
    related = demo.recover(mc.examples.load_held_out_sets().take(slice(150, 152)))
    assert related.verdict == "too_little_data" and related.interval


def write_responses(levels, prompts, seed):
    """Each prompt has its own words and centre. `a` is the chance of repeating the last word."""
    rng, rows = np.random.default_rng(seed), build_grid(a=levels, prompt=prompts, copy=[0, 1])
    texts, vectors = [], []
    for a, prompt, _ in rows.itertuples(index=False):
        words = [f"topic{prompt}word{index}" for index in rng.integers(300, size=20)]
        texts.append(" ".join(f"{word} {word}" if rng.random() < a else word for word in words))
        vectors.append(3 * np.random.default_rng(prompt).normal(size=8) + rng.normal(size=8))
    prompt_labels = rows["prompt"].astype(str).tolist()
    return ResponseSets.build(
        rows[["a"]], texts=texts, vectors=np.array(vectors), prompts=prompt_labels
    )


@pytest.fixture(scope="module")
def prompt_study():
    return mc.fit(write_responses(np.linspace(0, 0.5, 6), range(10, 22), 0), cache=False)


@pytest.mark.parametrize("has_labels", [True, False])
def test_responses_to_new_prompts_are_recovered(prompt_study, has_labels):
    new = write_responses([0.07, 0.25, 0.44], range(30, 40), 1)
    if not has_labels:
        new = ResponseSets.build(
            new.settings.iloc[new.set_index], texts=new.texts, vectors=new.vectors
        )
    recoveries = prompt_study.recover_sets(new)
    assert [each.estimate["a"] for each in recoveries] == pytest.approx(
        [0.07, 0.25, 0.44], abs=0.06
    )
    assert compute_coverage(recoveries) == 1
    assert {(each.verdict, each.notes[0].code) for each in recoveries} == {("fits", "new_prompts")}
    with pytest.raises(mc.MirrorError) as raised:
        prompt_study.recover_sets(new, "mirror")
    assert raised.value.code == "projection_needs_prompts"


def test_validation_reports_new_prompts_apart(prompt_study):
    report = prompt_study.validate().to_json()
    assert report["relative_rmse"]["a"] < 0.1
    assert report["new_prompts"]["relative_rmse"]["a"] < 0.15


def test_a_study_with_few_prompts_says_how_many_it_needs(model):
    study = fit_sweep(build_square_grid(3), model, n=5, prompts=3)
    table = convert_to_table(sample_one_set(model, a=0.5, b=0.5)).assign(prompt="another")
    with pytest.raises(mc.MirrorError) as raised:
        study.recover(table)
    assert (raised.value.fields["required_count"], raised.value.fields["prompt_count"]) == (8, 3)


def test_algorithm_2_recovers_a_set_that_lies_exactly_on_the_surface():
    switches = pd.DataFrame(np.vstack([np.zeros(4), np.eye(4)]), columns=list("abcd"))
    study = fit_sweep(switches, make_shift_model(a=4), distance="mean")
    for index in range(len(switches)):
        sets = study.responses.take(study.responses.get_rows(index))
        assert study.recover(sets, "mirror").estimate == pytest.approx(
            sets.get_setting(0), abs=1e-3
        )


def test_a_new_run_of_a_deterministic_level_is_recovered():
    rng = np.random.default_rng(0)
    words = np.array([f"w{index}" for index in range(300)])
    vectors = dict(zip(words, rng.normal(size=(300, 16)), strict=True))
    greedy = {prompt: rng.choice(words, 25) for prompt in range(20)}

    def sample_table(temperatures):
        rows = []
        for temperature, prompt, _ in product(temperatures, greedy, range(3)):
            tokens = np.where(rng.random(25) < temperature, rng.choice(words, 25), greedy[prompt])
            vector = np.mean([vectors[token] for token in tokens], axis=0)
            rows.append((temperature, f"p{prompt}", " ".join(tokens), vector))
        return pd.DataFrame(rows, columns=["temperature", "prompt", "response", "vector"])

    study = mc.fit(sample_table([0, 0.4, 1]), params=["temperature"], vectors="vector")
    recovery = study.recover(sample_table([0]))
    assert recovery.verdict == "fits"
    assert recovery.interval["temperature"][0] == 0
    assert "training_overlap" in [note.code for note in recovery.notes]
    assert not study.recover(sample_table([0.4])).notes
