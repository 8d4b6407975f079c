"""Parse a column of labels as numbers, in any common notation, or as categories."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pyarrow as pa

from mirror_core.dataset.settings import UNSET_LABEL
from mirror_core.io import arrow_columns

MISSING_WORDS = frozenset(
    {"", "null", "none", "nan", "na", "n/a", "-", "default", "unset", UNSET_LABEL}
)
"""Spellings of one level: the parameter was not sent."""
_UNSET_WORDS = MISSING_WORDS | {"off", "disabled", "auto", "baseline"}
BOOLEAN_WORDS = {
    **dict.fromkeys(["true", "yes", "pass", "correct"], 1.0),
    **dict.fromkeys(["false", "no", "fail", "incorrect"], 0.0),
}
_MAX_NUMBER_LENGTH = 64
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)[$€£]?\s?(?P<digits>\d[\d.,]*|[.,]\d+)(?P<power>e[-+]?\d+)?\s?[%$€£]?",
    re.I | re.A,
)
_QUANTITY = re.compile(r"([-+]?\d[\d.,]*) ?([^\W\d_]{1,12}(?:/[^\W\d_]{1,12})?)")
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600}
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_LINE_END = re.compile(r"\r\n?")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column as its distinct cells, so that each is parsed once."""

    cell_index: np.ndarray
    """(N,) each row's index in `cells`."""
    cells: list[str]
    """Trimmed; empty for a blank."""
    decimal_comma: bool = False

    @classmethod
    def from_column(cls, column: pa.Array) -> Labels:
        return cls.from_encoded(*arrow_columns.encode_values(column))

    @classmethod
    def from_encoded(
        cls, cell_index: np.ndarray, values: pa.Array, decimal_comma: bool = False
    ) -> Labels:
        cells = [
            unicodedata.normalize("NFC", _LINE_END.sub("\n", cell.strip())) if cell else ""
            for cell in arrow_columns.cast_to_text(values).to_pylist()
        ]
        return cls(cell_index, cells, decimal_comma and arrow_columns.is_text(values.type))

    @cached_property
    def is_unset(self) -> np.ndarray:
        """Whether each of `cells` is blank, or a word such as 'default'."""
        return np.array([cell.casefold() in _UNSET_WORDS for cell in self.cells], bool)

    @cached_property
    def is_boolean(self) -> bool:
        words = {
            cell.casefold()
            for cell, is_unset in zip(self.cells, self.is_unset, strict=True)
            if not is_unset
        }
        return bool(words) and words <= BOOLEAN_WORDS.keys()

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each of `cells` as a number; NaN where it is none."""
        normalized = (
            unicodedata.normalize("NFKC", cell).replace("−", "-")
            if len(cell) < _MAX_NUMBER_LENGTH
            else ""
            for cell in self.cells
        )
        matches = [_NUMBER.fullmatch(_SPACED_THOUSANDS.sub("", cell)) for cell in normalized]
        mark = _infer_decimal_mark(
            [match["digits"] for match in matches if match], self.decimal_comma
        )
        return np.array([_parse_number(match, mark) if match else math.nan for match in matches])

    @cached_property
    def quantities(self) -> np.ndarray | None:
        """Each of `cells` as a number, if they have a unit as "12 ms" has; NaN where it is unset.

        Durations in several units are converted to the unit of the first.
        """
        indices = np.flatnonzero(~self.is_unset)
        cells = (self.cells[index] for index in indices)
        matches = list(takewhile(bool, map(_QUANTITY.fullmatch, cells)))
        if not 0 < len(matches) == len(indices):
            return None
        digits, units = zip(*(match.groups() for match in matches if match), strict=True)
        numbers = Labels(indices, list(digits), self.decimal_comma).numbers
        if len({unit.removesuffix("s") or unit for unit in units}) > 1:
            if not set(units) <= _SECONDS.keys():
                return None
            numbers = numbers * [_SECONDS[unit] for unit in units] / _SECONDS[units[0]]
        quantities = np.full(len(self.cells), np.nan)
        quantities[indices] = numbers
        return quantities

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the labels that are set are numbers."""
        counts = np.bincount(self.cell_index, minlength=len(self.cells))
        return bool(counts[~np.isnan(self.numbers)].sum() > counts[~self.is_unset].sum() / 2)

    @cached_property
    def categories(self) -> list[str]:
        """Each of `cells` as a name, under which 1, 1.0 and "1" are the same."""
        return [
            whole[1]
            if (whole := _WHOLE_NUMBER.fullmatch(cell))
            else cell.lower()
            if cell.lower() in ("true", "false")
            else cell or UNSET_LABEL
            for cell in self.cells
        ]

    @cached_property
    def values(self) -> list[float | str]:
        """Each of `cells` as a number, or else as a category."""
        if not self.is_numeric:
            return list(self.categories)
        pairs = zip(self.numbers.tolist(), self.categories, strict=True)
        return [category if math.isnan(number) else number for number, category in pairs]

    @cached_property
    def levels(self) -> list[float | str]:
        return list(dict.fromkeys(self.values))

    @cached_property
    def codes(self) -> np.ndarray:
        """(N,) each row's index in `levels`."""
        index = {level: code for code, level in enumerate(self.levels)}
        return np.array([index[value] for value in self.values], np.int64)[self.cell_index]

    @cached_property
    def imputed_codes(self) -> np.ndarray:
        """`codes`, with each mistyped label merged into the level of a neighbouring row.

        A mistyped label must not hide that its column is a parameter.
        """
        counts = np.bincount(self.codes)
        is_rare = counts <= max(1, np.median(counts[self.codes]) / 10)
        if self.is_numeric:
            is_rare &= [isinstance(level, str) for level in self.levels]
        valid = np.flatnonzero(~is_rare[self.codes])
        if not 0.9 * len(self.codes) <= len(valid) < len(self.codes) or (~is_rare).sum() < 2:
            return self.codes
        nearest = valid[np.searchsorted(valid, np.arange(len(self.codes))).clip(max=len(valid) - 1)]
        return np.unique(self.codes[nearest], return_inverse=True)[1]


