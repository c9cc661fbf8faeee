"""The accuracy and the cost of merging photos. Times are CPU seconds on one thread.

Usage: python benchmarks/survey.py views MODEL IMAGE...
       python benchmarks/survey.py flight MODEL FOLDER
       python benchmarks/survey.py growth PHOTOS...

`views` cuts twelve turned and tilted views from each image, and sets their total against the count
of the whole image on the ground that they show. `flight` times real photos.
`growth` flies over drawn trees.
"""

import os
import resource
import runpy
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

import scalecount
from scalecount.survey.geometry import corners, transformed
from scalecount.survey.layout import lay_out


def cut_views(image: Image.Image, folder: Path, rng: np.random.Generator) -> shapely.Geometry:
    """Four by three views that overlap by about a third. Returns the ground that they show."""
    size = round(image.width * 0.32), round(image.height * 0.4)
    frame, outlines = corners(size), []
    for number, (y, x) in enumerate(product((0.24, 0.5, 0.76), (0.2, 0.4, 0.6, 0.8))):
        angle = np.radians(rng.uniform(-8, 8))
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        tilted = frame - np.divide(size, 2) + rng.uniform(-0.03, 0.03, (4, 2)) * size
        on_scene = tilted @ turn + np.multiply((x, y), image.size)
        matrix = cv2.getPerspectiveTransform(frame.astype("f4"), on_scene.astype("f4"))
        terms = matrix.ravel()[:8].tolist()
        view = image.transform(size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC)
        view.save(folder / f"{number}.jpg", quality=95)
        outlines.append(shapely.Polygon(transformed(frame, matrix)))
    return shapely.union_all(outlines)


def timed_survey(
    counter: scalecount.Counter, folder: Path, overlap: bool | None
) -> tuple[scalecount.Survey, float, float]:
    """With the seconds for counting alone, and those that matching and merging add."""
    paths, counting, run = sorted(folder.iterdir()), [], counter.run

    def timed_run(*arguments):
        started = time.process_time()
        result = run(*arguments)
        counting.append(time.process_time() - started)
        return result

    lay_out(paths[:2], overlap)  # Imports are no part of the time.
    counter.run, started = timed_run, time.process_time()
    survey = counter.count_all(folder, overlap=overlap)
    counter.run = run
    return survey, sum(counting), time.process_time() - started - sum(counting)


def views(model: str, *images: str) -> None:
    counter = scalecount.load(model, threads=1)
    print("| Scene | Whole | Survey | Sum | Unplaced | Matching over counting |")
    print("|---|--:|--:|--:|--:|--:|")
    for path in images:
        image = Image.open(path).convert("RGB")
        with tempfile.TemporaryDirectory() as folder:
            ground = cut_views(image, Path(folder), np.random.default_rng(0))
            whole = shapely.contains_xy(ground, *counter.count(image).points.T).sum()
            survey, counting, matching = timed_survey(counter, Path(folder), True)
        added = sum(result.count for result in survey.results)
        unplaced = sum("could not be placed" in doubt for doubt in survey.doubts)
        print(
            f"| {Path(path).name} | {whole} | {survey.count / whole:.2f} | {added / whole:.2f} "
            f"| {unplaced} | {matching / counting:.2f} |"
        )


def real_flight(model: str, folder: str) -> None:
    survey, counting, matching = timed_survey(scalecount.load(model, threads=1), Path(folder), None)
    added = sum(result.count for result in survey.results)
    print(f"{survey}, of a sum of {added}; matching over counting: {matching / counting:.2f}")


def growth(photos: int) -> None:
    flight = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "draw_flight.py"))
    with tempfile.TemporaryDirectory() as folder:
        # Drawing takes more memory than counting, so another process does it.
        if not (drawer := os.fork()):
            print(flight["draw_flight"](Path(folder), 5, photos), "trees are drawn.", flush=True)
            os._exit(0)
        os.waitpid(drawer, 0)
        counter = scalecount.load("trees", threads=1)
        survey, counting, matching = timed_survey(counter, Path(folder), None)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"{photos} photos: {survey.count}; counting {counting:.1f} s, "
        f"matching {matching:.1f} s, {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1] == "views":
        views(*sys.argv[2:])
    elif sys.argv[1] == "flight":
        real_flight(*sys.argv[2:])
    else:
        for each in sys.argv[2:]:
            growth(int(each))
