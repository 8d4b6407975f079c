"""The mirror coordinates and nearest responses of a setting that was not sampled."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirror_core.dataset.conditions import Value
from mirror_core.dataset.design import Design
from mirror_core.explore.representatives import typical_responses
from mirror_core.runtime.errors import MirrorError
from mirror_core.sentences.formatting import parenthesize_setting
from mirror_core.study.study import Study

_MAX_NEIGHBOUR_COUNT = 3


@dataclass(frozen=True, eq=False)
class Prediction:
    place: NDArray[np.float64] | None
    """Coordinates on the mirror, at least three. None outside the sampled region."""
    sampled: bool
    """Whether the study holds this exact setting."""
    nearest: tuple[int, ...]
    """The settings that `responses` come from, nearest first."""
    responses: pd.DataFrame
    """Their most typical responses, with the columns of `typical_responses`."""
    sentence: str


def predict_setting(
    study: Study, setting: Mapping[str, Value], count: int = 6, prompt: int | None = None
) -> Prediction:
    """Interpolate `setting` on the mirror, and list up to `count` responses of its neighbours."""
    design = study.design
    _validate_setting(design, setting)
    query = pd.DataFrame([dict(setting)]).astype(dict.fromkeys(design.numeric, float))
    unit = design.to_unit(query)
    # An unset value equals only another unset one, and is farther from a number than any number.
    penalties = len(design.parameters) * (np.isnan(design.unit) != np.isnan(unit))
    distances = np.linalg.norm(np.nan_to_num(design.unit - unit) + penalties, axis=1)
    for name in design.categories:
        distances += len(design.parameters) * (design.settings[name] != setting[name]).to_numpy()
    nearest, is_sampled = np.argsort(distances, kind="stable"), bool(distances.min() < 1e-9)
    nearest_name = parenthesize_setting(study, int(nearest[0]))

    mirror = study.get_mirror(max(3, study.dimension), study.choices.surface)
    coordinates: NDArray[np.float64] | None = mirror.predict(query, bridge_holes=False)[0]
    if is_sampled:
        nearest, coordinates = nearest[:1], mirror.coordinates[nearest[0]]
        sentence = "This setting was sampled, so these responses are its own."
    elif np.isnan(np.asarray(coordinates)).any():
        nearest, coordinates = nearest[:1], None
        reason = "lies outside what was sampled" if mirror.surfaces else "is on no surface"
        sentence = (
            f"This setting {reason}, so it has no predicted position. These responses are "
            f"borrowed from the closest setting, {nearest_name}, and may be unlike its own."
        )
    else:
        nearest = nearest[: min(_MAX_NEIGHBOUR_COUNT, mirror.design.rank + 1)]
        sentence = (
            "This setting was never sampled. Its position is predicted, and these responses are "
            f"borrowed from its neighbours, the nearest being {nearest_name}."
        )
    count_per_neighbour = -(-count // len(nearest))
    tables = [typical_responses(study, int(each), count_per_neighbour, prompt) for each in nearest]
    responses = pd.concat(tables, ignore_index=True).head(count)
    return Prediction(coordinates, is_sampled, tuple(nearest.tolist()), responses, sentence)


def _validate_setting(design: Design, setting: Mapping[str, Value]) -> None:
    if set(setting) != set(design.parameters):
        names = ", ".join(design.parameters)
        raise MirrorError("incomplete_setting", t"`setting` needs one value for each of {names}.")
    for name, value in setting.items():
        if name in design.categories and value not in design.get_levels(name):
            levels = ", ".join(design.get_levels(name))
            raise MirrorError("unknown_level", t"{name} must be one of {levels}; got {value!r}.")
        if value is None and design.settings[name].isna().any():
            continue
        if name in design.numeric and not (isinstance(value, Real) and np.isfinite(float(value))):
            raise MirrorError("not_a_number", t"{name} must be a finite number; got {value!r}.")
