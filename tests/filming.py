"""Small drawn videos."""

from pathlib import Path

import av


def write_video(path, images, codec="h264", rate=25, aspect=None, **options):
    with av.open(str(path), "w") as file:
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
