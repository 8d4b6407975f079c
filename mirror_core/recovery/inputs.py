"""Conversion of new responses and expected settings to a study's prompts, vectors and names."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirror_core.dataset.conditions import drop_constants, match_level, parse_number
from mirror_core.dataset.design import Design
from mirror_core.dataset.responses import Columns, ResponseSets
from mirror_core.dataset.settings import Setting
from mirror_core.embedding import EmbedderIdentity, embed, require_source_model
from mirror_core.io import read_new_sets
from mirror_core.recovery.new_prompts import MIN_PROMPT_COUNT, infer_prompts
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option
from mirror_core.runtime.progress import Progress

_MAX_LISTED_PROMPTS = 3


def prepare_sets(
    source: Any,
    prompts: Sequence[str] | None,
    reference: ResponseSets,
    embedder: EmbedderIdentity | None,
    progress: Progress,
) -> ResponseSets:
    """Return sets with vectors from `embedder`, whose prompts begin with those of `reference`."""
    sets = _align_prompts(_read_source(source, prompts, reference.columns), reference)
    if sets.vectors is None:
        if embedder is None or sets.texts is None:
            raise MirrorError(
                "no_embedder",
                t"The study was built from your own vectors, so it cannot embed new text. Give "
                t"vectors from the same source, or fit again with {Option('model')} to name that "
                t"source.",
            )
        require_source_model(reference, embedder)
        sets = replace(sets, vectors=embed(sets.texts.tolist(), embedder, progress=progress))
    length, expected_length = sets.embedded.shape[1], reference.embedded.shape[1]
    if length != expected_length:
        raise MirrorError(
            "vector_length_mismatch",
            t"The new vectors have {length} numbers each and the study's have {expected_length}. "
            t"Use the embedding model that the study was built with.",
        )
    return infer_prompts(sets, reference) if sets.prompts == ("",) != reference.prompts else sets


def parse_expected_setting(
    reference: ResponseSets, design: Design, expect: Mapping[str, float | str | None]
) -> Setting:
    """Return `expect` under the design's names and types. Values must lie in the design."""
    setting: Setting = {}
    for name, value in drop_constants(reference, expect).items():
        if name in design.categories:
            levels = design.settings[name]
            setting[name] = levels[match_level(levels, name, value)].iloc[0]
            continue
        lower, upper = design.get_range(name)
        number = parse_number(name, value)
        if np.isnan(number) and design.settings[name].isna().any():
            setting[name] = None
            continue
        if not lower <= number <= upper:
            raise MirrorError(
                "expected_out_of_range",
                t"The study covers {name} from {lower:g} to {upper:g}, and {value} is outside "
                t"that. Expect a number in that range, or fit a study that covers it.",
            )
        setting[name] = number
    return setting


def _read_source(source: Any, prompts: Sequence[str] | None, columns: Columns) -> ResponseSets:
    if isinstance(source, ResponseSets):
        return source
    # Unlike Path.exists, os.path.exists accepts any text, such as a long response.
    if isinstance(source, str) and not os.path.exists(source):  # noqa: PTH110
        raise MirrorError(
            "file_not_found", t"No such file. To recover one response, pass it in a list."
        )
    if isinstance(source, pd.DataFrame | str | Path):
        return read_new_sets(source, columns)
    items = list(source)
    if not items:
        raise MirrorError("no_responses", t"There are no responses to recover. Give at least one.")
    if isinstance(items[0], Path):
        return read_new_sets(items, columns)
    if any(isinstance(item, str) for item in items):
        table, columns = pd.DataFrame({"text": items}), Columns(text="text")
    else:
        table = pd.DataFrame({"vectors": list(map(np.atleast_1d, items))})
        columns = Columns(vectors="vectors")
    if prompts is not None:
        if len(prompts) != len(items):
            raise MirrorError(
                "prompt_count_mismatch",
                t"There are {len(items)} responses and {len(prompts)} prompts. Give one for each.",
            )
        table, columns = table.assign(prompt=list(prompts)), replace(columns, prompt="prompt")
    return read_new_sets(table, columns)


def _align_prompts(sets: ResponseSets, reference: ResponseSets) -> ResponseSets:
    """Index the prompts as `reference` does, followed by new ones. Unlabelled sets stay so."""
    known_count = len(reference.prompts)
    if sets.prompts[:known_count] == reference.prompts and known_count >= MIN_PROMPT_COUNT:
        return sets
    if known_count == len(sets.prompts) == 1 and "" in reference.prompts + sets.prompts:
        return replace(sets, prompts=reference.prompts)
    known = set(reference.prompts)
    unknown = tuple(label for label in sets.prompts if label not in known)
    if unknown and known_count < MIN_PROMPT_COUNT:
        raise _build_prompt_error(unknown, reference)
    if unknown == sets.prompts == ("",):
        return sets
    labels = reference.prompts + unknown
    index_by_label = {label: index for index, label in enumerate(labels)}
    indices = np.array([index_by_label[label] for label in sets.prompts])
    return replace(sets, prompts=labels, prompt_index=indices[sets.prompt_index])


def _build_prompt_error(unknown: tuple[str, ...], reference: ResponseSets) -> MirrorError:
    prompt_count, required_count = len(reference.prompts), MIN_PROMPT_COUNT
    if unknown == ("",):
        return MirrorError(
            "prompt_required",
            t"The study has {prompt_count} prompts, so each new response must say which it "
            t"answers. Add a column {reference.columns.prompt!r}, or name one with "
            t"{Option('prompt')}. A study of at least {required_count} prompts needs neither.",
        )
    examples = ", ".join(repr(label[:60]) for label in unknown[:_MAX_LISTED_PROMPTS])
    return MirrorError(
        "unknown_prompts",
        t"The study never saw {len(unknown)} of these prompts ({examples}). To judge new prompts "
        t"it needs at least {required_count} of its own, and it has {prompt_count}. Leave them "
        t"out, or fit a study with more prompts.",
    )
