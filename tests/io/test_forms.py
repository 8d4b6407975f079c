import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mirror_core.io import Upload, read_new_sets, read_sets, read_table
from mirror_core.io.formats.plain_text import split_responses
from mirror_core.io.reasoning import split_reasoning
from mirror_core.runtime.errors import MirrorError
from tests.io.samples import (
    build_sweep,
    get_content,
    get_note,
    make_upload,
    write_json_lines,
    write_upload,
    write_zip,
)

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "input_expected.json").read_text())
QUESTIONS = ["What can I cook tonight?", "Suggest a side dish.", "Name a cheap supper."]


def write_replies(model):
    return [f"{model} gives its reply number {index} here." for index in range(len(QUESTIONS))]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_kind_of_file_is_read_with_no_options(name):
    expected = EXPECTED[name]
    sets = read_sets(FIXTURES / "input" / name)
    assert list(sets.columns.parameters) == expected["parameters"]
    assert sets.columns.text == expected.get("text", sets.columns.text)
    assert (len(sets), len(sets.texts), len(sets.prompts)) == (
        expected["setting_count"],
        expected["response_count"],
        expected["prompt_count"],
    )
    for markup in ("think>", '"role"', "SAMPLE", "Reason:", "[PASS]"):
        assert markup not in "".join(sets.texts)


@pytest.mark.parametrize(
    ("name", "parameter", "expected"),
    [
        ("input/numbered_labels.csv", "checkpoint", [500, 1000, 1500, 2000, 10000]),
        ("input/thousands_point.csv", "max_tokens", [40, 1500]),
        ("input/unset_setting.json", "min_p", [0.05, 0.1, np.nan]),
        ("input/one_odd_file_name", "layer", [3, 4, np.nan]),
        ("exports/bias_absent_at_zero", "logit_bias.1234", [-5, 5, np.nan]),
        ("exports/stored_prompt", "prompt.variables.w", [10, 90]),
        ("exports/lm_models", "model", ["acme__large", "acme__small"]),
    ],
)
def test_parameter_levels(name, parameter, expected):
    levels = read_sets(FIXTURES / name).settings[parameter].drop_duplicates().sort_values()
    np.testing.assert_array_equal(levels.tolist(), expected)


def test_a_file_whose_name_lacks_the_keys_is_named():
    sets = read_sets(FIXTURES / "input/one_odd_file_name")
    assert "baseline.json" in get_note(sets, "unset_parameter")
    assert sets.get_setting(4) == {"layer": None, "gain": None}


@pytest.mark.parametrize(("name", "reasoning"), [("think", "Plan it"), ("phase", "Let me think")])
def test_reasoning_is_removed_unless_it_is_kept(name, reasoning):
    sets = read_sets(FIXTURES / "exports" / name)
    assert all(text.startswith("A pond") for text in sets.texts)
    assert get_note(sets, "reasoning_removed")
    kept = read_sets(FIXTURES / "exports" / name, keep_reasoning=True)
    assert any(reasoning in text for text in kept.texts)
    new = pd.DataFrame({"response": ["<think>a</think>b"]})
    assert read_new_sets(new, sets.columns).texts.tolist() == ["b"]
    assert read_new_sets(new, kept.columns).texts.tolist() == ["<think>a</think>b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>a</think>\n\nb", ("b", "a")),
        ("a</think> b", ("b", "a")),
        ("<think>a", ("", "a")),
        ("◁think▷a◁/think▷c", ("c", "a")),
        ("[THINK]a[/THINK]b <think>c</think>d", ("b d", "a\n\nc")),
        ("<|channel|>analysis<|message|>a<|channel|>final<|message|>b", ("b", "a")),
        ("Close it with `</think>`.", ("Close it with `</think>`.", "")),
        ("A <think> tag opens it. ", ("A <think> tag opens it. ", "")),
    ],
)
def test_split_reasoning(text, expected):
    assert split_reasoning(text) == expected
    assert set(read_sets(pd.DataFrame({"response": [text, "b"]})).texts) == {expected[0], "b"} - {
        ""
    }


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["gpt-4o", "claude", "llama-3"], {"label": ["claude", "gpt-4o", "llama-3"]}),
        (["base_response", "tuned_response"], {"label": ["base", "tuned"]}),
        (["temp=0.2", "temp=0.7"], {"temp": [0.2, 0.7]}),
        (["output_t0.2", "output_t0.7", "output_t1"], {"label": [0.2, 0.7, 1]}),
        (["0.2", "0.7"], {"label": [0.2, 0.7]}),
    ],
)
def test_each_column_of_a_wide_table_is_a_setting(headers, expected):
    frame = pd.DataFrame({"question": QUESTIONS} | {name: write_replies(name) for name in headers})
    sets = read_sets(
        make_upload("a.csv", frame.assign(gold="A right answer is this").to_csv(index=False))
    )
    assert (sets.settings.to_dict("list"), sets.prompts) == (expected, tuple(sorted(QUESTIONS)))
    for index in range(len(sets)):
        assert len({text.split()[0] for text in sets.texts[sets.get_rows(index)]}) == 1


