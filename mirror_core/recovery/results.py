"""The interface of the recovery methods, and the results of recovery and validation."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.settings import Setting, replace_nan_with_none
from mirror_core.runtime.result_registry import register_result

METHODS = {"calibrated": "Calibrated", "mirror": "Algorithm 2"}
MIN_RESPONSES_FOR_VERDICT = 5
type Misfit = Literal["content", "mixture", "empty", "off_design", "unrelated"]
type Verdict = Literal["fits", "fits_no_setting", "too_little_data"]


@dataclass(frozen=True, eq=False)
class Region:
    """The posterior sample of settings, from which a likelihood region is drawn."""

    settings: pd.DataFrame
    plausibility: np.ndarray
    """Each setting's likelihood over the maximum likelihood."""
    threshold: float
    """The plausibility that bounds the 95% region."""


@register_result
@dataclass(frozen=True, eq=False)
class Recovery:
    """The estimate for one set. Algorithm 2 gives no intervals, verdict or region."""

    method: str
    n: int
    estimate: Setting
    group: Setting = field(default_factory=dict)
    interval: dict[str, tuple[float, float]] | None = None
    probabilities: dict[str, dict[str, float]] | None = None
    verdict: Verdict | None = None
    fit_p_value: float | None = None
    unrevealed: tuple[str, ...] = ()
    """Parameters that the responses do not identify."""
    worst: tuple[str, ...] = ()
    """Under `fits_no_setting`, the responses that fit worst."""
    region: Region | None = None
    coordinates: np.ndarray | None = None
    """From Algorithm 2, the set's own coordinates on the study's mirror (at least three)."""
    passed: bool | None = None
    """From `check`; None with too little data."""
    expected_p_value: float | None = None
    notes: tuple[str, ...] = ()
    misfit: Misfit | None = None
    """Under `fits_no_setting`, the test that rejected the set."""
    empty_count: int = 0
    """Empty or failed responses, which `n` does not count."""

    def to_json(self) -> dict[str, Any]:
        keys = "group", "n", "estimate", "interval", "probabilities", "verdict", "fit_p_value"
        details = "misfit", "empty_count", "unrevealed", "worst", "notes"
        return {key: getattr(self, key) for key in keys + details}


class Estimator(Protocol):
    """A recovery method, fitted to a study."""

    def recover(self, responses: ResponseSets) -> Recovery:
        """Estimate the setting of one embedded set that has the study's prompt indices."""


@register_result
@dataclass(frozen=True, eq=False)
class Validation:
    """Each set recovered by a fit that excludes it; `group` holds its true setting."""

    method: str
    sets: tuple[Recovery, ...]
    rmse: dict[str, float]
    """Numeric parameters, in their own units."""
    relative_rmse: dict[str, float]
    """The same as a share of the range, on the log scale where a parameter has one."""
    coverage: dict[str, float] | None
    accuracy: dict[str, float]
    """Categorical parameters: the share of sets classified correctly."""
    half_widths: dict[int, dict[str, float]] = field(default_factory=dict)
    """Mean half-width of the intervals by number of responses, as a share of the range."""
    notes: tuple[str, ...] = ()
    unrecoverable: tuple[str, ...] = ()
    """Parameters whose estimates do no better than guessing."""
    new_prompts: Validation | None = None
    """The summary for prompts that were held out of the fit; None if there are too few."""
    left_out_detection: dict[str, float] = field(default_factory=dict)
    """Categorical parameters: the share of sets rejected when their level is left out."""

    def find_setting_rows(self, settings: pd.DataFrame) -> list[int]:
        """Each set's row in the study's table of settings."""
        keys = replace_nan_with_none(settings).itertuples(False, None)
        rows = {key: row for row, key in enumerate(keys)}
        return [rows[tuple(recovery.group.values())] for recovery in self.sets]

    def to_json(self) -> dict[str, Any]:
        keys = "method", "rmse", "relative_rmse", "coverage", "accuracy", "half_widths", "notes"
        sets = [recovery.to_json() for recovery in self.sets]
        record = {key: getattr(self, key) for key in (*keys, "unrecoverable", "left_out_detection")}
        return record | {
            "new_prompts": self.new_prompts and self.new_prompts.to_json(),
            "sets": sets,
        }
