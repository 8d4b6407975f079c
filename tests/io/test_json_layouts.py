import json

import pandas as pd
import pytest

from mirror_core.io import propose_columns, read_sets, read_table
from tests.io.samples import build_sweep, get_content, get_note, make_upload, write_json_lines


def build_records(name, **fields):
    return [{"text": f"{name} gives reply number {index}.", **fields} for index in range(4)]


def read_document(document):
    return read_table(make_upload("results.json", json.dumps(document)))


def list_offered_parameters(table):
    return [option.options["params"] for option in propose_columns(table).alternatives]


def test_header_and_summary_records_are_not_responses():
    records = build_sweep().to_dict("records")
    header = {"kind": "header", "top_p": 0.9, "temperature": [0.3, 0.6, 1.25], "host": "a"}
    sets = read_sets(write_json_lines("a.jsonl", [header, *records, {"total": 24}]))
    assert get_content(sets) == get_content(read_sets(write_json_lines("a.jsonl", records)))
    assert "line 1 " in get_note(sets, "header_record")
    assert "line 26," in get_note(sets, "summary_record")


def test_a_header_may_hold_the_setting_of_its_file():
    files = [
        write_json_lines(f"part{index}.jsonl", [{"config": {"top_p": p}}, *build_records(p)])
        for index, p in enumerate([0.5, 0.9])
    ]
    assert read_sets(files).settings.to_dict("list") == {"config.top_p": [0.5, 0.9]}


def test_a_failed_request_is_not_a_header_or_a_summary():
    records = build_sweep(temperature=[0.3, 0.9]).assign(latency=1.5).to_dict("records")
    failure = {"temperature": 0.3, "error": "timeout", "status": 504}
    assert len(read_table(write_json_lines("a.jsonl", [failure, *records, failure]))) == 10


def test_branches_of_a_label_map_may_have_different_keys():
    first, second, third, fourth = build_records("Elm")
    table = read_document(
        {"ash": {"full": first}, "elm": {"full": second, "fast": third | {"cut": 2}, "mid": fourth}}
    )
    assert table.columns["label"].to_pylist() == ["ash", "elm", "elm", "elm"]
    assert table.columns["label_2"].to_pylist() == ["full", "full", "fast", "mid"]
    assert ["label", "label_2"] in list_offered_parameters(table)


def test_every_list_of_responses_is_read():
    document = {"model": "elm", "base": build_records("Base"), "tuned": build_records("Tuned")}
    sets = read_sets(read_document(document))
    assert sets.settings.to_dict("list") == {"label": ["base", "tuned"]}


def test_a_list_that_repeats_some_records_is_left_out():
    records = build_records("Elm")
    assert len(read_document({"model": "elm", "results": records, "worst": records[:2]})) == 4


@pytest.mark.parametrize("labels", [["plain", "pruned", "distilled"], [0.5, 2, 8]])
def test_one_response_per_label_is_a_question(labels):
    frame = pd.DataFrame(build_records("Elm")[:3]).assign(variant=labels)
    assert list_offered_parameters(read_table(frame)) == [["variant"], []]
    assert len(read_sets(frame, params=["variant"]).settings) == 3


PROMPTS = ["Describe a harbour at night.", "Describe a desert at noon."]


def write_reply(*labels):
    return f"This is the reply for {labels}."


@pytest.mark.parametrize(
    "document",
    [
        [
            {"prompt": p, "variants": [{"alpha": a, "text": write_reply(p, a)} for a in (1, 4, 8)]}
            for p in PROMPTS
        ],
        [
            {
                "prompt": p,
                "baseline": write_reply(p),
                "steered": [{"alpha": a, "response": write_reply(p, a)} for a in (4, 8)],
            }
            for p in PROMPTS
        ],
        {
            "prompts": PROMPTS,
            "greedy": list(map(write_reply, PROMPTS)),
            "sampled": {t: [write_reply(p, t) for p in PROMPTS] for t in ("0.5", "0.9")},
        },
        {
            "prompts": [{"id": index, "text": p} for index, p in enumerate(PROMPTS)],
            "runs": [
                {"top_k": k, "prompt_id": index, "text": write_reply(index, k)}
                for k in (1, 4, 8)
                for index in (0, 1)
            ],
        },
        [{"model": m, "results": {p: write_reply(p, m) for p in PROMPTS}} for m in "abc"],
    ],
)
def test_every_branch_of_responses_is_read_at_any_depth(document):
    sets = read_sets(read_document(document))
    assert sets.counts.tolist() == [2, 2, 2]
    assert len(sets.prompts) == 2
    assert len(set(sets.texts)) == 6


def test_a_branch_of_text_that_is_left_out_is_a_question():
    records = build_sweep().to_dict("records")
    table = read_document({"results": records, "extra": [{"story": write_reply()}]})
    assert "'extra'" in propose_columns(table).question
    assert len(read_sets(table, text="response").texts) == len(records)
    assert (
        propose_columns(read_document({"results": records, "extra": [{"n": 1}]})).question is None
    )
