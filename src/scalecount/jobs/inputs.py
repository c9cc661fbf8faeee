"""What the names on a command line stand for: pictures, videos, or one live source."""

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from scalecount.counting.request import CountRequest
from scalecount.errors import ScalecountError, UsageError
from scalecount.images.address import Address, is_address, refuse_mistyped_address
from scalecount.images.finding import find_inputs
from scalecount.images.footage import Footage, open_footage


def _found(name: str, request: CountRequest) -> list[Path]:
    is_frames = request.fps is not None and os.path.isdir(name)
    return [Path(name)] if is_frames else find_inputs(name)


class Inputs:
    def __init__(
        self,
        names: Sequence[str],
        request: CountRequest,
        on_error: Callable[[Path, ScalecountError], None],
    ) -> None:
        self.paths: list[Path] = []
        """Each once, however many names stand for it. An address has one only to name outputs."""
        self.videos: dict[Path, Footage] = {}
        self.stop = threading.Event()
        """Ends the frames of an address."""
        self.is_remote = any(map(is_address, names))
        if self.is_remote:
            if len(names) > 1:
                raise UsageError("a stream or a camera must be the only input of its command")
            self.paths.append(Path(Address.parse(names[0]).stem))
            self.videos[self.paths[0]] = open_footage(names[0], None, request.start, self.stop)
            return
        seen = set[str]()
        for name in names:
            refuse_mistyped_address(name)
            try:
                for path in _found(name, request):
                    if (whole := os.path.abspath(path)) not in seen:
                        seen.add(whole)
                        self._add(path, request)
            except UsageError:
                raise
            except ScalecountError as error:
                on_error(Path(name), error)
        if request.start and len(self.videos) > 1:
            raise UsageError("--start is the time of one video; count each with its own")

    def _add(self, path: Path, request: CountRequest) -> None:
        if request.is_video(path):
            self.videos[path] = open_footage(path, request.fps, request.start)
        self.paths.append(path)

    @property
    def pictures(self) -> list[Path]:
        return [path for path in self.paths if path not in self.videos]
