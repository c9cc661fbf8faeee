"""Draw `hall.mp4`: made-up people who walk past a door's line, 6 to the right and 3 to the left.

One more stands still. With `--picture`, also draw the manual's clip of how they are counted.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from draw_crowd import FINER, draw_person
from PIL import Image, ImageDraw, ImageFilter, ImageFont

WIDTH, HEIGHT, FPS, SECONDS = 640, 400, 10, 8
WALKERS = [
    # The head's x at the start, its y, and its pixels a second.
    (230, 120, 50),
    (60, 165, 62),
    (-70, 135, 66),
    (150, 262, 72),
    (-60, 232, 84),
    (-190, 280, 88),
    (440, 196, -64),
    (600, 105, -56),
    (790, 246, -82),
    (545, 38, 0),
]


def draw_hall() -> Iterator[Image.Image]:
    floor = Image.new("RGB", (WIDTH * FINER, HEIGHT * FINER), (168, 164, 156))
    for time in np.arange(FPS * SECONDS) / FPS:
        sheet = floor.copy()
        for seed, (x, y, speed) in sorted(enumerate(WALKERS), key=lambda each: each[1][1]):
            bob = np.sin(seed + time * speed / 7)
            rng = np.random.default_rng(seed + 3)
            draw_person(ImageDraw.Draw(sheet), x + speed * time, y + bob, rng)
        frame = sheet.filter(ImageFilter.GaussianBlur(1.5)).reduce(FINER)
        label = "A drawing: 10 people, 6 in and 3 out"
        ImageDraw.Draw(frame).text((8, HEIGHT - 20), label, "black", ImageFont.load_default(13))
        yield frame


def write_video(path: Path) -> None:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("h264", FPS, {"crf": "22"})
        stream.width, stream.height = WIDTH, HEIGHT
        for frame in draw_hall():
            file.mux(stream.encode(av.VideoFrame.from_image(frame)))
        file.mux(stream.encode())


def write_picture(video: Path, path: Path) -> None:
    import scalecount
    from scalecount.outputs.overlay import draw_overlay
    from scalecount.outputs.trails import Trails

    trails = Trails()
    results = scalecount.load().count_video(video, lines={"door": ((320, HEIGHT), (320, 0))})
    first, *rest = [draw_overlay(each, zoom=1, trails=trails.add(each)) for each in results][::2]
    options = {"duration": 2000 // FPS, "loop": 0, "quality": 40, "minimize_size": True}
    first.save(path, save_all=True, append_images=rest, **options)


if __name__ == "__main__":
    write_video(video := Path(__file__).with_name("hall.mp4"))
    if "--picture" in sys.argv:
        write_picture(video, video.parents[1] / "docs" / "pictures" / "hall.webp")
