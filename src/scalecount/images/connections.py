"""Connecting to a stream, through PyAV, or to a local camera, through OpenCV."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from scalecount.errors import InputError
from scalecount.images.address import Address
from scalecount.images.frames import Frame, Loader
from scalecount.images.picture import picture_from_array
from scalecount.images.video import CONTAINERS, frames_in, loader, open_container

if TYPE_CHECKING:
    from av.container import InputContainer

_TIMEOUTS = 10.0, 5.0
"""Seconds to wait for a connection, and then for each piece of the stream."""
_OPTIONS = {
    # As for files, no playlist: it would name other addresses.
    "format_whitelist": f"{CONTAINERS},mpjpeg,rtsp",
    "protocol_whitelist": "http,https,tcp,tls",
    "analyzeduration": "500000",
}
Arrivals = Iterator[tuple[float | None, Loader]]
"""Each frame as it arrives, with its seconds on the sender's clock. It ends when they stop."""


class Connection(NamedTuple):
    arrivals: Arrivals
    recording: Iterator[Frame] | None = None
    """All its frames, if the address turns out to be that of a file."""


@contextmanager
def connected(address: Address) -> Iterator[Connection]:
    if address.camera is not None:
        with _camera(address.name, address.camera) as arrivals:
            yield Connection(arrivals)
        return
    with _container(address) as container:
        if not container.streams.video:
            raise InputError(f"{address.name}: holds no video")
        is_file = container.format.name != "rtsp" and (container.size or 0) > 0
        recording = frames_in(container, address.name) if is_file else None
        yield Connection(_arrivals(container), recording)


def _container(address: Address) -> "InputContainer":
    import av

    transport = {"rtsp_transport": "tcp"} if address.url.startswith("rtsp") else {}
    try:
        return open_container(address.url, _OPTIONS | transport, _TIMEOUTS)
    except av.ExitError:
        cause = "it does not answer"
    except (av.InvalidDataError, ValueError):
        cause = "it is no video stream; playlists, such as those of HLS, are not followed"
    except av.FFmpegError as error:
        cause = str(error.strerror)
    # Not raised while PyAV's error is handled, since that one quotes the password.
    raise InputError(f"{address.name}: cannot be opened: {cause}")


def _arrivals(container: "InputContainer") -> Arrivals:
    import av

    stream = container.streams.video[0]
    load = loader(stream)
    try:
        for packet in container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:  # A stream is joined between key frames, and may lose pieces.
                continue
            yield from ((frame.time, load(frame)) for frame in frames)
    except av.FFmpegError:
        return


@contextmanager
def _camera(name: str, number: int) -> Iterator[Arrivals]:
    import cv2

    def arrivals() -> Arrivals:
        while (read := capture.read())[0]:
            yield None, partial(picture_from_array, read[1][..., ::-1])

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(number)
    try:
        if not capture.isOpened():
            raise InputError(f"{name}: cannot be opened: no such camera, or it is in use")
        yield arrivals()
    finally:
        capture.release()
