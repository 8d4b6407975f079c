"""Read and validate a study file. No member is unpickled or executed."""

import json
import lzma
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mirror_core.dataset.limits import MAX_RESPONSES, MAX_SETTINGS
from mirror_core.dataset.responses import Columns, EmptyResponses, Outcomes, ResponseSets
from mirror_core.distances import METRIC_LABELS
from mirror_core.distances.config import DistanceConfig
from mirror_core.distances.memory import DistanceMemory
from mirror_core.distances.prompt_pooling import PromptDistances
from mirror_core.distances.setting_distances import SettingDistances
from mirror_core.embedding import EmbedderIdentity
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, convert_to_note
from mirror_core.study.file_format import BLOCK_DISTANCES_DIRECTORY, FORMAT_NAME, FORMAT_VERSION
from mirror_core.study.options import Choices, Decision
from mirror_core.study.presentation import Presentation
from mirror_core.study.stored_results import read_array, read_results
from mirror_core.study.study import Study

type StudySource = str | Path | IO[bytes]

# Studies are written uncompressed; this admits one that was recompressed with a zip tool.
_MAX_COMPRESSION_RATIO = 100
# What zipfile, pyarrow, NumPy and the constructors raise on corrupt members.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tokenize.TokenError,
    SyntaxError,
    pa.ArrowException,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def load(source: StudySource) -> Study:
    """Open a study. Neither its embedding model nor the network is needed."""
    with _open_archive(source) as (archive, manifest):
        sets = _read_responses(archive, manifest)
        embedder = manifest["embedder"]
        study = Study(
            str(manifest["name"]),
            sets,
            EmbedderIdentity(**embedder) if embedder else None,
            DistanceConfig(
                manifest["distance"], manifest["bandwidth"], memory=_read_block_distances(archive)
            ),
            _read_distances(archive, manifest, sets),
            Choices(**manifest["choices"]),
            read_results(archive),
            Presentation(**manifest.get("presentation", {})),
            Decision(**manifest.get("decision", {})),
            tuple(map(int, manifest.get("flipped_axes", ()))),
        )
        study.choices.require_valid(study.design)
        return study


def read_manifest(source: StudySource) -> dict[str, Any]:
    """Return study.json (name, settings, choices...) without reading the other members."""
    with _open_archive(source) as (_, manifest):
        return manifest


