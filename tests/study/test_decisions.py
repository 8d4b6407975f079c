import numpy as np
import pandas as pd
import pytest

import mirror_core as mc
from mirror_core.dataset.responses import ResponseSets
from mirror_core.explore.decisions import summarize_decision
from mirror_core.plots.decisions import plot_decision, plot_outcome
from mirror_core.study.decision import resolve_decision
from tests.study.scored_sweeps import build_table
from tests.sweeps import build_grid, fit_sweep, make_shift_model, sample_scattered_settings


def get_verdicts(comparison):
    return {tuple(each.parameters.values()): each.verdict for each in comparison.settings}


def test_outcomes_count_empty_rows(scored, table):
    settings = pd.MultiIndex.from_frame(scored.responses.all_settings)
    expected = table.groupby(["dose", "model"])["correct"].mean()[settings]
    assert list(scored.outcomes) == ["correct", "cost", "length", "variety", "empty_share"]
    assert scored.outcomes["correct"].means == pytest.approx(expected.to_numpy())
    assert scored.outcomes["length"].means.tolist() == [3] * 7 + [0]
    assert scored.outcomes["empty_share"].means.tolist() == [0] * 7 + [1]
    assert scored.outcomes["variety"].means[:7] == pytest.approx(np.sqrt(24), rel=0.15)
    assert not np.ptp(scored.outcomes["cost"].intervals, axis=1).any()


def test_a_partial_baseline_matches_the_other_parameters(scored):
    comparison = scored.compare({"DOSE": "0"}, tolerance=0.15)
    verdicts = get_verdicts(comparison)
    assert [verdicts[dose, "small"] for dose in (1, 2, 3)] == [
        "equivalent",
        "equivalent",
        "differs",
    ]
    assert [verdicts[dose, "large"] for dose in (1, 2, 3)] == ["differs"] * 3
    assert len(verdicts) == 6
    large, small = comparison.onsets
    assert (large.given, large.first_different, small.first_different) == ({"model": "large"}, 1, 3)
    assert small.half_change == pytest.approx(2.5, abs=0.05)


@pytest.mark.parametrize("value", [False, np.False_, "False"])
def test_a_boolean_parameter_is_named_by_a_boolean(table, value):
    table = table.assign(thinking=table["model"] == "large")
    study = mc.fit(table, ["dose", "thinking"], text="response", cache=False)
    baseline = {"dose": 0, "thinking": value}
    assert study.compare(baseline).baseline == {"dose": 0, "thinking": "false"}
    assert resolve_decision(study.with_decision(baseline=baseline)).baseline["thinking"] == "false"
    assert np.isfinite(study.mirror.predict(table[:1])).all()


def test_a_baseline_in_the_middle_has_an_onset_on_each_side(scored):
    onsets = scored.compare({"dose": 1, "model": "large"}).onsets
    assert [(each.direction, each.first_different) for each in onsets] == [
        ("decreasing", 0),
        ("increasing", 2),
    ]


def test_a_failed_test_is_not_equivalence():
    study = fit_sweep(build_grid(a=[0.0, 1.0]), make_shift_model(a=0), n=4)
    (change,) = study.compare(0).settings
    assert change.verdict == "undecided"
    assert change.more_responses > 4


def test_a_setting_with_many_empty_responses_is_not_equivalent():
    sets = ResponseSets.build(
        pd.DataFrame({"a": np.repeat([0.0, 1.0], 400)}),
        vectors=np.random.default_rng(0).normal(size=(800, 30)),
        empty=np.arange(800) >= 740,
    )
    (change,) = mc.fit(sets, distance="mean", cache=False).compare(0).settings
    assert change.interval[1] < 0.05
    assert change.verdict == "differs"


def test_duplicated_rows_are_no_evidence_of_a_change():
    study = mc.fit(
        pd.concat([build_table()] * 2).query("model == 'small' and dose < 3"),
        ["dose"],
        prompt="prompt",
        vectors="vector",
        cache=False,
    )
    assert len(study.responses.set_index) == 144
    assert "differs" not in get_verdicts(study.compare({"dose": 0})).values()


