"""`mirror compare` and `mirror recommend`."""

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
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option

if TYPE_CHECKING:
    from mirror_core.study.study import Study

_MAX_TABLE_ROWS = 20


@click.command()
@options.study
@options.baseline
@options.where
@options.as_json
@click.argument("assignments", metavar="", nargs=-1)
def compare(study_path: str, where: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Measure each setting's change from a baseline."""
    from mirror_core.explore import decisions
    from mirror_core.runtime.text import format_names
    from mirror_core.study.loading import load

    with show_progress_bars() as progress:
        study = load(study_path).select(*where, progress=progress)
        if not flags["baseline"]:
            raise MirrorError(
                "empty_baseline",
                t"Name the baseline with {Option('baseline')} NAME=VALUE. The parameters are "
                t"{format_names(study.design.parameters)}.",
            )
        comparison = study.compare(**_parse_flags(study, flags), progress=progress)
    print_notes(comparison.notes)
    if as_json:
        result = comparison.to_json()
        for record, onset in zip(result["onsets"], comparison.onsets, strict=True):
            record["appeared"], record["disappeared"] = decisions.find_onset_phrases(study, onset)
        print_json(result)
        return
    print_table(decisions.tabulate_comparison(comparison).round({"change": 3, "low": 3, "high": 3}))
    print_text("\n".join(["", *decisions.describe_comparison(study, comparison)]))


@click.command()
@options.study
@options.decision
@options.where
@options.as_json
@click.argument("assignments", metavar="", nargs=-1)
def recommend(study_path: str, where: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Name the best setting for an outcome.

    With --baseline, only the settings that are equivalent to their baseline qualify.
    """
    from mirror_core.explore import decisions
    from mirror_core.study.loading import load

    with show_progress_bars() as progress:
        study = load(study_path).select(*where, progress=progress)
        recommendation = study.recommend(**_parse_flags(study, flags), progress=progress)
    print_notes(recommendation.comparison.notes if recommendation.comparison else ())
    if as_json:
        print_json(recommendation.to_json())
        return
    if recommendation.best:
        print_table(decisions.tabulate_recommendation(study, recommendation).head(_MAX_TABLE_ROWS))
        print_text("")
    print_text("\n".join(decisions.describe_recommendation(study, recommendation)))


def _parse_flags(study: Study, flags: dict[str, Any]) -> dict[str, Any]:
    """Return keyword arguments. Further arguments continue `--baseline`, as in `a=1 b=2`."""
    assignments = flags.pop("assignments")
    if not flags["baseline"] and (assignments or flags["tolerance"] is not None):
        given = repr(assignments[0]) if assignments else Option("tolerance")
        raise MirrorError("baseline_required", t"{given} applies only with {Option('baseline')}.")
    flags["baseline"] = options.parse_setting(study, [*flags["baseline"], *assignments])
    return {name: value for name, value in flags.items() if value is not None}
