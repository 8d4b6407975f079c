import pytest

from mirror_core.dataset.responses import Columns
from mirror_core.io import read_new_sets, read_sets, read_table
from mirror_core.runtime.errors import MirrorError
from tests.io.samples import get_note, make_upload

TEMPERATURES = [0.2, 0.7, 1.5]


def write_sections(heading, line="Reply {index} at {value} is here."):
    return "\n\n".join(
        "\n".join([heading.format(value), *(line.format(index=i, value=value) for i in (1, 2))])
        for value in TEMPERATURES
    )


@pytest.mark.parametrize("prefix", ["", "Run {index}: "])
@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("--- Temperature {} ---", "temperature"),
        ("[temp={}]", "temp"),
        ("## alpha = {}", "alpha"),
        ("**top_p: {}**", "top_p"),
        ("=======\nTemperature: {}\n=======", "temperature"),
    ],
)
def test_headings_give_the_parameter(heading, name, prefix):
    text = "SWEEP RESULTS\n" + write_sections(heading, prefix + "Reply {index} at {value} is here.")
    sets = read_sets(make_upload("log.txt", text))
    assert sets.settings[name].tolist() == TEMPERATURES
    assert sets.texts.tolist() == [
        f"Reply {index} at {value} is here." for value in TEMPERATURES for index in (1, 2)
    ]
    assert "at headings" in get_note(sets, "split_rule")


def test_headings_cross_with_file_labels():
    files = [
        make_upload(f"model={name}.txt", write_sections("[temp={}]", name + " {index} at {value}."))
        for name in ("ash", "elm")
    ]
    sets = read_sets(files)
    assert set(sets.columns.parameters) == {"model", "temp"}
    assert len(sets.settings) == 6


@pytest.mark.parametrize("is_prompt_above", [True, False])
def test_a_prompt_line_beside_a_heading_gives_the_prompt(is_prompt_above):
    prompts = ["Describe a harbour.", "Describe a desert."]
    heading = "--- Temperature {} ---"
    text = "\n\n".join(
        f"Prompt: {prompt}\n" + write_sections(heading)
        if is_prompt_above
        else write_sections(f"{heading}\nPrompt: {prompt}")
        for prompt in prompts
    )
    table = read_table(make_upload("log.txt", text))
    assert table.columns["prompt"].to_pylist() == [p for p in prompts for _ in range(6)]


def test_named_sections_keep_their_paragraphs_unless_a_rule_is_given():
    upload = make_upload("log.txt", "[Formal]\nGood day.\n\nBe seated.\n\n[Casual]\nHey there.")
    table = read_table(upload)
    assert table.columns["label"].to_pylist() == ["Formal", "Casual"]
    assert table.columns["response"].to_pylist() == ["Good day.\n\nBe seated.", "Hey there."]
    labels = read_table(upload, split="headings+lines").columns["label"].to_pylist()
    assert labels == ["Formal", "Formal", "Casual"]


@pytest.mark.parametrize(
    "text",
    [
        "### Step 1\nBoil water.\n### Step 2\nAdd rice.",
        "[Verse]\nLa la\n[Chorus]\nOh oh\n---\n[Verse]\nNa na\n[Chorus]\nAh ah",
        "Here is the forecast.\nTemperature: 20\n---\nIt will be cold.\nTemperature: 3",
        "=== Sample 1 ===\nFirst reply.\n=== Sample 2 ===\nSecond reply.",
    ],
)
def test_other_headings_are_not_settings(text):
    assert list(read_table(make_upload("log.txt", text)).columns) == ["response"]


def test_nested_headings_give_a_parameter_each():
    sections = write_sections("=== Temperature {} ===")
    text = "\n\n".join(f"Model: {model}\n{sections}" for model in ("ash", "elm-2"))
    sets = read_sets(make_upload("log.txt", text))
    assert sets.settings.to_numpy().tolist() == [
        [model, value] for model in ("ash", "elm-2") for value in TEMPERATURES
    ]
    assert len(sets.texts) == 12


def test_a_title_in_the_form_of_the_headings_is_not_a_setting():
    text = "=== Sweep results ===\n\n" + write_sections("=== Temperature {} ===")
    assert read_sets(make_upload("log.txt", text)).settings.to_dict("list") == {
        "temperature": TEMPERATURES
    }


PROMPTS = ["Describe a harbour at night.", "Describe a desert at noon."]


def write_records(template):
    return "".join(
        template.format(value=value, prompt=prompt, text=f"Reply {index} at {value} is here.")
        for index, prompt in enumerate(PROMPTS)
        for value in TEMPERATURES
    )