@contextmanager
def _open_archive(source: StudySource) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the archive and its manifest, and report errors in the block as file corruption."""
    path = str(source) if isinstance(source, str | Path) else "The file"
    if isinstance(source, str | Path) and not Path(source).is_file():
        raise MirrorError(
            "study_not_found", t"There is no study file at {path}. Create one with `mirror fit`."
        )
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            compressed_size = sum(member.compress_size for member in members)
            uncompressed_size = sum(member.file_size for member in members)
            if uncompressed_size > _MAX_COMPRESSION_RATIO * compressed_size:
                raise ValueError(f"its compression ratio exceeds {_MAX_COMPRESSION_RATIO}")
            manifest = json.loads(archive.read("study.json"))
            if manifest["format"] != FORMAT_NAME:
                raise ValueError(f"its format is not {FORMAT_NAME}")
            if (version := manifest["version"]) <= FORMAT_VERSION:
                yield archive, manifest
                return
    except _CORRUPTION_ERRORS as error:
        raise MirrorError(
            "study_damaged",
            t"{path} is not a study, or is damaged ({error}). Restore it from a copy, "
            t"or fit the responses again.",
        ) from error
    raise MirrorError(
        "study_format_too_new",
        t"This study is in format {version}, and this Response Mirror reads up to format "
        t"{FORMAT_VERSION}. Upgrade to open it.",
    )


def _read_responses(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> ResponseSets:
    settings = _decode_settings(manifest["settings"])
    if not 2 <= len(settings) <= MAX_SETTINGS:
        raise ValueError("its number of settings is outside the limits")
    table = _read_table(archive, "responses.parquet")
    roles: dict[str, Any] = {
        role: tuple(names) if isinstance(names, list) else names
        for role, names in manifest["columns"].items()
    }
    columns = Columns(**roles, constant_checksums=manifest.get("constant_checksums"))
    sets = ResponseSets(
        settings,
        table["setting"].to_numpy(),
        table["prompt"].to_numpy(),
        tuple(manifest["prompts"]),
        table["text"].to_numpy() if "text" in table.column_names else None,
        read_array(archive, "vectors.npy"),
        columns,
        _read_notes(manifest),
        _get_outcomes(table, columns),
        _read_empty_responses(archive, manifest, columns),
        dict(manifest.get("constants", {})),
    )
    is_sorted = (np.diff(sets.set_index * len(sets.prompts) + sets.prompt_index) >= 0).all()
    shapes_match = len(sets.counts) == len(sets) and sets.embedded.shape[:-1] == (len(table),)
    if not (is_sorted and shapes_match and sets.counts.all() and np.isfinite(sets.embedded).all()):
        raise ValueError("its responses, vectors and settings do not match")
    for indices, count in (
        (sets.empty.set_index, len(sets.all_settings)),
        (sets.empty.prompt_index, len(sets.prompts) + len(sets.empty.prompts)),
    ):
        if ((indices < 0) | (indices >= count)).any():
            raise ValueError("its empty responses and settings do not match")
    return sets


def _read_empty_responses(
    archive: zipfile.ZipFile, manifest: dict[str, Any], columns: Columns
) -> EmptyResponses:
    if not manifest.get("empty_count"):
        return EmptyResponses(outcomes={name: np.zeros(0) for name in columns.outcomes})
    table = _read_table(archive, "empty.parquet")
    return EmptyResponses(
        table["setting"].to_numpy(),
        table["prompt"].to_numpy(),
        _get_outcomes(table, columns),
        _decode_settings(manifest["empty_settings"]),
        tuple(manifest["empty_prompts"]),
    )


def _read_table(archive: zipfile.ZipFile, member_name: str) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(archive.read(member_name)))
    if file.metadata.num_rows > MAX_RESPONSES:
        raise ValueError(f"it has more than {MAX_RESPONSES:,} responses")
    return file.read()


def _get_outcomes(table: pa.Table, columns: Columns) -> Outcomes:
    return {
        name: table[f"outcome_{index}"].to_numpy().astype(float)
        for index, name in enumerate(columns.outcomes)
    }


def _decode_settings(columns: dict[str, list[Any]]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: [np.nan if v is None else v for v in values] for name, values in columns.items()}
    )


def _read_notes(manifest: dict[str, Any]) -> tuple[Note, ...]:
    if "coded_notes" in manifest:
        return tuple(map(Note.from_json, manifest["coded_notes"]))
    return tuple(map(convert_to_note, manifest["notes"]))


def _read_distances(
    archive: zipfile.ZipFile, manifest: dict[str, Any], sets: ResponseSets
) -> SettingDistances:
    squared = read_array(archive, "squared_distances.npy")
    if (
        not np.isfinite(squared).all()
        or squared.min() < 0
        or manifest["distance"] not in METRIC_LABELS
    ):
        raise ValueError("its distances are not valid")
    matrices = np.split(squared, np.cumsum([len(cells) ** 2 for cells in sets.cells])[:-1])
    prompts = tuple(
        PromptDistances(np.array(list(cells)), matrix.reshape(len(cells), len(cells)), int(size))
        for cells, matrix, size in zip(sets.cells, matrices, manifest["sample_sizes"], strict=True)
    )
    return SettingDistances(prompts, len(sets))


def _read_block_distances(archive: zipfile.ZipFile) -> DistanceMemory:
    arrays = {
        PurePosixPath(name).stem: read_array(archive, name)
        for name in archive.namelist()
        if name.startswith(BLOCK_DISTANCES_DIRECTORY) and name.endswith(".npy")
    }
    return DistanceMemory.from_arrays(arrays) if arrays else DistanceMemory()
