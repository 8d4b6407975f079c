"""Names of parameters, outcomes and settings, with the user's display names and units."""

from collections.abc import Mapping
from pathlib import PureWindowsPath

from mirror_core.dataset.conditions import Value
from mirror_core.dataset.settings import format_value
from mirror_core.study.data import StudyData

_PREFIX_UNITS = frozenset("$€£¥₹")
_UNSPACED_UNITS = frozenset("%°×")


def get_display_name(study: StudyData, name: str) -> str:
    """Return the display name of the parameter or outcome `name`."""
    return study.presentation.get_display_name(name)


def format_axis_title(study: StudyData, name: str) -> str:
    """Return the display name and the unit, such as "Size (MB)"."""
    unit = study.presentation.get_unit(name)
    return get_display_name(study, name) + (f" ({unit})" if unit else "")


def format_quantity(study: StudyData, name: str, value: Value) -> str:
    """Return `value` with the unit of `name`, such as "4 bits" or "$5". Labels have no unit."""
    text = format_value(value)
    is_number = not isinstance(value, str) and value is not None and value == value
    return attach_unit(study, name, text) if is_number else text


def attach_unit(study: StudyData, name: str, text: str) -> str:
    """Add the unit of `name`, if it has one, to the formatted number `text`."""
    if not (unit := study.presentation.get_unit(name)):
        return text
    if unit in _PREFIX_UNITS:
        return unit + text
    return text + unit if unit in _UNSPACED_UNITS else f"{text} {unit}"


def format_setting_name(study: StudyData, setting: int | Mapping[str, Value]) -> str:
    """Name a row of the settings, or the values of some parameters: "Precision = 4 bits"."""
    values = setting if isinstance(setting, Mapping) else study.responses.get_setting(setting)
    return ", ".join(
        f"{get_display_name(study, name)} = {format_quantity(study, name, value)}"
        for name, value in values.items()
    )


def describe_embedder(study: StudyData) -> str:
    """Name the embedding model, without its owner or its local directory."""
    # A Windows path splits at both kinds of slash.
    model = PureWindowsPath(study.embedder.model).name if study.embedder else "supplied vectors"
    return f"Embedding: {model}"
