"""Where results go, one by one, as they are made."""

from pathlib import Path
from typing import ClassVar

from scalecount.outputs.audited import AuditedTotal
from scalecount.outputs.keeping import writing_output
from scalecount.series import Series
from scalecount.tally import Tally


class Sink:
    """It gets `write` for each image, page or frame, and then `close`."""

    def write(self, tally: Tally) -> None:
        raise NotImplementedError

    def leave_out(self, name: str, cause: str) -> None:
        """Hear of an input that has no count. Most formats have no place to say so."""

    def add_audit(self, audited: AuditedTotal) -> None:
        """Hear of a total that a checked sample corrected. The same goes for this."""

    def close(self) -> None:
        raise NotImplementedError

    def discard(self) -> None:
        """Stop without a trace. It may follow `close`."""


class FileSink(Sink):
    """A file that appears, whole, when it is closed. Until then, results wait on disk."""

    HOLDS_MANY: ClassVar[bool] = True
    """Whether one file takes the results of many inputs."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_live = path, False

    def publish(self) -> None:
        """Hear that the last frame was live. A format that can, shows it in the file at once."""
        self._is_live = True

    def render(self, target: Path) -> None:
        """Make the file under another name, and with no care for what is there."""
        raise NotImplementedError

    def close(self) -> None:
        with writing_output(self.path, replaceable=not self._is_live) as scratch:
            self.render(scratch)


class PictureSink(FileSink):
    """Shows one image: of a video its busiest frame, and of several pages the fullest."""

    HOLDS_MANY = False
    _series: Series | None = None

    def draw(self, tally: Tally, target: Path) -> None:
        raise NotImplementedError

    def write(self, tally: Tally) -> None:
        self._series = self._series or Series(tally)
        self._series.add(tally)

    def render(self, target: Path) -> None:
        assert self._series
        self._series.finish()
        self.draw(self._series.peak.tally, target)
