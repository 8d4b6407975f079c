"""`mirror recover` and `mirror check`."""

from typing import TYPE_CHECKING, Any

import click

from mirror_core.cli import options
from mirror_core.cli.console import (
    print_json,
    print_notes,
    print_table,
    print_text,
    show_progress_bars,
)

if TYPE_CHECKING:
    from mirror_core.dataset.responses import ResponseSets
    from mirror_core.recovery.results import Recovery
    from mirror_core.study.study import Study

_MAX_DESCRIBED_SETS = 3
_EXCERPT_LENGTH = 200


@click.command()
@options.new_sets
@options.method
def recover(method: str, as_json: bool, **source: Any) -> None:
    """Estimate the settings behind unlabelled responses."""
    from mirror_core import sentences

    study, sets = _load_inputs(**source)
    with show_progress_bars() as progress:
        recoveries = study.recover_sets(sets, method, progress)
    print_notes(dict.fromkeys(note for recovery in recoveries for note in recovery.notes))
    if as_json:
        print_json({"method": method, "sets": [recovery.to_json() for recovery in recoveries]})
        return
    print_table([sentences.format_recovery_row(recovery) for recovery in recoveries])
    for recovery in recoveries if len(recoveries) <= _MAX_DESCRIBED_SETS else ():
        print_text(
            "\n" + _prefix_label(recovery, " ".join(sentences.describe_recovery(recovery, study)))
        )
        for text in recovery.worst:
            print_text(f"  Fits badly: {text[:_EXCERPT_LENGTH]!r}")


@click.command()
@options.new_sets
@click.option("--expect", metavar="NAME=VALUE", multiple=True, help="A setting that should hold.")
@click.option(
    "--alpha", default=0.05, show_default=True, help="The whole check's false-alarm rate."
)
def check(expect: tuple[str, ...], alpha: float, as_json: bool, **source: Any) -> None:
    """Test that responses still fit a study.

    Exits 0 if they do, 1 if they fit no setting or rule out the expected one, and 2 if there
    are too few to tell.
    """
    from mirror_core import sentences

    study, sets = _load_inputs(**source)
    expected = options.parse_setting(study, expect) or {}
    with show_progress_bars() as progress:
        recoveries = study.check(sets, expected, alpha, progress)
    print_notes(dict.fromkeys(note for recovery in recoveries for note in recovery.notes))
    results = [recovery.passed for recovery in recoveries]
    expected_names = {name.casefold() for name in expected}
    if as_json:
        rows = [
            recovery.to_json()
            | {"passed": recovery.passed, "expected_p_value": recovery.expected_p_value}
            for recovery in recoveries
        ]
        print_json({"method": "calibrated", "passed": all(results), "sets": rows})
    else:
        print_table([sentences.format_recovery_row(recovery) for recovery in recoveries])
    for recovery in recoveries:
        print_text(
            _prefix_label(recovery, sentences.describe_check(recovery)),
            err=as_json or recovery.passed is None,
        )
        if unrevealed := [
            name for name in recovery.unrevealed if name.casefold() in expected_names
        ]:
            names = sentences.format_list(unrevealed)
            print_notes([f"These responses do not reveal {names}, so a wrong value could pass."])
    raise SystemExit(1 if False in results else 2 if None in results else 0)


def _prefix_label(recovery: Recovery, sentence: str) -> str:
    from mirror_core.dataset.settings import format_setting

    return f"[{format_setting(recovery.group)}] {sentence}" if recovery.group else sentence


def _load_inputs(
    study_path: str, files: tuple[str, ...], by: list[str] | None, **columns: str | None
) -> tuple[Study, ResponseSets]:
    from mirror_core.io import read_new_sets
    from mirror_core.study.loading import load

    study = load(study_path)
    sets = read_new_sets(list(files), study.responses.columns, by=by or (), **columns)
    print_notes(sets.notes)
    return study, sets