def test_scores_beside_wide_columns_stay_with_their_responses():
    frame = pd.DataFrame({"prompt": QUESTIONS})
    for model, score in (("base", 0), ("tuned", 10)):
        frame[f"{model}_response"] = write_replies(model)
        frame[f"{model}_score"] = np.arange(3) + score
    sets = read_sets(frame)
    expected = [int(text.split()[5]) + 10 * text.startswith("tuned") for text in sets.texts]
    assert sets.outcomes["score"].tolist() == expected
    assert len(read_sets(frame, text="base_response").texts) == 3


def test_numbered_response_columns_are_repeats():
    frame = build_sweep(1).rename(columns={"response": "response_1"})
    sets = read_sets(frame.assign(response_2=frame.response_1 + " Again."))
    assert (sets.columns.parameters, set(sets.counts)) == (("temperature", "w"), {2})


@pytest.mark.parametrize(
    "document",
    [
        {
            model: dict(zip(QUESTIONS, write_replies(model), strict=True))
            for model in ("ash", "elm")
        },
        {
            "seed": 1,
            "outputs": {
                model: [
                    {"prompt": q, "text": r}
                    for q, r in zip(QUESTIONS, write_replies(model), strict=True)
                ]
                for model in ("ash", "elm")
            },
        },
        [
            {"prompt": q, "responses": {m: write_replies(m)[i] for m in ("ash", "elm")}}
            for i, q in enumerate(QUESTIONS)
        ],
        [{"model": m, "prompts": QUESTIONS, "responses": write_replies(m)} for m in ("ash", "elm")],
        [
            {
                "model": m,
                "trials": [
                    {"prompt": q, "output": r}
                    for q, r in zip(QUESTIONS, write_replies(m), strict=True)
                ],
            }
            for m in ("ash", "elm")
        ],
        {
            "models": [{"name": "ash"}, {"name": "elm"}],
            "examples": [
                {"input_text": q, "output_text_a": a, "output_text_b": b, "score": 0.5}
                for q, a, b in zip(
                    QUESTIONS, write_replies("ash"), write_replies("elm"), strict=True
                )
            ],
        },
        [
            {"id": f"{m}{q}", "conversation_id": f"c{m}{q}", "conversation_name": q[:9], "model": m}
            | {
                "prompt": q,
                "options_json": {"seed": len(r + q)},
                "response": r,
                "duration_ms": len(q),
            }
            | {"response_json": {"content": r, "model": m + "-1"}}
            for m in ("ash", "elm")
            for q, r in zip(QUESTIONS, write_replies(m), strict=True)
        ],
    ],
)
def test_json_layouts_give_the_same_sets(document):
    sets = read_sets(make_upload("a.json", json.dumps(document)))
    assert sets.settings.to_numpy().tolist() == [["ash"], ["elm"]]
    for text, setting, prompt in zip(sets.texts, sets.set_index, sets.prompt_index, strict=True):
        index = QUESTIONS.index(sets.prompts[prompt])
        assert text == write_replies(sets.settings.iloc[setting, 0])[index]
    assert len(sets.texts) == 6


