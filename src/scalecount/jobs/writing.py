"""A batch's open files. One that fails is reported and dropped, and the others go on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from scalecount.atomic import cannot_write
from scalecount.errors import OutputError, ScalecountError, with_type
from scalecount.jobs.destinations import Destinations, SinkMaker
from scalecount.outputs.report import Report
from scalecount.outputs.saving import sink_for
from scalecount.outputs.sink import FileSink
from scalecount.tally import Tally


class Outputs:
    """A file is opened by its first result, so none is written for nothing."""

    def __init__(self, plan: Destinations, on_error: Callable[[ScalecountError], None]) -> None:
        self._plan, self._on_error = plan, on_error
        self._open: dict[Path, FileSink] = {}
        self._failed: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for sink in self._open.values():
            sink.discard()

    @property
    def all_written(self) -> bool:
        return not self._failed

    def write_shared(self, tally: Tally) -> None:
        """To the files that hold every input."""
        for path, kind in self._plan.shared.items():
            self._write(path, kind, tally)

    def write_own(self, source: Path, counted: Mapping[int, Tally]) -> None:
        """One image or frame of `source`, as each model and `ALL_MODELS` counted it."""
        for model, tally in counted.items():
            for path in self._plan.own.get((source, model), ()):
                self._write(path, sink_for(path), tally)

    def close_own(self) -> None:
        """Finish the files that belong to one input."""
        self._close([path for path in self._open if path not in self._plan.shared])

    def close_shared(self, failures: Iterable[Sequence[str]], has_total: bool) -> None:
        """`failures` are the inputs that could not be counted, each with the cause.

        The report names them, and so does any table if it `has_total`.
        """
        for path, sink in list(self._open.items()):
            if has_total or isinstance(sink, Report):
                with self._guarding(path):
                    for name, cause in failures:
                        sink.leave_out(name, cause)
        self._close(list(self._open))

    def _write(self, path: Path, kind: SinkMaker, tally: Tally) -> None:
        if path not in self._failed:
            with self._guarding(path):
                if path not in self._open:
                    self._open[path] = kind(path)
                self._open[path].write(tally)
                if tally.view.live:
                    self._open[path].publish()

    def _close(self, paths: Sequence[Path]) -> None:
        for path in paths:
            with self._guarding(path):
                self._open[path].close()
                del self._open[path]

    @contextmanager
    def _guarding(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whatever a library makes of it, the others are still written.
            self._failed.add(path)
            if sink := self._open.pop(path, None):
                sink.discard()
            self._on_error(_about(path, error))


def _about(path: Path, error: Exception) -> ScalecountError:
    if isinstance(error, OSError):
        return cannot_write(path, error)
    if not isinstance(error, ScalecountError):
        return OutputError(f"{path}: not written: {with_type(error)}")
    is_named = str(error).startswith(str(path))
    return error if is_named else OutputError(f"{path}: not written: {error}")
