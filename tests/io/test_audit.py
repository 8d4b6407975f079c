"""A reading that leaves a column unexplained is a question, and one answer is the right reading."""

import pandas as pd
import pytest

from mirror_core.io import Upload, propose_columns, read_sets, read_table
from mirror_core.runtime.errors import MirrorError
from tests.io.samples import build_sweep, get_content, write_upload

QUESTIONS = ["Describe a harbour at night.", "Describe a desert at noon."]
TEMPERATURES = [0.2, 0.7, 1.2]


def list_answers(frame):
    return [answer.options for answer in propose_columns(read_table(frame)).alternatives]


def write_sentences(frame):
    return [f"Another model gives reply number {row}." for row in frame.index]


@pytest.mark.parametrize(
    ("name", "values"),
    [("run", ["plain", "tuned"]), ("reward_model", ["ash", "elm"]), ("length", [50, 200])],
)
def test_a_column_crossed_with_the_settings_is_questioned_whatever_its_name(name, values):
    frame = build_sweep(1, temperature=TEMPERATURES, prompt=QUESTIONS, **{name: values})
    assert {"params": ["temperature", name]} in list_answers(frame)


def test_numbers_that_divide_each_setting_are_questioned():
    frame = build_sweep(3, knob=["heat", "cutoff"]).assign(value=[0.2, 0.7, 1.2, 0.5, 0.9, 1])
    assert {"params": ["knob", "value"]} in list_answers(frame)


def test_a_second_text_that_varies_is_questioned():
    frame = build_sweep(1, temperature=TEMPERATURES, prompt=QUESTIONS)
    assert list_answers(frame.assign(steered=write_sentences)) == [
        {"text": "response"},
        {"text": "steered"},
        {"text": ["response", "steered"]},
    ]


def test_texts_that_the_reading_explains_are_not_questioned():
    frame = build_sweep(2, temperature=TEMPERATURES, prompt=QUESTIONS)
    frame = frame.assign(
        judge_reason=write_sentences,
        transcript=frame.prompt + " " + frame.response,
        background="Some facts for: " + frame.prompt,
    )
    assert read_sets(frame).columns.text == "response"


def test_a_parameter_that_may_name_the_prompts_is_questioned():
    frame = build_sweep(2, temperature=TEMPERATURES, category=["sums", "story", "code"])
    assert {"params": ["temperature"], "prompt": "category"} in list_answers(frame)


def test_a_prompt_and_a_parameter_that_may_be_swapped_are_questioned():
    styles = ["Low and steady (0.3) mode", "The balanced (0.7) mode", "The creative (1.0) mode"]
    frame = build_sweep(1, prompt=QUESTIONS, style=styles)
    assert list_answers(frame)[0] == {"params": ["style"], "prompt": "prompt"}


def test_labels_that_only_begin_their_blocks_are_questioned():
    frame = build_sweep(1, model=["ash", "elm", "oak"], prompt=[*QUESTIONS, "Describe a hill."])
    frame["model"] = frame.model.mask(frame.model.duplicated(), "")
    with pytest.raises(MirrorError, match="'model' is filled only in the first row"):
        read_sets(frame)


def test_an_unqualified_column_of_a_wide_table_may_be_the_reference():
    names = ["base_response", "output", "tuned_response"]
    frame = pd.DataFrame(
        {"prompt": QUESTIONS} | {n: [f"{n} of {q}" for q in QUESTIONS] for n in names}
    )
    assert {"text": ["base_response", "tuned_response"]} in list_answers(frame)


def test_a_prompt_per_temperature_is_questioned():
    frame = build_sweep(temperature=[0.2, 0.7]).assign(
        prompt=["Why is it?"] * 4 + ["Name a fish."] * 4
    )
    with pytest.raises(MirrorError, match="share no value of 'prompt'"):
        read_sets(frame)


def test_printed_objects_are_not_taken_for_responses_silently():
    frame = build_sweep()
    frame["response"] = [str([{"generated_text": text}]) for text in frame.response]
    assert list_answers(frame) == [{"text": "response"}]


def test_columns_that_no_row_shares_are_one_column_of_responses():
    frame = build_sweep(2, temperature=TEMPERATURES)
    is_first = frame.temperature == 0.2
    split = frame.assign(output=frame.response.mask(is_first), response=frame.response[is_first])
    assert get_content(read_sets(split, text="response,output")) == get_content(read_sets(frame))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12 ms", "7 ms", "n/a", "31 ms"], [12, 7, -1, 31]),
        (["900ms", "1.5 s", "20ms", "3ms"], [900, 1500, 20, 3]),
        (["85%", "7%", "12.5%", "99%"], [85, 7, 12.5, 99]),
        (["1 token", "7 tokens", "3 tokens", "90 tokens"], [1, 7, 3, 90]),
    ],
)
def test_an_outcome_may_have_a_unit(cells, expected):
    sets = read_sets(build_sweep(2, temperature=[0.2, 0.7]).assign(cost=cells))
    assert sorted(pd.Series(sets.outcomes["cost"]).fillna(-1)) == sorted(expected)


def write_sheets(**frames):
    def write(buffer):
        with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
            for name, frame in frames.items():
                frame.to_excel(writer, sheet_name=name, index=False)

    return write_upload("a.xlsx", write)


def test_a_sheet_with_an_extra_column_is_read_and_one_of_another_form_is_questioned():
    first, second = (build_sweep(temperature=[value]) for value in (0.2, 0.7))
    assert len(read_sets(write_sheets(a=first, b=second.assign(comment="x")))) == 2
    with pytest.raises(MirrorError, match="a.xlsx/b may hold responses"):
        read_sets(write_sheets(a=first, b=second[:2].set_axis(["heat", "output"], axis=1)))


@pytest.mark.parametrize(
    ("text", "encoding"), [("我们去海边吧", "gbk"), ("Поедем на море", "cp1251")]
)
def test_another_script_is_not_read_as_windows_1252(text, encoding):
    with pytest.raises(MirrorError, match="Save it as UTF-8"):
        read_table(Upload("a.csv", f"temperature,response\n0.2,{text}\n".encode(encoding)))