@pytest.mark.parametrize(
    "template",
    [
        "PROMPT: {prompt} | TEMPERATURE: {value}\n{text}\n\n--------------------\n\n",
        "=== Prompt: '{prompt}' | Temperature: {value} ===\n{text}\n",
        "Temperature: {value}\nPrompt:\n{prompt}\nGenerated text:\n{text}\n\n",
        "**Prompt:** {prompt}\n\n**Parameters:** top_k: 5, temperature: {value}\n\n"
        "**Output:**\n```text\n{text}\n```\n\n---\n\n",
        "\x1b[32mPrompt: {prompt}\x1b[0m\n## Temperature {value} \n``` \n{text} \n``` \n",
        "Prompt: {prompt}\n  [temperature={value}] {text}\n",
        "Prompt: {prompt}\n  temperature {value} -> {text}\n",
        "Question: {prompt}\nResponse (temperature={value}):\n{text}\n",
        "10:00:01 INFO temperature={value} prompt='{prompt}'\n10:00:02 INFO output: {text}\n",
    ],
)
def test_fields_give_the_parameter_and_the_prompt(template):
    sets = read_sets(make_upload("report.md", write_records(template)))
    assert sets.settings.to_dict("list") == {"temperature": TEMPERATURES}
    assert set(sets.prompts) == set(PROMPTS)
    assert sorted(sets.texts) == [
        f"Reply {i} at {t} is here." for i in (0, 1) for t in TEMPERATURES
    ]


def test_a_field_below_a_response_belongs_to_it():
    text = write_records("Prompt: {prompt}\nTemperature: {value}\n{text}\nLatency: {value} s\n\n")
    sets = read_sets(make_upload("run.log", text))
    assert sets.outcomes["latency"].tolist() == [0.2, 0.2, 0.7, 0.7, 1.5, 1.5]


def test_a_setting_ends_with_its_section():
    text = "--- top_k=5 ---\nOne reply.\n--- temperature=2 ---\nAnother reply."
    columns = read_table(make_upload("log.txt", text), split="headings").columns
    assert columns["top_k"].to_pylist() == ["5", ""]


def test_names_before_responses_are_labels():
    text = "".join(
        f"Prompt: {prompt}\nPlain: The plain model gives reply number {index}.\n"
        f"Tuned: The tuned model gives reply number {index}.\n\n"
        for index, prompt in enumerate(PROMPTS)
    )
    assert read_sets(make_upload("log.txt", text)).settings["label"].tolist() == ["plain", "tuned"]


def test_a_markdown_table_is_read_from_a_directory_without_data_files(tmp_path):
    rows = write_records("| {prompt} | {value} | {text} A \\| B |\n")
    (tmp_path / "report.md").write_text(
        "# Results\n\n| Prompt | Temp | Output |\n|--|--|--|\n" + rows
    )
    sets = read_sets(tmp_path)
    assert sets.settings["Temp"].tolist() == TEMPERATURES
    assert "Reply 0 at 0.2 is here. A | B" in sets.texts


def test_the_headings_that_a_model_wrote_stay_in_its_responses():
    texts = [
        f"# Trip {n}\n\n### Day 1\n**Budget:** ${n}0\nWalk along the coast." for n in (4, 7, 9)
    ]
    files = [make_upload(f"temp-{t}.txt", f" {t}\n---\n".join(texts)) for t in TEMPERATURES]
    sets = read_sets(files)
    assert sets.counts.tolist() == [3, 3, 3]
    assert texts[2] in sets.texts
    assert len(read_new_sets(files[0], Columns("output", ())).texts) == 3


def test_a_plain_rule_turns_headings_off():
    upload = make_upload("log.txt", write_sections("[temp={}]"))
    table = read_table(upload, split="blank_lines")
    assert list(table.columns) == ["response"]
    assert table.columns["response"][0].as_py().startswith("[temp=0.2]\n")


@pytest.mark.parametrize(
    ("texts", "cause", "rule", "count"),
    [
        (
            [write_records("## temp={value}\nOutput: {text}\n") + "## Notes\nIt got worse."],
            "outside its responses",
            "headings",
            6,
        ),
        (
            ["".join(f"## step {n}00\n\n> One.\n\nMore {n}.\n\n> Two {n}.\n\n" for n in (1, 2))],
            "one response or several",
            "headings+blocks",
            4,
        ),
        (
            [f"## {PROMPTS[0]}\n\nOne {n}.\n\n## {PROMPTS[1]}\n\nTwo {n}." for n in range(3)],
            "include lines such as",
            "headings",
            6,
        ),
        (
            ["It began.\n\nIt went on.\n\nIt ended.", "It began.\n\nIt ended.", "It is.\n\nOr no."],
            "each may be just one",
            "files",
            3,
        ),
    ],
)
def test_a_rule_that_does_not_account_for_the_text_is_a_question(texts, cause, rule, count):
    files = [make_upload(f"top_k={index}.txt", text) for index, text in enumerate(texts)]
    with pytest.raises(MirrorError, match=cause) as error:
        read_sets(files)
    assert f"({count} responses): `split={rule!r}`" in str(error.value)
    table = read_table(files, split=rule)
    assert len(table) == count
    assert not table.unread
