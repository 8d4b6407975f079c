"""Responses that wait to become a study, and the user's choices about them."""

import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from mirror_core.dataset.responses import ResponseSets
from mirror_core.io import SPLIT_RULES, Proposal, Role, Table, Upload, build_sets, propose_columns
from mirror_core.io.table import FILE
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.text import format_names
from mirror_core.study.inputs import FitInput, read_input
from mirror_core.study.study import Study
from mirror_core.ui.state.job_registry import Job

_MAX_ALTERNATIVE_COUNT = 10

type DraftSource = Sequence[Upload] | str
type Purpose = Literal["new", "extend", "correct"]


@dataclass(frozen=True, eq=False)
class Reading:
    """One interpretation of a table. The Data page shows and builds the same instance."""

    table: Table
    roles: dict[str, Any] = field(default_factory=dict)
    """The roles that the user has assigned, as keyword arguments of `read_sets`."""
    keep_reasoning: bool = False
    base: Study | None = None
    """The study that the rows are added to."""
    split_tables: Mapping[str, Table] = field(default_factory=dict)
    """If the split of text files is in question, the table that each offered rule gives."""
    id: str = field(default_factory=secrets.token_hex, init=False)

    @cached_property
    def proposal(self) -> Proposal:
        return propose_columns(self.table, **self._inherit_roles() | self.roles)

    @cached_property
    def fit_input(self) -> FitInput:
        if self.base:
            return read_input([self.base, self.table], **self.roles)
        return FitInput(build_sets(self.proposal, keep_reasoning=self.keep_reasoning))

    @property
    def sets(self) -> ResponseSets:
        """All the rows of the study to build, including those of `base`."""
        return self.fit_input.sets

    def _inherit_roles(self) -> dict[str, Any]:
        """Return the roles of `base`, for those of its columns that the table has."""
        if self.base is None:
            return {}
        sets = self.base.responses
        names = {
            "text": [sets.columns.text or ""],
            "prompt": [sets.columns.prompt or ""],
            "params": [*sets.settings.columns, *sets.constants],
            "outcomes": list(sets.outcomes),
        }
        roles = {role: self.table.match_columns(value)[0] for role, value in names.items()}
        return roles | {"text": roles["text"] or None}

    @property
    def asks_for_split(self) -> bool:
        return bool(self.split_tables) and self.proposal.question in self.table.unread

    @cached_property
    def alternatives(self) -> list[tuple[str, Reading]]:
        """The description and the reading of each answer to the proposal's question."""
        proposal = self.proposal
        if self.asks_for_split:
            return [
                (SPLIT_RULES[rule].capitalize(), replace(self, table=table, split_tables={}))
                for rule, table in self.split_tables.items()
            ]
        answers = {each.description: self.roles | each.options for each in proposal.alternatives}
        if not (proposal.columns.text or proposal.columns.vectors):
            answers = {
                f"The responses are in {format_names([column.name])}": proposal.assign_role(
                    column.name, role
                )
                for column in proposal.roles
                for role in (Role.TEXT, Role.VECTORS)
                if role in column.choices and column.role is Role.UNUSED
            }
        elif proposal.question and not answers:
            answers = {"The roles shown below": proposal.options}
        readings = [(name, replace(self, roles=roles)) for name, roles in answers.items()]
        return readings[:_MAX_ALTERNATIVE_COUNT]

    def precompute(self) -> None:
        """Fill the cached properties. Any error is raised again where the page uses them."""
        with suppress(MirrorError):
            _ = self.alternatives, self.sets

    def with_file_labels(self, labels: pd.DataFrame) -> Reading:
        """Relabel the files. A new label column is a parameter; a removed one loses its role."""
        table = self.table.with_file_labels(labels)
        added = [name for name in table.name_labels if name not in self.table.columns]
        roles = {}
        for role, value in self.roles.items():
            if isinstance(value, list | tuple):
                kept = [
                    name
                    for name in value
                    if name in table.columns or name not in self.table.columns
                ]
                roles[role] = kept + added if role == "params" else kept
            elif value not in self.table.columns or value in table.columns:
                roles[role] = value
        return replace(self, table=table, roles=roles)


@dataclass(eq=False)
class Draft:
    title: str
    """What was given, such as a file name."""
    source: DraftSource
    options: dict[str, Any]
    """Keyword arguments of `fit`."""
    purpose: Purpose = "new"
    base: Study | None = None
    """The study to extend or correct."""
    source_archive: Path | None = None
    """For a correction, where the files of `base` may be stored."""
    split: str | None = None
    reading: Reading | None = None
    """None until the files have been read."""
    labels: pd.DataFrame | None = None
    """The labels as typed, one row per file. Unlike the table's, they keep blank columns."""
    read_job: Job | None = None
    """Its result is a study ID if the source was a study file."""
    build_job: Job | None = None
    """Its result is the ID of the new study."""
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    created: float = field(default_factory=time.monotonic)

    @property
    def study_id(self) -> str | None:
        """The ID of the study that this draft has become."""
        return next((job.result for job in (self.build_job, self.read_job) if job), None)

    @property
    def running_job(self) -> Job | None:
        jobs = self.build_job, self.read_job
        return next((job for job in jobs if job and not job.ended.is_set()), None)

    @property
    def is_unreadable(self) -> bool:
        return not (self.running_job or self.reading or self.study_id)

    def get_labels(self) -> pd.DataFrame:
        if self.labels is None and self.reading:
            labels = self.reading.table.get_file_labels()
            names = ["setting"] if labels.shape[1] == 1 else []
            if self.purpose == "extend" and self.base:
                names = self.reading.table.match_columns(list(self.base.responses.settings))[1]
            self.labels = labels.assign(**dict.fromkeys(names, ""))
        return self.labels

    def set_labels(self, labels: pd.DataFrame) -> None:
        self.labels = labels
        if self.reading:
            self.reading = self.reading.with_file_labels(labels)

    def rename_labels(self, names: Sequence[str]) -> None:
        """Keep the label columns in `names`. A new name takes over a column that was removed."""
        labels = self.get_labels()
        names = [name for name in dict.fromkeys(names) if name and name != FILE]
        removed = [name for name in labels.columns[1:] if name not in names]
        added = [name for name in names if name not in labels.columns]
        labels = labels.rename(columns=dict(zip(removed, added, strict=False)))
        self.set_labels(labels.reindex(columns=[FILE, *names], fill_value=""))

    def set_table(self, table: Table, split_tables: Mapping[str, Table] | None = None) -> None:
        """Use `table`, keeping the roles and the labels that the user has given so far."""
        previous = self.reading
        reading = replace(
            previous or Reading(table), table=table, base=self.base, split_tables=split_tables or {}
        )
        labels = None
        if previous and previous.table.has_user_labels:
            labels = self.get_labels()
            if table.files != previous.table.files:
                # A file that was added takes its labels from its name.
                known = pd.concat([labels, table.get_file_labels()])[labels.columns]
                known = known.drop_duplicates(FILE).set_index(FILE)
                labels = known.loc[list(table.files)].fillna("").reset_index()
            reading = replace(reading, table=table.with_file_labels(labels))
        reading.precompute()
        self.reading, self.labels = reading, labels
