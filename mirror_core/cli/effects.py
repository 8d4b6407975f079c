"""`mirror effects`."""

from typing import TYPE_CHECKING, Any

import click

from mirror_core.cli import options
from mirror_core.cli.console import print_json, print_table, print_text, show_progress_bars

if TYPE_CHECKING:
    from mirror_core.study.study import Study


@click.command()
@options.study
@options.where
@options.as_json
def effects(study_path: str, where: tuple[str, ...], as_json: bool) -> None:
    """Say which parameters matter, how, and where in their range."""
    from mirror_core.sentences.effects import (
        describe_effects,
        format_effect_share,
        summarise_effect,
    )
    from mirror_core.study.loading import load
    from mirror_core.study.statistics import compute_effects

    with show_progress_bars() as progress:
        study = load(study_path).select(*where, progress=progress)
        parameters = compute_effects(study, progress).parameters
    if as_json:
        print_json(_build_record(study))
        return
    print_table(
        [
            {
                "parameter": name,
                "share": format_effect_share(study, name) if effect.detected else "-",
                "p-value": effect.p_value,
                "effect": summarise_effect(effect),
            }
            for name, effect in parameters.items()
        ]
    )
    print_text("\n".join(["", *describe_effects(study)]))


def _build_record(study: Study) -> dict[str, Any]:
    def get_level(name: str | None, setting: int) -> dict[str, Any]:
        values = study.responses.get_setting(setting)
        return {key: value for key, value in values.items() if key == name}

    record = study.effects.to_json()
    for name, effect in study.effects.parameters.items():
        profile = effect.profile
        record["effects"][name]["peaks_by_level"] = (
            [
                {
                    "given": get_level(profile.condition, row),
                    "peak": curve.peak and curve.peak.to_json(),
                }
                for row, curve in profile.by_level.items()
            ]
            if profile
            else []
        )
    record["within"] = [
        {
            "given": get_level(study.effects.dominant_category, row),
            "effects": {name: effect.to_json() for name, effect in level_effects.items()},
        }
        for row, level_effects in study.effects.within.items()
    ]
    rates = {name: study.rates(name) for name in study.design.numeric}
    record["rates"] = {
        name: series.astype(object).where(series.notna(), None).tolist()
        for name, series in rates.items()
    }
    return record
