"""Frames of a video file, through PyAV."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scalecount.errors import InputError, ScalecountWarning
from scalecount.extras import require_extra
from scalecount.images.opening import first_bytes
from scalecount.images.picture import Picture

if TYPE_CHECKING:
    import av

# Plain containers only: a playlist would make the demuxer open other files or addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf", "protocol_whitelist": "file"}


class Frame(NamedTuple):
    number: int
    time: float
    """Seconds from the first frame."""
    share: float
    """How far into the video this frame is, from 0 to 1."""
    decoded: "av.VideoFrame"

    def picture(self) -> Picture:
        """The frame as a player shows it."""
        image = self.decoded.to_image()
        return Picture(image.rotate(self.decoded.rotation, expand=True))


@contextmanager
def _opened(path: Path) -> Iterator["av.container.InputContainer"]:
    require_extra("video")
    import av

    first_bytes(path)
    try:
        with av.open(str(path.absolute()), options=_OPTIONS) as container:
            if not container.streams.video:
                raise InputError(f"{path}: holds no video")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a damaged one ({error.strerror})") from error


def read_frames(path: Path, every: float | None = None) -> Iterator[Frame]:
    """Every frame, or the first at or after each multiple of `every` seconds."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 25)
        duration = (container.duration or 0) / 1e6
        start, due = None, 0.0
        for number, decoded in enumerate(container.decode(stream)):
            time = number / rate if decoded.pts is None else decoded.time
            start = time if start is None else start
            time = round(time - start, 6)
            if every is None or time >= due - 1e-6:
                if every:
                    due = (math.floor((time + 1e-6) / every) + 1) * every
                yield Frame(number, time, min(1, time / duration) if duration else 0, decoded)
        if start is None:
            raise InputError(f"{path}: holds no frames")
        # Some containers end without an error where they were cut. Sound may outlast the picture.
        end = time + float((decoded.duration or 0) * (decoded.time_base or 0))
        if end < 0.9 * (duration - start) - 1:
            message = f"{path}: its frames end at {end:.1f} s of {duration:.1f} s; is it cut short?"
            warnings.warn(message, ScalecountWarning, stacklevel=2)


def read_frame(path: Path, number: int) -> Picture:
    return next(frame for frame in read_frames(path) if frame.number == number).picture()
