"""Apply the rules in order, to propose the role of each column."""

import pyarrow as pa

from mirror_core.dataset.responses import Columns
from mirror_core.io import arrow_columns, column_names, reshaping
from mirror_core.io.column_names import NameHint
from mirror_core.io.column_roles import questions
from mirror_core.io.column_roles.audit import ReadingAudit
from mirror_core.io.column_roles.design import GIVEN, infer_design, is_label
from mirror_core.io.column_roles.profiles import (
    ColumnProfile,
    list_names,
)
from mirror_core.io.column_roles.proposal import Assignment, Proposal
from mirror_core.io.column_roles.responses import find_plain_name, find_response_columns
from mirror_core.io.column_roles.roles import (
    ColumnRole,
    Names,
    Question,
    Role,
)
from mirror_core.io.table import Table
from mirror_core.io.vectors import find_vector_candidates, find_vectors, get_vector_columns
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note


def propose_columns(
    table: Table,
    *,
    params: Names | None = None,
    text: Names | None = None,
    prompt: Names | None = None,
    vectors: str | None = None,
    outcomes: Names | None = None,
) -> Proposal:
    """Infer the roles that are None. An empty value means that no column has the role.

    Several `text` columns form a wide table. Several `prompt` columns identify it together.
    """
    requested = {Role.PARAMETER: params, Role.PROMPT: prompt, Role.OUTCOME: outcomes}
    labels = {role: names for role, names in requested.items() if names is not None}
    reserved = {name for names in labels.values() for name in table.match_columns(names)[0]}
    vector_candidates = find_vector_candidates(table)
    coordinates = {name for group in vector_candidates for name in get_vector_columns(table, group)}

    question = None
    if text is None:
        texts, question = _choose_texts(table, labels, {*reserved, vectors or ""}, coordinates)
    else:
        texts = table.resolve_columns(text, "text")
    groups = _list_vector_groups(table, vectors, vector_candidates, texts, reserved)
    question = question or questions.ask_for_column(Role.VECTORS, "the vectors", groups)
    if not texts and not groups:
        question = questions.ask_for_responses(table)
    vectors = groups[0] if groups else None
    if texts:
        # Beside text, a few numbered columns such as rouge1 and rouge2 are measurements.
        for group in vector_candidates:
            if group not in table.columns and not _is_embedding(table, group):
                coordinates.difference_update(get_vector_columns(table, group))
    coordinates.update(get_vector_columns(table, vectors))

    rows, text_name = reshaping.expand_responses(table, texts, vectors)
    design, profiles = infer_design(rows, text_name, labels, coordinates)
    assignment = {
        Role.TEXT: texts,
        Role.PARAMETER: list_names(design.parameters),
        Role.PROMPT: list_names(design.prompt),
        Role.VECTORS: groups[:1],
        Role.OUTCOME: list_names(design.outcomes),
    }
    _check_roles_are_distinct(assignment)
    reasons = {name: design.explain_role(column) for name, column in profiles.items()}
    reasons |= dict.fromkeys(texts, _explain_texts(texts) if text is None else GIVEN)
    reasons |= {
        group: Note("vectors", t"It holds vectors.")
        if coordinates.issuperset(get_vector_columns(table, group))
        else Note("numbered_columns", t"Its columns are read separately.")
        for group in [*vector_candidates, *groups]
    }
    reasons = reasons | {
        name: Note("not_a_label", t"It holds lists or nested data.")
        for name in table.columns
        if name in rows.columns and name not in reasons and name not in coordinates
    }
    roles = []
    for name in dict.fromkeys([*texts, *reasons]):
        role = next((role for role in assignment if name in assignment[role]), Role.UNUSED)
        choices = [Role.TEXT] if name in table.records and _is_text(table, name) else []
        if column := profiles.get(name):
            choices += [Role.PARAMETER, Role.PROMPT]
            choices += [Role.OUTCOME] if column.is_measurable else []
        choices += [Role.VECTORS] if name in vector_candidates else []
        unique_choices = tuple(dict.fromkeys([*choices, role, Role.UNUSED]))
        roles.append(ColumnRole(name, role, reasons[name], unique_choices))

    if table.unread and text is None:
        question = questions.ask_about_unread_content(table.unread[0], texts)
    question = question or design.ask_question()
    if question is None:
        responses = ColumnProfile(design.table, text_name) if text_name else None
        audit = ReadingAudit(design, profiles, responses, coordinates)
        question = audit.find_question([*labels, *[Role.TEXT] * (text is not None)], texts)
    return Proposal(
        rows,
        Columns(
            text_name,
            tuple(assignment[Role.PARAMETER]),
            ",".join(assignment[Role.PROMPT]) or None,
            vectors,
            tuple(assignment[Role.OUTCOME]),
        ),
        tuple(roles),
        assignment,
        tuple(list_names(design.constants)),
        question.note if question else None,
        question.alternatives if question else (),
    )


