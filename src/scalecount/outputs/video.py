"""A video with its points drawn on each counted frame."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from scalecount.errors import OutputError
from scalecount.images.signature import SIGNATURE
from scalecount.images.video import read_frames
from scalecount.outputs.overlay import draw_overlay
from scalecount.result import Result
from scalecount.series import by_frame

_TICK = Fraction(1, 1000)


def write_video(path: Path, results: Sequence[Result]) -> None:
    """`results` are frames of one video. They keep their times, so the length is the same."""
    first = results[0]
    if first.frame is None or first.input is None:
        raise OutputError(f"{first.input or 'the image'} is not a video; save a .jpg or .png")
    import av

    waiting = {result.frame: result for result in by_frame(results)}
    try:
        with av.open(str(path.absolute()), "w") as container:
            container.metadata["comment"] = SIGNATURE
            stream = container.add_stream("h264", options={"crf": "20", "preset": "veryfast"})
            # H.264 needs even sides.
            stream.height, stream.width = (side + side % 2 for side in first.shape)
            stream.pix_fmt, stream.codec_context.time_base = "yuv420p", _TICK
            aspect = Fraction(first.open_source().pixel_aspect).limit_denominator(1000)
            stream.codec_context.sample_aspect_ratio = aspect
            tick = -1
            for frame in read_frames(Path(first.input)):
                if result := waiting.pop(frame.number, None):
                    overlay = draw_overlay(replace(result, open_source=frame.picture), zoom=1)
                    drawn = av.VideoFrame.from_image(overlay)
                    tick = max(tick + 1, round(frame.time / _TICK))
                    drawn.pts, drawn.time_base = tick, _TICK
                    container.mux(stream.encode(drawn))
                if not waiting:
                    break
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise OSError(error.strerror) from error
