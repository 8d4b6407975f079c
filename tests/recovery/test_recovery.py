import numpy as np
import pandas as pd
import pytest

import mirror_core as mc
from mirror_core import examples, sentences
from mirror_core.dataset.responses import ResponseSets
from mirror_core.recovery.calibrated.calibration import Calibration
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


@pytest.mark.statistical
@pytest.mark.parametrize("n", [1, 10, 40])
def test_intervals_cover_and_errors_approach_the_best_possible(study, model, n):
    result = study.recover_sets(
        sample_responses(sample_scattered_settings(60, "ab"), model, n, seed=1)
    )
    assert compute_coverage(result) >= 0.88
    assert np.sqrt(np.mean(compute_errors(result, "a") ** 2)) < 1.4 / (6 * np.sqrt(n))
    verdicts = [recovery.verdict for recovery in result]
    assert verdicts.count("fits_no_setting") <= 7
    assert ("too_little_data" in verdicts) == (n == 1)


def test_intervals_reach_the_ends_of_the_range(study, model):
    result = [study.recover(sample_one_set(model, seed=k, a=0, b=1)) for k in range(100, 120)]
    assert (
        sum(
            recovery.interval["a"][0] == 0 and recovery.interval["b"][1] == 1 for recovery in result
        )
        >= 17
    )


@pytest.mark.statistical
@pytest.mark.parametrize(
    "settings",
    [
        build_grid(a=[0.0, 1], b=[0.0, 1]),
        sample_scattered_settings(60, "abc"),
        sample_scattered_settings(100, "abcdef"),
    ],
    ids=["two levels", "three parameters", "six parameters"],
)
def test_intervals_cover_on_other_designs(settings):
    model = make_shift_model(**dict.fromkeys(settings, 4))
    new = sample_responses(
        0.1 + 0.8 * sample_scattered_settings(25, list(settings), seed=5), model, seed=6
    )
    assert compute_coverage(fit_sweep(settings, model).recover_sets(new)) >= 0.85


def test_a_parameter_that_only_spreads_is_recovered():
    def model(rows, noise):
        return noise * (1 + 2 * rows[["a"]].to_numpy())

    study = fit_sweep(build_grid(a=np.linspace(0, 1, 6)), model)
    assert study.recover(sample_one_set(model, a=0.3)).estimate["a"] == pytest.approx(0.3, abs=0.07)


def test_words_reveal_what_the_vectors_do_not():
    def write_responses(levels, seed):
        rng, labels = np.random.default_rng(seed), pd.DataFrame({"a": np.repeat(levels, 50)})
        texts = [" ".join(rng.choice(["sea", "hill"], 20, p=[a, 1 - a])) for a in labels["a"]]
        return ResponseSets.build(labels, texts=texts, vectors=rng.normal(size=(len(texts), 8)))

    study = mc.fit(write_responses(np.linspace(0.05, 0.45, 5), 0), cache=False)
    new = write_responses([0.2], 1)
    assert study.recover(new).estimate["a"] == pytest.approx(0.2, abs=0.04)
    assert study.recover(new.vectors).unrevealed == ("a",)


@pytest.mark.parametrize("method", ["calibrated", "mirror"])
def test_an_ignored_parameter_gets_no_confident_estimate(method):
    model = make_shift_model(a=6)
    result = fit_sweep(build_square_grid(), model).recover(
        sample_one_set(model, a=0.4, b=0.5), method
    )
    assert result.unrevealed == ("b",)
    assert "do not reveal b" in sentences.describe_recovery(result)[-1]
    assert method == "mirror" or np.ptp(result.interval["b"]) > 0.9


def test_a_symmetric_effect_gives_a_bimodal_region():
    def model(rows, noise):
        noise[:, 0] += 30 * (rows["a"] - 0.5) ** 2
        return noise

    result = fit_sweep(build_grid(a=np.linspace(0, 1, 11)), model).recover(
        sample_one_set(model, a=0.15)
    )
    plausible = result.region.settings["a"][result.region.plausibility >= result.region.threshold]
    assert plausible.min() < 0.2 and plausible.max() > 0.8
    assert not plausible.between(0.3, 0.7).any()
    assert abs(result.estimate["a"] - 0.5) > 0.25


@pytest.mark.parametrize("change", ["another source", "out of range", "more varied"])
def test_responses_from_elsewhere_fit_no_setting(study, model, change):
    vectors = sample_one_set(model, a=1.6 if change == "out of range" else 0.5, b=0.5).vectors
    vectors[:, 5] += 1.5 * (change == "another source")
    vectors[:, 2:] *= 1.5 if change == "more varied" else 1
    result = study.recover(vectors)
    assert result.verdict == "fits_no_setting"
    assert "not an estimate" in sentences.describe_recovery(result)[1]


@pytest.mark.statistical
@pytest.mark.parametrize("n", [10, 240])
def test_algorithm_2_is_not_biased_by_the_size_of_the_new_set(n):
    def model(rows, noise):
        return make_shift_model(a=3)(rows, noise * (0.5 + rows[["a"]].to_numpy()))

    result = []
    for seed in range(8):
        study = fit_sweep(build_grid(a=np.linspace(0, 1, 9)), model, 60, seed, width=60)
        new = sample_responses(
            build_grid(a=np.linspace(0.3, 0.7, 15)), model, n, 100 + seed, width=60
        )
        result += study.recover_sets(new, "mirror")
    assert abs(compute_errors(result, "a").mean()) < 0.04
    assert "corrected for size" in result[0].notes[0]


