"""`mirror fit --dry-run`: show how the input is read, without loading a model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from mirror_core.cli import options
from mirror_core.cli.console import format_flag, print_json, print_notes, print_text
from mirror_core.runtime.notes import Note, Option
from mirror_core.runtime.text import format_count, truncate_label

if TYPE_CHECKING:
    from mirror_core.dataset.responses import ResponseSets
    from mirror_core.io import Proposal

_PREVIEW_COUNT = 20
_PRINTED_RESPONSE_COUNT = 5
_MAX_GRID_ROWS = 40
_MAX_GRID_COLUMNS = 12
_MAX_CELL_LENGTH = 40
_MAX_RESPONSE_LENGTH = 200

reading_options = options.combine_options(
    click.option(
        "--outcomes",
        metavar="A,B",
        callback=options.split_names,
        help='The columns of scores or other measurements; "" for none.',
    ),
    options.split,
    click.option(
        "--keep-reasoning", is_flag=True, help="Keep <think> blocks as part of the responses."
    ),
    click.option("--dry-run", is_flag=True, help="Show how the files are read, and fit nothing."),
)


def print_dry_run(
    files: Sequence[str],
    *,
    as_json: bool,
    where: Callable[[ResponseSets], ResponseSets] | None = None,
    split: str | None = None,
    keep_reasoning: bool = False,
    **roles: Any,
) -> None:
    """Read `files` with the options of `read_sets`, select rows with `where`, and print them."""
    from mirror_core.io import build_sets, propose_columns, read_table

    table = read_table(list(files), split=split)
    proposal = propose_columns(table, **roles)
    if not as_json:
        _print_roles(proposal)
        if table.text_split:
            print_text("\nResponses per text file")
            _print_rows([[name, f"{n:,}"] for name, n in table.text_split.counts.items()])
        print_text("")
    sets = build_sets(proposal, keep_reasoning=keep_reasoning)
    print_sets(where(sets) if where else sets, as_json=as_json, proposal=proposal)


def print_sets(sets: ResponseSets, *, as_json: bool, proposal: Proposal | None = None) -> None:
    """Print the settings of `sets` with their counts, and sample responses."""
    notes = list(sets.notes)
    if len(sets) < 2:
        notes.append(
            Note(
                "one_setting",
                t"These responses form one setting, and a mirror needs two. Add files, or name "
                t"the columns that vary with {Option('params')}.",
            )
        )
    print_notes(notes)
    if as_json:
        print_json(_summarize_sets(sets, proposal))
        return
    prompts = f", on {len(sets.prompts):,} prompts" if len(sets.prompts) > 1 else ""
    print_text(
        f"{format_count(int(sets.counts.sum()), 'response')} at "
        f"{format_count(len(sets), 'setting')}{prompts}"
    )
    _print_rows(_tabulate_counts(sets))
    _print_samples(sets)


def _summarize_sets(sets: ResponseSets, proposal: Proposal | None) -> dict[str, Any]:
    from mirror_core.dataset.settings import UNSET_LABEL

    def get_parameters(index: int) -> dict[str, Any]:
        setting = sets.get_setting(index)
        return {name: None if value == UNSET_LABEL else value for name, value in setting.items()}

    split = proposal and proposal.table.text_split
    return {
        "text": sets.columns.text,
        "prompt": sets.columns.prompt,
        "parameters": sets.columns.parameters,
        "outcomes": sets.columns.outcomes,
        "vectors": sets.columns.vectors,
        "columns": [
            {"name": column.name, "role": column.role, "reason": column.reason}
            for column in (proposal.roles if proposal else ())
        ],
        "split": {"rule": split.rule, "counts": split.counts} if split else None,
        "settings": [
            {"parameters": get_parameters(index), "n": count}
            for index, count in enumerate(sets.counts.tolist())
        ],
        "prompt_count": len(sets.prompts),
        "preview": [] if sets.texts is None else sets.texts[:_PREVIEW_COUNT].tolist(),
        "notes": sets.notes,
    }


def _print_roles(proposal: Proposal) -> None:
    from mirror_core.io import Role

    columns = sorted(proposal.roles, key=lambda column: list(Role).index(column.role))
    rows = [[column.name, column.role, column.reason.render(format_flag)] for column in columns]
    _print_rows([["Column", "Role", "Reason"], *rows])


def _tabulate_counts(sets: ResponseSets) -> list[list[str]]:
    """Return rows of text: a grid for two parameters, and otherwise a row per setting."""
    from mirror_core.dataset.settings import format_value

    names = list(sets.settings.columns)
    counts = {
        tuple(map(format_value, sets.get_setting(index).values())): f"{count:,}"
        for index, count in enumerate(sets.counts.tolist())
    }
    if len(names) == 2 and len(counts) == len(sets):
        across = list(map(format_value, _list_levels(sets, names[1])))
        down = list(dict.fromkeys(first for first, _ in counts))
        if len(across) <= _MAX_GRID_COLUMNS and len(counts) > len(across) * len(down) / 3:
            return [
                ["", names[1]],
                [names[0], *across],
                *([a, *(counts.get((a, b), "-") for b in across)] for a in down),
            ]
    return [[*names, "responses"], *([*setting, count] for setting, count in counts.items())]


def _list_levels(sets: ResponseSets, name: str) -> list[Any]:
    from mirror_core.dataset.settings import sort_naturally

    column = sets.settings[name]
    if column.dtype.kind != "f":
        return list(sort_naturally(set(column)))
    return sorted(set(column.dropna())) + [None] * bool(column.isna().any())


def _print_samples(sets: ResponseSets) -> None:
    from mirror_core.dataset.settings import format_setting

    if sets.texts is None:
        return
    print_text("\nSample responses")
    last = _PRINTED_RESPONSE_COUNT - 1
    for index in sorted({round(step * (len(sets) - 1) / last) for step in range(last + 1)}):
        response = " ".join(sets.texts[sets.get_rows(index).start].split())
        if setting := format_setting(sets.get_setting(index)):
            print_text(f"  {_fit_on_line(setting, _MAX_RESPONSE_LENGTH)}")
        print_text(f"    {_fit_on_line(response, _MAX_RESPONSE_LENGTH)}")


def _print_rows(rows: list[list[str]]) -> None:
    """Print `rows` as aligned columns. The last cell of a row is never truncated or padded."""
    shown = [
        [*(_fit_on_line(cell, _MAX_CELL_LENGTH) for cell in row[:-1]), row[-1]]
        for row in rows[:_MAX_GRID_ROWS]
    ]
    widths = [
        max(len(row[index]) for row in shown if index < len(row) - 1)
        for index in range(max(map(len, shown)) - 1)
    ]
    for row in shown:
        print_text("  " + "  ".join([*map(str.ljust, row[:-1], widths, strict=False), row[-1]]))
    if len(rows) > len(shown):
        print_text(f"  and {len(rows) - len(shown):,} more")


def _fit_on_line(text: str, max_length: int) -> str:
    return truncate_label(" ".join(text.split()), max_length)
