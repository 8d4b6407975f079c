"""Read a source into response sets."""

from collections.abc import Sequence
from dataclasses import replace

from mirror_core.dataset.responses import Columns, ResponseSets
from mirror_core.io.column_names import find_column
from mirror_core.io.column_roles.inference import propose_columns
from mirror_core.io.column_roles.proposal import Proposal
from mirror_core.io.column_roles.roles import Names, Role
from mirror_core.io.constant_columns import compute_constant_checksums
from mirror_core.io.formats import plain_text
from mirror_core.io.grouping import group_responses
from mirror_core.io.loading import read_table
from mirror_core.io.sources import Source
from mirror_core.io.table import Table
from mirror_core.io.vectors import find_vectors
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_names


def read_sets(
    source: Source | Table,
    *,
    params: Names | None = None,
    text: Names | None = None,
    prompt: Names | None = None,
    vectors: str | None = None,
    outcomes: Names | None = None,
    split: str | None = None,
    keep_reasoning: bool = False,
) -> ResponseSets:
    """Read labelled responses, inferring the roles that are None.

    Raises `MirrorError`, with the options for each reading, when two readings are plausible.
    """
    table = source if isinstance(source, Table) else read_table(source, split=split)
    proposal = propose_columns(
        table, params=params, text=text, prompt=prompt, vectors=vectors, outcomes=outcomes
    )
    return build_sets(proposal, keep_reasoning=keep_reasoning)


def build_sets(proposal: Proposal, *, keep_reasoning: bool = False) -> ResponseSets:
    """Group the responses as `proposal` reads them."""
    _require_complete_reading(proposal)
    notes = list(proposal.notes)
    unused = [
        column.name
        for column in proposal.roles
        if column.role is Role.UNUSED
        and column.name in proposal.table.records
        and column.name not in proposal.constant_parameters
    ]
    if unused:
        notes.append(Note("unused_columns", t"Columns not used: {format_names(unused, 30)}."))
    columns = replace(
        proposal.columns,
        parameters=(*proposal.columns.parameters, *proposal.constant_parameters),
        keep_reasoning=keep_reasoning,
        constant_checksums=compute_constant_checksums(proposal),
    )
    return group_responses(proposal.table, columns, notes)


def read_new_sets(
    source: Source | Table,
    like: Columns,
    *,
    by: Sequence[str] = (),
    text: Names | None = None,
    prompt: Names | None = None,
    vectors: str | None = None,
    split: str | None = None,
) -> ResponseSets:
    """Read responses to compare with a study that was fitted with the columns `like`."""
    table = source if isinstance(source, Table) else read_table(source, split=split)
    if table.text_split and table.text_split.rule in plain_text.SPLIT_RULES:
        # New responses need no labels, so headings in them are no sign of a missed setting.
        table = replace(table, unread=())
    if text is None and like.text:
        text = find_column(like.text, table.records)
    if prompt is None:
        matches, missing = table.match_columns(like.prompt or "")
        prompt = [] if missing else matches
    if vectors is None and like.vectors:
        vectors = find_vectors(table, like.vectors)
    # Sets may be named by their prompt, so `by` is not held to one role per column.
    proposal = propose_columns(
        table, params=(), text=text, prompt=prompt, vectors=vectors, outcomes=()
    )
    # Vectors from an unknown model must not replace text that the study can embed itself.
    if vectors is None and not like.vectors and proposal.columns.text and proposal.columns.vectors:
        proposal = propose_columns(
            table, params=(), text=text, prompt=prompt, vectors="", outcomes=()
        )
    _require_complete_reading(proposal)
    notes = []
    if len(table.files) > 1 and not by:
        file_count = len(table.files)
        notes.append(
            Note(
                "files_form_one_set",
                t"The {file_count:,} files form one set. Split them with {Option('by')}.",
            )
        )
    columns = replace(
        proposal.columns,
        parameters=tuple(proposal.table.resolve_columns(by, "by")),
        keep_reasoning=like.keep_reasoning,
    )
    return group_responses(proposal.table, columns, notes, names_only=True)


def _require_complete_reading(proposal: Proposal) -> None:
    name = proposal.columns.text or ""
    for file in proposal.table.files_without.get(name, ())[:1]:
        raise MirrorError(
            "missing_response_column",
            t"{file} has no responses under {name!r}, as the other files do. Give its column "
            t"that name, or leave the file out.",
        )
    if proposal.question:
        raise MirrorError(proposal.question)
