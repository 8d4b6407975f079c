"""Redacted copies of a study, so that nothing derived from them can leak private text."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from mirror_core.dataset.conditions import (
    format_condition,
    match_level,
    parse_condition,
    tabulate_parameters,
)
from mirror_core.dataset.responses import ResponseSets
from mirror_core.inference.effects import Effects
from mirror_core.report.labels import (
    LabelMaps,
    is_free_text,
    map_labels,
    number_labels,
    relabel_constants,
    strip_directories,
)
from mirror_core.runtime.memo import Memo, memoize
from mirror_core.runtime.notes import Note
from mirror_core.runtime.text import format_count
from mirror_core.study import statistics
from mirror_core.study.decision import resolve_decision
from mirror_core.study.options import Decision
from mirror_core.study.study import Study

# The results of these modules are numbers, or inputs to other statistics. None is shown as text.
_STATISTICS_MODULES = (
    "mirror_core.study.",
    "mirror_core.explore.groups",
    "mirror_core.explore.outliers",
    "mirror_core.explore.pair_tests",
)


def relabel_study(study: Study, include_text: bool, show_labels: Collection[str] = ()) -> Study:
    """Return `study` with the category labels that an export may show. It keeps the responses.

    If any label changes, results that could hold one are computed again from the new labels.
    """
    label_maps = map_labels(study, include_text, show_labels)
    changes = tuple(
        (name, old, new)
        for name, labels in label_maps.items()
        for old, new in labels.items()
        if old != new
    )
    sets = study.responses
    constants = relabel_constants(sets.constants, include_text)
    if not changes and constants == sets.constants:
        return study
    empty = replace(sets.empty, settings=_relabel_table(sets.empty.settings, label_maps))
    settings = _relabel_table(sets.settings, label_maps)
    relabelled = replace(sets, settings=settings, empty=empty, constants=constants)
    return replace(
        study,
        responses=relabelled,
        decision=_relabel_decision(study, relabelled),
        cache=_get_relabelled_cache(study, changes) if changes else study.cache,
    )


def redact_study(study: Study, include_text: bool) -> Study:
    """Copy `study` without local paths and, unless `include_text`, without responses or prompts.

    Statistics that need the text, such as validation, must be computed beforehand.
    """
    sets, embedder = study.responses, study.embedder
    if include_text:
        notes = tuple(Note(note.code, t"{strip_directories(note)}") for note in sets.notes)
        sets, cache = replace(sets, notes=notes), study.cache
    else:
        count = len(sets.prompts)
        prompts = tuple(number_labels("Prompt", count + len(sets.empty.prompts)))
        prompt_map = dict(zip(sets.prompts, prompts, strict=False))
        notes = tuple(filter(None, (_redact_note(study, note) for note in sets.notes)))
        empty = replace(sets.empty, prompts=prompts[count:])
        sets = replace(
            sets, texts=None, prompts=prompts[:count], notes=notes, empty=empty, constants={}
        )
        cache = Memo(
            {
                key: _rename_prompts(result, prompt_map)
                for key, result in list(study.cache.entries.items())
                if key.function.startswith(_STATISTICS_MODULES)
            }
        )
    return replace(
        study,
        name=strip_directories(study.name),
        responses=sets,
        embedder=embedder and replace(embedder, model=strip_directories(embedder.model)),
        cache=cache,
    )


@memoize()
def _get_relabelled_cache(study: Study, changes: Hashable) -> Memo:
    """Start with the slow results that depend on no label."""
    functions = statistics.get_scaling, statistics.compute_blocks, statistics.compute_noise_floor
    return Memo({f.get_key(study): f(study) for f in functions if f.is_cached(study)})


def _relabel_table(settings: pd.DataFrame, label_maps: LabelMaps) -> pd.DataFrame:
    names = [name for name in label_maps if name in settings]
    return settings.assign(**{name: settings[name].replace(label_maps[name]) for name in names})


def _relabel_decision(study: Study, relabelled: ResponseSets) -> Decision:
    """Return the parts of `study.decision` that apply to `study`, in the labels of `relabelled`."""
    decision = resolve_decision(study)
    old, new = tabulate_parameters(study.responses), tabulate_parameters(relabelled)
    changed_names = [name for name in old if not old[name].equals(new[name])]
    baseline = None
    if study.decision.baseline and decision.baseline:
        baseline = {
            name: new[name][match_level(old[name], name, value)].iloc[0]
            if name in changed_names
            else value
            for name, value in decision.baseline.items()
        }
    conditions = []
    for text in decision.require:
        condition = parse_condition(text, [*old, *study.outcomes])
        if (name := condition.name) in changed_names:
            labels = new[name][condition.evaluate(old[name])].unique()
            operator, labels = ("=", labels) if len(labels) else ("!=", new[name].unique())
            text = format_condition(name, operator, labels)
        conditions.append(text)
    return replace(decision, baseline=baseline, require=tuple(conditions))


def _redact_note(study: Study, note: Note) -> Note | None:
    """The reader's notes can quote any cell of a file, so only counts and safe filters remain."""
    if note.code == "empty_responses":
        count = format_count(note.fields["response_count"], "empty or failed response")
        return Note(note.code, t"Left out {count}.")
    if note.code != "rows_selected":
        return None
    conditions = [text.split(" ", 2) for text in note.fields["description"].split(" and ")]
    if all(
        len(parts) == 3
        and parts[0] != study.responses.columns.prompt
        and not is_free_text(parts[0], parts[2])
        for parts in conditions
    ):
        return Note(note.code, t"{strip_directories(note)}")
    return Note(note.code, t"A filter kept {note.fields['kept_count']:,} of the study's rows.")


def _rename_prompts(result: Any, prompt_map: dict[str, str]) -> Any:
    if not isinstance(result, Effects):
        return result
    sensitivity = {prompt_map[key]: value for key, value in result.prompt_sensitivity.items()}
    return replace(result, prompt_sensitivity=sensitivity)
