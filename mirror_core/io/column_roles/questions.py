"""The questions that are asked when two readings are plausible."""

import numpy as np

from mirror_core.io.column_roles.parameters import Doubt
from mirror_core.io.column_roles.profiles import ColumnProfile, list_names
from mirror_core.io.column_roles.roles import (
    KEYWORDS,
    Alternative,
    Question,
    Role,
    RoleOptions,
    build_question,
)
from mirror_core.io.column_roles.sweep_evidence import rank_subsets
from mirror_core.io.table import Table
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_names

_MAX_ALTERNATIVE_COUNT = 8
_MAX_SUBSET_COUNT = 3


def _describe_wide_table(names: list[str]) -> Alternative:
    return Alternative(f"Each of {format_names(names)} is a setting", {"text": names})


def ask_for_column(role: Role, content: str, names: list[str]) -> Question | None:
    if len(names) < 2:
        return None
    alternatives = [
        Alternative(format_names([name]), {KEYWORDS[role]: name})
        for name in names[:_MAX_ALTERNATIVE_COUNT]
    ]
    if role is Role.TEXT:
        alternatives.append(_describe_wide_table(names))
        if len(names) > 2:  # The first column may be the prompt.
            alternatives.append(_describe_wide_table(names[1:]))
    question = t"Which column holds {content}: {format_names(names)}?"
    return build_question("ambiguous_column", question, alternatives)


def ask_for_responses(table: Table) -> Question:
    return build_question(
        "no_response_column",
        t"No column of {table.title} looks like responses. The columns are "
        t"{format_names(table.columns, 40)}. Name one with {Option('text')}, or with "
        t"{Option('vectors')}.",
        [],
    )


def ask_for_wide_columns(names: list[str]) -> Question:
    alternatives = [_describe_wide_table(names)]
    if len(names) > 2:  # One column, most likely the first, may be the prompt or the right answer.
        others = [[other for other in names if other != name] for name in names]
        alternatives.insert(0, _describe_wide_table(others[0]))
        alternatives += map(_describe_wide_table, others[1:][-_MAX_SUBSET_COUNT:])
    question = t"Which columns hold the responses of the settings to compare?"
    return build_question("ambiguous_column", question, alternatives)


def _describe_current_texts(texts: list[str]) -> Alternative:
    options: RoleOptions = {"text": texts if len(texts) > 1 else "".join(texts)}
    return Alternative(f"Only {format_names(texts)}", options)


def ask_about_unread_texts(texts: list[str], unread: list[str]) -> Question:
    alternatives = [
        _describe_current_texts(texts),
        *(_describe_current_texts([name]) for name in unread[:_MAX_ALTERNATIVE_COUNT]),
        _describe_wide_table([*texts, *unread]),
    ]
    return build_question(
        "unread_text",
        t"{format_names(unread)} also holds text that varies as responses do. Which columns hold "
        t"the responses?",
        alternatives,
    )


def ask_to_confirm_text(texts: list[str], problem: str) -> Question:
    return build_question(
        "unlikely_responses",
        t"{format_names(texts)} is the likeliest column of responses, but it {problem}. Name "
        t"another with {Option('text')}, or confirm it:",
        [_describe_current_texts(texts)],
    )


def ask_about_unread_content(unread: Note, texts: list[str]) -> Question:
    """Ask about a part of a file that the table lacks. A note that has options offers them."""
    if any(isinstance(segment, Option) for segment in unread.segments):
        return Question(unread, ())
    return build_question(
        unread.code,
        t"{unread} If it holds responses, save it as a file of its own. Otherwise confirm:",
        [_describe_current_texts(texts)],
    )


def ask_about_unused_prompt(
    column: ColumnProfile, prompt: list[ColumnProfile], parameters: list[ColumnProfile]
) -> Question:
    name, current = format_names([column.name]), list_names(prompt)
    alternatives = [
        Alternative(
            f"The prompt is {format_names([*current, column.name])}",
            {"prompt": [*current, column.name]},
        ),
        Alternative(
            f"You varied {name}",
            {"params": list_names([*parameters, column]), "prompt": current or ""},
        ),
        Alternative(f"Pool over {name}", {"prompt": current or ""}),
    ]
    question = t"{name} looks like a prompt, and varies within a setting. What is its role?"
    return build_question("ambiguous_prompt", question, alternatives)


def ask_about_merged_cells(column: ColumnProfile, options: RoleOptions) -> Question:
    return build_question(
        "merged_cells",
        t"{column.name!r} is filled only in the first row of each block, as merged cells are. "
        t"Repeat its value in every row, or confirm:",
        [Alternative("A blank is a value of its own", options)],
    )


def ask_about_swapped_prompt(
    prompt: ColumnProfile, parameter: ColumnProfile, parameters: list[ColumnProfile]
) -> Question:
    others = [column for column in parameters if column is not parameter]
    alternatives = [
        Alternative(
            f"You varied {format_names([varied.name])} for each {format_names([shared.name])}",
            {"params": list_names([*others, varied]), "prompt": shared.name},
        )
        for varied, shared in ((prompt, parameter), (parameter, prompt))
    ]
    names = format_names([parameter.name, prompt.name])
    return build_question("ambiguous_prompt", t"Which is the prompt: {names}?", alternatives)


