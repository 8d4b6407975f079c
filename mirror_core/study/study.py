"""The public interface to one analysis. The computations are in the modules that it calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mirror_core.dataset.conditions import SettingReference, find_setting_index
from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import ResponseSets
from mirror_core.geometry.mds import Scaling
from mirror_core.geometry.mirror import Mirror
from mirror_core.inference.effects import Effects
from mirror_core.inference.noise_floor import NoiseFloor
from mirror_core.inference.outcomes import Outcome
from mirror_core.inference.permutation import SIGNIFICANCE_LEVEL
from mirror_core.recovery.projection import ErrorByDimension
from mirror_core.recovery.results import Recovery, Validation
from mirror_core.runtime.notes import Note
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study import recovery, statistics
from mirror_core.study.comparison import Comparison, compare_with_baseline
from mirror_core.study.data import StudyData
from mirror_core.study.notes import collect_notes
from mirror_core.study.options import DEFAULT_TOLERANCE, convert_to_tuple
from mirror_core.study.outcomes import OutcomeTable
from mirror_core.study.recommendation import Recommendation, recommend_setting
from mirror_core.study.saving import save_study
from mirror_core.study.subsets import select_subset


@dataclass(frozen=True, eq=False, repr=False)
class Study(StudyData):
    """Immutable and thread-safe. Each slow result is computed once, on first use."""

    def __repr__(self) -> str:
        parameters = ", ".join(self.design.parameters)
        return f"<Study {self.name!r}: {len(self.responses)} settings of {parameters}>"

    def with_choices(self, **changes: Any) -> Self:
        """Return the study under other `Choices`, sharing the results that they do not affect."""
        study = replace(self, choices=replace(self.choices, **changes))
        study.choices.require_valid(study.design)
        return study

    def with_presentation(self, **changes: Any) -> Self:
        """Return the study with another `title`, `display_names`, `units` or `conclusion`."""
        return replace(self, presentation=replace(self.presentation, **changes))

    def with_decision(self, **changes: Any) -> Self:
        """Return the study with other fields of `Decision`. An objective replaces the last one."""
        if changes.get("maximize") or changes.get("minimize"):
            changes = {"maximize": None, "minimize": None} | changes
        return replace(self, decision=replace(self.decision, **changes))

    def select(self, *conditions: str, progress: Progress = ignore_progress) -> Self:
        """Return the study of the rows that meet all `conditions`, such as "layer>=10"."""
        return select_subset(self, conditions, progress)

    def get_setting_index(self, setting: SettingReference) -> int:
        """Return the row of `responses.settings` for a row number or a mapping of parameters."""
        return find_setting_index(self.responses, setting)

    def save(self, path: str | Path) -> None:
        save_study(self, path)

    def export(self, directory: str | Path, format: str = "html", **options: Any) -> list[Path]:
        """Write every figure and table into `directory`, with the options of `export_study`."""
        from mirror_core.report.export import export_study  # A higher layer, which loads Plotly.

        return export_study(self, directory, format, **options)

    def complete(self, progress: Progress = ignore_progress) -> Self:
        """Compute every persistent result except the validation."""
        statistics.compute_noise_floor(self, progress)
        statistics.compute_effects(self, progress)
        recovery.compute_recovery_errors(self, progress)
        if recovery.can_calibrate(self):
            recovery.fit_calibration(self, progress)
        return self

    @property
    def title(self) -> str:
        return self.presentation.title or self.name

    @cached_property
    def notes(self) -> list[Note]:
        """What was read, left out, corrected for or cannot be shown."""
        return collect_notes(self)

    # Geometry

    @property
    def design(self) -> Design:
        return statistics.get_design(self)

    @property
    def scaling(self) -> Scaling:
        return statistics.get_scaling(self)

    @property
    def elbow(self) -> int:
        return statistics.get_elbow(self)

    @property
    def suggested_dimension(self) -> int:
        return statistics.get_suggested_dimension(self)

    @property
    def dimension(self) -> int:
        return statistics.get_dimension(self)

    @property
    def mirror(self) -> Mirror:
        return self.get_mirror(self.dimension, self.choices.surface)

    def get_mirror(self, dimension: int, surface: str) -> Mirror:
        return statistics.get_mirror(self, dimension, surface)

    # Inference

    @property
    def noise(self) -> NoiseFloor:
        return statistics.compute_noise_floor(self)

    @property
    def effects(self) -> Effects:
        return statistics.compute_effects(self)

    def rates(self, parameter: str, settings: pd.DataFrame | None = None) -> pd.Series:
        """Return the mirror distance per range of `parameter`, at `settings` or the study's own."""
        return statistics.compute_rates(self, parameter, settings)

    # Decisions

    @property
    def outcomes(self) -> Mapping[str, Outcome]:
        """The outcome columns, then `length`, `variety` and `empty_share`."""
        return OutcomeTable(self)

    def compare(
        self,
        baseline: SettingReference,
        tolerance: float = DEFAULT_TOLERANCE,
        progress: Progress = ignore_progress,
    ) -> Comparison:
        """Return each setting's change from `baseline`, which may name only some parameters."""
        return compare_with_baseline(self, baseline, tolerance, progress)

    def recommend(
        self,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        require: str | Sequence[str] = (),
        baseline: SettingReference | None = None,
        tolerance: float = DEFAULT_TOLERANCE,
        against: str | None = None,
        progress: Progress = ignore_progress,
    ) -> Recommendation:
        """Return the best setting among those that meet `require` and are equivalent to `baseline`.

        `against` names the second outcome of the Pareto front, as "max:NAME" or "min:NAME".
        """
        comparison = None if baseline is None else self.compare(baseline, tolerance, progress)
        conditions = convert_to_tuple(require)
        return recommend_setting(self, maximize, minimize, conditions, against, comparison)

    # Recovery

    @property
    def recovery_errors(self) -> ErrorByDimension | None:
        """None if there are more parameters than a surface takes."""
        return recovery.compute_recovery_errors(self)

    @property
    def recovery_dimension(self) -> int | None:
        """The dimension in which Algorithm 2 works."""
        return recovery.select_recovery_dimension(self)

    def recover(
        self, responses: Any, method: str = "calibrated", *, prompts: Sequence[str] | None = None
    ) -> Recovery:
        """Estimate the setting of one set: texts, (n, q) vectors, a table or a path."""
        return recovery.recover_single_set(self, responses, method, prompts)

    def recover_sets(
        self, sets: ResponseSets, method: str = "calibrated", progress: Progress = ignore_progress
    ) -> list[Recovery]:
        return recovery.recover_sets(self, sets, method, progress)

    def check(
        self,
        responses: Any,
        expect: Mapping[str, float | str] | None = None,
        alpha: float = SIGNIFICANCE_LEVEL,
        progress: Progress = ignore_progress,
    ) -> list[Recovery]:
        """Test whether each set fits the study and the setting `expect`; see `Recovery.passed`."""
        return recovery.check_sets(self, responses, expect, alpha, progress)

    def validate(
        self, method: str = "calibrated", progress: Progress = ignore_progress
    ) -> Validation:
        return recovery.validate_method(self, method, progress)
