"""Frames of a video file, through PyAV."""

import math
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image, ImageOps

from scalecount.errors import InputError, ScalecountWarning
from scalecount.extras import require_extra
from scalecount.images.bands import check_bands
from scalecount.images.frames import Frame, Loader, sampled
from scalecount.images.hdr import HLG, PQ, tone_mapped
from scalecount.images.opening import first_bytes
from scalecount.images.picture import Picture, picture_from_pil
from scalecount.images.source import Source

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# Plain containers only: a playlist would make the demuxer open other files or addresses.
CONTAINERS = (
    "mov,avi,matroska,mpeg,mpegts,asf,flv,ogg,mxf,dhav,dv,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe"
)
_OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
_IN_DECODING_ORDER = ("avi", "asf")
"""These store only when a frame is decoded, so FFmpeg's guess of when it is shown may be wrong."""


class Display(NamedTuple):
    """How a player shows a stored frame."""

    mirrored: bool = False
    """Whether left and right are swapped, before the turn."""
    turn: int = 0
    """Degrees anticlockwise."""
    transfer: int = 0
    primaries: int = 0

    @classmethod
    def of(cls, frame: "av.VideoFrame", stream: "av.VideoStream") -> "Display":
        colours = stream.codec_context.color_trc, stream.codec_context.color_primaries
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
            if a * d < b * c:
                return cls(True, round(math.degrees(math.atan2(b, -a))), *colours)
        return cls(False, frame.rotation, *colours)

    def image(self, frame: "av.VideoFrame") -> Image.Image:
        if self.transfer in (PQ, HLG):
            signal: Any = frame.to_ndarray(format="rgb48le")
            image = Image.fromarray(tone_mapped(signal, self.transfer, self.primaries))
        else:
            image = frame.to_image()
        return (ImageOps.mirror(image) if self.mirrored else image).rotate(self.turn, expand=True)


def _picture(
    decoded: "av.VideoFrame", display: Display, aspect: float, bands: Sequence[int] | None
) -> Picture:
    """The upright frame, in the stored pixels, whose width over height is `aspect`."""
    picture = picture_from_pil(display.image(decoded), bands)
    picture.pixel_aspect = 1 / aspect if display.turn % 180 == 90 else aspect
    return picture


def loader(stream: "av.VideoStream") -> Callable[["av.VideoFrame"], Loader]:
    """For each frame of the stream, what turns it into a picture should it be counted."""
    aspect = float(stream.sample_aspect_ratio or 1)
    # A frame whose side data was read is freed only by the garbage collector, so few are read.
    displays: dict[tuple[int, int], Display] = {}

    def load(decoded: "av.VideoFrame") -> Loader:
        if (kind := (decoded.rotation, stream.codec_context.color_trc)) not in displays:
            displays[kind] = Display.of(decoded, stream)
        return partial(_picture, decoded, displays[kind], aspect)

    return load


def open_container(
    target: str, options: dict[str, str], timeout: tuple[float, float] | None = None
) -> "InputContainer":
    import av

    # Before release 19, which needs Python 3.12, PyAV fails on a tag that is not UTF-8 unless
    # it gets this argument. Later releases refuse the argument.
    lenient: dict[str, Any] = {}
    if int(av.__version__.partition(".")[0]) < 19:
        lenient["metadata_errors"] = "replace"
    return av.open(target, "r", container_options=options, timeout=timeout, **lenient)


def _decoded(name: str, container: "InputContainer") -> Iterator["av.VideoFrame"]:
    """Every frame that can be decoded, with a warning at the end if some cannot."""
    import av

    stream, damaged = container.streams.video[0], 0
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            damaged += 1
    if damaged:
        message = f"{name}: {damaged} of its frames could not be decoded, and went uncounted"
        warnings.warn(message, ScalecountWarning, stacklevel=2)


def _timed(name: str, container: "InputContainer") -> Iterator[tuple[float, "av.VideoFrame"]]:
    """Each frame with its seconds from the first, which always rise.

    A frame whose timestamp is missing or goes back comes one frame's time after the last.
    """
    stream = container.streams.video[0]
    period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    by_decoding = container.format.name in _IN_DECODING_ORDER
    start, time = None, -period
    for decoded in _decoded(name, container):
        stamp = decoded.dts if by_decoding else decoded.pts
        following = time + period
        if stamp is not None:
            seconds = float(stamp * (stream.time_base or 0))
            start = seconds - following if start is None else start
            following = seconds - start if seconds - start > time else following
        time = following
        yield round(time, 6), decoded


def _start_clock(container: "InputContainer") -> datetime | None:
    """When the file says it was made, in local time. A clock that was never set says nothing."""
    with suppress(KeyError, ValueError, OverflowError):
        if (made := datetime.fromisoformat(container.metadata["creation_time"])).year > 2000:
            return made.astimezone()
    return None


def frames_in(container: "InputContainer", name: str) -> Iterator[Frame]:
    """All those of a recording."""
    import av

    stream, clock = container.streams.video[0], _start_clock(container)
    load, duration, end = loader(stream), (container.duration or 0) / 1e6, None
    try:
        for number, (time, decoded) in enumerate(_timed(name, container)):
            end = time + float((decoded.duration or 0) * (stream.time_base or 0))
            share = min(1, time / duration) if duration else 0
            taken = clock + timedelta(seconds=time) if clock else None
            yield Frame(number, time, share, load(decoded), clock=taken)
    except av.FFmpegError as error:
        raise _damaged(name, error) from None
    if end is None:
        raise InputError(f"{name}: holds no frames")
    # Some containers end without an error where they were cut. Sound may outlast the picture.
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    if end < 0.9 * (duration - start) - 1:
        message = f"{name}: its frames end at {end:.1f} s of {duration:.1f} s; is it cut short?"
        warnings.warn(message, ScalecountWarning, stacklevel=2)


def _damaged(name: str, error: "av.FFmpegError") -> InputError:
    return InputError(f"{name}: not a video, or a damaged one ({error.strerror})")


def read_frames(path: Path, every: float | None = None) -> Iterator[Frame]:
    """Every frame, or the first at or after each multiple of `every` seconds."""
    require_extra("video")
    import av

    first_bytes(path)
    try:
        container = open_container(str(whole := path.absolute()), _OPTIONS)
    except av.FFmpegError as error:
        raise _damaged(str(path), error) from error
    with container:
        if not container.streams.video:
            raise InputError(f"{path}: holds no video")
        for frame in sampled(frames_in(container, str(path)), every):
            yield frame._replace(reload=partial(read_frame, whole, frame.number))


def read_frame(path: Path, number: int, bands: Sequence[int] | None = None) -> Source:
    check_bands(bands, 3, str(path))
    return next(frame for frame in read_frames(path) if frame.number == number).load(bands)
