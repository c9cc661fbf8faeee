"""Write `denmark` and `canopy`, each with two plots of outlined crowns, only for validation.

Usage: python gather_plots.py CLONES RUN
CLONES holds the two repositories that are named below. Neither states terms for its imagery.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from clones import file_at
from PIL import Image
from scipy import ndimage
from writing import Scene, write_scenes

DENMARK, DENMARK_COMMIT = "TreeCountSegHeight", "6cab24dad5"
"""Of sizhuoli (Li et al., 2023): aerial photos at 20 cm, with a file for each band."""
PLOTS = {"41": "example_extracted_data", "0": "example_preprocessing_data/extracted_data"}
CANOPY, CANOPY_COMMIT = "crown-detect", "3e907ae3ae"
"""Of deepeco: a closed canopy of mixed forest. Its masks have a colour for each species."""
GROUND = 255, 255, 255
LEAST_AREA = 100
"""Smaller patches of a mask, in pixels, are slivers between crowns."""


def danish_plot(clones: Path, number: str) -> Scene:
    def file(kind: str, suffix: str) -> io.BytesIO:
        path = f"{PLOTS[number]}/{kind}_{number}.{suffix}"
        return file_at(clones / DENMARK, DENMARK_COMMIT, path)

    bands = [np.asarray(Image.open(file(band, "png"))) for band in ("red", "green", "blue")]
    # A corner is a row and a column.
    crowns = [np.fliplr(each) for each in json.load(file("annotation", "json"))["Trees"]]
    boxes = [np.r_[crown.min(axis=0), crown.max(axis=0) + 1] for crown in crowns]
    return number, Image.fromarray(np.dstack(bands).astype(np.uint8)), boxes


def canopy_plot(clones: Path, number: str) -> Scene:
    picture, mask = (
        Image.open(file_at(clones / CANOPY, CANOPY_COMMIT, path)).convert("RGB")
        for path in (f"data/images/{number}.png", f"data/masks/{number}.png")
    )
    boxes = []
    for colour in {colour for _, colour in mask.getcolors()} - {GROUND}:
        patches, _ = ndimage.label((np.asarray(mask) == colour).all(axis=2))
        areas = np.bincount(patches.ravel())[1:]
        for area, (rows, columns) in zip(areas, ndimage.find_objects(patches), strict=True):
            if area >= LEAST_AREA:
                boxes.append((columns.start, rows.start, columns.stop, rows.stop))
    return number, picture, boxes


def main(clones: Path, run: Path) -> None:
    for name, plot, numbers in (("denmark", danish_plot, PLOTS), ("canopy", canopy_plot, "01")):
        write_scenes(run / name, (plot(clones, number) for number in numbers), lambda _: True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
