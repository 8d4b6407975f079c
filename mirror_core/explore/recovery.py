"""Both recovery methods side by side, on new responses or on a held-out setting."""

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from mirror_core.dataset.conditions import SettingReference
from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import Setting, format_value
from mirror_core.recovery.calibrated.parameter_space import ParameterSpace
from mirror_core.recovery.folds import select_alternate_rows
from mirror_core.recovery.hold_out import hold_out_rows
from mirror_core.recovery.inputs import prepare_sets
from mirror_core.recovery.new_prompts import has_new_prompts
from mirror_core.recovery.results import METHODS, Recovery
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.sentences.recovery import format_estimate
from mirror_core.study.recovery import can_calibrate
from mirror_core.study.statistics import compute_effects
from mirror_core.study.study import Study


@dataclass(frozen=True, eq=False)
class Answer:
    recoveries: tuple[Recovery, ...]
    """The calibrated estimate and then Algorithm 2's, where the study supports each."""
    truth: Setting | None
    """The set's own label, if that is a complete setting. No estimator sees it."""

    @property
    def best(self) -> Recovery:
        return self.recoveries[0]

    def table(self) -> pd.DataFrame:
        """Formatted values: a row per parameter, and a column per method and for the truth."""
        suffix = ", nearest setting" if self.best.verdict == "fits_no_setting" else ""
        columns = {
            METHODS[recovery.method] + suffix: {
                name: format_estimate(recovery, name) for name in recovery.estimate
            }
            for recovery in self.recoveries
        }
        if self.truth:
            columns["True label"] = {
                name: format_value(value) for name, value in self.truth.items()
            }
        return pd.DataFrame(columns).fillna("").rename_axis("Parameter")


def recover_both(
    study: Study, sets: ResponseSets, progress: Progress = ignore_progress
) -> list[Answer]:
    """An answer for each of the new sets."""
    sets = prepare_sets(sets, None, study.responses, study.embedder, progress)
    methods = ["calibrated"] if can_calibrate(study) else []
    if not methods or (study.mirror.surfaces and not has_new_prompts(sets, study.responses)):
        methods.append("mirror")
    # Algorithm 2 omits the sets that are entirely empty, which come last.
    by_set = zip_longest(*(study.recover_sets(sets, method, progress) for method in methods))
    return [
        Answer(tuple(filter(None, pair)), _parse_label(study.design, pair[0].group))
        for pair in by_set
    ]


def hide_and_recover(
    study: Study, setting: SettingReference, progress: Progress = ignore_progress
) -> Answer:
    """Hold out one setting's responses, and recover them by each method.

    If it alone has its category or its unset parameter, half of its responses stay in the fit.
    """
    sets, index, recoveries = study.responses, study.get_setting_index(setting), []
    is_held_out = sets.set_index == index
    codes = ParameterSpace.from_design(study.design).warped.codes
    is_isolated = any(np.count_nonzero(column == column[index]) == 1 for column in codes.T)
    if is_isolated:
        is_held_out &= select_alternate_rows(sets)
    has_surface = (
        study.mirror.surfaces and study.mirror.design.is_complete[index] and not is_isolated
    )
    try:
        estimator, rows = hold_out_rows(sets, study.design, is_held_out, progress)
        recoveries.append(estimator.recover(sets.take(rows)))
    except MirrorError as error:
        if error.code != "too_few_to_calibrate" or not has_surface:
            raise
    if has_surface:
        validation = study.validate("mirror", progress)
        projected = validation.sets[validation.find_setting_rows(sets.settings).index(index)]
        effects = compute_effects(study, progress).parameters
        unrevealed = tuple(name for name in projected.estimate if not effects[name].detected)
        recoveries.append(replace(projected, unrevealed=unrevealed))
    return Answer(tuple(recoveries), sets.get_setting(index))


def _parse_label(design: Design, group: Setting) -> Setting | None:
    values = {name.casefold(): value for name, value in group.items()}
    setting = {
        name: values[name.casefold()] for name in design.parameters if name.casefold() in values
    }
    has_valid_types = all(
        isinstance(value, str) == (name in design.categories) for name, value in setting.items()
    )
    is_complete = len(setting) == len(design.parameters)
    return setting if has_valid_types and is_complete else None