def _choose_texts(
    table: Table, labels: dict[Role, Names], reserved: set[str], coordinates: set[str]
) -> tuple[list[str], Question | None]:
    stated = table.hints.text
    if stated is not None and stated in table.records and stated not in reserved:
        return [stated], None
    columns = [ColumnProfile(table, name) for name in table.columns if name not in coordinates]
    excluded = {*reserved, *table.serialized_columns}
    tied = find_response_columns(
        [
            column
            for column in columns
            if not column.is_name_label
            and column.name not in excluded
            and _is_text(table, column.name)
        ],
        [column for column in columns if is_label(table, column.name)],
        has_vectors=bool(coordinates),
    )
    return _settle_tied_texts(table, tied, labels, coordinates)


def _settle_tied_texts(
    table: Table, tied: list[ColumnProfile], labels: dict[Role, Names], coordinates: set[str]
) -> tuple[list[str], Question | None]:
    """Decide whether the `tied` response columns are rivals, or the columns of a wide table."""
    names = list_names(tied)
    if len(names) < 2:
        return names, None
    ranks = [column_names.rank_response_name(name) for name in names]
    if reshaping.are_numbered(names) and None not in ranks:
        return names, None
    if Role.PARAMETER in labels:
        is_wide = bool(table.match_columns(labels[Role.PARAMETER])[1])
    else:
        rows, text = reshaping.expand_responses(table, names[:1], None)
        known: dict[Role, Names] = {role: labels[role] for role in labels if role is Role.PROMPT}
        design, _ = infer_design(rows, text, known, {*coordinates, *names})
        is_wide = not design.parameters
    if not is_wide:
        if plain := find_plain_name(tied):
            return [plain.name], None
        return names[:1], questions.ask_for_column(Role.TEXT, "the responses", names)
    has_prompt = Role.PROMPT in labels or any(
        column_names.classify_name(name) is NameHint.PROMPT for name in table.columns
    )
    is_named = None not in ranks or reshaping.have_common_word(names)
    # An unqualified name beside qualified ones, as `output` beside `tuned_output`, may be gold.
    is_plain = [len(column_names.split_words(name)) == 1 for name in names]
    is_alike = len(set(ranks)) == 1 and (None in ranks or len(set(is_plain)) == 1)
    if is_alike and (is_named or (has_prompt and all(c.is_prose for c in tied))):
        return names, None
    return names[1:] if len(names) > 2 else names, questions.ask_for_wide_columns(names)


def _list_vector_groups(
    table: Table, vectors: str | None, candidates: list[str], texts: list[str], reserved: set[str]
) -> list[str]:
    """List the vectors that `vectors` names, or else the equally likely `candidates`."""
    if vectors is not None:
        group = find_vectors(table, vectors) if vectors else None
        return [group] if group else table.resolve_columns([vectors], "vectors")
    taken = {*reserved, *texts}
    free = [group for group in candidates if taken.isdisjoint(get_vector_columns(table, group))]
    return [group for group in free if _is_embedding(table, group)] or ([] if texts else free)


def _explain_texts(texts: list[str]) -> Note:
    if len(texts) > 1:
        return Note("wide_text", t"It is one of several columns of responses.")
    return Note("response_text", t"It is the text that varies within a setting and prompt.")


def _check_roles_are_distinct(assignment: Assignment) -> None:
    names = [name for names in assignment.values() for name in names]
    for name in names:
        if names.count(name) > 1:
            raise MirrorError(
                "conflicting_roles", t"{name!r} was named for two roles. Give each column one role."
            )


def _is_text(table: Table, name: str) -> bool:
    data_type = table.columns[name].type
    return arrow_columns.is_text(arrow_columns.get_leaf_type(data_type)) or (
        column_names.rank_response_name(name) == 0 and not pa.types.is_nested(data_type)
    )


def _is_embedding(table: Table, group: str) -> bool:
    """Test whether vectors beside text are meant to replace its embedding."""
    return column_names.is_vectors(group) or len(get_vector_columns(table, group)) > 8
