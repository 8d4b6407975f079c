"""Decode a file's bytes as text."""

import codecs
import io
import re

from mirror_core.io.sources import Upload
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note

_LEGACY_ENCODING = "windows-1252"
_EMPTY_TEXTS = (b"", codecs.BOM_UTF8)
_PREFIX_LENGTH = 4096
_OTHER_SCRIPT = re.compile(r"[À-ÿ][¡-ÿ]{5}")
"""Cyrillic or Chinese in a legacy encoding decodes as runs that no Western language has."""


def open_text(file: Upload) -> tuple[io.TextIOWrapper, tuple[Note, ...]]:
    """Return `file` as a text stream with its line endings unchanged, and notes on its encoding."""
    from bs4 import UnicodeDammit

    # UnicodeDammit reports an empty text as undecodable, and blank lines are ignored.
    data = b"\n" if file.data in _EMPTY_TEXTS else file.data
    decoded = UnicodeDammit(data, user_encodings=["utf-8", _LEGACY_ENCODING])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    prefix = text[:_PREFIX_LENGTH]
    # Binary data, and UTF-16 with no byte-order mark, decode as text that is full of NUL.
    is_binary = prefix.count("\0") > len(prefix) / 3 or decoded.contains_replacement_characters
    is_other_script = encoding == _LEGACY_ENCODING and _OTHER_SCRIPT.search(text) is not None
    if is_binary or is_other_script or not encoding.startswith(("utf", _LEGACY_ENCODING)):
        raise MirrorError(
            "unknown_encoding",
            t"{file.name} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
            t"Save it as UTF-8.",
        )
    data = data if encoding == "utf-8" else text.encode()
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
    note = Note("legacy_encoding", t"{file.name} is not UTF-8, and was read as Windows-1252.")
    return stream, (note,) if encoding == _LEGACY_ENCODING else ()
