"""Telling whether a table's positions are pixels, map coordinates or degrees."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import InputError
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, Points, reproject
from scalecount.images.opening import open_georeference
from scalecount.labels.labelled import Mark

_MOST_PIXELS_ACROSS = 100_000
"""Larger positions are map coordinates."""


def _positions(marks: list[Mark]) -> Points:
    return np.array([mark[:2] for mark in marks]).reshape(-1, 2)


def _on_image(pixels: Points, place: Georeference) -> NDArray[np.bool_]:
    return np.asarray((np.abs(pixels - place.centre) <= place.centre).all(axis=1))


def _could_be_degrees(xy: Points) -> bool:
    return bool((np.abs(xy) <= (360, 90)).all())


def _from_degrees(xy: Points, place: Georeference) -> Points:
    """Pixels, which are NaN if these cannot be longitudes and latitudes in the raster's CRS."""
    if _could_be_degrees(xy):
        with suppress(InputError), np.errstate(invalid="ignore"):
            return place.to_pixels(reproject(xy, LONGITUDE_LATITUDE, place.crs))
    return np.full_like(xy, np.nan)


def _moved(marks: list[Mark], pixels: Points, place: Georeference) -> list[Mark]:
    scale = abs(place.transform.determinant) ** -0.5
    return [
        mark._replace(x=x, y=y, width=mark.width * scale, height=mark.height * scale)
        for mark, (x, y) in zip(marks, pixels, strict=True)
    ]


def in_pixels(image: Path, marks: list[Mark], in_degrees: bool) -> list[Mark]:
    """`in_degrees` is whether the table says so. Otherwise it is seen from where they fall."""
    place, xy = open_georeference(image), _positions(marks)
    if in_degrees:
        if not place:
            raise ValueError(f"it holds longitudes and latitudes, but {image} is not georeferenced")
        if np.isnan(pixels := _from_degrees(xy, place)).any():
            raise ValueError("its longitudes and latitudes are not in degrees, or are swapped")
        return _moved(marks, pixels, place)
    if place:
        # Pixels may be mistaken for degrees by chance, but then not for most of the rows.
        enough = max(_on_image(xy, place).sum(), len(xy) / 2)
        for pixels in (place.to_pixels(xy), _from_degrees(xy, place)):
            if _on_image(pixels, place).sum() >= enough:
                return _moved(marks, pixels, place)
    return marks


def over_rasters(
    images: Iterable[Path], marks: list[Mark], in_degrees: bool
) -> Iterator[tuple[Path, list[Mark]]]:
    """Map positions that name no image belong to each raster that lies beneath them."""
    xy = _positions(marks)
    on_map = not in_degrees and (np.abs(xy) > _MOST_PIXELS_ACROSS).any()
    if not on_map and not _could_be_degrees(xy):
        return
    for image in images:
        if place := open_georeference(image):
            pixels = place.to_pixels(xy) if on_map else _from_degrees(xy, place)
            if len(held := np.flatnonzero(_on_image(pixels, place))):
                yield image, _moved([marks[at] for at in held], pixels[held], place)
