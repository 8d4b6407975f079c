"""The Data page, without a browser."""

import numpy as np
import pytest

import mirror_core as mc
from mirror_core.runtime.paths import get_studies_directory
from mirror_core.study import fitting
from mirror_core.ui.state.app_state import app_state
from mirror_core.ui.state.study_store import StudyStore
from tests import sweeps
from tests.ui.designs import DESIGNS, SHIFTING_MODEL
from tests.ui.support import (
    encode_json_lines,
    find_widget,
    get_elements,
    get_figures,
    get_page_text,
    load_open_study,
    open_popover,
    press_button,
    save_study,
    upload_files,
)

TABLE = sweeps.convert_to_table(
    sweeps.sample_responses(sweeps.build_grid(a=[1.0, 2, 4], b=[0.0, 1]), SHIFTING_MODEL, 12)
)


FILES = {"sweep.jsonl": encode_json_lines(TABLE)}
NAMES_LABEL = "Parameter names, separated by commas"


def find_role(app, column):
    return find_widget(app.selectbox, f"Role of ` {column} `")


def get_draft(app):
    return app_state.drafts[""][str(app.session_state["view"]["draft"])]


def make_text_files(*names):
    return {
        name: "\n\n".join(
            f"Answer {index} of {name}.\nIt has two lines." for index in range(4)
        ).encode()
        for name in names
    }


@pytest.mark.parametrize("design", DESIGNS)
def test_the_page_renders_on_every_design(run_page, save_design, design):
    app = run_page("Data", study=save_design(design), setting=0)
    assert "counts" in get_figures(app)
    assert get_elements(app, "error") == []


def test_the_choices_made_reach_the_saved_study(run_page):
    upload_files(run_page, run_page("Data"), FILES)
    app = run_page("Data")  # A new tab.
    assert get_elements(app, "lead") == ["72 responses at 6 settings of a and b."]
    assert "draft counts" in get_figures(app)
    find_widget(app.selectbox, "Distance").set_value("energy")
    find_widget(app.multiselect, "On a log scale").set_value(["a"])
    find_widget(app.text_input, "Name of the study").set_value("Mine")
    study = load_open_study(press_button(run_page, app, "Build the mirror"))
    assert (study.name, study.distance_config.metric) == ("Mine", "energy")
    assert study.choices.log == ("a",)
    assert app_state.drafts[""] == {}


def test_a_role_that_is_changed_with_the_click_is_built(run_page):
    app = upload_files(run_page, run_page("Data"), FILES)
    assert [find_role(app, name).value for name in "ab"] == ["parameter", "parameter"]
    find_role(app, "b").set_value("prompt")
    sets = load_open_study(press_button(run_page, app, "Build the mirror")).responses
    assert (list(sets.settings), sets.columns.prompt, len(sets.prompts)) == (["a"], "b", 2)


def test_each_reading_is_shown_when_the_reader_asks(run_page):
    rows = [
        f"{t},a first long answer {i} at {t},a second long answer {i} at {t}"
        for t in "01"
        for i in range(9)
    ]
    files = {"two.csv": "\n".join(["temperature,left,right", *rows]).encode()}
    app = upload_files(run_page, run_page("Data"), files)
    assert get_elements(app, "warning") == ["Which column holds the responses: 'left', 'right'?"]
    assert "a first long answer" in get_page_text(app)
    assert "a second long answer" in get_page_text(app)
    assert find_widget(app.button, "Build the mirror").disabled
    app.button(key="reading-1").click()
    app = run_page(app=app)
    assert get_draft(app).reading.sets.columns.text == "right"
    assert not find_widget(app.button, "Build the mirror").disabled


def test_clearing_the_text_column_offers_the_candidates(run_page):
    rows = [f"{t},This is answer {i} at {t}." for t in "01" for i in range(9)]
    files = {"one.csv": "\n".join(["temperature,response", *rows]).encode()}
    app = upload_files(run_page, run_page("Data"), files)
    find_role(app, "response").set_value("unused")
    app = run_page(app=app)
    assert "The responses are in 'response'" in get_elements(app, "heading")
    app = press_button(run_page, app, "Use this reading")
    assert get_elements(app, "lead") == ["18 responses at 2 settings of temperature."]