def ask_about_unshared_prompt(
    prompt: ColumnProfile, confounded: list[ColumnProfile], parameters: list[str]
) -> Question:
    names = format_names(list_names(confounded))
    alternatives = [
        Alternative(
            "Compare the settings although their prompts differ",
            {"params": parameters, "prompt": ""},
        )
    ]
    if others := [name for name in parameters if name not in list_names(confounded)]:
        alternatives.append(
            Alternative(f"{names} describes the prompt", {"params": others, "prompt": prompt.name})
        )
    return build_question(
        "no_shared_prompts",
        t"Settings that differ in {names} share no value of {prompt.name!r}, so a change of "
        t"prompt would pass for an effect. Name a column of shared prompts, or choose:",
        alternatives,
    )


def ask_about_inner_prompt(
    prompt: ColumnProfile, inner: ColumnProfile, factors: list[ColumnProfile], parameters: list[str]
) -> Question:
    names = format_names(list_names(factors))
    alternatives = [
        Alternative(
            f"You varied {names} for each {inner.name!r}",
            {"params": parameters + list_names(factors), "prompt": inner.name},
        ),
        Alternative(f"{names} describes the prompt", {"params": parameters, "prompt": prompt.name}),
    ]
    question = t"{prompt.name!r} changes with {names}. Is that a parameter?"
    return build_question("ambiguous_prompt", question, alternatives)


def _describe_row_labels(
    labels: list[ColumnProfile], parameters: list[ColumnProfile]
) -> list[Alternative]:
    """Offer `labels` as parameters, and the last of them as the prompt."""
    names = list_names(dict.fromkeys([*parameters, *labels]))
    varied = f"You varied {format_names(list_names(labels))}, with one response per setting"
    alternatives = [Alternative(varied, {"params": names})]
    if len(names) > 1 and not labels[-1].is_numeric:
        options: RoleOptions = {"params": names[:-1], "prompt": names[-1]}
        alternatives.append(Alternative(f"The prompt is {format_names(names[-1:])}", options))
    return alternatives


def ask_about_row_labels(labels: list[ColumnProfile], parameters: list[ColumnProfile]) -> Question:
    names = format_names(list_names(labels))
    alternatives = [
        *_describe_row_labels(labels, parameters),
        Alternative(f"Pool over {names}", {"params": list_names(parameters)}),
    ]
    return build_question("ambiguous_parameters", t"What is the role of {names}?", alternatives)


def ask_about_doubts(
    doubts: dict[ColumnProfile, Doubt],
    parameters: list[ColumnProfile],
    prompts: np.ndarray,
    row_labels: list[ColumnProfile] | None = None,
) -> Question:
    doubt = Doubt.PROMPT if Doubt.PROMPT in doubts.values() else next(iter(doubts.values()))
    doubtful = [column for column in doubts if doubts[column] is doubt]
    doubtful = doubtful[:1] if doubt is Doubt.PROMPT else doubtful
    certain = [column for column in parameters if column not in doubtful]
    names = format_names(list_names(doubtful))

    def describe_as_parameters(columns: list[ColumnProfile]) -> Alternative:
        options: RoleOptions = {"params": list_names([*certain, *columns])}
        if doubt is Doubt.PROMPT:
            options["prompt"] = ""
        return Alternative(f"You varied {format_names(list_names(columns))}", options)

    options: RoleOptions = {"params": list_names(certain)}
    if doubt is Doubt.PROMPT:
        other = Alternative(f"The prompt is {names}", options | {"prompt": doubtful[0].name})
    elif doubt is Doubt.REPLICATE:
        other = Alternative(f"Pool over {names}, which marks repeats", options)
    elif doubt is Doubt.UNEXPLAINED:
        other = Alternative(f"Pool over {names}", options)
    else:
        other = Alternative(f"You measured {names}", options)
    subsets = rank_subsets(doubtful, certain, prompts)[:_MAX_SUBSET_COUNT]
    subsets = [*(subset for subset in subsets if subset != doubtful), doubtful]
    alternatives = list(map(describe_as_parameters, subsets))
    if certain or doubt is Doubt.UNEXPLAINED:
        alternatives.insert(len(alternatives) if doubtful[0] in parameters else 0, other)
    if doubt is not Doubt.PROMPT and not prompts.any():
        for column in [c for c in doubtful if not c.is_measurable][-_MAX_SUBSET_COUNT:]:
            if others := certain or [other for other in doubtful if other is not column]:
                options = {"params": list_names(others), "prompt": column.name}
                description = f"The prompt is {format_names([column.name])}"
                alternatives.append(Alternative(description, options))
    if row_labels and row_labels not in subsets:
        alternatives += _describe_row_labels(row_labels, parameters)
    return build_question("ambiguous_parameters", t"What is the role of {names}?", alternatives)
