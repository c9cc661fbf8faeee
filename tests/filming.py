"""Small drawn videos."""

from pathlib import Path

import av
import numpy as np
from drawing import discs


def write_video(path, images, codec="h264", rate=25, aspect=None, metadata=None, **options):
    with av.open(str(path), "w") as file:
        file.metadata.update(metadata or {})
        stream = file.add_stream(codec, rate, options)
        context = stream.codec_context
        context.width, context.height = images[0].size
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if aspect:
            context.sample_aspect_ratio = aspect
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_image(image)))
        file.mux(stream.encode())
    return Path(path)


def walking(*ways, seconds=4, fps=10, size=(320, 128)):
    """Frames of discs. Each way is rows of (time, x, y), and its disc shows only between them."""
    frames = []
    for time in np.arange(round(seconds * fps)) / fps:
        shown = [np.transpose(way) for way in ways if way[0][0] <= time <= way[-1][0]]
        points = [(np.interp(time, t, x), np.interp(time, t, y)) for t, x, y in shown]
        frames.append(discs(size, points))
    return frames
