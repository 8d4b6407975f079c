"""`mirror collect`."""

import shlex
import sys
from pathlib import Path

import click

from mirror_core.cli.console import format_flag, print_notes, print_text, show_progress_bars
from mirror_core.runtime.errors import MirrorError
from mirror_core.runtime.notes import Option, render_message


@click.command()
@click.argument("sweep_file", metavar="SWEEP.toml", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The Parquet file to write, or to continue.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and stop.")
@click.option("-y", "--yes", is_flag=True, help="Send without asking.")
@click.option(
    "--key-env",
    metavar="NAME",
    help="The environment variable that holds the server's key. Without it, no key is sent.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 64),
    default=4,
    show_default=True,
    help="The most requests in flight at once.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=300,
    show_default=True,
    help="Seconds to wait for a silent server.",
)
@click.option(
    "--allow-identical", is_flag=True, help="Go on even if a prompt's responses never differ."
)
@click.option("--allow-http", is_flag=True, help="Send the key to a public host over plain HTTP.")
def collect(
    sweep_file: Path,
    output: Path,
    dry_run: bool,
    yes: bool,
    key_env: str | None,
    concurrency: int,
    timeout: float,
    allow_identical: bool,
    allow_http: bool,
) -> None:
    """Collect a sweep from an OpenAI-compatible server.

    Each response is saved as it arrives. Run the same command again to continue.
    """
    from mirror_core import collect as collecting

    sweep = collecting.load_sweep(sweep_file)
    key = None if key_env is None else collecting.read_key(key_env)
    plan = collecting.make_plan(sweep, output)
    print_text(plan.describe(key_env))
    print_notes(plan.list_notes(with_key=key is not None))
    if dry_run:
        return
    if plan.missing and not yes:
        _confirm_requests()
    try:
        with show_progress_bars() as progress:
            outcome = collecting.collect(
                sweep,
                output,
                key=key,
                concurrency=concurrency,
                timeout=timeout,
                allow_identical=allow_identical,
                allow_http=allow_http,
                progress=progress,
                announce=lambda message: print_text(render_message(message, format_flag), err=True),
            )
    except KeyboardInterrupt:
        print_text("The responses so far are saved. Run the same command to continue.", err=True)
        raise
    print_notes(outcome.notes)
    print_text(f"Responses in {output}: {outcome.saved:,}")
    usage = "fit FILE -o STUDY" if len(sweep.settings) > 1 else "check STUDY FILE"
    print_text(f"Next: mirror {usage.replace('FILE', shlex.quote(str(output)))}", err=True)


def _confirm_requests() -> None:
    try:
        click.confirm("Send these requests?", abort=True, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise MirrorError(
            "not_confirmed",
            t"Nothing was sent, since standard input did not say yes. "
            t"Add {Option('yes')} to send without asking.",
        ) from None
