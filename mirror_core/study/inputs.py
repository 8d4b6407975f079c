"""Read the inputs of `fit`: tables, files and existing studies."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from mirror_core.dataset.filtering import select_rows
from mirror_core.dataset.responses import Columns, ResponseSets
from mirror_core.io import Table, Upload, propose_columns, read_sets, read_table
from mirror_core.io.column_names import NameHint, classify_name, find_column
from mirror_core.io.grouping import join_prompt_labels
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.text import format_names
from mirror_core.study.file_format import STUDY_SUFFIX, is_study_file
from mirror_core.study.loading import load
from mirror_core.study.merging import merge_sets
from mirror_core.study.options import convert_to_tuple
from mirror_core.study.study import Study


@dataclass(frozen=True, eq=False)
class FitInput:
    sets: ResponseSets
    """All rows. They lack vectors if any of them must still be embedded."""
    studies: tuple[Study, ...] = ()
    """The studies among the inputs, whose vectors and distances are reused."""
    has_new_rows: bool = True
    has_named_vectors: bool = True
    """Whether the caller chose any supplied vectors, as opposed to the reader or a study."""
    reuses_vectors: bool = True


def read_input(source: Any, where: Sequence[str] = (), **reading_options: Any) -> FitInput:
    """Read `source` with the keywords of `read_sets`, and keep the rows that meet `where`."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    opened = [_open_study(item) for item in items]
    studies = tuple(study for study in opened if study)
    others = [item for item, study in zip(items, opened, strict=True) if not study]
    parts = [study.responses for study in studies]
    for study in studies[1:]:
        _require_same_embedder(studies[0], study)
    if len(others) == 1 and isinstance(others[0], ResponseSets):
        parts.append(others[0])
    elif not studies:
        parts.append(read_sets(source, **reading_options))
    elif others:
        new_source = others[0] if len(others) == 1 else others
        parts.append(_read_additions(new_source, studies[0], **reading_options))
    elif given := [name for name, value in reading_options.items() if value not in (None, False)]:
        raise MirrorError(
            "option_needs_files",
            t"{Option(given[0])} says how to read files, and every input is a study. Leave it out, "
            t"or fit the original files.",
        )
    sets = select_rows(reduce(merge_sets, parts), convert_to_tuple(where))
    has_named_vectors = bool(reading_options.get("vectors")) or isinstance(source, ResponseSets)
    return FitInput(sets, studies, bool(others), has_named_vectors)


def _open_study(item: Any) -> Study | None:
    if isinstance(item, Study):
        return item
    if isinstance(item, Upload):
        return load(io.BytesIO(item.data)) if item.suffix == STUDY_SUFFIX else None
    if isinstance(item, str | os.PathLike):
        path = Path(item)
        if is_study_file(path) or (path.suffix == STUDY_SUFFIX and not path.is_dir()):
            return load(path)
    return None


def _require_same_embedder(first: Study, second: Study) -> None:
    if first.embedder != second.embedder:
        models = [
            f"{e.model} at {e.revision[:8]}" if (e := study.embedder) else "supplied vectors"
            for study in (first, second)
        ]
        raise MirrorError(
            "other_embedder",
            t"{first.name!r} uses {models[0]} and {second.name!r} uses {models[1]}, so their "
            t"vectors cannot be compared. Fit one again with the other's {Option('model')} and "
            t"{Option('prefix')}.",
        )


