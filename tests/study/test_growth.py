"""A subset or a grown study equals a fresh fit of the same rows, and repeats no work."""

import io
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mirror_core as mc
from mirror_core import embedding
from mirror_core.distances.config import DistanceConfig
from mirror_core.study.saving import write_study
from tests.study.scored_sweeps import build_table, fit_table


def reload_study(study):
    write_study(study, file := io.BytesIO())
    return mc.load(file)


def assert_same_results(actual, expected):
    assert actual.responses.all_settings.equals(expected.responses.all_settings)
    assert actual.responses.constants == expected.responses.constants
    assert actual.mirror.coordinates == pytest.approx(expected.mirror.coordinates, abs=1e-6)
    assert actual.noise.dimensions == expected.noise.dimensions
    for name, outcome in expected.outcomes.items():
        assert actual.outcomes[name].intervals == pytest.approx(outcome.intervals, nan_ok=True)
    changes = [[each.change for each in s.compare(0).settings] for s in (actual, expected)]
    assert changes[0] == pytest.approx(changes[1])


@pytest.fixture
def measured_pairs(monkeypatch):
    counts, original = [], DistanceConfig.compute_masked_squared

    def count_pairs(self, sets, mask, *args):
        counts.append(int(mask.sum()) // 2)
        return original(self, sets, mask, *args)

    monkeypatch.setattr(DistanceConfig, "compute_masked_squared", count_pairs)
    return counts


@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["dose>=1"], "dose >= 1"),
        (["model=large", "prompt!=question 2"], "model == 'large' and prompt != 'question 2'"),
        (["correct=true"], "correct"),
    ],
)
def test_a_subset_equals_a_fresh_fit(scored, table, conditions, query):
    assert_same_results(scored.select(*conditions), fit_table(table.query(query)))


def test_a_subset_of_a_saved_study_measures_nothing(study, measured_pairs):
    subset = reload_study(study).select("a>0")
    assert subset.noise.dimensions
    assert len(subset.responses) == 20
    assert sum(measured_pairs) == 0


def test_a_subset_keeps_the_choices_that_still_apply(scored):
    subset = scored.with_choices(dimension=5, surface="spline").select("model=large")
    assert (subset.choices.dimension, subset.choices.surface) == (None, "spline")
    assert subset.compare({"model": "large", "dose": 0}).baseline == {"dose": 0}
    with pytest.raises(mc.MirrorError, match="0, 1, 2, 3") as raised:
        scored.select("dose>2")
    assert raised.value.code == "too_few_selected"


@pytest.mark.parametrize(
    "query",
    ["dose < 2", "model == 'large'", "prompt != 'question 5'", "index % 2 == 0", "index < 100"],
)
def test_a_grown_study_equals_a_fresh_fit(scored, table, query):
    first = table.query(query)
    grown = mc.fit([reload_study(fit_table(first)), table.drop(first.index)], cache=False)
    assert_same_results(grown, scored)


@pytest.mark.parametrize("query", ["dose == '300M'", "dose.str.endswith('M')", "dose != '7B'"])
def test_numbered_labels_are_read_in_one_unit(table, query):
    table = table.assign(dose=table["dose"].map({0: "300M", 1: "700M", 2: "1.5B", 3: "7B"}))
    first = table.query(query)
    grown = mc.fit([reload_study(fit_table(first)), table.drop(first.index)], cache=False)
    assert grown.design.get_levels("dose") == pytest.approx([0.3, 0.7, 1.5, 7])
    assert_same_results(grown, fit_table(table))
    assert grown.select("dose<=700M").compare({"dose": "300M"}).baseline == {"dose": 0.3}


def test_rows_that_the_study_holds_are_not_added_again(scored, table):
    grown = mc.fit([fit_table(table.query("dose < 2")), table], cache=False)
    assert_same_results(grown, scored)
    assert "rows_already_present" in [note.code for note in grown.notes]


def test_growth_embeds_and_measures_only_what_is_new(table, monkeypatch, measured_pairs):
    embedded, identity = [], embedding.EmbedderIdentity("stub", "0", "")

    def embed_texts(texts, *args, **options):
        embedded.extend(texts)
        return np.array([np.random.default_rng(zlib.crc32(t.encode())).random(4) for t in texts])

    monkeypatch.setattr(embedding, "embed", embed_texts)
    monkeypatch.setattr(embedding, "select_model", lambda *_: (identity, ()))
    texts = table.drop(columns="vector").query("dose < 3")
    first = reload_study(fit_table(texts.query("dose < 2"), vectors=None))
    embedded.clear()
    measured_pairs.clear()
    grown = mc.fit([first, texts.query("dose == 2")], cache=False)
    assert sorted(embedded) == sorted(texts.query("dose == 2")["response"])
    # Six settings have 15 pairs per prompt, of which the first four had 6.
    assert measured_pairs[:6] == [9] * 6
    assert grown.embedder == identity
    with pytest.raises(mc.MirrorError) as raised:
        mc.fit([first, texts.query("dose == 2")], model="fast")
    assert raised.value.code == "other_embedder"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda new: new.rename(columns={"dose": "amount"}), "missing_columns"),
        (lambda new: new.drop(columns="prompt"), "missing_columns"),
        (
            lambda new: pd.concat([new.assign(top_p=0.5), build_table(2).assign(top_p=1)]),
            "other_parameters",
        ),
        (lambda new: new.assign(dose="high"), "other_parameter_type"),
        (lambda new: new.assign(vector=[v[:5] for v in new["vector"]]), "other_embedder"),
        (lambda new: new.drop(columns="vector"), "missing_vectors"),
        (lambda _: build_table().assign(vector=build_table(1)["vector"]), "other_embedder"),
        (lambda _: build_table(), "nothing_to_add"),
    ],
)
def test_incompatible_rows_are_refused(scored, change, code):
    with pytest.raises(mc.MirrorError) as raised:
        mc.fit([scored, change(build_table(1))], cache=False)
    assert raised.value.code == code


