"""`compare`, `recommend`, subsets, growth and safe output, as commands."""

import json
import shutil

import pytest
from click.testing import CliRunner

import mirror_core as mc
from mirror_core.cli import main
from mirror_core.study import loading
from tests.cli.test_commands import run_command, run_json_command
from tests.study.scored_sweeps import build_table, fit_table


@pytest.fixture(scope="module")
def saved_path(tmp_path_factory):
    fit_table(build_table()).save(path := tmp_path_factory.mktemp("decisions") / "sweep.mirror")
    return path


@pytest.fixture
def path(saved_path, tmp_path):
    return shutil.copy(saved_path, tmp_path / "sweep.mirror")


def test_compare(path):
    result = run_json_command("compare", path, "--baseline", "dose=0", "--where", "model=large")
    assert [each["parameters"] for each in result["settings"]] == [{"dose": d} for d in (1, 2, 3)]
    for each in result["settings"]:
        assert each["verdict"] == "differs"
        assert 0 < each["interval"][0] < each["change"] < each["interval"][1]
    (onset,) = result["onsets"]
    assert (onset["parameter"], onset["given"], onset["first_different"]) == ("dose", {}, 1)
    assert 1 < onset["half_change"] < 2
    text = run_command("compare", path, "--baseline", "dose=0", "model=large").stdout
    assert "Of 7 settings compared with dose = 0, model = large" in text


def test_effects_prints_no_share_where_no_effect_is_detected(path):
    text = run_command("effects", path, "--where", "model=small", "--where", "dose<=1").stdout
    assert text.splitlines()[1].split()[:2] == ["dose", "-"]


def test_recommend(path):
    options = "--minimize", "cost", "--require"
    result = run_json_command("recommend", path, *options, "correct>=0.5")
    assert (result["best"], result["tied"]) == ({"dose": 1, "model": "small"}, [])
    assert result["pareto"][0] == result["best"]
    assert run_json_command("recommend", path, *options, "correct>1")["best"] is None
    assert "Nothing qualifies" in run_command("recommend", path, *options, "correct>1").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare"],
        ["compare", "--baseline", "dose>0"],
        ["compare", "--baseline", "dose=0", "--where", "dose>2"],
        ["recommend", "--maximize", "correct", "--minimize", "cost"],
        ["recommend", "--maximize", "correct", "--tolerance", "0.1"],
    ],
)
def test_bad_options_exit_2_with_one_message(path, arguments):
    result = run_command(arguments[0], path, *arguments[1:])
    assert (result.exit_code, result.stderr.count("Error: "), result.stdout) == (2, 1, "")


def test_fit_reports_outcomes_of_a_subset(path, tmp_path):
    result = run_json_command("fit", path, "--where", "model=small", "-o", tmp_path / "s.mirror")
    assert (result["parameters"], result["outcomes"]) == (["dose"], ["correct", "cost"])
    assert result["settings"][1]["outcomes"]["cost"] == {"mean": 8, "interval": [8, 8]}
    (empty,) = result["empty_settings"]
    assert (empty["parameters"], empty["empty_share"]) == ({"dose": 3}, 1)
    # The other rows would be lost.
    assert run_command("fit", path, "--where", "model=small", "-o", path).exit_code == 2


def test_a_study_grows_in_place_or_is_left_as_it_was(path, tmp_path):
    new, before = build_table(1, doses=[0.5]), path.read_bytes()
    new.drop(columns="model").to_parquet(tmp_path / "bad.parquet")
    result = run_command("fit", path, tmp_path / "bad.parquet")
    assert result.exit_code == 2 and "'model'" in result.stderr
    new.to_parquet(tmp_path / "new.parquet")
    assert (
        len(run_json_command("fit", path, tmp_path / "new.parquet", "--dry-run")["settings"]) == 9
    )
    assert path.read_bytes() == before
    assert run_command("fit", path, tmp_path / "new.parquet").exit_code == 0
    assert mc.load(path).design.get_levels("dose") == [0, 0.5, 1, 2, 3]


def test_a_foreign_file_needs_force(path, tmp_path):
    (output := tmp_path / "notes.mirror").write_text("my notes")
    arguments = "fit", path, "--where", "dose<2", "-o", output
    assert "--force" in run_command(*arguments).stderr
    assert output.read_text() == "my notes"
    assert run_command(*arguments, "--force").exit_code == 0
    assert len(mc.load(output).responses) == 4


def test_a_crash_does_not_exit_1(path, monkeypatch):
    monkeypatch.setattr(loading, "load", lambda _: json.loads("{"))
    result = run_command("compare", path, "--baseline", "dose=0")
    assert result.exit_code == 3
    assert "JSONDecodeError" in result.stderr


def test_text_outside_the_output_encoding_is_escaped(path):
    mc.load(path).with_presentation(display_names={"dose": "α"}).save(path)
    result = CliRunner("cp1252").invoke(main, ["compare", str(path), "--baseline", "dose=0"])
    assert result.exit_code == 0
    assert "\\u03b1 = 0" in result.stdout
