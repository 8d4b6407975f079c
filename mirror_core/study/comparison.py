"""Match each setting with its baseline, and collect the changes and onsets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mirror_core.dataset.conditions import (
    SettingReference,
    Value,
    drop_constants,
    find_setting_index,
    match_settings,
)
from mirror_core.dataset.settings import Setting, format_setting, rank_settings
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.progress import Progress
from mirror_core.runtime.text import format_count, format_names
from mirror_core.study.cells import index_cells, list_settings
from mirror_core.study.changes import IndexPairs, SettingChange, estimate_changes, judge_changes
from mirror_core.study.data import StudyData
from mirror_core.study.onsets import Onset, find_onsets


@dataclass(frozen=True)
class Comparison:
    baseline: Setting
    tolerance: float
    baseline_indices: tuple[int, ...]
    settings: tuple[SettingChange, ...]
    onsets: tuple[Onset, ...]
    notes: tuple[Note, ...]

    def to_json(self) -> dict[str, Any]:
        setting_keys = "parameters change interval verdict p_value more_responses empty_share"
        onset_keys = "parameter given direction first_different half_change"
        return {
            "baseline": self.baseline,
            "tolerance": self.tolerance,
            "settings": [{k: getattr(s, k) for k in setting_keys.split()} for s in self.settings],
            "onsets": [{k: getattr(o, k) for k in onset_keys.split()} for o in self.onsets],
            "notes": self.notes,
        }


def compare_with_baseline(
    study: StudyData, baseline: SettingReference, tolerance: float, progress: Progress
) -> Comparison:
    """Compare each setting with the one that has the values `baseline` and matches it otherwise."""
    if not 0 < tolerance < 1:
        raise MirrorError(
            "invalid_tolerance", t"{Option('tolerance')} must lie between 0 and 1; got {tolerance}."
        )
    return _compare(study, tuple(resolve_baseline(study, baseline).items()), tolerance, progress)


def resolve_baseline(study: StudyData, baseline: SettingReference) -> Setting:
    """Return `baseline` with the study's own spelling of its names and values."""
    sets = study.responses
    if not isinstance(baseline, Mapping):
        return sets.get_setting(find_setting_index(sets, baseline))
    values = drop_constants(sets, baseline)
    if not values:
        raise MirrorError(
            "empty_baseline",
            t"{Option('baseline')} needs a value for at least one of "
            t"{format_names(sets.settings.columns)}.",
        )
    setting = sets.get_setting(int(match_settings(sets.all_settings, values).argmax()))
    return {name: value for name, value in setting.items() if name in values}


@memoize("choices.log")
def _compare(
    study: StudyData, items: tuple[tuple[str, Value], ...], tolerance: float, progress: Progress
) -> Comparison:
    baseline = dict(items)
    pairs, unmatched_count = match_baselines(study, baseline)
    changes = judge_changes(study, pairs, tolerance, progress)
    estimates = estimate_changes(study, pairs, progress)
    baseline_indices = np.flatnonzero(match_settings(study.responses.all_settings, baseline))
    return Comparison(
        baseline,
        tolerance,
        tuple(baseline_indices.tolist()),
        tuple(changes),
        tuple(find_onsets(study, baseline, changes)),
        tuple(_collect_notes(unmatched_count, sum(each.is_lower_bound for each in estimates))),
    )


def match_baselines(study: StudyData, baseline: Setting) -> tuple[IndexPairs, int]:
    """Return (setting, baseline) index pairs in order of setting, and how many have no baseline."""
    settings, cells = list_settings(study), index_cells(study)
    index_by_values = {tuple(setting.values()): index for index, setting in enumerate(settings)}
    pairs, unmatched_count = [], 0
    for index in rank_settings(study.responses.all_settings).argsort().tolist():
        reference = index_by_values.get(tuple((settings[index] | baseline).values()))
        if reference is None or cells[index].keys().isdisjoint(cells[reference]):
            unmatched_count += 1
        elif reference != index:
            pairs.append((index, reference))
    if not pairs:
        others = format_names(name for name in settings[0] if name not in baseline)
        advice = f"Give values for {others} too" if others else "Choose another baseline"
        raise MirrorError(
            "no_matching_baseline",
            t"No setting shares a prompt and its other parameters with a setting that has "
            t"{format_setting(baseline)}. {advice}.",
        )
    return tuple(pairs), unmatched_count


def _collect_notes(unmatched_count: int, unreplicated_count: int) -> Iterator[Note]:
    if unmatched_count:
        yield Note(
            "settings_without_baseline",
            t"Left out {format_count(unmatched_count, 'setting')} that no baseline matches in the "
            t"other parameters and in a prompt.",
        )
    if unreplicated_count:
        yield Note(
            "change_is_lower_bound",
            t"For {format_count(unreplicated_count, 'setting')}, most prompts have one response, "
            t"so the change is a lower bound and equivalence cannot be shown. Add a second "
            t"response per prompt.",
        )
