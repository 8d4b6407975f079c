"""The order and the text of settings and their levels."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

type Setting = dict[str, float | str | None]

UNSET_LABEL = "(unset)"
"""An unset parameter in text, and its level in a categorical column. A numeric column has NaN."""
_NUMBER_PATTERN = re.compile(r"(\d+(?:\.\d+)?)")


def sort_naturally(labels: Iterable[str]) -> list[str]:
    """Sort `labels` with their numbers by value, so that "gpt-2" precedes "gpt-10"."""

    def compute_key(label: str) -> tuple[list[str | float], str]:
        parts = _NUMBER_PATTERN.split(label)
        return [float(part) if index % 2 else part for index, part in enumerate(parts)], label

    return sorted(labels, key=compute_key)


def rank_settings(labels: pd.DataFrame) -> np.ndarray:
    """Return each row's rank among the distinct rows of `labels`, with NaN last."""
    ranks = np.zeros(len(labels), dtype=np.int64)
    for _, column in labels.items():
        codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
        if not pd.api.types.is_numeric_dtype(column):
            order = {level: rank for rank, level in enumerate(sort_naturally(map(str, levels)))}
            codes = np.array([order[str(level)] for level in levels], dtype=np.int64)[codes]
        ranks = pd.factorize(ranks * len(levels) + codes, sort=True)[0]
    return ranks


def format_setting(setting: Setting) -> str:
    """Format `setting` as text, such as 'temperature = 0.7, model = small'."""
    return ", ".join(f"{name} = {format_value(value)}" for name, value in setting.items())


def format_value(value: float | str | None) -> str:
    """Format a level to six significant digits, or in full if it is whole, as 20240101 is."""
    if value is None or value != value:
        return UNSET_LABEL
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.15g}" if float(value).is_integer() else f"{value:g}"


def format_exact_value(value: float | str | None) -> str:
    """Format a level so that reading the text gives the same level."""
    return f"{value:.15g}" if isinstance(value, float) and value == value else format_value(value)


def replace_nan_with_none(settings: pd.DataFrame) -> pd.DataFrame:
    """Return `settings` as Python objects, with None for each unset numeric parameter."""
    return settings.astype(object).where(settings.notna(), None)
