"""Make the manual's overlays and its diagram of the pyramid, from the drawn examples.

Usage: python examples/draw_pictures.py
It writes into `docs/pictures`. `photograph_page.py` makes the picture of the review page.
"""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageOps

import scalecount
from scalecount.counting.decoders.pyramid.fusion import Fusion
from scalecount.outputs.footprints import SitePlan
from scalecount.outputs.overlay import draw_overlay

EXAMPLES = Path(__file__).parent
PICTURES = EXAMPLES.parent / "docs" / "pictures"
HEIGHT, GAP = 420, 12
ZOOMS = 0.25, 0.5, 1, 2


def hardware() -> Image.Image:
    """The example boxes, beside what is counted from them."""
    bench, boxes = Image.open(EXAMPLES / "hardware.jpg"), defaultdict(list)
    for row in csv.DictReader((EXAMPLES / "hardware.csv").read_text().splitlines()):
        boxes[row["class"]].append([int(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")])
    result, boxed = scalecount.count(bench, examples=boxes), bench.copy()
    for box in np.concatenate(list(boxes.values())):
        ImageDraw.Draw(boxed).rectangle((*box[:2] - 3, *box[2:] + 3), outline="yellow", width=3)
    return side_by_side(boxed, draw_overlay(result))


def side_by_side(*pictures: Image.Image) -> Image.Image:
    fitted = [ImageOps.contain(picture, (10 * HEIGHT, HEIGHT)) for picture in pictures]
    lefts = np.cumsum([0, *(picture.width + GAP for picture in fitted)]).tolist()
    sheet = Image.new("RGB", (lefts[-1] - GAP, HEIGHT), "white")
    for left, picture in zip(lefts, fitted, strict=False):
        sheet.paste(picture, (left, 0))
    return sheet


def bundled() -> Image.Image:
    crowd = scalecount.count(EXAMPLES / "crowd.jpg")
    town = scalecount.count(EXAMPLES / "town.tif", "trees", zones=EXAMPLES / "districts.geojson")
    return side_by_side(draw_overlay(crowd), draw_overlay(town))


def searched_levels(picture: Image.Image) -> dict[float, np.ndarray]:
    """For each zoom, where the search looked, as a mask of the picture's size."""
    looked, add = defaultdict(lambda: Image.new("1", picture.size)), Fusion.add

    def noting(fusion, window, seen, where):
        left, top, right, bottom = (round(edge / fusion.zoom) for edge in window)
        blocks = Image.fromarray(where).resize((right - left, bottom - top))
        looked[fusion.zoom].paste(blocks, (left, top), blocks)
        add(fusion, window, seen, where)

    Fusion.add = noting
    scalecount.count(picture)
    Fusion.add = add
    return {zoom: np.asarray(looked[zoom]) for zoom in ZOOMS}


def pyramid() -> Figure:
    """Each level at its size, faded where it is skipped, with the heads whose size suits it."""
    crowd, people = Image.open(EXAMPLES / "crowd.jpg"), scalecount.load()
    result, looked = people.count(crowd), searched_levels(crowd)
    misfits = np.abs(np.log(result.sizes[:, None] * ZOOMS / people.card.object_size_px))
    seen = np.column_stack([looked[zoom][*result.points.T[::-1].astype(int)] for zoom in ZOOMS])
    best = np.where(seen, misfits, np.inf).argmin(axis=1)
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    panels = figure.subplots(1, len(ZOOMS), width_ratios=np.sqrt(ZOOMS))
    for level, (zoom, axes) in enumerate(zip(ZOOMS, panels, strict=True)):
        shown = crowd.resize([round(side * zoom) for side in crowd.size]).resize(crowd.size, 0)
        axes.imshow(np.where(looked[zoom][..., None], shown, 200 + np.asarray(shown) // 5))
        axes.scatter(*result.points[best == level].T, 24, "yellow", edgecolors="black")
        axes.set(title=f"{zoom:g}×", anchor="S")
        axes.set_axis_off()
    figure.supxlabel("Faded parts are skipped. Each head is marked on the level that sees it best.")
    return figure


def flight() -> Figure:
    plan = SitePlan()
    for result in scalecount.load("trees").count_all(EXAMPLES / "flight").results:
        plan.add(result)
    return plan.figure()


if __name__ == "__main__":
    flight().savefig(PICTURES / "flight.png", dpi=70, bbox_inches="tight")
    hardware().save(PICTURES / "examples.jpg", quality=80)
    bundled().save(PICTURES / "bundled.jpg", quality=80)
    pyramid().savefig(PICTURES / "pyramid.jpg", dpi=100, pil_kwargs={"quality": 80})
