"""The JSON that the mirror viewer draws (assets/viewer/specs.js reads it).

A channel is one value per setting: a mirror axis, a parameter or a measure. A part is a mesh or a
polyline with each channel's value at its vertices. So the browser can use any channel as a
coordinate or a colour without the server. Text in it is unescaped.
"""

import base64
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mirror_core import explore
from mirror_core.explore.previews import find_previews, select_preview_prompt
from mirror_core.geometry.arrays import FloatArray
from mirror_core.geometry.mirror import Mirror
from mirror_core.plots import tessellation
from mirror_core.plots.camera import select_mirror_camera
from mirror_core.plots.mesh_parts import MeshPart, tessellate_mirror
from mirror_core.plots.parameter_surface import SURFACE_NAMES
from mirror_core.runtime.labels import shorten_labels
from mirror_core.runtime.memo import memoize
from mirror_core.runtime.text import format_count, truncate_label
from mirror_core.sentences.dimension import DISTANCE_SENTENCE, describe_retained_share
from mirror_core.sentences.naming import format_setting_name, get_display_name
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study
from mirror_core.ui.components import viewer_channels
from mirror_core.ui.components.viewer_channels import Channel

type Json = dict[str, Any]

_MAX_PREVIEW_LENGTH, _MAX_RESPONSE_LENGTH = 320, 4000
_MAX_PROMPT_LENGTH, _MAX_PROMPT_LABEL_LENGTH = 160, 44
_MAX_PROMPT_OPTIONS, _MAX_AXIS_COUNT = 200, 20
_PREVIEW_BUDGET, _RESPONSE_COUNT = 600, 5


class SceneOptions(NamedTuple):
    axis_count: int
    surface: str
    prompt: int
    anchor: int | None = None
    """The setting through which slices pass, for a design that has too many to send them all."""
    word: str = ""
    is_complete: bool = False
    """Whether to include the slower data: the other surface, measures and sentences."""
    has_effects: bool = False
    """Whether the effects are computed, so that the parameters that act can show phrases."""
    is_preview: bool = False
    """Whether only heights over the parameters will be drawn."""


@memoize("choices.log", "choices.surface_parameters", "presentation")
def encode_scene(study: Study, options: SceneOptions) -> str:
    design, sets = study.design, study.responses
    channels = viewer_channels.list_channels(
        study, options.axis_count, options.is_complete, options.has_effects
    )
    word_channel, word_message = viewer_channels.build_word_channel(study, options.word)
    channels += word_channel
    at = None if options.anchor is None else sets.get_setting(options.anchor)
    kinds = SURFACE_NAMES if options.is_complete else dict.fromkeys(["delaunay", options.surface])
    mirrors = {kind: study.get_mirror(options.axis_count, kind) for kind in kinds}
    parts = {kind: tessellate_mirror(mirror, at) for kind, mirror in mirrors.items()}
    surfaces = [part for part in parts["delaunay"] if len(part.triangles)]
    pairs = list(dict.fromkeys(part.parameters[:2] for part in surfaces))
    prompts = sorted({*range(min(len(sets.prompts), _MAX_PROMPT_OPTIONS)), options.prompt})
    scene = {
        "parameters": [
            {"name": name, "isNumeric": name in design.numeric} for name in design.parameters
        ],
        "channels": {channel.id: _encode_channel(channel) for channel in channels},
        "parts": {
            kind: _encode_parts(study, mirror, parts[kind], channels)
            for kind, mirror in mirrors.items()
        },
        "surfaceNames": SURFACE_NAMES,
        "spaces": [] if options.is_preview else _list_spaces(study, options.axis_count),
        "pairs": pairs,
        "pairLabels": [" × ".join(get_display_name(study, name) for name in p) for p in pairs],
        "isAblation": design.one_at_a_time and not design.categories,
        "centralIndex": tessellation.find_central_index(design),
        "settings": _encode_settings(study, options.prompt),
        "hasText": sets.texts is not None,
        "prompt": options.prompt,
        "promptText": truncate_label(sets.prompts[options.prompt], _MAX_PROMPT_LENGTH)
        if len(sets.prompts) > 1
        else "",
        "prompts": [(index, _shorten_prompts(study)[index]) for index in prompts]
        if sets.texts is not None
        else [],
        "wordMessage": word_message,
    }
    return json.dumps(scene, default=_encode_array, separators=(",", ":"))


def count_axes(study: Study) -> int:
    return min(max(3, study.dimension), _MAX_AXIS_COUNT)


def precompute_scene(study: Study) -> bool:
    """Cache the slower data of the Mirror page's scenes, and return whether any was missing."""
    options = _get_reference_options(study, compute_effects.is_cached(study))
    is_missing = not encode_scene.is_cached(study, options)
    encode_scene(study, options)
    return is_missing


def add_cached_data(study: Study, options: SceneOptions) -> SceneOptions:
    """Extend `options` to the slower data that `precompute_scene` has already cached."""
    for has_effects in (True, False):
        if encode_scene.is_cached(study, _get_reference_options(study, has_effects)):
            return options._replace(is_complete=True, has_effects=has_effects)
    return options


def _get_reference_options(study: Study, has_effects: bool) -> SceneOptions:
    """The complete scene whose cached pieces make every other complete scene quick."""
    options = SceneOptions(count_axes(study), "delaunay", select_preview_prompt(study))
    return options._replace(is_complete=True, has_effects=has_effects)


