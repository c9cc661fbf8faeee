"""Frames of a video file, through PyAV."""

import math
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image, ImageOps

from scalecount.errors import InputError, ScalecountWarning
from scalecount.extras import require_extra
from scalecount.images.bands import check_bands
from scalecount.images.hdr import HLG, PQ, tone_mapped
from scalecount.images.opening import first_bytes
from scalecount.images.picture import Picture, picture_from_pil

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# Plain containers only: a playlist would make the demuxer open other files or addresses.
_CONTAINERS = (
    "mov,avi,matroska,mpeg,mpegts,asf,flv,ogg,mxf,dhav,dv,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe"
)
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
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


class Frame(NamedTuple):
    number: int
    time: float
    """Seconds from the first frame."""
    share: float
    """How far into the video this frame is, from 0 to 1."""
    decoded: "av.VideoFrame"
    pixel_aspect: float = 1.0
    """A stored pixel's width over its height, before the frame is set upright."""
    bands: Sequence[int] | None = None
    display: Display = Display()

    def picture(self) -> Picture:
        """The upright frame, in the pixels that the file stores."""
        turn = self.display.turn
        picture = picture_from_pil(self.display.image(self.decoded), self.bands)
        picture.pixel_aspect = 1 / self.pixel_aspect if turn % 180 == 90 else self.pixel_aspect
        return picture


@contextmanager
def _opened(path: Path) -> Iterator["InputContainer"]:
    require_extra("video")
    import av

    first_bytes(path)
    # Before release 19, which needs Python 3.12, PyAV fails on a tag that is not UTF-8 unless
    # it gets this argument. Later releases refuse the argument.
    lenient: dict[str, Any] = {}
    if int(av.__version__.partition(".")[0]) < 19:
        lenient["metadata_errors"] = "replace"
    try:
        with av.open(str(path.absolute()), container_options=_OPTIONS, **lenient) as container:
            if not container.streams.video:
                raise InputError(f"{path}: holds no video")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a damaged one ({error.strerror})") from error


def _decoded(path: Path, container: "InputContainer") -> Iterator["av.VideoFrame"]:
    """Every frame that can be decoded, with a warning at the end if some cannot."""
    import av

    stream, damaged = container.streams.video[0], 0
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            damaged += 1
    if damaged:
        message = f"{path}: {damaged} of its frames could not be decoded, and went uncounted"
        warnings.warn(message, ScalecountWarning, stacklevel=2)


def _timed(path: Path, container: "InputContainer") -> Iterator[tuple[float, "av.VideoFrame"]]:
    """Each frame with its seconds from the first, which always rise.

    A frame whose timestamp is missing or goes back comes one frame's time after the last.
    """
    stream = container.streams.video[0]
    period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    by_decoding = container.format.name in _IN_DECODING_ORDER
    start, time = None, -period
    for decoded in _decoded(path, container):
        stamp = decoded.dts if by_decoding else decoded.pts
        following = time + period
        if stamp is not None:
            seconds = float(stamp * (stream.time_base or 0))
            start = seconds - following if start is None else start
            following = seconds - start if seconds - start > time else following
        time = following
        yield round(time, 6), decoded


def read_frames(
    path: Path, every: float | None = None, bands: Sequence[int] | None = None
) -> Iterator[Frame]:
    """Every frame, or the first at or after each multiple of `every` seconds."""
    check_bands(bands, 3, str(path))
    with _opened(path) as container:
        stream = container.streams.video[0]
        aspect = float(stream.sample_aspect_ratio or 1)
        duration = (container.duration or 0) / 1e6
        due, end = 0.0, None
        # A frame whose side data was read is freed only by the garbage collector, so few are read.
        displays: dict[tuple[int, int], Display] = {}
        for number, (time, decoded) in enumerate(_timed(path, container)):
            end = time + float((decoded.duration or 0) * (stream.time_base or 0))
            if every is None or time >= due - 1e-6:
                if every:
                    due = (math.floor((time + 1e-6) / every) + 1) * every
                share = min(1, time / duration) if duration else 0
                kind = decoded.rotation, stream.codec_context.color_trc
                if kind not in displays:
                    displays[kind] = Display.of(decoded, stream)
                yield Frame(number, time, share, decoded, aspect, bands, displays[kind])
        if end is None:
            raise InputError(f"{path}: holds no frames")
        # Some containers end without an error where they were cut. Sound may outlast the picture.
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        if end < 0.9 * (duration - start) - 1:
            message = f"{path}: its frames end at {end:.1f} s of {duration:.1f} s; is it cut short?"
            warnings.warn(message, ScalecountWarning, stacklevel=2)


def read_frame(path: Path, number: int, bands: Sequence[int] | None = None) -> Picture:
    frames = read_frames(path, bands=bands)
    return next(frame for frame in frames if frame.number == number).picture()
