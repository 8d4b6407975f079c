"""The values that the mirror viewer can use as a coordinate or a colour."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mirror_core import explore
from mirror_core.explore.text_change import measure_text_change
from mirror_core.geometry.arrays import FloatArray
from mirror_core.plots import scales, style
from mirror_core.plots.marks import Z_95, get_axis_colours
from mirror_core.plots.scales import Scale
from mirror_core.runtime.memo import memoize
from mirror_core.sentences.decisions import (
    describe_tracking_axis,
    format_outcome_title,
    is_proportion,
)
from mirror_core.sentences.dimension import HEIGHT_SENTENCE
from mirror_core.sentences.formatting import format_share
from mirror_core.sentences.naming import format_quantity
from mirror_core.study.outcomes import get_outcome_label
from mirror_core.study.study import Study

_PHRASES_PER_END = 2


@dataclass(frozen=True, eq=False)
class Channel:
    id: str
    kind: str
    """'axis', 'parameter' (its colours), 'position' (its coordinate) or 'measure'."""
    scale: Scale
    intervals: FloatArray | None = None
    """(m, 2) 95% limits, in the measured units."""
    properties: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON fields for the browser."""


def list_channels(
    study: Study, axis_count: int, is_complete: bool, has_effects: bool
) -> list[Channel]:
    """Without `is_complete`, leave out the measures and sentences, which are slower."""
    channels = list(list_axis_channels(study, axis_count, is_complete))
    for name in study.design.parameters:
        phrases = {"phrases": _format_end_phrases(study, name) if has_effects else None}
        colour = scales.build_parameter_scale(study, name)
        position = scales.build_position_scale(study, name)
        channels += [
            Channel(f"parameter:{name}", "parameter", colour, None, phrases),
            Channel(
                f"position:{name}", "position", position, None,
                {"isCategorical": colour.is_discrete},
            ),
        ]  # fmt: skip
    return channels + (_list_measure_channels(study) if is_complete else [])


@memoize("choices.log", "presentation")
def list_axis_channels(study: Study, axis_count: int, has_sentences: bool) -> list[Channel]:
    channels, errors = [], study.noise.errors
    for axis, values in enumerate(study.scaling.get_coordinates(axis_count).T):
        is_noise = study.noise.is_noise_axis(axis)
        colours = get_axis_colours(study, axis)
        scale = scales.build_measure_scale(style.format_axis_name(axis), values, colours)
        intervals = None
        if errors is not None and axis < errors.shape[1]:
            intervals = values[:, None] + Z_95 * errors[:, [axis]] * [-1, 1]
        properties = {
            "span": float(np.ptp(values)),
            "isNoise": is_noise,
            "shortLabel": str(axis + 1),
        }
        if has_sentences:
            meaning = explore.explain_axis(study, axis)
            properties |= {"sentence": meaning.sentence, "caption": meaning.phrase_sentence}
        if axis == 0 and not is_noise:
            # A mirror of one dimension opens on this axis, so it gets a plain sentence.
            properties["sentence"] = HEIGHT_SENTENCE
        channels.append(Channel(f"axis:{axis + 1}", "axis", scale, intervals, properties))
    return channels


def build_word_channel(study: Study, word: str) -> tuple[list[Channel], str]:
    """Return the channel of the share of responses with `word`, if it varies, and a sentence."""
    if not word.strip() or study.responses.texts is None:
        return [], "Type a word or a phrase, then press Enter."
    shares, quoted = explore.word_share(study, word), f"“{word.strip()}”"
    if not shares.any():
        return [], f"No response contains {quoted} as a whole word or phrase."
    scale = scales.build_measure_scale(
        str(shares.name), shares.to_numpy(float), formatter=format_share
    )
    message = f"The share of responses with {quoted} as a whole word or phrase, in any case."
    return [Channel("word", "measure", scale)], message


def locate_setting(study: Study, setting: Mapping[str, Any]) -> dict[str, float]:
    """Return the value of any `setting` in each position channel; NaN where it has none."""
    design = study.design
    table = pd.DataFrame([setting]).reindex(columns=list(design.parameters))
    values = dict(zip(design.numeric, design.to_unit(table)[0].tolist(), strict=True))
    for name in design.categories:
        levels = design.get_levels(name)
        if setting.get(name) in levels:
            values[name] = levels.index(setting[name]) / max(len(levels) - 1, 1)
    return {f"position:{name}": value for name, value in values.items()}


@memoize("presentation")
def _list_measure_channels(study: Study) -> list[Channel]:
    """The outcomes, and the measures of `explore` that are not outcomes. Constants are omitted."""
    channels, setting_count = [], len(study.responses)
    for name, outcome in study.outcomes.items():
        label = get_outcome_label(study, name)
        scale = scales.build_measure_scale(
            format_outcome_title(study, name),
            outcome.means[:setting_count],
            formatter=format_share if is_proportion(study, name) else scales.format_number,
        )
        sentence = describe_tracking_axis(study, name)
        sentence = sentence or f"No axis of the mirror is shown to track {label}."
        properties = {"isOutcome": True, "sentence": sentence}
        intervals = outcome.intervals[:setting_count]
        channels.append(Channel(f"outcome:{name}", "measure", scale, intervals, properties))
    for name in sorted(explore.list_measures(study).keys() - study.outcomes.keys()):
        values = explore.measure(study, name)
        scale = scales.build_measure_scale(str(values.name), values.to_numpy(float))
        channels.append(Channel(f"measure:{name}", "measure", scale))
    return [channel for channel in channels if np.ptp(channel.scale.limits) > 0]


@memoize("choices.log", "presentation")
def _format_end_phrases(study: Study, name: str) -> str | None:
    """The phrases that distinguish the two ends of a numeric parameter with a detected effect."""
    if study.responses.texts is None or name not in study.design.numeric:
        return None
    change = measure_text_change(study, name) if study.effects.parameters[name].detected else None
    if change is None:
        return None
    clauses = []
    for side, levels in zip("ab", change.levels, strict=True):
        if phrases := change.get_phrases(side)[:_PHRASES_PER_END]:
            ends = dict.fromkeys(format_quantity(study, name, levels[end]) for end in (0, -1))
            quotes = ", ".join(f"“{phrase}”" for phrase in phrases)
            clauses.append(f"{quotes} at {' to '.join(ends)}")
    return " → ".join(clauses) or None