def test_the_split_rule_shows_its_counts_and_keeps_typed_labels(run_page):
    app = upload_files(run_page, run_page("Data"), make_text_files("cold.txt", "warm.txt"))
    assert app.dataframe[0].value["Responses"].tolist() == [4, 4]
    draft = get_draft(app)
    draft.set_labels(draft.get_labels()[["file"]].assign(heat=["0.1", "0.9"]))
    find_widget(app.selectbox, "Split text files").set_value("lines")
    app = run_page(app=app)
    assert app.dataframe[0].value["Responses"].tolist() == [8, 8]
    assert get_draft(app).reading.sets.settings.to_dict("list") == {"heat": [0.1, 0.9]}


def test_a_question_about_the_split_shows_what_each_rule_gives(run_page):
    log = "\n\n".join(
        f"===== Temperature {value} =====\nA harbour at {value}.\n\nBoats rest there at {value}"
        for value in (0.2, 0.8, 1.5)
    )
    app = upload_files(run_page, run_page("Data"), {"log.txt": log.encode()})
    page_text = get_page_text(app)
    assert "3 responses at 3 settings" in page_text
    assert "6 responses at 3 settings" in page_text
    index = list(get_draft(app).reading.split_tables).index("headings")
    app.button(key=f"reading-{index}").click()
    draft = get_draft(run_page(app=app))
    assert (draft.split, draft.reading.sets.counts.tolist()) == ("headings", [1, 1, 1])


def test_added_files_keep_the_labels_of_the_others(run_page):
    app = upload_files(run_page, run_page("Data"), make_text_files("cold.txt", "warm.txt"))
    draft = get_draft(app)
    draft.set_labels(draft.get_labels()[["file"]].assign(heat=["0.1", "0.9"]))
    upload_files(run_page, open_popover(run_page, app, "add-files"), make_text_files("hot.txt"))
    assert draft.get_labels().to_dict("list") == {
        "file": ["cold.txt", "hot.txt", "warm.txt"],
        "heat": ["0.1", "", "0.9"],
    }


def test_renaming_or_adding_parameters_keeps_their_labels(run_page, tmp_path):
    for value in (1, 2, 3):
        np.save(tmp_path / f"w={value}.npy", np.random.default_rng(value).normal(size=(5, 3)))
    app = run_page("Data")
    app.text_input(key="path").set_value(str(tmp_path))
    app = press_button(run_page, app, "Read")
    find_widget(app.text_input, NAMES_LABEL).set_value("weight, later")
    app = run_page(app=app)
    assert find_widget(app.text_input, NAMES_LABEL).value == "weight, later"
    find_widget(app.text_input, NAMES_LABEL).set_value("later, mass")
    study = load_open_study(press_button(run_page, app, "Build the mirror"))
    assert study.responses.settings.to_dict("list") == {"mass": [1, 2, 3]}


def test_reasoning_can_be_kept(run_page):
    rows = [
        f"{t},<think>Plan {i}.</think>This is answer {i} at {t}." for t in "01" for i in range(9)
    ]
    files = {"one.csv": "\n".join(["temperature,response", *rows]).encode()}
    app = upload_files(run_page, run_page("Data"), files)
    assert "Plan " not in get_page_text(app)
    find_widget(app.toggle, "Keep reasoning").set_value(True)
    assert "<think>Plan " in get_page_text(run_page(app=app))


