import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from mirror_core import examples
from mirror_core.cli import main
from mirror_core.cli.console import print_json
from mirror_core.runtime.notes import Note, Option
from tests.sweeps import build_square_grid, convert_to_table, sample_one_set, sample_responses


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_json_command(*arguments):
    result = run_command(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def directory(tmp_path_factory, model):
    directory = tmp_path_factory.mktemp("commands")
    convert_to_table(sample_responses(build_square_grid(4), model)).to_parquet(
        directory / "sweep.parquet"
    )
    for name, n, a in (("new", 40, 0.3), ("far", 40, 2), ("few", 2, 0.3)):
        convert_to_table(sample_one_set(model, n, a=a, b=0.6)).to_parquet(
            directory / f"{name}.parquet"
        )
    assert (
        run_command("fit", directory / "sweep.parquet", "-o", directory / "study.mirror").exit_code
        == 0
    )
    return directory


def test_fit_prints_the_mirror(directory, tmp_path):
    payload = run_json_command(
        "fit", directory / "sweep.parquet", "-o", tmp_path / "s.mirror", "--dim", 3
    )
    assert payload["parameters"] == ["a", "b"]
    assert (payload["dimension"], len(payload["eigenvalues"])) == (3, 16)
    assert payload["dimensions_above_noise"] >= 2
    first = payload["settings"][0]
    assert (first["parameters"], first["n"], len(first["coordinates"])) == ({"a": 0, "b": 0}, 40, 3)


@pytest.mark.parametrize("method", ["calibrated", "mirror"])
def test_recover_and_validate(directory, method):
    study, new, far = (
        directory / "study.mirror",
        directory / "new.parquet",
        directory / "far.parquet",
    )
    payload = run_json_command("recover", study, new, far, "--by", "a", "--method", method)["sets"]
    assert [recovery["group"] for recovery in payload] == [{"a": 0.3}, {"a": 2}]
    assert payload[0]["estimate"] == pytest.approx({"a": 0.3, "b": 0.6}, abs=0.15)
    verdicts = ["fits", "fits_no_setting"] if method == "calibrated" else [None, None]
    assert [recovery["verdict"] for recovery in payload] == verdicts
    validated = run_json_command("validate", study, "--method", method)
    assert validated["rmse"]["a"] < 0.12
    assert len(validated["sets"]) == 16
    assert (validated["coverage"] is None) == (method == "mirror")
    assert (
        "The best estimate is a = " in run_command("recover", study, new, "--method", method).stdout
    )
    assert "of range" in run_command("validate", study, "--method", method).stdout


def test_effects(directory):
    effects = run_json_command("effects", directory / "study.mirror")["effects"]
    assert effects["a"]["share"] > effects["b"]["share"]
    assert effects["b"]["detected"] and effects["b"]["p_value"] < 0.01
    assert "a accounts for" in run_command("effects", directory / "study.mirror").stdout


@pytest.mark.parametrize(
    ("file", "options", "code"),
    [
        ("new", [], 0),
        ("new", ["--expect", "a=0.3", "--expect", "b=0.6"], 0),
        ("new", ["--expect", "a=0.3,b=0.6"], 0),
        ("new", ["--expect", "a=0.7"], 1),
        ("far", [], 1),
        ("few", ["--expect", "a=0.3"], 2),
        ("new", ["--expect", "a=7"], 2),
        ("new", ["--expect", "c=1"], 2),
        ("new", ["--expect", "a"], 2),
        ("new", ["--alpha", "2"], 2),
    ],
)
def test_check_exit_codes(directory, file, options, code):
    result = run_command(
        "check", directory / "study.mirror", directory / f"{file}.parquet", *options
    )
    assert result.exit_code == code


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "empty"),
        ("a,response\n1,x\n2,y\n", ["--params", "heat"], "heat"),
        ("a,response\n1,x\n1,y\n", [], "too few settings"),
        ("top_p,response\n0.5,x\n1,y\n", ["--model", "./no/such/model"], "no/such/model"),
    ],
)
def test_bad_input_gets_one_message_and_preserves_the_output(tmp_path, content, options, message):
    (source := tmp_path / "sweep.csv").write_text(content)
    (output := tmp_path / "study.mirror").write_text("an earlier study")
    result = run_command("fit", source, "-o", output, "--force", *options)
    assert result.exit_code == 2
    assert message in result.stderr.split("Error: ")[1]
    assert output.read_text() == "an earlier study"


def test_an_input_or_another_file_is_never_overwritten(directory):
    for output in ("sweep.parquet", "new.parquet"):
        assert (
            run_command("fit", directory / "sweep.parquet", "-o", directory / output).exit_code == 2
        )
        assert len(pd.read_parquet(directory / output))


@pytest.mark.model
def test_text_is_fitted_and_recovered_with_the_real_model(tmp_path):
    table = pd.read_parquet(examples.EXAMPLES_DIRECTORY / "trip.parquet").query(
        "temperature == 0.5"
    )
    rank = table.groupby("logit_bias").cumcount()
    table[(rank < 30) & (table["logit_bias"] % 1 == 0)].to_csv(tmp_path / "sweep.csv", index=False)
    new = table[(rank >= 70) & (table["logit_bias"] == 4)]
    new[["response"]].to_json(tmp_path / "new.jsonl", orient="records", lines=True)
    payload = run_json_command("fit", tmp_path / "sweep.csv", "-o", tmp_path / "s.mirror")
    assert payload["parameters"] == ["logit_bias"]
    assert any("temperature" in note for note in payload["notes"])
    recovered = run_json_command("recover", tmp_path / "s.mirror", tmp_path / "new.jsonl")["sets"][
        0
    ]
    assert recovered["estimate"]["logit_bias"] > 3


def test_heavy_libraries_are_imported_late(directory):
    code = (
        "import sys, mirror_core.cli, mirror_core as mc\n"
        "assert 'numpy' not in sys.modules\n"
        f"mc.load({str(directory / 'study.mirror')!r}).mirror\n"
        "assert not {'torch', 'streamlit', 'plotly'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_json_notes_name_options_as_flags(capsys):
    print_json({"sets": [{"notes": (Note("example", t"Set {Option('recovery_dim', '2')}."),)}]})
    assert json.loads(capsys.readouterr().out) == {"sets": [{"notes": ["Set --recovery-dim 2."]}]}
