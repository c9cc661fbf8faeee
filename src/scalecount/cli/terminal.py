"""How commands speak: results on stdout, everything else as single lines on stderr."""

import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from itertools import chain
from typing import ParamSpec, TextIO

import typer

from scalecount.errors import ScalecountError, ScalecountWarning, UsageError

Arguments = ParamSpec("Arguments")


def printable(text: object) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def _print_if_read(text: str, stream: TextIO) -> None:
    """When the reader has gone, as `head` does, the work goes on and its files are written."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: object) -> None:
    _print_if_read(printable(text), sys.stderr)


def print_line(text: object) -> None:
    _print_if_read(printable(text), sys.stdout)


def print_json(line: object) -> None:
    _print_if_read(json.dumps(line), sys.stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns hold text, and the rest figures. Nothing is cut or wrapped.

    `rows` are gone through twice.
    """
    from rich.cells import cell_len

    def text(value: object) -> str:
        return (
            "-"
            if value is None
            else f"{value:.3f}"
            if isinstance(value, float)
            else printable(value)
        )

    def table() -> Iterator[list[str]]:
        return (list(map(text, row)) for row in chain([header], rows))

    widths = [0] * len(header)
    for row in table():
        widths = list(map(max, widths, map(cell_len, row)))
    for row in table():
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            c + g if at < left else g + c for at, (c, g) in enumerate(zip(row, gaps, strict=True))
        ]
        _print_if_read("  ".join(cells).rstrip(), sys.stdout)


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise UsageError(f"{option} takes numbers with commas between, not '{text}'") from None


def named_lines(texts: Sequence[str] | None) -> list[tuple[str, list[float]]]:
    parts = (text.rpartition("=") for text in texts or ())
    return [
        (name.strip() or f"line {at}", numbers(corners, "--line"))
        for at, (name, _, corners) in enumerate(parts, 1)
    ]


def band_numbers(text: str | None) -> list[int] | None:
    chosen = numbers(text, "--bands") if text else []
    if not all(band.is_integer() for band in chosen):
        raise UsageError("--bands takes whole numbers")
    return [int(band) for band in chosen] or None


def friendly(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Turn errors that a user can mend into one line and an exit status."""

    @wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("default", ScalecountWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            try:
                command(*args, **kwargs)
            except BrokenPipeError:
                raise
            except (ScalecountError, OSError) as error:
                say(f"error: {error}")
                raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None

    return run