def test_an_unset_level_is_the_evident_baseline():
    settings = build_grid(a=[1.0, 2.0, 3.0, np.nan])
    study = fit_sweep(settings, lambda rows, noise: noise + 3 * (rows[["a"]] > 1).to_numpy())
    comparison = study.compare(resolve_decision(study).baseline)
    assert comparison.to_json()["baseline"] == {"a": None}
    assert comparison.onsets[0].first_different == 2


def test_an_ablation_is_compared_with_its_base():
    settings = pd.DataFrame(1 - np.eye(4)[:, 1:], columns=list("abc"))
    study = fit_sweep(settings, make_shift_model(b=4))
    summary = summarize_decision(study)
    assert summary.comparison.baseline == {"a": 1, "b": 1, "c": 1}
    (figure,) = plot_decision(study, summary)
    assert figure.layout.yaxis.ticktext[0] == "b = 0"


def test_recommendation_under_conditions(scored):
    best = scored.recommend(maximize="correct")
    assert [each["dose"] for each in (best.best, *best.tied)][:2] == [0, 0]
    assert all(each["dose"] < 2 for each in best.tied)
    cheap = scored.recommend(minimize="cost", require="correct>=0.5")
    assert (cheap.best, cheap.tied) == ({"dose": 1, "model": "small"}, [])
    assert cheap.pareto[:2] == [cheap.best, {"dose": 0, "model": "small"}]
    equivalent = scored.recommend(maximize="dose", baseline={"dose": 0}, tolerance=0.15)
    assert equivalent.best == {"dose": 2, "model": "small"}


def test_nothing_qualifies(scored):
    assert scored.recommend(minimize="cost", require=["correct>1"]).to_json()["best"] is None
    summary = summarize_decision(scored.with_decision(minimize="cost", require=("correct>1",)))
    assert summary.headline.startswith("Nothing qualifies")


@pytest.mark.parametrize(
    ("method", "arguments", "code", "choice"),
    [
        ("compare", {"baseline": {"heat": 0}}, "unknown_name", "'dose'"),
        ("compare", {"baseline": {"dose": 7}}, "value_not_sampled", "0, 1, 2, 3"),
        ("compare", {"baseline": {"dose": 0}, "tolerance": 0}, "invalid_tolerance", "0 and 1"),
        ("recommend", {"maximize": "speed"}, "unknown_name", "'correct'"),
        ("recommend", {}, "one_objective_required", "minimize"),
        ("recommend", {"minimize": "cost", "against": "length"}, "unknown_direction", "max:"),
    ],
)
def test_bad_arguments_name_the_choices(scored, method, arguments, code, choice):
    with pytest.raises(mc.MirrorError) as raised:
        getattr(scored, method)(**arguments)
    assert raised.value.code == code
    assert choice in str(raised.value)


def test_a_scattered_design_needs_a_whole_baseline():
    study = fit_sweep(sample_scattered_settings(25, "ab"), make_shift_model(a=4), n=6)
    with pytest.raises(mc.MirrorError, match="Give values for 'b' too"):
        study.compare({"a": study.responses.get_setting(0)["a"]})
    study = study.with_decision(baseline=study.responses.get_setting(0), maximize="variety")
    ranking, change = plot_decision(study, summarize_decision(study))
    assert sum(len(trace.y) for trace in ranking.data) == 20
    assert len(change.data[0].x) == 25


def test_figures_escape_labels(scored):
    study = scored.with_presentation(
        display_names=dict.fromkeys(["dose", "model", "correct"], "<i>")
    )
    figures = [*plot_decision(study, summarize_decision(study)), plot_outcome(study, "correct")]
    assert len(figures) == 3
    for figure in figures:
        figure.layout.meta = None  # The heading is plain text, which the page escapes.
        assert "<i>" not in str(figure.to_dict())
        assert "&lt;i&gt;" in str(figure.to_dict())


def test_a_setting_that_mostly_fails_is_recommended_only_on_request(scored):
    failing = {"dose": 3, "model": "small"}
    cheapest = scored.recommend(minimize="cost")
    assert cheapest.best == {"dose": 2, "model": "small"}
    assert list(map(str, cheapest.conditions)) == ["empty_share <= 0.5"]
    assert scored.recommend(minimize="cost", require="empty_share<=1").best == failing
    assert scored.recommend(maximize="empty_share").best == failing
