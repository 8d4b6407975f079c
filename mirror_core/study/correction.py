"""Read a study's own rows again with other roles or labels, reusing its vectors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from mirror_core.dataset.responses import ResponseSets
from mirror_core.dataset.rows import ResponseRows, get_row_indices
from mirror_core.dataset.settings import UNSET_LABEL, format_exact_value, format_setting
from mirror_core.io import Table
from mirror_core.runtime.progress import Progress, ignore_progress
from mirror_core.study.measuring import replace_responses
from mirror_core.study.options import Decision
from mirror_core.study.study import Study


def tabulate_responses(sets: ResponseSets) -> tuple[Table, dict[str, Any]]:
    """Return the rows of `sets` as a table, and the `read_sets` keywords that reproduce `sets`.

    Each setting is one file of the table, so `Table.with_file_labels` relabels the settings.
    """
    rows, (set_index, _) = ResponseRows.from_sets(sets), get_row_indices(sets)
    first_rows = np.unique(set_index, return_index=True)[1]
    roles: dict[str, Any] = {"text": "", "prompt": "", "vectors": ""}
    records = {}
    if rows.texts is not None:
        roles["text"] = sets.columns.text or "text"
        records[roles["text"]] = pa.array(rows.texts, pa.large_string())
    if sets.columns.prompt or len(sets.prompts) > 1:
        roles["prompt"] = sets.columns.prompt or "prompt"
        records[roles["prompt"]] = pa.array(rows.prompts, pa.large_string())
    if _has_own_vectors(sets):
        roles["vectors"] = sets.columns.vectors or "vectors"
        vectors = pa.FixedSizeListArray.from_arrays(sets.embedded.ravel(), sets.embedded.shape[1])
        records[roles["vectors"]] = vectors.take(pa.array(np.arange(len(rows)), mask=rows.is_empty))
    records |= {name: pa.array(values, from_pandas=True) for name, values in rows.outcomes.items()}
    table = Table(
        records=records,
        files=tuple(
            f"{index + 1}: {format_setting(sets.get_setting(index))}"
            for index in range(len(first_rows))
        ),
        file_index=set_index,
        positions=np.arange(1, len(rows) + 1),
        units=("response",) * len(first_rows),
        name_labels={
            name: list(map(_format_label, column.iloc[first_rows]))
            for name, column in rows.labels.items()
        },
    )
    return table, roles | {"params": list(rows.labels), "outcomes": list(rows.outcomes)}


def correct_study(study: Study, sets: ResponseSets, progress: Progress = ignore_progress) -> Study:
    """Return `study` for `sets`, which were read from its table. Nothing is embedded."""
    original = study.responses
    if sets.vectors is None and sets.texts is not None and original.texts is not None:
        row_by_text = {text: row for row, text in enumerate(original.texts)}
        sets = replace(sets, vectors=original.embedded[[row_by_text[text] for text in sets.texts]])
    columns = replace(
        sets.columns,
        keep_reasoning=original.columns.keep_reasoning,
        constant_checksums=original.columns.constant_checksums,
    )
    corrected = replace_responses(study, replace(sets, columns=columns), progress)
    # The decision names settings and outcomes by their previous labels.
    return replace(corrected, decision=Decision())


def _has_own_vectors(sets: ResponseSets) -> bool:
    return sets.texts is None or sets.columns.vectors is not None


def _format_label(value: float | str) -> str:
    label = format_exact_value(value)
    return "" if label == UNSET_LABEL else label
