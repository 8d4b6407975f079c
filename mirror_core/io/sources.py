"""List the files in paths, directories, archives and uploads."""

import gzip
import io
import lzma
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd
import pyarrow as pa

from mirror_core.io.guards import check_byte_count, wrap_parse_errors
from mirror_core.runtime.errors import MirrorError

DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".eval"}
    | {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".npy", ".npz", ".gz", ".zip"}
)
TEXT_SUFFIXES = frozenset({".txt", ".md", ".log", ".out"})
"""Beside data files in a directory, a report or a log is skipped."""
_NOT_DATA = re.compile(
    r"(licen[cs]e|readme|notice|copying|changelog|requirements)(\W|$)|\.|~\$|__macosx$", re.I
)
_ZIP_ZSTANDARD = 93
# zipfile raises RuntimeError for encrypted members and ValueError for offsets out of range.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_MAX_ARCHIVE_DEPTH = 3


@dataclass(frozen=True)
class Upload:
    """A file held in memory."""

    name: str
    data: bytes = field(repr=False)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix


type File = str | os.PathLike[str] | Upload
type Source = File | pd.DataFrame | Sequence[File]


class Archive:
    """A zip file, read in memory: its members' names are never used as paths."""

    def __init__(self, file: Upload) -> None:
        self._file = file
        with wrap_parse_errors(file.name, "a zip file", _ZIP_ERRORS):
            self._zip = zipfile.ZipFile(io.BytesIO(file.data))
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        self.size = sum(member.file_size for member in members)
        check_byte_count(file.name, self.size)
        self.names = sorted({member.filename for member in members})

    def read(self, name: str) -> bytes:
        member = self._zip.getinfo(name)
        with wrap_parse_errors(self._file.name, "a zip file", _ZIP_ERRORS):
            if member.compress_type != _ZIP_ZSTANDARD:
                with self._zip.open(member) as stream:
                    return stream.read(member.file_size)
            # Inspect writes Zstandard members of several frames, and zipfile stops at the first.
            start = member.header_offset + 30
            start += sum(struct.unpack_from("<HH", self._file.data, start - 4))
            compressed = pa.BufferReader(self._file.data[start : start + member.compress_size])
            return pa.CompressedInputStream(compressed, "zstd").read(member.file_size)


class SourceWalker:
    """Yields each data file, decompressed, and records the names of the skipped files."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self._archive = ""
        self._unpacked_bytes = 0

    def iterate_files(self, given: Sequence[File]) -> Iterator[Upload]:
        uploads = [item for item in given if isinstance(item, Upload)]
        paths = [Path(item).expanduser() for item in given if not isinstance(item, Upload)]
        try:
            for file in self._list_files(uploads, paths):
                self._archive, self._unpacked_bytes = file.name, 0
                yield from self._unpack(file, depth=0)
        except OSError as error:
            raise MirrorError(
                "cannot_open", t"Could not open {error.filename}: {error.strerror}. Check the path."
            ) from error

    def _list_files(self, uploads: list[Upload], paths: list[Path]) -> Iterator[Upload]:
        # A shell pattern such as results/* also names the licence and the README.
        has_several_inputs = len(uploads) + len(paths) > 1
        for upload in sorted(uploads, key=lambda upload: upload.name):
            if not (has_several_inputs and self._skip_if_not_data(upload.name)):
                check_byte_count(upload.name, len(upload.data))
                yield upload
        file_paths: set[Path] = set()
        for path in paths:
            if path.is_dir():
                files = {
                    file.relative_to(path).as_posix(): file
                    for file in sorted(path.rglob("*"))
                    if file.is_file()
                }
                file_paths.update(files[name] for name in self._select_data_files(list(files)))
            elif not (has_several_inputs and path.exists() and self._skip_if_not_data(path.name)):
                file_paths.add(path)
        for name, path in _name_relative_paths(file_paths):
            check_byte_count(name, path.stat().st_size)
            yield Upload(name, path.read_bytes())

    def _select_data_files(self, names: list[str]) -> list[str]:
        """Select among the members of a directory or an archive, and record the others."""
        selected = _filter_names(names, DATA_SUFFIXES) or _filter_names(names, TEXT_SUFFIXES)
        self.skipped += sorted(set(names).difference(selected))
        return selected

    def _skip_if_not_data(self, name: str) -> bool:
        if is_skipped := _is_auxiliary(name):
            self.skipped.append(name)
        return is_skipped

    def _unpack(self, file: Upload, depth: int) -> Iterator[Upload]:
        if depth > _MAX_ARCHIVE_DEPTH:
            raise MirrorError(
                "archive_too_deep", t"{file.name} is nested in too many archives. Unpack it first."
            )
        if file.data.startswith(b"\x1f\x8b"):
            with wrap_parse_errors(file.name, "a gzip file", (OSError, EOFError, zlib.error)):
                data = self._read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(file.data)))
            yield from self._unpack(Upload(file.name, data), depth + 1)
        elif file.suffix == ".zip":
            archive = Archive(file)
            self._count_bytes(archive.size)
            if "header.json" in archive.names and "summaries.json" in archive.names:
                yield file  # An Inspect log under another name.
                return
            for name in self._select_data_files(archive.names):
                member = Upload(f"{file.name}/{name}", archive.read(name))
                yield from self._unpack(member, depth + 1)
        else:
            yield file

    def _read_within_limit(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        # Measure first, so that a file past the limit is refused without being held.
        while chunk := stream.read(1 << 22):
            self._count_bytes(len(chunk))
        stream.seek(0)
        return stream.read()

    def _count_bytes(self, size: int) -> None:
        self._unpacked_bytes += size
        check_byte_count(self._archive, self._unpacked_bytes)


def _is_auxiliary(name: str) -> bool:
    return any(_NOT_DATA.match(part) for part in PurePosixPath(name).parts if part != "..")


def _filter_names(names: list[str], suffixes: frozenset[str]) -> list[str]:
    return [
        name
        for name in names
        if PurePosixPath(name).suffix.lower() in suffixes and not _is_auxiliary(name)
    ]


def _name_relative_paths(paths: set[Path]) -> list[tuple[str, Path]]:
    """Name each of `paths` once, relative to their common directory."""
    absolute_paths = {Path(os.path.normpath(path.absolute())): path for path in paths}
    directories = [path.parent.parts for path in absolute_paths]
    common_depth = len(os.path.commonprefix(directories))
    return sorted(
        ("/".join(path.parts[common_depth:]), given) for path, given in absolute_paths.items()
    )
