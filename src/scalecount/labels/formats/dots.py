"""Dot masks: a blank picture with a dot on each object."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from scalecount.images.opening import image_size
from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark

_ENDING = re.compile(r"[-_. ]?dots?$", re.IGNORECASE)
_FOLDERS = {"dots", "dot", "masks", "labels", "annotations"}
_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".gif")
LEAST_BLANK_SHARE = 0.7


def is_dot_mask(path: Path) -> bool:
    named = _ENDING.search(path.stem) or path.parent.name.lower() in _FOLDERS
    return bool(named) and path.suffix.lower() in _SUFFIXES


def _read(file: LabelFile) -> Iterator[Entry]:
    stem = _ENDING.sub("", file.path.stem)
    image, size = file.image(file.path.stem, stem, f"{stem}cell"), image_size(file.path)
    if image and image_size(image) != size:
        raise ValueError(f"it is {size} px, but its image is {image_size(image)}")
    with Image.open(file.path) as picture:
        values = np.atleast_3d(np.asarray(ImageOps.exif_transpose(picture)))
    dots = (values != np.median(values[::7, ::7], axis=(0, 1))).any(axis=2)
    if dots.mean() > 1 - LEAST_BLANK_SHARE:
        raise ValueError("it is not a blank picture with dots")
    blobs, count = ndimage.label(dots, np.ones((3, 3)))
    rows, columns = np.nonzero(dots)
    blob = blobs[rows, columns] - 1
    areas = np.bincount(blob)
    centres = np.column_stack([columns, rows])
    # Where dots are single pixels, two that touch are still two objects.
    if count and np.median(areas) > 1:
        centres = np.column_stack([np.bincount(blob, axis) / areas for axis in (columns, rows)])
    yield Entry(image, [Mark(x, y) for x, y in centres + 0.5])


DOTS = Format("dots", _SUFFIXES, lambda file: is_dot_mask(file.path), _read)
