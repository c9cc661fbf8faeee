"""Progress bars, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

_LINE_SECONDS = 15


@contextmanager
def progress_bar(title: str, quiet: bool = False) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. A log file gets a line now and then instead."""
    if quiet:
        yield lambda share: None
        return
    console = Console(stderr=True)
    started = said = time.monotonic()
    first: list[float] = []

    def write_line(share: float) -> None:
        nonlocal said
        first[:] = first or [share]
        if (now := time.monotonic()) - said > _LINE_SECONDS and first[0] < share < 1:
            left = timedelta(seconds=round((now - started) * (1 - share) / (share - first[0])))
            with suppress(BrokenPipeError):  # The work goes on when nobody reads the log.
                print(f"{title}: {share:.0%}, {left} left", file=sys.stderr, flush=True)
            said = now

    if not console.is_terminal:
        yield write_line
        return
    with Progress(console=console, transient=True, redirect_stdout=Console().is_terminal) as bar:
        task = bar.add_task(escape(title), total=1)
        yield lambda share: bar.update(task, completed=share)
