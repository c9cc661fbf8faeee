"""GeoJSON, GeoPackage and Shapefile: points and polygons over rasters."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scalecount.images.opening import open_image
from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark

if TYPE_CHECKING:
    from scalecount.images.source import Source
    from scalecount.labels.vectors import Geometries, Layer

_SLACK = 3
"""Pixels outside a raster within which an object still belongs to it."""


def overlay(file: LabelFile, layer: "Layer") -> Iterator[tuple[Path, "Source", "Geometries"]]:
    """Each image that a vector file touches, with the file's shapes in that image's pixels.

    A file is for the image of its own name, or the images that its features name, or else for
    every raster beneath it.
    """
    names = layer.text("input", "image")
    own = file.image(file.path.stem.removesuffix(".areas"))
    meant = {name: file.image(name) for name in dict.fromkeys(names or []) if name}
    images = [own] if own else list(dict.fromkeys(filter(None, meant.values())))
    missed, touched = None, False
    for image in images or file.catalogue.images:
        source = open_image(image)
        if not images and not source.georeference and len(file.catalogue.images) > 1:
            raise ValueError("name it after its image, or give its features an 'image' field")
        shapes = layer.on(source)
        if shapes is None:
            missed = layer.missed(source, str(image))
            continue
        if names and not own and images:
            shapes = np.where([meant.get(name) == image for name in names], shapes, np.array(None))
        touched = True
        yield image, source, shapes
    if missed and not touched:
        raise missed


def _read(file: LabelFile) -> Iterator[Entry]:
    import shapely

    from scalecount.labels.vectors import read_layer

    layer = read_layer(file.path)
    if not len(layer.geometries):
        yield Entry(file.image(), [])
        return
    blank = [""] * len(layer.geometries)
    kinds = layer.text("class", "label", "category", "object", "species") or blank
    sizes, scores = layer.text("size_px") or blank, layer.text("score") or blank
    for image, source, shapes in overlay(file, layer):
        marks = []
        frame = shapely.box(-_SLACK, -_SLACK, source.width + _SLACK, source.height + _SLACK)
        for at in np.flatnonzero(shapely.intersects(shapely.centroid(shapes), frame)):
            xy, size = shapely.get_coordinates(shapes[at]), float(sizes[at] or "nan")
            score = number(scores[at]) if scores[at] else np.nan
            if shapely.get_dimensions(shapes[at]):
                marks.append(Mark.outline(xy, kinds[at])._replace(score=score))
            else:
                marks += [Mark(x, y, size, size, kinds[at], score) for x, y in xy]
        yield Entry(image, marks)


def _claims(file: LabelFile) -> bool:
    return file.path.suffix.lower() != ".json" or file.has_keys("type", "features")


GIS = Format("gis", (".geojson", ".gpkg", ".shp", ".json"), _claims, _read)
