"""The Recover page, without a browser."""

import pandas as pd
import pytest

from tests import sweeps
from tests.ui.designs import DESIGNS, SHIFTING_MODEL
from tests.ui.support import (
    assert_page_rendered,
    encode_json_lines,
    get_page_text,
    press_button,
    upload_files,
)


@pytest.mark.parametrize("design", DESIGNS)
def test_every_view_renders_on_every_design(run_page, save_design, design):
    for query in [{"source": "Hide", "setting": 1}, {"recover": "How accurate is it?"}]:
        assert_page_rendered(run_page("Recover", study=save_design(design), **query))


def upload_table(run_page, study_id, table):
    return upload_files(
        run_page, run_page("Recover", study=study_id), {"new.jsonl": encode_json_lines(table)}
    )


def test_an_upload_is_split_by_its_labels_and_persists_across_a_reload(run_page, linear_study_id):
    truth = pd.DataFrame({"a": [0.2, 0.8], "b": [0.7, 0.3]})
    table = sweeps.convert_to_table(
        sweeps.sample_responses(truth, SHIFTING_MODEL, seed=5, prompts=2)
    )
    app = press_button(run_page, upload_table(run_page, linear_study_id, table), "Recover")
    assert "Of the 2 sets in 'new.jsonl', 2 fit the study." in get_page_text(app)
    estimates = app.dataframe[1].value[["Estimated a", "Estimated b"]]
    values = estimates.map(lambda cell: float(cell.split()[0])).to_numpy()
    assert values == pytest.approx(truth.to_numpy(), abs=0.1)
    assert list(app.dataframe[0].value) == ["Calibrated", "Algorithm 2", "True label"]
    reloaded = run_page("Recover", **app.session_state["view"])
    assert "These 80 responses fit the study." in get_page_text(reloaded)


def test_a_result_names_its_input_and_is_cleared_when_that_changes(run_page, linear_study_id):
    table = sweeps.convert_to_table(sweeps.sample_one_set(SHIFTING_MODEL, prompts=2, a=0.5, b=0.5))
    app = press_button(run_page, upload_table(run_page, linear_study_id, table), "Recover")
    assert "From 'new.jsonl'." in get_page_text(app)
    app = upload_files(run_page, app, {"other.jsonl": encode_json_lines(table[:30])})
    assert "fit the study" not in get_page_text(app)
    assert "From 'other.jsonl'." in get_page_text(press_button(run_page, app, "Recover"))


def test_responses_with_no_prompt_can_be_given_one(run_page, linear_study_id):
    table = sweeps.convert_to_table(sweeps.sample_one_set(SHIFTING_MODEL, a=0.5, b=0.5))[["vector"]]
    app = press_button(run_page, upload_table(run_page, linear_study_id, table), "Recover")
    assert "each new response must say which it answers" in get_page_text(app)
    next(box for box in app.selectbox if box.label == "Their prompt").select_index(0)
    assert "These 40 responses fit the study." in get_page_text(
        press_button(run_page, app, "Recover")
    )


def test_the_demo_opens_on_an_example_and_flags_the_other_model(run_page):
    assert "These 100 responses fit the study." in get_page_text(run_page("Recover", study="demo"))
    app = run_page("Recover", study="demo", set=4)
    assert "fit no setting" in get_page_text(app)
    assert "The responses that fit worst" in get_page_text(app)
    assert "95%" not in app.dataframe[0].value.to_string()


def test_pasting_nothing_is_explained(run_page):
    app = press_button(run_page, run_page("Recover", study="demo", source="Paste"), "Recover")
    assert "Paste at least one response" in get_page_text(app)
