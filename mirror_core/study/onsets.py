"""Where along a numeric parameter the change from a baseline begins."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mirror_core.dataset.settings import Setting
from mirror_core.study.changes import SettingChange
from mirror_core.study.data import StudyData


@dataclass(frozen=True)
class Onset:
    """The changes along one numeric parameter, moving away from the baseline."""

    parameter: str
    given: Setting
    direction: Literal["increasing", "decreasing"]
    first_different: float | None
    half_change: float | None
    """Where the change first reaches half of its largest value, interpolated between levels."""
    changes: tuple[SettingChange, ...]


def find_onsets(
    study: StudyData, baseline: Setting, changes: list[SettingChange]
) -> Iterator[Onset]:
    numeric = study.responses.settings.select_dtypes("number").columns
    for name in (name for name in baseline if name in numeric):
        origin: Any = baseline[name]
        lines = defaultdict(list)
        for change in changes:
            value: Any = change.parameters[name]
            given = {key: other for key, other in change.parameters.items() if key != name}
            is_on_line = all(baseline.get(key, other) == other for key, other in given.items())
            if is_on_line and value is not None:
                is_increasing = origin is None or value > origin
                lines[tuple(given.items()), is_increasing].append((value, change))
        for (items, is_increasing), points in lines.items():
            points.sort(key=lambda point: point[0], reverse=not is_increasing)
            values, line = zip(*points, strict=True)
            different = [value for value, change in points if change.verdict == "differs"]
            is_log = name in study.choices.log and min(*values, origin or values[0]) > 0
            yield Onset(
                name,
                dict(items),
                "increasing" if is_increasing else "decreasing",
                different[0] if different else None,
                _interpolate_half_change(origin, values, line, is_log) if different else None,
                line,
            )


def _interpolate_half_change(
    origin: float | None, values: tuple[float, ...], line: tuple[SettingChange, ...], is_log: bool
) -> float:
    positions = np.array([values[0] if origin is None else origin, *values])
    changes = np.array([0, *(change.change for change in line)])
    half = changes.max() / 2
    end = int((changes >= half).argmax())
    segment = positions[end - 1 : end + 1]
    position = np.interp(half, changes[end - 1 : end + 1], np.log(segment) if is_log else segment)
    return float(np.exp(position) if is_log else position)