def _infer_decimal_mark(numbers: list[str], decimal_comma: bool) -> str:
    """Return '.' or ',': the decimal mark that is consistent with all of `numbers`."""
    for number in numbers:
        if "." in number and "," in number:
            return max(".,", key=number.rindex)
    for mark, other in (",.", ".,"):
        marked = [number for number in numbers if mark in number]
        if any(number.count(mark) > 1 and _GROUPED[mark].fullmatch(number) for number in marked):
            return other
        if not all(map(_GROUPED[mark].fullmatch, marked)):
            return mark
    # Only forms such as 1,000 are left. Beside 500 that is a thousand.
    has_hundreds = any(number.isdigit() and len(number) == 3 for number in numbers)
    if any("," in number for number in numbers):
        return "," if decimal_comma and not has_hundreds else "."
    is_zero_padded = all(number.endswith("0") for number in numbers if "." in number)
    return "," if decimal_comma or (has_hundreds and is_zero_padded) else "."


def _parse_number(match: re.Match[str], decimal_mark: str) -> float:
    grouping = "," if decimal_mark == "." else "."
    whole, mark, fraction = match["digits"].partition(decimal_mark)
    if _GROUPED[grouping].fullmatch(whole):
        whole = whole.replace(grouping, "")
    digits = (whole + mark + fraction).replace(",", ".")
    if digits.count(".") > 1:
        return math.nan
    return _remove_rounding_error(float(match["sign"] + digits + (match["power"] or "")))


def _remove_rounding_error(number: float) -> float:
    """Round away the error of float64 arithmetic or of storage as float32."""
    if not math.isfinite(number):
        return math.nan
    if number.is_integer():
        return number + 0.0  # Turns -0 into 0.
    if abs(number) < 1e-15:
        return 0.0
    short = float(f"{number:.6g}")
    return short if float(np.float32(short)) == number else float(f"{number:.12g}")
