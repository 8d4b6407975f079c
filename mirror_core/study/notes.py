"""Notes on a study's design and responses."""

import numpy as np

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import format_setting
from mirror_core.geometry.mirror import Mirror
from mirror_core.inference.blocks import MAX_TESTED_SETTINGS
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.notes import Note
from mirror_core.study.data import StudyData
from mirror_core.study.statistics import collect_duplicate_notes, get_mirror

_MIN_RESPONSES_FOR_REPLAY = 5
_HIGH_TEMPERATURE = 0.5
# A temperature this far above one at which responses vary also counts as high.
_TEMPERATURE_MARGIN = 0.15


def collect_notes(study: StudyData) -> list[Note]:
    """Return the reader's notes, then those on the distances, then those on the design."""
    sets = study.responses
    design_notes = _collect_design_notes(sets, get_mirror(study, 1, "delaunay"))
    return [
        *sets.notes,
        *_collect_distance_notes(study),
        *collect_duplicate_notes(study),
        *design_notes,
    ]


@memoize()
def _collect_distance_notes(study: StudyData) -> list[Note]:
    return study.setting_distances.get_notes(study.responses)


def _collect_design_notes(sets: ResponseSets, mirror: Mirror) -> list[Note]:
    notes = [*mirror.design.notes, *_detect_identical_responses(sets)]
    setting_count, tested_count = len(sets), MAX_TESTED_SETTINGS
    if mirror.has_holes:
        notes.append(Note("grid_holes", t"The grid has holes. No surface is drawn across them."))
    if setting_count == 2:
        notes.append(
            Note(
                "two_settings", t"Two are too few settings for a mirror with a shape. Add a third."
            )
        )
    if setting_count > tested_count:
        notes.append(
            Note(
                "settings_subsampled",
                t"The noise floor and the shares of the effects are measured on {tested_count} "
                t"of the {setting_count} settings, drawn at random.",
            )
        )
    return notes


def _detect_identical_responses(sets: ResponseSets) -> list[Note]:
    """Flag a constant study, and high-temperature sets whose cells each repeat one response."""
    content = sets.embedded if sets.texts is None else sets.texts
    differs_from_previous = (content[1:] != content[:-1]).reshape(len(content) - 1, -1).any(axis=1)
    if not differs_from_previous.any():
        return [
            Note(
                "constant_responses",
                t"Every response is the same, so nothing varies between the settings.",
            )
        ]
    name = next((n for n in sets.settings.select_dtypes("number") if "temp" in n.lower()), None)
    if name is None:
        return []
    same_cell = (np.diff(sets.set_index) == 0) & (np.diff(sets.prompt_index) == 0)
    repeat_counts = np.bincount(sets.set_index[1:], same_cell, len(sets))
    varies = np.bincount(sets.set_index[1:], same_cell & differs_from_previous, len(sets)) > 0
    temperature = sets.settings[name].to_numpy()
    is_high = (temperature >= _HIGH_TEMPERATURE) | (
        temperature > np.nanmin(temperature[varies], initial=np.inf) + _TEMPERATURE_MARGIN
    )
    replayed = np.flatnonzero(~varies & is_high & (repeat_counts >= _MIN_RESPONSES_FOR_REPLAY - 1))
    if not len(replayed):
        return []
    setting = format_setting(sets.get_setting(int(replayed[0])))
    others = f" and {len(replayed) - 1} more settings" if len(replayed) > 1 else ""
    return [
        Note(
            "replayed_responses",
            t"All responses are identical at ({setting}){others}, although the temperature is "
            t"high. A cache may have replayed one answer.",
            setting_count=len(replayed),
        )
    ]
