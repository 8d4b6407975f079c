"""Write a study as one file: an uncompressed zip of JSON, Parquet and .npy members."""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mirror_core.dataset.responses import EmptyResponses, ResponseSets
from mirror_core.dataset.settings import replace_nan_with_none
from mirror_core.runtime.notes import convert_to_note
from mirror_core.runtime.paths import write_atomically
from mirror_core.study.data import StudyData
from mirror_core.study.file_format import BLOCK_DISTANCES_DIRECTORY, FORMAT_NAME, FORMAT_VERSION
from mirror_core.study.stored_results import write_array, write_results


def save_study(study: StudyData, path: str | Path) -> None:
    """Replace `path` atomically, so that a failure leaves the previous file."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write_study(study, file)


def write_study(study: StudyData, file: IO[bytes]) -> None:
    sets, prompt_distances = study.responses, study.setting_distances.prompts
    columns = asdict(sets.columns) | {"outcomes": list(sets.outcomes)}
    constant_checksums = columns.pop("constant_checksums")
    manifest = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "name": study.name,
        "settings": _encode_settings(sets.settings),
        "prompts": sets.prompts,
        "columns": columns,
        "notes": sets.notes,
        "coded_notes": [convert_to_note(note).to_json() for note in sets.notes],
        "embedder": asdict(study.embedder) if study.embedder else None,
        "distance": study.distance_config.metric,
        "bandwidth": study.distance_config.bandwidth,
        "sample_sizes": [prompt.size for prompt in prompt_distances],
        "choices": asdict(study.choices),
        "presentation": asdict(study.presentation),
        "decision": asdict(study.decision),
        "flipped_axes": study.flipped_axes,
        "constants": sets.constants,
        "empty_count": len(sets.empty),
        "empty_settings": _encode_settings(sets.empty.settings),
        "empty_prompts": sets.empty.prompts,
    }
    if constant_checksums is not None:
        manifest["constant_checksums"] = constant_checksums
    table = _tabulate_rows(sets, sets.outcomes)
    if sets.texts is not None:
        table["text"] = pa.array(sets.texts, pa.large_string())
    squared = np.concatenate([prompt.squared.ravel() for prompt in prompt_distances])
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("study.json", json.dumps(manifest, default=np.generic.item))
        _write_table(archive, "responses.parquet", table)
        if len(sets.empty):
            _write_table(archive, "empty.parquet", _tabulate_rows(sets.empty, sets.outcomes))
        write_array(archive, "vectors.npy", sets.embedded)
        write_array(archive, "squared_distances.npy", squared)
        for name, array in study.distance_config.memory.to_arrays().items():
            write_array(archive, f"{BLOCK_DISTANCES_DIRECTORY}{name}.npy", array)
        write_results(archive, study.cache)


def _encode_settings(settings: pd.DataFrame) -> dict[str, list[Any]]:
    return replace_nan_with_none(settings).to_dict("list")


def _tabulate_rows(rows: ResponseSets | EmptyResponses, outcomes: Iterable[str]) -> dict[str, Any]:
    """Outcome columns are numbered, since an outcome may have the name of another column."""
    return {"setting": rows.set_index, "prompt": rows.prompt_index} | {
        f"outcome_{index}": rows.outcomes[name] for index, name in enumerate(outcomes)
    }


def _write_table(archive: zipfile.ZipFile, member_name: str, columns: dict[str, Any]) -> None:
    with archive.open(member_name, "w", force_zip64=True) as member:
        pq.write_table(pa.table(columns), member)
