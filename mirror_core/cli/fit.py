"""`mirror fit`."""

import shlex
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mirror_core.cli import dry_run, options
from mirror_core.cli.console import (
    print_json,
    print_notes,
    print_text,
    show_progress_bars,
)
from mirror_core.cli.output_paths import require_new_output, require_replaceable
from mirror_core.study.file_format import STUDY_SUFFIX, is_study_file

if TYPE_CHECKING:
    from mirror_core.study.inputs import FitInput

_LONG_JOB_SECONDS = 10
_READING_OPTIONS = ("params", "text", "prompt", "vectors", "outcomes", "split", "keep_reasoning")


class _DistanceChoice(click.Choice[str]):
    """The registered distances, imported on first use because they import NumPy."""

    case_sensitive = True

    def __init__(self) -> None:
        pass

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from mirror_core.distances import METRIC_LABELS

        return tuple(METRIC_LABELS)


@click.command()
@click.argument("files", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="STUDY",
    help="The study file to write.  [default: the one that grows]",
)
@click.option(
    "--params", metavar="A,B", callback=options.split_names, help="The parameter columns."
)
@options.columns
@dry_run.reading_options
@options.where
@click.option(
    "--model",
    metavar="NAME",
    help="Embedding model: a hub name, a directory, or a preset such as fast or multilingual.",
)
@click.option("--prefix", metavar="TEXT", help="Text to put before each response when embedding.")
@click.option("--distance", type=_DistanceChoice(), help="[default: w1]")
@click.option("--dim", type=int, metavar="C", help="The mirror's dimension.")
@click.option("--recovery-dim", type=int, metavar="C", help="Algorithm 2's dimension.")
@click.option("--surface", type=click.Choice(["delaunay", "spline"]), help="[default: delaunay]")
@click.option(
    "--log", metavar="A,B", callback=options.split_names, help="Parameters to put on a log scale."
)
@click.option(
    "--surface-params",
    metavar="A,B",
    callback=options.split_names,
    help="The parameters to draw a surface over, if there are more than four.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Embed and measure on this Dask cluster.")
@options.force
@options.as_json
def fit(
    files: tuple[str, ...],
    output: str | None,
    where: tuple[str, ...],
    force: bool,
    as_json: bool,
    **fit_options: Any,
) -> None:
    """Build a study from files of responses.

    An INPUT may be a study, alone or beside new files. Its options, vectors and distances are
    reused.
    """
    reading = {name: fit_options.pop(name) for name in _READING_OPTIONS}
    if fit_options.pop("dry_run"):
        _print_dry_run(files, where, as_json, reading)
        return

    from mirror_core.cli.fit_summary import print_summary, summarize_study
    from mirror_core.study import fitting
    from mirror_core.study.inputs import read_input

    studies = list(filter(is_study_file, files))
    if output is None and not (len(studies) == 1 < len(files) and not where):
        raise click.UsageError("Missing option '-o' / '--output'.")
    output = output or studies[0]
    # A study may replace one of its inputs if it keeps all of that input's rows.
    require_new_output(output, [name for name in files if where or name not in studies])
    require_replaceable(output, is_study_file, force)
    is_in_place = Path(output).exists() and any(map(Path(output).samefile, studies))

    inputs = read_input(list(files), where, **reading)
    print_notes(inputs.sets.notes)
    if not fit_options["scheduler"]:
        _announce_long_job(inputs, *map(fit_options.get, ("model", "prefix", "distance")))
    with show_progress_bars() as progress:
        name = None if is_in_place else Path(output).stem
        study = fitting.fit(inputs, name=name, complete=True, progress=progress, **fit_options)
    study.save(output)
    print_notes(note for note in study.notes if note not in inputs.sets.notes)

    if as_json:
        print_json(summarize_study(study))
    else:
        print_summary(study)
        print_text(f"Saved {output}. Explore it with: mirror app {shlex.quote(output)}", err=True)


def _print_dry_run(
    files: Sequence[str], where: Sequence[str], as_json: bool, reading: dict[str, Any]
) -> None:
    from mirror_core.dataset.filtering import select_rows

    if any(name.endswith(STUDY_SUFFIX) or is_study_file(name) for name in files):
        from mirror_core.study.inputs import read_input

        dry_run.print_sets(read_input(list(files), where, **reading).sets, as_json=as_json)
    else:
        select = partial(select_rows, conditions=where)
        dry_run.print_dry_run(files, as_json=as_json, where=select, **reading)


def _announce_long_job(inputs: FitInput, model: Any, prefix: Any, distance: Any) -> None:
    """Print the expected duration, and what the fast model would save."""
    from mirror_core import embedding
    from mirror_core.sentences.formatting import format_duration
    from mirror_core.study import fitting
    from mirror_core.study.duration import estimate_fit_seconds

    sets, distance = inputs.sets, fitting.select_distance(inputs, distance)
    fitting.require_fittable(sets, distance)
    if inputs.studies:
        return
    seconds = estimate_fit_seconds(sets, model, distance, prefix)
    if seconds <= _LONG_JOB_SECONDS:
        return
    message = f"This should take {format_duration(seconds)}."
    if sets.vectors is None and sets.texts is not None:
        texts = sets.texts.tolist()
        default_model, language_notes = embedding.select_default_model(texts)
        # The fast model's own time is negligible, and estimating it would download the model.
        saving = embedding.estimate_embedding_seconds(texts, model or default_model, prefix)
        if saving > _LONG_JOB_SECONDS / 2 and not language_notes:
            message += f" --model fast would save {format_duration(saving)} of that."
    print_text(message, err=True)
