"""Seconds from three boxes to a result, and for a correction, beside the VGG-19 counter.

Usage: python benchmarks/examples_speed.py
The photos are drawn: 1024×768 with washers of 32 px, and 12 megapixels.
It needs the train extra.
"""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from speed import in_torch, vgg19

import scalecount

DRAWING = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "draw_hardware.py"))
TURNS = 5


def main(path: Path) -> None:
    vgg, times = in_torch(vgg19()), []
    # The first turn loads the networks, and is left out.
    for seed in range(TURNS + 1):
        bench, boxes = DRAWING["draw_hardware"](seed)
        Image.fromarray(np.tile(bench, (2, 2, 1))[:768, :1024]).save(path, quality=92)
        marks = [time.perf_counter()]
        counter = scalecount.from_examples(path, boxes["washer"][:3])
        result = counter.count(path)
        marks.append(time.perf_counter())
        counter.corrected(path, removed=result.points[-1:]).count(path)
        marks.append(time.perf_counter())
        vgg(path)
        times.append(np.diff([*marks, time.perf_counter()]))
    first, correction, other = np.median(times[1:], axis=0)
    print(f"Boxes to result: {first:.2f} s, or {times[0][0]:.2f} s with loading the networks")
    print(f"VGG-19: {other:.2f} s, {other / first:.1f} times as long")
    print(
        f"A correction and the new count: {correction:.3f} s, {correction / first:.2f} of the first"
    )


def large(path: Path, zoom: int) -> None:
    """With washers of `zoom` times 32 px."""
    bench, boxes = DRAWING["draw_hardware"](0)
    bench = bench.resize((bench.width * zoom, bench.height * zoom))
    Image.fromarray(np.tile(bench, (6, 5, 1))[:3000, :4000]).save(path, quality=92)
    started = time.perf_counter()
    result = scalecount.count(path, examples=zoom * np.array(boxes["washer"][:3]))
    seconds = time.perf_counter() - started
    print(f"12 megapixels, {result.count} washers of {32 * zoom} px: {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "photo.jpg"))
        for zoom in (1, 3):
            large(Path(folder, "photo.jpg"), zoom)
