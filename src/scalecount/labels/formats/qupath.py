"""What is particular to QuPath's GeoJSON: its classes, and the regions around its objects."""

import json

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.labels.vectors import Layer

_DETECTIONS = ("detection", "cell")
_REGIONS = ("tmacore", "tile", "root")


def _class_name(classification: str) -> str:
    """From `{"name": "Tumor"}` or, for a derived class, `{"names": ["Tumor", "Positive"]}`."""
    if not classification.startswith("{"):
        return classification
    content = json.loads(classification)
    return str(content.get("name") or ": ".join(content.get("names", [])))


def classes(layer: Layer) -> list[str] | None:
    texts = layer.text("classification")
    return list(map(_class_name, texts)) if texts else None


def regions(layer: Layer) -> NDArray[np.bool_]:
    """Which features are regions that objects were sought in, rather than objects.

    Beside detections, every annotation with an area is a region. In a file of annotations alone,
    a region is one that holds a much smaller one.
    """
    # Releases before 0.3 give the type as the feature's id, such as PathCellObject.
    texts = layer.text("objecttype", "object_type", "id") or [""] * len(layer.geometries)
    types = np.array([text.lower().removeprefix("path").removesuffix("object") for text in texts])
    areas = shapely.area(layer.geometries)
    drawn = (types == "annotation") & (areas > 0)
    if drawn.any() and not np.isin(types, _DETECTIONS).any():
        centres = shapely.STRtree(shapely.centroid(layer.geometries))
        outer, inner = centres.query(layer.geometries, "contains")
        drawn &= np.isin(np.arange(len(areas)), outer[areas[inner] < areas[outer] / 4])
    return drawn | np.isin(types, _REGIONS)
