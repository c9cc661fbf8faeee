"""Counts a photo, a raster, a video and from examples with the installed command."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import av
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"


def check(expected: int, *words: object) -> None:
    """Each count that the command prints must be within a tenth of `expected`."""
    command = [str(Path(sys.executable).with_name("scalecount")), "count", *map(str, words)]
    done = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True)
    counts = [json.loads(line)["count"] for line in done.stdout.splitlines()]
    print(f"Python {sys.version.split()[0]}, {Path(str(words[0])).name}: {counts}")
    assert counts
    assert all(abs(count - expected) <= expected / 10 for count in counts)


def film(picture: Path, video: str) -> None:
    frame = av.VideoFrame.from_image(Image.open(picture))
    with av.open(video, "w") as file:
        stream = file.add_stream("h264", 2, {"crf": "15"}, width=frame.width, height=frame.height)
        for frame.pts in range(2):
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


assert not find_spec("torch")
check(100, EXAMPLES / "crowd.jpg", "-o", "points.csv", "-o", "overlay.jpg", "-o", "report.html")
zones = "--zones", EXAMPLES / "districts.geojson"
check(120, EXAMPLES / "town.tif", "-m", "trees", *zones, "-o", "trees.gpkg", "-o", "density.tif")
film(EXAMPLES / "crowd.jpg", "crowd.mp4")
check(100, "crowd.mp4", "-o", "overlay.mp4")
boxes = "206,256,239,289", "641,118,669,146", "53,275,88,311"
check(60, EXAMPLES / "hardware.jpg", *(f"--example={box}" for box in boxes))
