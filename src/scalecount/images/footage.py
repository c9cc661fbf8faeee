"""Whatever a user calls a video: a file, a folder of frames, frames in memory or an address."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import tee
from numbers import Real
from pathlib import Path

from PIL import Image

from scalecount.errors import InputError, ScalecountWarning, UsageError
from scalecount.extras import require_extra
from scalecount.images.address import Address, is_address, refuse_mistyped_address
from scalecount.images.finding import find_inputs, is_video
from scalecount.images.frames import Frame, sampled
from scalecount.images.live import live_frames
from scalecount.images.opening import ImageLike, open_image
from scalecount.images.source import Source
from scalecount.images.video import read_frames

VideoLike = str | os.PathLike[str] | int | Iterable[ImageLike]


@dataclass(frozen=True)
class Footage:
    name: str | None
    """None for frames in memory."""
    read: Callable[[float | None], Iterator[Frame]]
    """Takes the seconds between the frames that are wanted, or None for all."""
    files: tuple[Path, ...] = ()
    """What it is read from, as absolute paths."""
    start: datetime | None = None
    """When its first frame was taken, if the user said."""
    is_remote: bool = False
    """Whether it has an address, so that it may never end, nor be the same twice."""

    def frames(self, every: float | None = None) -> Generator[Frame]:
        for frame in self.read(every):
            if self.start:
                frame = frame._replace(clock=self.start + timedelta(seconds=frame.time))
            yield frame

    def first(self, bands: Sequence[int] | None = None) -> Source:
        with closing(self.frames()) as frames:
            if frame := next(frames, None):
                return frame.load(bands)
        raise InputError(f"{self.name}: was stopped before its first frame")

    def shared(self, readers: int, every: float | None) -> list["Footage"]:
        """A copy for each of several readers that keep in step. All get the same frames."""
        if readers == 1 or not self.is_remote:
            return [self] * readers
        return [replace(self, read=partial(_given, x)) for x in tee(self.read(every), readers)]


def _given(frames: Iterator[Frame], every: float | None) -> Iterator[Frame]:
    return frames


def _of_file(path: Path, fps: float | None, every: float | None) -> Iterator[Frame]:
    """With `fps`, its frames are timed by that, whatever the file says."""
    if fps is None:
        if path.suffix.lower() in (".mjpeg", ".mjpg"):
            message = f"{path}: holds no frame rate, so its times assume 25 a second; give --fps"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        return read_frames(path, every)
    frames = read_frames(path, None)
    return sampled((x._replace(time=round(x.number / fps, 6), clock=None) for x in frames), every)


def _of_images(
    images: Iterable[ImageLike], fps: float, name: str, every: float | None
) -> Iterator[Frame]:
    def frames() -> Iterator[Frame]:
        length, number = len(images) if isinstance(images, Sized) else math.inf, -1
        for number, image in enumerate(images):
            # The caller may draw its next frame on the same image.
            load = partial(open_image, image.copy() if isinstance(image, Image.Image) else image)
            reload = load if isinstance(image, str | os.PathLike) else None
            yield Frame(number, round(number / fps, 6), number / length, load, reload)
        if number < 0:
            raise InputError(f"{name}: holds no frames")

    return sampled(frames(), every)


def _frames_of_folder(folder: Path) -> list[Path]:
    files = [path for path in find_inputs(str(folder)) if not is_video(path)]
    if not files or len({file.parent for file in files}) > 1:
        raise InputError(f"{folder}: the frames of a video must be the images of one folder")
    return files


def _checked_start(start: str | datetime | None) -> datetime | None:
    try:
        moment = (
            start if start is None or isinstance(start, datetime) else datetime.fromisoformat(start)
        )
        return moment and (moment if moment.tzinfo else moment.astimezone())
    except (ValueError, TypeError, OverflowError):
        raise UsageError(f"the start must be a time like 2026-05-01T09:30, not '{start}'") from None


def open_footage(
    source: VideoLike,
    fps: float | None = None,
    start: str | datetime | None = None,
    stop: threading.Event | None = None,
) -> Footage:
    """Nothing is read until frames are asked for. `stop` ends those of an address."""
    if fps is not None and not (isinstance(fps, Real) and 1e-6 < fps < 1e5):
        raise UsageError("the frame rate must be a positive number")
    fps, clock = fps and float(fps), _checked_start(start)
    if isinstance(source, int):
        source = f"camera:{source}"
    if isinstance(source, str) and is_address(source):
        address = Address.parse(source)
        if address.camera is None:
            require_extra("video")
        return Footage(address.name, partial(live_frames, address, stop=stop), (), clock, True)
    if isinstance(source, str | os.PathLike) and not os.path.isdir(source):
        refuse_mistyped_address(os.fspath(source))
        path = Path(source)
        return Footage(str(path), partial(_of_file, path, fps), (path.absolute(),), clock)
    if not isinstance(source, str | os.PathLike | Iterable):
        kind = type(source).__name__
        raise UsageError(f"expected a video's path or address, or its frames, not {kind}")
    if fps is None:
        raise UsageError("frames in a folder or in memory need a frame rate, fps")
    if not isinstance(source, str | os.PathLike):
        return Footage(None, partial(_of_images, source, fps, "the video"), start=clock)
    name, files = str(Path(source)), [file.absolute() for file in _frames_of_folder(Path(source))]
    return Footage(name, partial(_of_images, files, fps, name), tuple(files), clock)
