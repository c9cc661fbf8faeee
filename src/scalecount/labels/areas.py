"""The parts of partly labelled images that were labelled."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scalecount.errors import LabelError
from scalecount.labels.format import LabelFile
from scalecount.labels.formats.gis import GIS, overlay
from scalecount.labels.labelled import LabelledImage

if TYPE_CHECKING:
    from shapely import Geometry


def is_areas(path: Path) -> bool:
    return path.stem.lower().split(".")[-1] == "areas" and path.suffix.lower() in GIS.suffixes


def _areas(files: Sequence[LabelFile]) -> dict[Path, "Geometry"]:
    import shapely

    from scalecount.labels.vectors import joined, read_layers

    found: dict[Path, list[Geometry]] = defaultdict(list)
    for file in files:
        layer = joined(list(read_layers(file.path).values()))
        if not len(layer.geometries) or not (shapely.area(layer.geometries) > 0).all():
            raise LabelError(f"{file.path}: labelled areas must be polygons")
        try:
            for image, _, _, shapes in overlay(file, layer):
                found[image] += list(shapely.make_valid(shapes))
        except ValueError as error:
            raise LabelError(f"{file.path}: {error}") from error
    return {image: shapely.union_all(shapes) for image, shapes in found.items()}


def within_areas(
    images: Sequence[LabelledImage], files: Sequence[LabelFile]
) -> list[LabelledImage]:
    """A file of areas speaks for the whole dataset; `a.areas.geojson` for the image `a` alone."""
    plots = _areas(files)
    others_stay = all(file.path.stem.endswith(".areas") for file in files)
    return [
        image.within(plots[image.path]) if image.path in plots else image
        for image in images
        if others_stay or image.path in plots
    ]
