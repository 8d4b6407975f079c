"""What the commands print: results on standard output, all else on standard error."""

import json
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from mirror_core.runtime.notes import Note, Option, render_message
from mirror_core.runtime.progress import Progress
from mirror_core.runtime.text import escape_control_characters

if TYPE_CHECKING:
    import pandas as pd


def print_text(text: str, *, err: bool = False) -> None:
    """Print `text` with its terminal control characters escaped."""
    click.echo(escape_control_characters(text), err=err)


def format_flag(option: Option) -> str:
    """Name `option` as it is typed on the command line."""
    flag = "--" + option.name.replace("_", "-")
    return flag if option.value is None else f"{flag} {shlex.quote(option.value)}"


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print_text(f"Note: {render_message(note, format_flag)}", err=True)


@contextmanager
def show_progress_bars() -> Iterator[Progress]:
    """Yield a progress callback that draws one bar per stage."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}

    def close_bars() -> None:
        while bars:
            bars.popitem()[1].close()

    def update_bar(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            close_bars()
            bars[stage] = tqdm(desc=stage, total=total, delay=0.5, mininterval=0.5, unit="")
        bars[stage].total = total
        bars[stage].update(done - bars[stage].n)

    try:
        yield update_bar
    finally:
        close_bars()


def print_json(result: dict[str, Any]) -> None:
    click.echo(json.dumps(_prepare_json(result), indent=2, allow_nan=False))


def _prepare_json(value: Any) -> Any:
    """Return a JSON value in which notes name their options as flags, and unset levels are null."""
    from mirror_core.dataset.settings import UNSET_LABEL

    match value:
        case dict():
            return {key: _prepare_json(item) for key, item in value.items()}
        case list() | tuple():
            return [_prepare_json(item) for item in value]
        case Note():
            return value.render(format_flag)
        case str() if value == UNSET_LABEL:
            return None
    return value


def print_table(rows: list[dict[str, Any]] | pd.DataFrame) -> None:
    import pandas as pd

    print_text(pd.DataFrame(rows).to_string(index=False, float_format=_format_number, na_rep="-"))


def _format_number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