def test_studies_of_different_embedders_are_refused(scored):
    other = replace(scored, embedder=embedding.EmbedderIdentity("other", "0", ""))
    with pytest.raises(mc.MirrorError, match="supplied vectors.*other"):
        mc.fit([scored, other])


def test_numbers_added_to_categories_keep_every_digit(table):
    first = table.assign(model=table["model"].map({"large": "20240101", "small": "latest"}))
    added = build_table(1).query("dose < 3")
    added = added.assign(model=added["model"].map({"large": 20240101, "small": 20240102}))
    grown = mc.fit([fit_table(first), added], cache=False)
    assert grown.design.get_levels("model") == ["20240101", "20240102", "latest"]
    assert grown.get_setting_index({"dose": 0, "model": 20240102}) == 1


@pytest.mark.parametrize(("is_same_run", "expected_count"), [(True, 120), (False, 150)])
def test_short_answers_are_recognised_by_their_latency(is_same_run, expected_count):
    rng = np.random.default_rng(0)
    answers = rng.integers(2, size=120)
    log = pd.DataFrame(
        {
            "dose": np.tile([0.0, 1.0], 60),
            "response": np.array(["yes", "no"])[answers],
            "vector": list(np.eye(2)[answers]),
            "latency": rng.random(120),
        }
    )
    study = mc.fit(log[:30], ["dose"], text="response", outcomes=["latency"], cache=False)
    added = log if is_same_run else log.assign(latency=rng.random(120))
    assert mc.fit([study, added], cache=False).responses.counts.sum() == expected_count


def build_answer_log(dose_count, n, seed):
    answers = np.random.default_rng(seed).integers(2, size=dose_count * n)
    columns = {
        "dose": np.tile(np.arange(dose_count), n),
        "response": np.array(["yes", "no"])[answers],
    }
    return pd.DataFrame(columns).assign(vector=list(np.eye(2)[answers]))


def test_new_short_answers_that_also_occur_in_the_study_are_added():
    study = mc.fit(build_answer_log(6, 20, seed=0), ["dose"], text="response", cache=False)
    grown = mc.fit([study, build_answer_log(7, 1, seed=1)], cache=False)
    assert grown.responses.counts.sum() == 127


@pytest.mark.parametrize("n", [1, 10])
def test_a_log_of_short_answers_that_gained_a_setting_is_read_once(n):
    log = build_answer_log(20, n, seed=0)
    study = mc.fit(log.query("dose < 19"), ["dose"], text="response", cache=False)
    assert mc.fit([study, log], cache=False).responses.counts.sum() == len(log)


def test_new_rows_may_leave_an_outcome_blank(table):
    added = table.query("dose >= 2").assign(correct=None)
    grown = mc.fit([fit_table(table.query("dose < 2")), added], cache=False)
    assert np.isnan(grown.outcomes["correct"].means).sum() == 4


@pytest.mark.parametrize(
    ("changes", "is_accepted"),
    [({}, True), ({"prompt": "Another question"}, False), ({"top_p": 0.1}, False)],
)
def test_new_rows_must_have_the_constants_of_the_study(table, changes, is_accepted):
    table = table.query("model == 'large'").assign(prompt="One question")
    study = reload_study(mc.fit(table.query("dose < 2"), ["dose"], text="response", cache=False))
    added = table.query("dose == 2").assign(**changes)
    if not is_accepted:
        with pytest.raises(mc.MirrorError, match=f"differs .* in '{next(iter(changes))}'"):
            mc.fit([study, added], cache=False)
    grown = mc.fit([study, added], None if is_accepted else ["dose"], cache=False)
    assert len(grown.responses) == 3


def test_a_constant_outlives_rows_that_do_not_state_it(table):
    study = fit_table(table.query("model == 'large' and dose < 2"))
    added = table.query("model == 'large' and dose == 2").drop(columns="model")
    grown = mc.fit([study, added], cache=False)
    assert grown.responses.constants == {"model": "large"}
