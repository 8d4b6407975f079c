import html
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.io
import pytest
from click.testing import CliRunner

import mirror_core as mc
from mirror_core import plots
from mirror_core.cli import main
from mirror_core.dataset.responses import ResponseSets
from mirror_core.report import csv_bytes, render_report, result_tables
from mirror_core.report.labels import is_free_text
from mirror_core.report.privacy import redact_study
from mirror_core.runtime.notes import Note
from tests.explore.studies import (
    embed_texts,
    fit_grid,
    fit_sets,
    fit_texts,
    get_constant_mean,
    sample_text,
)

PRIVATE = "zebra", "quartz", "confidential"


def strip_plotly(page):
    """A report without the copy of Plotly at its end."""
    return page.partition("</footer>")[0]


@pytest.mark.parametrize("include_text", [False, True])
def test_text_goes_in_only_by_choice(markup_study, include_text):
    page = strip_plotly(render_report(markup_study, include_text))
    tables = b"".join(map(csv_bytes, result_tables(markup_study, include_text).values())).decode()
    for word in PRIVATE:
        assert (word in page) == (word in tables) == include_text


def test_labels_that_are_prompts_and_local_directories_stay_out():
    rng = np.random.default_rng(0)
    systems = ["You are a confidential pirate.", "You are a confidential judge."]
    labels = {"system": np.repeat(systems, 40), "model": np.tile(["/srv/ann/a", "/srv/ann/b"], 40)}
    study = fit_texts(labels, [sample_text(rng, system.split()[-1]) for system in labels["system"]])
    assert "confidential" not in strip_plotly(render_report(study))
    with_text = strip_plotly(render_report(study, include_text=True))
    assert "confidential" in with_text
    assert "/srv/ann" not in with_text


def test_labels_that_are_prompts_stay_out_of_validations_made_earlier():
    systems = ["You are a confidential pirate.", "You are a confidential judge."]
    labels = {"system": np.repeat(systems, 32), "x": np.tile([0.0, 1.0, 2.0, 3.0], 16)}
    vectors = np.random.default_rng(0).normal(size=(64, 4)) + labels["x"][:, None]
    study = fit_sets(labels, vectors=vectors).complete()
    study.validate("mirror")
    tables = result_tables(study)
    assert set(tables["Validation by setting"]["True label"].dropna()) == {"system 1", "system 2"}
    assert b"confidential" not in b"".join(map(csv_bytes, tables.values()))


def test_a_report_of_noise_says_so():
    page = render_report(fit_grid(get_constant_mean, side=3, n=12))
    assert "The settings cannot be told apart" in page
    assert "no more than guesses" in page


@pytest.mark.parametrize(
    ("labels", "vectors"),
    [
        ({"x": [0.0] * 6 + [1.0] * 6}, np.ones((12, 3))),
        ({"x": [0.0, 1.0, 2.0]}, np.eye(3)),
        ({"kind": list("aaaaaabbbbbb")}, np.arange(24.0).reshape(12, 2)),
        (
            dict(zip("abcde", np.random.default_rng(0).random((5, 12)).repeat(6, 1), strict=True)),
            np.random.default_rng(1).random((72, 3)),
        ),
    ],
    ids=["nothing varies", "no repeats", "two categories", "five parameters"],
)
def test_unusual_designs_get_a_report_and_tables(labels, vectors):
    study = fit_sets(labels, vectors=vectors)
    assert "How was this made?" in render_report(study)
    assert len(result_tables(study)["Settings"]) == len(study.responses)


def test_the_command_writes_a_report_and_does_not_overwrite_other_files(markup_study, tmp_path):
    study, report, other = (tmp_path / name for name in ("s.mirror", "r.html", "data.csv"))
    markup_study.save(study)
    other.write_text("kept")

    def run_report(output):
        return CliRunner().invoke(main, ["report", str(study), "-o", str(output)]).exit_code

    assert (run_report(report), run_report(other), run_report(study)) == (0, 2, 2)
    assert "zebra" not in strip_plotly(report.read_text("utf-8"))
    assert other.read_text() == "kept"


def test_figures_display_in_a_notebook(markup_study, monkeypatch):
    monkeypatch.setattr(plotly.io.renderers, "default", "plotly_mimetype")
    bundle = plots.overview(markup_study)._repr_mimebundle_()["application/vnd.plotly.v1+json"]
    assert bundle["data"][0]["type"] == "mesh3d"