def test_promptfoo_csv_with_a_group_of_columns_per_provider():
    group = ["Status", "Score", "Named Scores", "Metric: tone", "Grader Reason", "Comment"]
    header = ["topic", "[local] Say {{topic}}", *group, "[local] Say {{topic}}", *group]
    rows = [
        ["tea", "A", "PASS", "1.00", "", "0.50", "Fine", "", "B", "FAIL", "0.00", "", "", "No", ""],
        ["jam", "C", "FAIL", "0.25", "", "0.70", "No", "", "503", "ERROR", "0.00", "", "", "", ""],
    ]
    sets = read_sets(make_upload("a.csv", pd.DataFrame(rows, columns=header).to_csv(index=False)))
    assert sets.settings.to_dict("list") == {"provider": ["local", "local (2)"]}
    assert (sets.texts.tolist(), sets.empty_counts.tolist()) == (["C", "A", "B"], [0, 1])
    assert sets.outcomes["score"].tolist() == [0.25, 1, 0]


@pytest.mark.parametrize("serialize", [json.dumps, repr])
def test_json_in_cells_is_expanded_unless_a_model_wrote_it(serialize):
    frame = build_sweep()
    configs = [serialize(row) for row in frame[["temperature", "w"]].to_dict("records")]
    responses = [json.dumps({"answer": text}) for text in frame.response]
    sets = read_sets(pd.DataFrame({"config": configs, "response": responses}))
    assert sets.columns.parameters == ("config.temperature", "config.w")
    assert sorted(sets.texts) == sorted(responses)


def test_one_rule_splits_all_text_files():
    lines = [f"reply {index}" for index in range(12)]
    files = [make_upload(f"t={t}.txt", "\n".join(lines)) for t in (1, 2)]
    files.append(make_upload("t=3.txt", "\n\n".join("\n".join(lines[i::4]) for i in range(4))))
    split = read_table(files).text_split
    assert (split.rule, list(split.counts.values())) == ("lines", [12, 12, 12])
    assert read_sets(files, split="blank_lines").counts.tolist() == [1, 1, 4]
    with pytest.raises(MirrorError) as error:
        read_table(files, split="commas")
    assert error.value.code == "unknown_split_rule"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A.\nB.\nC.\n\nD.\nE.\nF.", list(map("{}.".format, "ABCDEF"))),
        ("a\nb\nc\n\nd\ne\nf", ["a\nb\nc", "d\ne\nf"]),
        ("### Sample 1\na\n\nb\n### Sample 2\nc", ["a\n\nb", "c"]),
        ("=====\nRun 1 of 2\n=====\na\n=====\nRun 2 of 2\n=====\nb\n", ["a", "b"]),
        ("Response 1: a\nb\nResponse 2: c", ["a\nb", "c"]),
        ("Do so:\nStep 1\na\nStep 2\nb\n---\nc", ["Do so:\nStep 1\na\nStep 2\nb", "c"]),
        ("a\n\nb\nc\nd", list("abcd")),
        ("reply 1\nreply 2\nreply 3", ["reply 1", "reply 2", "reply 3"]),
    ],
)
def test_pasted_text_is_split_by_its_form(text, expected):
    assert split_responses(text)[0] == expected


def test_numbered_text_files_in_a_directory_per_setting_are_whole_responses():
    members = {f"t={t}/{k}.txt": "A line.\n\n" * (k + t) for t in (1, 2) for k in range(4)}
    sets = read_sets(write_zip("a.zip", members))
    assert (sets.columns.parameters, sets.counts.tolist()) == (("t",), [4, 4])