def _read_additions(
    source: Any, study: Study, split: str | None = None, **given: Any
) -> ResponseSets:
    """Read new rows with the study's column roles, except for those that are `given`."""
    sets, columns = study.responses, study.responses.columns
    table = source if isinstance(source, Table) else read_table(source, split=split)
    given = {name: value for name, value in given.items() if value not in (None, False)}
    # A wide table has its parameter only once its columns are stacked.
    if (stacked := propose_columns(table, text=given.get("text")).table).header_labels:
        table = stacked
        given.pop("text", None)
    available = list(dict.fromkeys([*table.records, *table.columns]))

    def find_columns(names: Sequence[str]) -> list[str]:
        return list(filter(None, (find_column(name, available) for name in names)))

    prompt_columns, missing = table.match_columns(given.get("prompt", columns.prompt) or "")
    missing += [name for name in sets.settings.columns if not find_columns([name])]
    if missing:
        raise MirrorError(
            "missing_columns",
            t"{table.title} lacks {format_names(missing)}, which the study has. Its columns are "
            t"{format_names(available, 30)}. Rename or add the columns, or fit it on its own.",
        )
    outcome_names = find_columns(list(sets.outcomes))
    has_vectors = bool(columns.vectors) or study.embedder is None
    options: dict[str, Any] = {
        "params": sorted(find_columns([*sets.settings, *sets.constants]), key=available.index),
        "text": "" if sets.texts is None else next(iter(find_columns([columns.text or ""])), None),
        "prompt": prompt_columns or None,
        "vectors": None if has_vectors else "",
        "outcomes": [name for name in outcome_names if not table.get_labels(name).is_unset.all()],
    } | given
    if "params" not in given:
        _require_no_other_parameter(table, options)
    keep_reasoning = options.pop("keep_reasoning", False) or columns.keep_reasoning
    new = read_sets(table, keep_reasoning=keep_reasoning, **options)
    if "params" not in given:
        _require_same_constants(columns, new.columns, table.title, options["params"])
    if new.vectors is None and study.embedder is None:
        raise MirrorError(
            "missing_vectors",
            t"The study was fitted on supplied vectors, and {table.title} has none. "
            t"Name their column with {Option('vectors')}.",
        )
    if prompt_columns and columns.prompt and new.prompts == ("",):
        # The reader drops the label of a file's only prompt.
        labels = join_prompt_labels(table, ",".join(prompt_columns), [])
        new = replace(new, prompts=new.prompts if labels is None else (labels[0],))
    spellings = {
        name.casefold(): name for name in (*sets.settings, *sets.constants, *sets.outcomes)
    }
    new = _rename_columns(new, spellings)
    # A constant that the new rows do not state is taken to hold for them too.
    unstated = {name: value for name, value in sets.constants.items() if name not in new.settings}
    return replace(new, constants=unstated | new.constants)


def _require_no_other_parameter(table: Table, options: dict[str, Any]) -> None:
    """Reject a column that looks like a parameter and splits the study's settings."""
    roles = {name: options[name] for name in ("text", "prompt", "vectors", "outcomes")}
    known = options["params"]
    proposed = propose_columns(table, **roles).columns.parameters

    def count_settings(names: Sequence[str]) -> int:
        return len(
            set(zip(*(table.get_labels(name).codes.tolist() for name in names), strict=True))
        )

    extra = [name for name in proposed if count_settings([*known, name]) > count_settings(known)]
    if extra:
        raise MirrorError(
            "other_parameters",
            t"{table.title} also varies {format_names(extra)}, which the study does not have. Fit "
            t"the original files together, or ignore it with {Option('params', ','.join(known))}.",
        )


def _require_same_constants(old: Columns, new: Columns, title: str, params: list[str]) -> None:
    """Reject another value of a constant column, and a request field that the study lacks."""
    if (expected := old.constant_checksums) is None:
        return
    # A study of several prompts takes new ones, so only its request fields are compared.
    prompt_names = () if old.prompt else expected
    names = [
        name
        for name, checksum in (new.constant_checksums or {}).items()
        if expected.get(name) != checksum
        and (name in prompt_names or classify_name(name) is NameHint.REQUEST)
    ]
    if names:
        raise MirrorError(
            "other_constants",
            t"{title} differs from the study's files in {format_names(names)}, which would pass "
            t"for an effect of the parameters. Fit the original files together, or ignore it "
            t"with {Option('params', ','.join(params))}.",
        )


def _rename_columns(sets: ResponseSets, spellings: dict[str, str]) -> ResponseSets:
    """Rename the parameters and outcomes whose case-folded names are keys of `spellings`."""

    def rename(name: str) -> str:
        return spellings.get(name.casefold(), name)

    def rename_keys[T](mapping: dict[str, T]) -> dict[str, T]:
        return {rename(name): value for name, value in mapping.items()}

    empty = sets.empty
    return replace(
        sets,
        settings=sets.settings.rename(columns=rename),
        outcomes=rename_keys(sets.outcomes),
        constants=rename_keys(sets.constants),
        empty=replace(
            empty,
            settings=empty.settings.rename(columns=rename),
            outcomes=rename_keys(empty.outcomes),
        ),
    )
