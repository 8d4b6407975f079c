"""Options that several commands share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from mirror_core.study.study import Study

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def split_names(
    context: click.Context, option: click.Parameter, value: str | None
) -> list[str] | None:
    """Parse a comma-separated list of column names."""
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]


def combine_options(*decorators: Decorator) -> Decorator:
    def apply_decorators(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


study = click.argument("study_path", metavar="STUDY")
files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
where = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Keep the rows that meet a condition, such as layer>=10 or model=a,b. Repeatable.",
)
force = click.option("--force", is_flag=True, help="Replace an output that mirror did not write.")
method = click.option(
    "--method",
    type=click.Choice(["calibrated", "mirror"]),
    default="calibrated",
    show_default=True,
    help="mirror is the published Algorithm 2, which gives no intervals or verdicts.",
)
columns = combine_options(
    click.option("--text", metavar="COL", help="The column of responses."),
    click.option("--prompt", metavar="COL", help='The column that names the prompt; "" for none.'),
    click.option("--vectors", metavar="COL", help="A column of your own embeddings."),
)
split = click.option(
    "--split",
    type=click.Choice(
        ["banners", "dashes", "blank_lines", "lines", "files", "headings"]
        + [f"headings+{rule}" for rule in ("blocks", "dashes", "blank_lines", "lines")]
    ),
    help="Where text files are split into responses.",
)
baseline = combine_options(
    click.option(
        "--baseline",
        metavar="NAME=VALUE",
        multiple=True,
        help="A parameter of the baseline; repeatable. Each setting is compared with the baseline "
        "that matches it in the parameters left out.",
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="T",
        help="The change under which a setting is equivalent to its baseline.  [default: 0.05]",
    ),
)
decision = combine_options(
    click.option("--maximize", metavar="COL", help="The outcome or parameter to maximize."),
    click.option("--minimize", metavar="COL", help="The outcome or parameter to minimize."),
    click.option(
        "--require",
        metavar="CONDITION",
        multiple=True,
        help="A condition on a setting's mean outcome or on a parameter, such as 'correct>=0.7'.",
    ),
    click.option(
        "--against",
        metavar="[max:|min:]COL",
        help="The second outcome of the Pareto front.  [default: a required outcome]",
    ),
    baseline,
)
new_sets = combine_options(
    study,
    files,
    click.option("--by", metavar="COL,COL", callback=split_names, help="Split the rows into sets."),
    # Accepted so that the column options of a `fit` line can be reused; labels are never read.
    click.option("--params", hidden=True, expose_value=False),
    columns,
    split,
    as_json,
)


def parse_setting(study: Study, assignments: Sequence[str]) -> dict[str, str] | None:
    """Parse `--baseline` or `--expect`, each value of which may hold several assignments."""
    from mirror_core.dataset.conditions import parse_assignments

    names = [*study.responses.settings.columns, *study.responses.constants]
    return parse_assignments(assignments, names) or None


def apply_decision(study: Study, **flags: Any) -> Study:
    """Return `study` with the `Decision` that the values of the `decision` options give.

    A baseline alone keeps the saved objective, and an objective alone the saved baseline.
    """
    from mirror_core.study.options import DEFAULT_TOLERANCE

    assignments, tolerance = flags.pop("baseline"), flags.pop("tolerance")
    baseline = parse_setting(study, assignments)
    if baseline or tolerance is not None:
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        study = study.with_decision(tolerance=tolerance)
    if baseline:
        study = study.with_decision(baseline=study.compare(baseline, tolerance).baseline)
    if any(flags.values()):
        study.recommend(**flags)  # Raises on an unknown name, which a saved decision would skip.
        study = study.with_decision(**flags, require_equivalence=bool(baseline))
    return study
