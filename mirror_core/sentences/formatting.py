"""Formatting of numbers, durations, lists and labels for sentences."""

from collections.abc import Sequence

from mirror_core.sentences.naming import format_setting_name
from mirror_core.study.study import Study


def round_significant(value: float | str) -> float | str:
    """Round to three significant digits, or to an integer from 100 up. Labels are unchanged."""
    if isinstance(value, str):
        return value
    return float(round(value) if abs(value) >= 100 else f"{value:.3g}")


def format_share(share: float) -> str:
    return f"{100 * share:.3g}%"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 5400:
        return f"about {round(seconds / 60)} minutes"
    return f"about {round(seconds / 3600)} hours"


def format_list(items: Sequence[str]) -> str:
    """Join `items` as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def parenthesize_setting(study: Study, setting: int) -> str:
    return f"({format_setting_name(study, setting)})"
