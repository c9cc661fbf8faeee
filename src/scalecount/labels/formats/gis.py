"""GeoJSON, GeoPackage and Shapefile: points and polygons over rasters."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scalecount.images.opening import open_georeference, open_image
from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import repaired

if TYPE_CHECKING:
    from scalecount.images.source import Source
    from scalecount.labels.vectors import Geometries, Layer

Indices = NDArray[np.intp]

_SLACK = 3
"""Pixels outside a raster within which an object still belongs to it."""


def _candidates(file: LabelFile, layer: "Layer") -> dict[Path, Indices | None]:
    """The images that a vector file may be for, each with its own features or None for all."""
    if own := file.image(file.path.stem.removesuffix(".areas")):
        return {own: None}
    by_name = defaultdict(list)
    for at, name in enumerate(layer.text("input", "image") or []):
        by_name[name].append(at)
    named: dict[Path, list[int]] = defaultdict(list)
    for name, features in by_name.items():
        if image := file.image(name):
            named[image] += features
    if named:
        return {image: np.sort(features) for image, features in named.items()}
    images = file.catalogue.images
    if file.default_image:
        source = open_image(file.default_image)
        in_pixels = not (layer.crs and source.georeference) and layer.on(source) is not None
        if in_pixels and any(by_name):
            raise ValueError(f"its shapes are on '{max(by_name)}', which is not there")
        return dict.fromkeys(
            [file.default_image] if in_pixels else filter(open_georeference, images)
        )
    if len(images) > 1 and not all(map(open_georeference, images)):
        raise ValueError("name it after its image, or give its features an 'image' field")
    return dict.fromkeys(images)


def overlay(
    file: LabelFile, layer: "Layer"
) -> Iterator[tuple[Path, "Source", Indices, "Geometries"]]:
    """Each image that a vector file touches, with the features on it and their shapes in pixels.

    A file is for the image of its own name, or the images that its features name, or else for
    every raster beneath it.
    """
    candidates, touched = _candidates(file, layer), False
    for image, features in candidates.items():
        source = open_image(image)
        own = layer if features is None else layer.subset(features)
        near, shapes = own.near(source, _SLACK)
        if len(near):
            touched = True
            yield image, source, near if features is None else features[near], shapes
    if not touched and (last := next(reversed(candidates), file.default_image)):
        raise layer.missed(open_image(last), str(last))


def _objects(file: LabelFile, layer: "Layer") -> "Layer":
    """A feature for each object: without QuPath's regions, and with each point on its own."""
    import shapely

    from scalecount.labels.formats import qupath

    if (regions := qupath.regions(layer)).any():
        problem = "QuPath regions are not objects; if only they were labelled, give them as --areas"
        file.note(problem, count=int(regions.sum()))
        layer = layer.subset(np.flatnonzero(~regions))
    is_points = shapely.get_dimensions(layer.geometries) == 0
    parts = np.where(is_points, shapely.get_num_coordinates(layer.geometries), 1)
    objects = layer.subset(np.arange(len(parts)).repeat(parts))
    points = shapely.points(shapely.get_coordinates(layer.geometries[is_points]))
    objects.geometries[is_points.repeat(parts)] = points
    return objects


def _read(file: LabelFile) -> Iterator[Entry]:
    import shapely

    from scalecount.labels.formats import qupath
    from scalecount.labels.vectors import read_layer

    layer = _objects(file, read_layer(file.path))
    if not len(layer.geometries):
        yield Entry(file.own_image(), [], skipped=[""] * layer.left_out)
        return
    if set(layer.text("page") or ()) - {"", "1", "1.0"}:
        raise file.on_several_pages()
    blank = [""] * len(layer.geometries)
    kinds = (
        layer.text("class", "label", "category", "object", "species")
        or qupath.classes(layer)
        or blank
    )
    sizes, scores = layer.text("size_px") or blank, layer.text("score") or blank
    placed = np.zeros(len(layer.geometries), bool)
    for image, source, features, shapes in overlay(file, layer):
        frame = shapely.box(-_SLACK, -_SLACK, source.width + _SLACK, source.height + _SLACK)
        inside = shapely.intersects(shapely.centroid(shapes), frame)
        placed[features[inside]] = True
        marks = []
        for at, shape in zip(features[inside], shapes[inside], strict=True):
            xy, size = shapely.get_coordinates(shape), float(sizes[at] or "nan")
            score = number(scores[at]) if scores[at] else np.nan
            if len(xy) > 1:
                mark = Mark.outline(xy, kinds[at])
                marks.append(mark._replace(score=score, shape=repaired(shape)))
            else:
                marks.append(Mark(xy[0, 0], xy[0, 1], size, size, kinds[at], score))
        yield Entry(image, marks)
    file.note_unplaced(int((~placed).sum()))


def _claims(file: LabelFile) -> bool:
    if file.path.suffix.lower() != ".json" or file.has_keys("type", "features"):
        return True
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and {"type", "geometry"} <= first.keys()


GIS = Format("gis", (".geojson", ".gpkg", ".shp", ".json"), _claims, _read)
