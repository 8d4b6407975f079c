"""The errors that callers are expected to handle."""

from collections.abc import Mapping
from string.templatelib import Template
from typing import Any

from mirror_core.runtime.notes import Note


class MirrorError(ValueError):
    """Bad input. The message names the cause and the next step.

    Takes the arguments of `Note`, or a finished `Note`.
    """

    def __init__(self, code: str, template: Template | None = None, /, **fields: Any) -> None:
        super().__init__(code if template is None else Note(code, template, **fields))

    @property
    def note(self) -> Note:
        return self.args[0]

    @property
    def code(self) -> str:
        return self.note.code

    @property
    def fields(self) -> Mapping[str, Any]:
        return self.note.fields


def summarize_error(error: BaseException) -> str:
    """Return the first line of another library's `error`, for use inside a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
