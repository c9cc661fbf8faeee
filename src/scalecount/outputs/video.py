"""A video with its points drawn on each counted frame."""

import shutil
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from scalecount.errors import OutputError
from scalecount.images.signature import SIGNATURE
from scalecount.outputs.overlay import draw_overlay
from scalecount.outputs.sink import FileSink
from scalecount.outputs.spool import nameless_file
from scalecount.outputs.trails import Trails
from scalecount.tally import Tally

_TICK = Fraction(1, 1000)


class OverlayVideo(FileSink):
    """Each frame is encoded as it comes. Frames keep their times, so the length is the same."""

    HOLDS_MANY = False

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._encoded, self._tick = nameless_file(self, path), -1
        self._container: Any = None
        self._trails = Trails()

    def _start(self, first: Tally) -> None:
        import av

        self._container = av.open(self._encoded, "w", "mp4")
        self._container.metadata["comment"] = SIGNATURE
        stream = self._container.add_stream("h264", options={"crf": "20", "preset": "veryfast"})
        codec = stream.codec_context
        # H.264 needs even sides.
        codec.height, codec.width = (side + side % 2 for side in first.shape)
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.sample_aspect_ratio = Fraction(first.view.pixel_aspect).limit_denominator(1000)

    def _encode(self, frame: Any) -> None:
        """None ends the video."""
        import av

        try:
            self._container.mux(self._container.streams.video[0].encode(frame))
            if frame is None:
                self._container.close()
        except av.FFmpegError as error:
            raise OSError(error.strerror) from error

    def write(self, tally: Tally) -> None:
        if tally.time is None:
            raise OutputError(f"{tally.input or 'the image'} is not a video; save a .jpg or .png")
        import av

        if self._container is None:
            self._start(tally)
        drawn = av.VideoFrame.from_image(
            draw_overlay(tally, zoom=1, trails=self._trails.add(tally))
        )
        self._tick = max(self._tick + 1, round(tally.time / _TICK))
        drawn.pts, drawn.time_base = self._tick, _TICK
        self._encode(drawn)

    def render(self, target: Path) -> None:
        self._encode(None)
        self._encoded.seek(0)
        with target.open("wb") as file:
            shutil.copyfileobj(self._encoded, file)

    def discard(self) -> None:
        if self._container is not None:
            with suppress(Exception):  # Whatever stopped the video has been reported.
                self._container.close()