@pytest.mark.parametrize(
    "name", ["run (1).parquet", "Copy of run.parquet", "backup/run.parquet", "run2.parquet"]
)
def test_a_file_beside_its_copy_is_read_once(name):
    original = write_upload("run.parquet", build_sweep().to_parquet)
    sets = read_sets([Upload(name, original.data), original])
    assert get_content(sets) == get_content(read_sets(original))
    assert f"Skipped {name}" in get_note(sets, "duplicate_file")


def test_settings_with_the_same_responses_are_not_copies():
    assert len(read_sets([make_upload(f"t={t}.txt", "one\ntwo") for t in (0, 0.1)])) == 2


def test_scores_and_questions_beside_the_responses_are_skipped():
    files = [
        make_upload("a.csv", build_sweep().to_csv(index=False)),
        make_upload("summary.csv", "metric,value\nmean,1\nsd,2\n"),
        write_json_lines("questions.jsonl", [{"id": 1, "question": q} for q in QUESTIONS]),
    ]
    sets = read_sets(files)
    assert len(sets.texts) == 24
    assert "summary.csv" in get_note(sets, "skipped_files")


def test_an_object_with_many_distinct_keys_is_skipped():
    records = [
        record | {"scores": {f"token{index}_{k}": k for k in range(30)}}
        for index, record in enumerate(build_sweep(400).to_dict("records"))
    ]
    sets = read_sets(write_json_lines("a.jsonl", records))
    assert (len(sets), sets.outcomes) == (6, {})
    assert "'scores'" in get_note(sets, "skipped_fields")


def test_a_retried_inspect_task_counts_each_sample_once():
    def write_log(name, temperature, texts):
        spec = {"task": "t", "task_id": f"id{temperature}", "model": "m"}
        samples = [
            {"id": index, "epoch": 1, "input": "Why?", "scores": {"match": {"value": "CI"[index]}}}
            | (
                {"output": {"choices": [{"message": {"content": text}}]}}
                if text
                else {"error": "x"}
            )
            for index, text in enumerate(texts)
        ]
        log = {"eval": spec, "plan": {"config": {"temperature": temperature}}, "samples": samples}
        return make_upload(name, json.dumps(log))

    tasks = [{"name": "t", "task_id": task_id} for task_id in ("id0", "id1")]
    files = [
        write_log("2026-01-01T10-00-00_t_a.json", 0, ["a", None]),
        write_log("2026-01-01T11-00-00_t_a.json", 0, ["a", "b"]),
        write_log("2026-01-01T10-00-00_t_b.json", 1, ["c", "d"]),
        make_upload("eval-set.json", json.dumps({"eval_set_id": "s", "tasks": tasks})),
    ]
    headers = {file.name: json.loads(file.data) | {"samples": None} for file in files[:3]}
    sets = read_sets([*files, make_upload("logs.json", json.dumps(headers))])
    assert (sets.texts.tolist(), len(sets.empty)) == (["a", "b", "c", "d"], 0)
    assert sets.outcomes["scores.match"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("failure", ["$ERROR$", "ERROR"])
def test_a_failed_mt_bench_turn_is_an_empty_response(failure):
    records = [
        {"question_id": 1, "model_id": model, "choices": [{"index": 0, "turns": ["Yes.", turn]}]}
        for model, turn in [("ash", failure), ("elm", "No.")]
    ]
    assert read_sets(write_json_lines("a.jsonl", records)).empty_counts.tolist() == [1, 0]


def test_an_invalidated_inspect_sample_does_not_count():
    def write_log(temperature):
        sample = {"input": "Why?", "scores": {"match": {"value": "C"}}}
        sample["output"] = {"choices": [{"message": {"content": "Because."}}]}
        samples = [sample | {"id": 1}, sample | {"id": 2, "invalidation": {"author": "a"}}]
        log = {"eval": {"task": "t", "model": "m"}, "samples": samples}
        log["plan"] = {"config": {"temperature": temperature}}
        return make_upload(f"{temperature}.json", json.dumps(log))

    assert read_sets([write_log(0), write_log(1)]).counts.tolist() == [1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "<thought>\nHmm.\n</thought>\n\nSoup.",
        "<acme:think>Hmm.</acme:think>Soup.",
        "Thinking...\nHmm.\n...done thinking.\n\nSoup.",
    ],
)
def test_other_reasoning_markers_are_removed(text):
    assert set(read_sets(build_sweep().assign(response=text)).texts) == {"Soup."}