def test_reader_notes_are_reduced_to_their_counts(study):
    notes = (
        Note("empty_responses", t"Left out 3, the first at 'confidential'.", response_count=3),
        Note("uncoded", t"Left out 7 confidential rows."),
    )
    study = replace(study, responses=replace(study.responses, notes=notes))
    (note,) = redact_study(study, include_text=False).responses.notes
    assert note == "Left out 3 empty or failed responses."


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("request", "Pitch Project Falcon to Acme", True),
        ("topic", "Project Falcon", True),
        ("topic", "新製品を顧客に売り込む", True),
        ("system", "Be 5", True),
        ("system", "v2", False),
        ("model", "meta-llama/Llama-3.1-8B-Instruct", False),
        ("model", "Llama 3 8B", False),
    ],
)
def test_free_text_is_distinguished_from_identifiers(name, label, expected):
    assert is_free_text(name, label) is expected


def test_free_text_is_numbered_and_the_report_says_which_labels_it_shows():
    requests = ["Pitch Project Falcon to Acme", "Pitch Project Heron to Acme"]
    labels = {"request": np.repeat(requests, 30), "model": np.tile(["small", "large"], 30)}
    vectors = np.random.default_rng(0).normal(size=(60, 4)) + np.repeat([0, 3], 30)[:, None]
    study = fit_sets(labels, vectors=vectors).with_decision(baseline={"request": requests[0]})
    page = html.unescape(strip_plotly(render_report(study)))
    assert "Falcon" not in page
    assert "It numbers the labels of request." in page
    assert "It shows the labels of model: 'large', 'small'." in page
    assert "Change from the baseline" in page
    assert requests[0] in render_report(study, show_labels=["request"])
    subset = study.with_decision(baseline=None).select(f"request={requests[0]}")
    assert "Falcon" not in strip_plotly(render_report(subset))


@pytest.mark.parametrize(
    "kept", ["request=Pitch Falcon now", "request=Pitch Heron now", "size=1", "size=2"]
)
def test_a_filter_that_makes_a_saved_decision_constant_leaks_no_label(kept):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [
            {"request": request, "size": size, "x": x, "score": x + rng.normal(0, 0.1)}
            for request in ("Pitch Falcon now", "Pitch Heron now")
            for size in (1, 2)
            for x in [0, 1, 2] * 8
        ]
    )
    table["vector"] = list(rng.normal(size=(len(table), 4)) + table[["x"]].to_numpy())
    study = mc.fit(table, params=["request", "size", "x"], vectors="vector", outcomes=["score"])
    study = study.with_decision(
        baseline={"request": "Pitch Falcon now"},
        maximize="score",
        require=("request=Pitch Falcon now", "size=1"),
    )
    page = strip_plotly(render_report(study.select(kept)))
    assert "Falcon" not in page
    assert "Heron" not in page
    assert "The recommended setting" in page
    assert ("Of the settings that" in page) == (kept in ("request=Pitch Falcon now", "size=1"))


def test_the_report_uses_the_wording_and_escapes_it(markup_study):
    study = markup_study.with_presentation(
        title="<i>Title</i>", conclusion="<i>Ship</i>", display_names={"=1+1": "<i>Sum</i>"}
    )
    page = strip_plotly(render_report(study))
    assert "<i>" not in page
    assert all(f"&lt;i&gt;{word}" in page for word in ("Title", "Ship", "Sum"))
    assert "Embedding: supplied vectors" in page
    assert "Notes on the data" not in page
    assert "<i>Sum</i>" in result_tables(study)["Settings"]


def test_unset_levels_and_settings_with_only_empty_responses_leak_nothing():
    rng = np.random.default_rng(0)
    requests = ["(unset)", "Pitch confidential one", "Pitch confidential two"]
    labels = pd.DataFrame(
        {"request": np.repeat(requests, 48), "x": np.tile([np.nan, 1.0, 2.0], 48)}
    )
    texts = [sample_text(rng, "zebra " * 3 * (x == 2)) for x in labels["x"]]
    sets = ResponseSets.build(
        labels,
        texts=texts,
        vectors=embed_texts(texts),
        prompts=np.where(labels["request"] == requests[2], "confidential b", "confidential a"),
        empty=(labels["request"] == requests[2]).to_numpy(),
        constants={"system": "confidential"},
    )
    study = mc.fit(sets, cache=False)
    page = strip_plotly(render_report(study))
    tables = b"".join(map(csv_bytes, result_tables(study).values())).decode()
    assert "request 2" in tables
    assert not any(word in page + tables for word in PRIVATE)
