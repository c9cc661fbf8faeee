"""Telling whether a table's positions are pixels, map coordinates or degrees."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import InputError
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, Points, reproject
from scalecount.images.opening import open_georeference, open_image
from scalecount.labels.format import Entry, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import repaired

_MOST_PIXELS_ACROSS = 100_000
"""Larger positions are map coordinates."""

ToPixels = Callable[[Points], Points]


def _positions(marks: list[Mark]) -> Points:
    return np.array([mark[:2] for mark in marks]).reshape(-1, 2)


def _on_image(pixels: Points, place: Georeference) -> NDArray[np.bool_]:
    return np.asarray((np.abs(pixels - place.centre) <= place.centre).all(axis=1))


def _could_be_degrees(xy: Points) -> bool:
    return bool((np.abs(xy) <= (360, 90)).all())


def _from_degrees(place: Georeference, xy: Points) -> Points:
    """Pixels, which are NaN if these cannot be longitudes and latitudes in the raster's CRS."""
    if _could_be_degrees(xy):
        with suppress(InputError), np.errstate(invalid="ignore"):
            return place.to_pixels(reproject(xy, LONGITUDE_LATITUDE, place.crs))
    return np.full_like(xy, np.nan)


def _moved(marks: list[Mark], to_pixels: ToPixels, place: Georeference) -> list[Mark]:
    """A box is moved by its corners. The size beside a point is in the raster's map units."""
    import shapely

    scale = abs(place.transform.determinant) ** -0.5
    boxes = np.array([mark.bounds for mark in marks if mark.bounds]).reshape(-1, 4)
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)
    outlines = iter(to_pixels(corners).reshape(-1, 4, 2))
    shapes = shapely.transform(np.fromiter((mark.shape for mark in marks), object), to_pixels)
    moved = zip(marks, to_pixels(_positions(marks)), shapes, strict=True)
    return [
        Mark.outline(next(outlines), mark.kind)._replace(
            score=mark.score, shape=shape and repaired(shape)
        )
        if mark.bounds
        else mark._replace(x=x, y=y, width=mark.width * scale, height=mark.height * scale)
        for mark, (x, y), shape in moved
    ]


def are_on_map(marks: list[Mark]) -> bool:
    """Whether the positions are too large to be pixels."""
    return bool((np.abs(_positions(marks)) > _MOST_PIXELS_ACROSS).any())


def in_pixels(image: Path, marks: list[Mark], in_degrees: bool) -> list[Mark]:
    """`in_degrees` is whether the table says so. Otherwise it is seen from where they fall."""
    place, xy = open_georeference(image), _positions(marks)
    if in_degrees:
        if not place:
            raise ValueError(f"it holds longitudes and latitudes, but {image} is not georeferenced")
        if np.isnan(_from_degrees(place, xy)).any():
            raise ValueError("its longitudes and latitudes are not in degrees, or are swapped")
        return _moved(marks, partial(_from_degrees, place), place)
    if place:
        # Pixels may be mistaken for degrees by chance, but then not for most of the rows.
        enough = max(_on_image(xy, place).sum(), len(xy) / 2)
        for to_pixels in (place.to_pixels, partial(_from_degrees, place)):
            if _on_image(to_pixels(xy), place).sum() >= enough:
                return _moved(marks, to_pixels, place)
    return marks


def over_rasters(file: LabelFile, marks: list[Mark], in_degrees: bool) -> list[Entry]:
    """Map positions that name no image belong to each raster that lies beneath them."""
    import shapely

    from scalecount.labels.vectors import Layer

    xy, on_map = _positions(marks), not in_degrees and are_on_map(marks)
    if not marks or not (on_map or _could_be_degrees(xy)):
        return []
    layer = Layer(file.path, shapely.points(xy), {}, None if on_map else LONGITUDE_LATITUDE)
    found, placed = [], set()
    for image in filter(open_georeference, file.catalogue.images):
        source = open_image(image)
        held, _ = layer.near(source)
        if len(held) and (place := source.georeference):
            to_pixels: ToPixels = place.to_pixels if on_map else partial(_from_degrees, place)
            found.append(Entry(image, _moved([marks[at] for at in held], to_pixels, place)))
            placed.update(held.tolist())
    if found:
        file.note_unplaced(len(marks) - len(placed))
    return found
