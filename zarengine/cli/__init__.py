"""The `zarengine` command. Its modules import what they need only when they run."""

import os
import signal
import sys
from typing import Annotated

import typer

from zarengine.cli.bench_command import bench
from zarengine.cli.exits import one_line_for_errors
from zarengine.cli.options import with_groups
from zarengine.cli.resolving_commands import prosody, resolve, restore, transcribe
from zarengine.cli.result_commands import evaluate, flatten, view
from zarengine.cli.training_commands import augment, inspect, mine, train

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (resolve, restore, view, flatten, transcribe, prosody, evaluate, mine, augment, inspect, train, bench):
    app.command()(with_groups(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"zarengine {version('zarengine')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find what Japanese text leaves unsaid: omitted arguments, bridging and coreference."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit with 0, with 1 if too many records were rejected, or with 2 if it could not run."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are removed
    # Arrow's own allocator holds on to hundreds of megabytes after a long document.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with one_line_for_errors():
        app(arguments, "zarengine")
