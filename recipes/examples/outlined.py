"""Real objects with outlines, from clones of the repositories behind three of the boxed sets."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

COCO_FOLDERS = {"ore": "DLforSegregation/Dataset/train", "mushrooms": "SegMush/data/train"}
NUCLEI = "kaggle-dsbowl-2018-dataset-fixes/stage1_train"
NUCLEI_STEP = 5
"""Every fifth image is plenty."""


class Outlined(NamedTuple):
    image: Image.Image
    polygons: list[np.ndarray]
    """(M, 2) corners of each object."""


def _from_coco(folder: Path) -> Iterator[Outlined]:
    labels, polygons = (
        json.loads((folder / "_annotations.coco.json").read_text()),
        defaultdict(list),
    )
    for each in labels["annotations"]:
        if each["segmentation"] and min(each["bbox"][2:]) > 4:
            polygons[each["image_id"]].append(np.reshape(each["segmentation"][0], (-1, 2)))
    # Names that agree up to ".rf." are augmented copies of one photo.
    for each in {each["file_name"].split(".rf.")[0]: each for each in labels["images"]}.values():
        if polygons[each["id"]]:
            image = Image.open(folder / each["file_name"]).convert("RGB")
            yield Outlined(image, polygons[each["id"]])


def _polygon(mask: Image.Image) -> np.ndarray:
    """Traced at four times the size, so that it runs along the edges of the pixels."""
    left, top, _, _ = box = mask.getbbox()
    large = np.kron(np.asarray(mask.crop(box).convert("L")), np.ones((4, 4), np.uint8))
    contours, _ = cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return (max(contours, key=cv2.contourArea)[:, 0] + 0.5) / 4 + (left, top)


def _from_masks(folders: list[Path]) -> Iterator[Outlined]:
    for folder in folders:
        polygons = [_polygon(Image.open(path)) for path in sorted(folder.glob("masks/*.png"))[:60]]
        if polygons := [each for each in polygons if np.ptp(each, axis=0).min() > 6]:
            yield Outlined(Image.open(next(folder.glob("images/*.png"))).convert("RGB"), polygons)


def read_outlined(clones: Path) -> dict[str, list[Outlined]]:
    sets = {name: list(_from_coco(clones / folder)) for name, folder in COCO_FOLDERS.items()}
    return sets | {"nuclei": list(_from_masks(sorted((clones / NUCLEI).iterdir())[::NUCLEI_STEP]))}


def cut_outs(outlined: Outlined, most: int = 16) -> list[Image.Image]:
    """Of an image's roundest objects, which others are least likely to hide, with transparency."""

    def roundness(polygon: np.ndarray) -> float:
        corners = polygon.astype(np.float32)
        return cv2.contourArea(corners) / cv2.arcLength(corners, True) ** 2

    large = [each for each in outlined.polygons if np.ptp(each, axis=0).min() > 20]
    pieces = []
    for polygon in sorted(large, key=roundness)[-most:]:
        corner = polygon.min(axis=0).round()
        piece = outlined.image.crop((*corner, *polygon.max(axis=0)))
        mask = Image.new("L", piece.size)
        ImageDraw.Draw(mask).polygon((polygon - corner).ravel().tolist(), 255)
        piece.putalpha(mask)
        pieces.append(piece)
    return pieces