def test_a_built_study_is_corrected_without_its_files(run_page):
    original = sweeps.fit_sweep(sweeps.build_grid(a=[1.0, 2, 4], b=[0.0, 1]), SHIFTING_MODEL, 12)
    study_id = save_study(original, "mislabelled")
    app = press_button(run_page, run_page("Data", study=study_id), "Correct roles or labels")
    find_widget(app.text_input, NAMES_LABEL).set_value("weight, b")
    app = run_page(app=app)
    draft = get_draft(app)
    draft.set_labels(draft.get_labels().replace({"weight": {"4": "3"}}))
    corrected = load_open_study(press_button(run_page, app, "Build the mirror"))
    assert corrected.responses.settings["weight"].unique().tolist() == [1, 2, 3]
    order = corrected.responses.settings.sort_values(["weight", "b"]).index
    assert corrected.distances[np.ix_(order, order)] == pytest.approx(original.distances)
    assert list(load_open_study(run_page("Data", study=study_id)).responses.settings) == ["a", "b"]


def test_a_column_that_was_not_used_is_recovered_from_the_stored_upload(run_page):
    app = upload_files(run_page, run_page("Data"), FILES)
    find_role(app, "b").set_value("unused")
    study_id = press_button(run_page, app, "Build the mirror").session_state["view"]["study"]
    app = press_button(run_page, run_page("Data", study=study_id), "Correct roles or labels")
    app = press_button(run_page, app, "Start from the uploaded files")
    assert find_role(app, "b").value == "unused"
    find_role(app, "b").set_value("parameter")
    corrected = load_open_study(press_button(run_page, app, "Build the mirror"))
    assert (corrected.name, len(corrected.responses)) == ("sweep (corrected)", 6)

    StudyStore.for_visitor("", app_state.saved_entries).delete_study(study_id)
    assert list(get_studies_directory().glob(f"{study_id}.*")) == []


def test_added_responses_give_the_study_of_all_the_rows(run_page):
    app = upload_files(
        run_page, run_page("Data"), {"first.jsonl": encode_json_lines(TABLE.query("a < 4"))}
    )
    study_id = press_button(run_page, app, "Build the mirror").session_state["view"]["study"]
    app = run_page("Data", study=study_id)
    app = open_popover(run_page, app, "add-responses")
    app = upload_files(run_page, app, {"more.jsonl": encode_json_lines(TABLE.query("a == 4"))})
    grown = load_open_study(press_button(run_page, app, "Build the mirror"))
    assert grown.name == "first (extended)"
    assert grown.distances == pytest.approx(fitting.fit(TABLE).distances)


def test_added_responses_that_lack_a_parameter_can_be_labelled(run_page):
    study_id = save_study(fitting.fit(TABLE.query("a < 4")), "to extend")
    app = open_popover(run_page, run_page("Data", study=study_id), "add-responses")
    more = encode_json_lines(TABLE.query("a == 4").drop(columns="a"))
    app = upload_files(run_page, app, {"more.jsonl": more})
    assert "more.jsonl lacks 'a'" in get_elements(app, "error")[0]
    draft = get_draft(app)
    draft.set_labels(draft.get_labels().assign(a="4"))
    assert get_elements(run_page(app=app), "lead") == ["72 responses at 6 settings of a and b."]


@pytest.mark.browser
def test_a_label_that_is_still_being_typed_is_built(tab, tmp_path):
    paths = [tmp_path / f"{name}.npy" for name in ("cold", "hot", "warm")]
    for index, path in enumerate(paths):
        np.save(path, np.random.default_rng(index).normal(index, size=(6, 3)))
    tab.open_page("Data")
    tab.upload_files(*paths)
    tab.page.get_by_label(NAMES_LABEL).fill("heat")
    tab.page.keyboard.press("Enter")
    tab.wait_until_idle()
    editor = tab.page.locator("[class*=st-key-labels-] canvas").first
    box = editor.bounding_box()
    for row, label in enumerate(["1", "9", "5"]):
        if row:
            tab.page.keyboard.press("Enter")
            tab.wait_until_idle()
        else:
            tab.page.mouse.click(box["x"] + box["width"] - 40, box["y"] + 52)
            tab.wait_until_idle()
        tab.page.keyboard.press(label)
        tab.page.locator(".gdg-input").wait_for()
    tab.press_button("Build the mirror")
    tab.get_chart("overview")
    study = mc.load(get_studies_directory() / f"{tab.query['study']}.mirror")
    assert study.responses.settings.to_dict("list") == {"heat": [1, 5, 9]}
