"""The `scalecount` command. Commands import what they need when they run."""

from collections.abc import Callable
from typing import Annotated

import typer

from scalecount import __version__
from scalecount.cli.count import count
from scalecount.cli.evaluate import evaluate
from scalecount.cli.inspect import inspect
from scalecount.cli.models import models
from scalecount.cli.scalebench import scalebench
from scalecount.cli.serve import serve
from scalecount.cli.study import study
from scalecount.cli.terminal import friendly
from scalecount.cli.train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Plain help, since the boxed kind prints a type beside every flag.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scalecount {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Count and locate things in images at any scale."""


_COMMANDS: list[Callable[..., None]] = [count, evaluate, train, inspect, models, serve, study]
for command in _COMMANDS:
    app.command()(friendly(command))
app.add_typer(scalebench, name="scalebench")