def list_responses(study: Study, setting: int, prompt: int) -> Json:
    """The drawer's cards: responses to `prompt` first, then to other prompts."""
    details: Json = {"setting": setting, "prompt": prompt}
    prompts = study.responses.prompts
    for kind, find in (
        ("typical", explore.typical_responses),
        ("unusual", explore.unusual_responses),
    ):
        rows = find(study, setting, _RESPONSE_COUNT, prompt).to_dict("records")
        if len(rows) < _RESPONSE_COUNT and len(prompts) > 1:
            others = find(study, setting, 2 * _RESPONSE_COUNT).to_dict("records")
            rows += [row for row in others if row["prompt"] != prompts[prompt]]
        details[kind] = [
            _encode_response(study, row["row"], row["count"], prompt, _MAX_RESPONSE_LENGTH)
            for row in rows[:_RESPONSE_COUNT]
        ]
    return details


def locate_pin(
    study: Study, setting: Mapping[str, Any], coordinates: FloatArray | None, axis_count: int
) -> dict[str, float]:
    """Return the finite values of a pin in the axis and position channels."""
    values = viewer_channels.locate_setting(study, setting)
    if coordinates is not None:
        axes = viewer_channels.list_axis_channels(study, axis_count, False)
        for channel, value in zip(axes, coordinates, strict=False):
            values[channel.id] = float(channel.scale.normalize_values(value))
    return {name: value for name, value in values.items() if np.isfinite(value)}


def _encode_array(array: Any) -> Json:
    name, dtype = ("float32", "<f4") if array.dtype.kind == "f" else ("uint32", "<u4")
    return {name: base64.b64encode(array.astype(dtype).tobytes()).decode()}


def _encode_channel(channel: Channel) -> Json:
    scale = channel.scale
    positions = [position for position, _ in scale.ticks]
    has_lines = len(positions) > 1 and not scale.is_discrete
    return {
        "id": channel.id,
        "kind": channel.kind,
        "label": truncate_label(scale.label),
        "parameter": scale.parameter,
        "values": scale.values,
        "texts": scale.texts if channel.kind != "axis" else [],
        "ticks": scale.ticks,
        "colours": scale.colours,
        "isDiscrete": scale.is_discrete,
        "lines": [positions[0], positions[1] - positions[0]] if has_lines else None,
        "intervals": None
        if channel.intervals is None
        else list(scale.normalize_values(channel.intervals).T),
        **channel.properties,
    }


def _encode_parts(
    study: Study, mirror: Mirror, parts: list[MeshPart], channels: list[Channel]
) -> list[Json]:
    """Axes follow `mirror`'s surface. Other channels are interpolated linearly."""
    axes = [channel for channel in channels if channel.kind == "axis"]
    others = [channel for channel in channels if channel.kind != "axis"]
    linear = Mirror(mirror.design, np.column_stack([channel.scale.values for channel in others]))
    labels = shorten_labels((", ".join(part.category.values()) for part in parts), 24)
    encoded = []
    for part, label in zip(parts, labels, strict=True):
        columns = zip(axes, part.evaluate_mirror(mirror).T, strict=True)
        values = {channel.id: channel.scale.normalize_values(column) for channel, column in columns}
        values |= zip([each.id for each in others], part.evaluate_mirror(linear).T, strict=True)
        slice_name = format_setting_name(study, part.fixed_values)
        encoded.append(
            {
                "parameters": part.parameters,
                "members": part.members.tolist(),
                "vertexCount": len(part.points),
                "triangles": part.triangles,
                "values": values,
                "label": label,
                "slice": slice_name and f"Slice at {slice_name}",
            }
        )
    return encoded


def _list_spaces(study: Study, axis_count: int) -> list[Json]:
    """Each run of three consecutive axes, with its best camera."""
    spaces = []
    for first in range(axis_count - 2):
        axes = list(range(first, first + 3))
        noise_axes = [axis + 1 for axis in axes if study.noise.is_noise_axis(axis)]
        caption = describe_retained_share(study, 3) if first == 0 else None
        if noise_axes:
            caption = f"Axis {noise_axes[0]} does not stand above noise."
        spaces.append(
            {
                "axes": [f"axis:{axis + 1}" for axis in axes],
                "label": ", ".join(str(axis + 1) for axis in axes),
                "camera": select_mirror_camera(study, tuple(axes))._asdict(),
                "sentence": DISTANCE_SENTENCE,
                "caption": caption,
            }
        )
    return spaces


@memoize("presentation")
def _encode_settings(study: Study, prompt: int) -> Json:
    sets = study.responses
    preview_count = int(np.clip(_PREVIEW_BUDGET // len(sets), 1, 3))
    short_levels = {
        name: dict(zip(levels, shorten_labels(levels, 48), strict=True))
        for name in study.design.categories
        if (levels := study.design.get_levels(name))
    }
    settings = [
        {name: short_levels.get(name, {}).get(value, value) for name, value in setting.items()}
        for setting in sets.settings.to_dict("records")
    ]
    return {
        "names": [format_setting_name(study, setting) for setting in settings],
        "counts": [format_count(int(count), "response") for count in sets.counts],
        "previews": [
            [_encode_response(study, *preview, prompt, _MAX_PREVIEW_LENGTH) for preview in previews]
            for previews in find_previews(study, prompt, preview_count)
        ],
    }


def _encode_response(study: Study, row: int, count: int, prompt: int, max_length: int) -> Json:
    """A card. It names its prompt only if that is not the selected `prompt`."""
    sets = study.responses
    text = "" if sets.texts is None else sets.texts[row].strip()
    card = {"text": text[:max_length] + "…" * (len(text) > max_length), "count": int(count)}
    if sets.prompt_index[row] != prompt:
        card["prompt"] = f"Prompt: {_shorten_prompts(study)[sets.prompt_index[row]]}"
    return card


@memoize()
def _shorten_prompts(study: Study) -> list[str]:
    return shorten_labels(study.responses.prompts, _MAX_PROMPT_LABEL_LENGTH)