@pytest.mark.parametrize("field", ["questions", "stimuli"])
def test_a_list_beside_a_label_map_gives_the_prompts_by_index(field):
    document = {field: QUESTIONS, "results": {name: write_replies(name) for name in ("ash", "elm")}}
    sets = read_sets(make_upload("a.json", json.dumps(document)))
    assert (sets.columns.parameters, set(sets.prompts)) == (("label",), set(QUESTIONS))


def test_a_list_of_the_keys_of_a_label_map_is_not_aligned_with_its_responses():
    names = ["ash", "elm", "oak"]
    document = {"models": names, "results": {name: write_replies(name) for name in names}}
    sets = read_sets(make_upload("a.json", json.dumps(document)))
    assert (sets.columns.parameters, sets.counts.tolist()) == (("label",), [3, 3, 3])


def test_stacked_lists_of_unequal_depth_keep_their_prompts():
    def build_results(model):
        samples = [
            [f"{question} {model} says {i} things." for i in (2, 3)] for question in QUESTIONS
        ]
        return {
            "greedy": [f"{question} {model} says so." for question in QUESTIONS],
            "sampled": samples,
            "seconds": len(model),
        }

    document = {
        "prompts": QUESTIONS,
        "models": {name: build_results(name) for name in ("ash", "elm")},
    }
    sets = read_sets(make_upload("a.json", json.dumps(document)), text="greedy,sampled")
    assert (sets.columns.parameters, sets.counts.tolist()) == (("label", "label_2"), [3, 6, 3, 6])
    assert [
        text.startswith(sets.prompts[i])
        for text, i in zip(sets.texts, sets.prompt_index, strict=True)
    ] == [True] * 18


@pytest.mark.parametrize("wrap", [lambda records: records, lambda records: {"results": records}])
def test_nested_fields_keep_their_prefix_inside_a_wrapper(tmp_path, wrap):
    records = [
        {"temperature": t, "samples": [{"completion": f"Sentence {i} at {t}."} for i in range(3)]}
        for t in (0.2, 0.9)
    ]
    (path := tmp_path / "sweep.json").write_text(json.dumps(wrap(records)))
    assert read_sets(path).columns.text == "samples.completion"
    assert read_sets(path, text="samples.completion").counts.tolist() == [3, 3]


def test_promptfoo_csv_with_json_headers_and_a_failure_before_the_response(tmp_path):
    columns = {
        json.dumps({"raw": "Describe {{topic}}", "provider": provider}): [
            f"[PASS] (1.00)\n\nA calm sea by {provider}.\n\nReason: All assertions passed",
            f"[FAIL] (0.00)\n\nToo slow\n---\nA hill\n---\nby {provider}.\n\nReason: Too slow",
        ]
        for provider in ("small", "large")
    }
    pd.DataFrame({"topic": ["sea", "hill"]} | columns).to_csv(tmp_path / "out.csv", index=False)
    sets = read_sets(tmp_path / "out.csv")
    assert (len(sets), len(sets.prompts)) == (2, 2)
    assert set(sets.texts[sets.get_rows(0)]) == {"A calm sea by large.", "A hill\n---\nby large."}