def test_categories_get_probabilities():
    def model(rows, noise):
        noise[:, 3] += 2 * (rows["model"] == "large")
        return make_shift_model(a=5)(rows, noise)

    study = fit_sweep(build_grid(a=np.linspace(0, 1, 4), model=["large", "small", "twin"]), model)
    assert len(study.mirror.surfaces) == 3
    large = study.recover(sample_one_set(model, a=0.5, model="large")).probabilities["model"]
    assert large["large"] > 0.99
    assert sum(large.values()) == pytest.approx(1)
    small = study.recover(sample_one_set(model, a=0.5, model="small")).probabilities["model"]
    assert min(small["small"], small["twin"]) > 0.1


@pytest.mark.parametrize("method", ["calibrated", "mirror"])
def test_recovery_respects_prompts(model, method):
    study = fit_sweep(build_square_grid(4), model, n=15, prompts=4)
    table = convert_to_table(sample_one_set(model, n=15, prompts=4, a=0.4, b=0.6)).drop(
        columns=["a", "b"]
    )
    result = study.recover(table[table["prompt"] > "prompt 1"], method)
    assert result.estimate == pytest.approx({"a": 0.4, "b": 0.6}, abs=0.2)
    with pytest.raises(mc.MirrorError, match="never saw"):
        study.recover(table.assign(prompt="a new question"), method)
    with pytest.raises(mc.MirrorError, match="must say which"):
        study.recover(table.drop(columns="prompt"), method)


@pytest.mark.statistical
def test_the_check_keeps_its_false_alarm_rate_and_catches_a_wrong_setting(study, model):
    def is_passing(seed, a):
        return study.check(sample_one_set(model, seed=seed, a=a, b=0.5), {"a": 0.5})[0].passed

    assert sum(not is_passing(seed, 0.5) for seed in range(100, 140)) <= 5
    assert not any(is_passing(seed, 0.7) for seed in range(100, 110))


def test_validation_never_fits_the_level_that_it_recovers(model, monkeypatch):
    study, training_sets, fit = (
        fit_sweep(build_square_grid(3), model),
        [],
        Calibration.fit,
    )

    def record_fit(sets, *arguments):
        training_sets.append(sets)
        return fit(sets, *arguments)

    monkeypatch.setattr(Calibration, "fit", record_fit)
    result = study.validate()
    assert sorted(tuple(sets.settings.nunique()) for sets in training_sets) == [
        (2, 3),
        (3, 2),
        (3, 3),
    ]
    # The corners, which no fold can hold out whole, lose half of their responses in a third.
    assert sorted(sets.counts[0] for sets in training_sets) == [20, 40, 40]
    assert [each.group for each in result.sets] == study.responses.settings.to_dict("records")


def test_validation_reports_intervals_that_narrow_with_more_responses(study):
    widths = [width["a"] for width in study.validate().half_widths.values()]
    assert widths[0] > widths[1] > widths[-1]


@pytest.mark.statistical
def test_validation_of_noise_has_chance_error_and_nominal_coverage():
    result = fit_sweep(build_square_grid(), make_shift_model(), n=20).validate()
    assert min(result.relative_rmse.values()) > 0.27
    assert result.unrecoverable == ("a", "b")
    assert min(result.coverage.values()) > 0.85


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (np.zeros((5, 3)), "3 numbers each"),
        (np.full((5, 12), np.nan), "row 1"),
        (["some text"], "cannot embed new text"),
        ([], "no responses"),
    ],
)
def test_unusable_responses_are_refused(study, new, message):
    with pytest.raises(mc.MirrorError, match=f"(?i){message}"):
        study.recover(new)


@pytest.mark.statistical
def test_the_studys_own_responses_fit_it_and_are_recognised(demo):
    sets = demo.responses
    result = demo.recover_sets(sets.take(sets.set_index % 8 == 0))
    assert {recovery.verdict for recovery in result} == {"fits"}
    assert compute_coverage(result) >= 0.9
    varied = [recovery for recovery in result if recovery.group["temperature"] > 0.25]
    assert all("in the study already" in recovery.notes[0] for recovery in varied)
    assert not any(recovery.notes for recovery in demo.recover_sets(examples.load_held_out_sets()))


def test_an_expected_setting_is_named_as_a_baseline_is():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"size": np.repeat(["1B", "7B", "13B"], 60), "style": np.tile(["Plain", "Ornate"], 90)}
    )
    shifts = np.column_stack([np.repeat([0, 3, 6], 60), np.tile([0, 4], 90)])
    table["vector"] = list(rng.normal(size=(180, 2)) + shifts)
    study = mc.fit(table, params=["size", "style"], vectors="vector")
    new = rng.normal(size=(30, 2)) + np.array([3, 0])
    assert study.check(new, {"size": "7B", "style": "plain"})[0].passed
    assert not study.check(new, {"size": "13B", "style": "plain"})[0].passed
    assert study.select("style=Plain").check(new, {"size": "7B", "style": "Plain"})[0].passed


def test_accuracy_names_a_parameter_that_only_recovery_detects():
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1.0, 2.0, 3.0, 4.0], 40)
    texts = [" ".join(rng.choice(list("abcdefgh"), int(5 + 6 * value))) for value in x]
    table = pd.DataFrame({"x": x, "response": texts, "vector": list(rng.normal(size=(200, 4)))})
    unaffected = mc.fit(table, params=["x"], vectors="vector")
    affected = mc.fit(table.assign(vector=table["vector"] + x), params=["x"], vectors="vector")
    for study, expected in ((unaffected, False), (affected, True)):
        assert study.effects.parameters["x"].detected == expected
        sentence = sentences.describe_accuracy(study.validate(), study)
        assert "reveals x" in sentence
        assert ("did not detect x" in sentence) != expected
