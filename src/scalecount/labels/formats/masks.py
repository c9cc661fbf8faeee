"""Instance masks: a picture in which each object is a patch with a value or colour of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from scalecount.errors import InputError
from scalecount.images.opening import image_size, is_raster, page_count
from scalecount.images.picture import MOST_PIXELS
from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.formats.dots import DOTS, LEAST_BLANK_SHARE, is_dot_mask
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import regions, united

if TYPE_CHECKING:
    from shapely import Geometry

Patches = dict[int, list["Geometry"]]
"""By the number of their value or colour."""

_ENDING = re.compile(r"(_cp)?[-_. ](masks?|labels?|instances)$", re.IGNORECASE)
_FOLDERS = {"masks", "labels", "annotations", "instances", "segmaps"}
_LARGEST_DOT_PIXELS = 25
_PATCHES_PER_CLASS = 2
"""With so many patches to a value, or more, the values are not ids."""


def masked_stem(path: Path) -> str | None:
    """The stem of the image that a picture is the mask of, if its name or its folder says so."""
    named = _ENDING.search(path.stem) or path.parent.name.lower() in _FOLDERS
    return _ENDING.sub("", path.stem) if named and path.suffix.lower() in DOTS.suffixes else None


def _values(path: Path) -> NDArray[Any]:
    """(H, W, channels), as stored."""
    width, height = image_size(path)
    if width * height > MOST_PIXELS:
        raise ValueError(f"a mask may have at most {MOST_PIXELS // 10**6} megapixels")
    if is_raster(path):  # Pillow lacks 64-bit integers, which scikit-image writes.
        from scalecount.images.gdal import open_dataset

        with open_dataset(path, "GTiff") as dataset:
            return np.moveaxis(dataset.read(), 0, 2)
    with Image.open(path) as picture:
        values = np.atleast_3d(np.asarray(ImageOps.exif_transpose(picture)))
    return values * np.uint8(255) if values.dtype == bool else values


def _ids(path: Path) -> NDArray[np.intp]:
    """(H, W) a number for each value or colour, which is 0 for the background."""
    values = _values(path)
    colours = values @ 256 ** np.arange(values.shape[2])
    _, ids, areas = np.unique(colours, return_inverse=True, return_counts=True)
    black, white = ((values[..., :3] == level).all(axis=2) for level in (0, 255))
    if np.r_[white[0], white[-1], white[:, 0], white[:, -1]].mean() > LEAST_BLANK_SHARE:
        background = ids[white][0]
    elif black.any():
        background = ids[black][0]
    else:  # Grains may fill the whole picture.
        background = areas.argmax() if areas.max() > LEAST_BLANK_SHARE * ids.size else -1
    return np.where(ids == background, 0, ids + 1)


def _patches(ids: NDArray[np.intp]) -> Patches:
    patches = defaultdict(list)
    for value, patch in regions(ids):
        patches[value].append(patch)
    return patches


def _main_areas(patches: Patches) -> list[float]:
    """Those of the patches, without the crumbs beside a much larger one of their value."""
    areas = [np.array([patch.area for patch in own]) for own in patches.values()]
    return [area for own in areas for area in own[own > own.max() / 10]]


def _values_are_ids(patches: Patches) -> bool:
    """Otherwise they are classes, or merely foreground, and each patch is an object."""
    return len(patches) > 1 and len(_main_areas(patches)) < _PATCHES_PER_CLASS * len(patches)


def _mark(shape: "Geometry") -> Mark:
    return Mark.box(*shape.bounds)._replace(x=shape.centroid.x, y=shape.centroid.y, shape=shape)


def _is_painted_flat(ids: NDArray[np.intp]) -> bool:
    """Whether most pixels of the foreground are like the next, as those of a photo are not."""
    painted = ids[:, 1:] > 0
    return bool((ids[:, 1:] == ids[:, :-1])[painted].sum() >= painted.sum() / 2)


def _read(file: LabelFile) -> Iterator[Entry]:
    image, ids = file.image(file.path.stem, masked_stem(file.path)), _ids(file.path)
    if page_count(file.path) > 1:
        raise file.on_several_pages()
    if image and image_size(image) != ids.shape[::-1]:
        raise ValueError(f"it is {ids.shape[::-1]} px, but its image is {image_size(image)}")
    if (ids > 0).mean() > 1 - LEAST_BLANK_SHARE and not _is_painted_flat(ids):
        raise ValueError("it is not a picture with a patch of one value for each object")
    patches = _patches(ids)
    if _values_are_ids(patches):
        patches = {value: [united(own)] for value, own in patches.items()}
    yield Entry(image, [_mark(shape) for own in patches.values() for shape in own])


def _shows_objects(path: Path) -> bool:
    """Dots are small, or else all of one size."""
    ids = _ids(path)
    if not ids.any() or not _is_painted_flat(ids):
        return False
    patches = _patches(ids)
    small, usual, large = np.percentile(_main_areas(patches), (25, 50, 75))
    return bool(usual > _LARGEST_DOT_PIXELS and (_values_are_ids(patches) or large > 1.25 * small))


def _claims(file: LabelFile) -> bool:
    stem = masked_stem(file.path)
    if not stem or not (file.catalogue.knows(stem) or file.catalogue.knows(file.path.stem)):
        return False
    try:
        return not is_dot_mask(file.path) or _shows_objects(file.path)
    except (ValueError, OSError, InputError):  # Reading it as dots will say what is wrong.
        return False


MASKS = Format("masks", DOTS.suffixes, _claims, _read)
