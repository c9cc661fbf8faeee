"""Mending the slips in a GeoJSON file for which GDAL would drop a feature in silence."""

import json
from pathlib import Path
from typing import Any

from scalecount.errors import LabelError
from scalecount.labels.parsing import too_deep

_GEOMETRY_TYPES = set(
    "point multipoint linestring multilinestring polygon multipolygon geometrycollection".split()
)
_DEEPEST = 100


def _is_too_deep(content: Any) -> bool:
    level = [content]
    for _ in range(_DEEPEST):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [v for item in nested for v in (item.values() if isinstance(item, dict) else item)]
    return bool(level)


def _is_geometry(item: Any) -> bool:
    return isinstance(item, dict) and str(item.get("type")).lower() in _GEOMETRY_TYPES


def _has_unknown_part(geometry: Any) -> bool:
    parts = geometry.get("geometries") if isinstance(geometry, dict) else None
    return isinstance(parts, list) and any(
        not _is_geometry(part) or _has_unknown_part(part) for part in parts
    )


def _feature(item: Any, where: str) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise LabelError(f"{where}: is not a GeoJSON feature")
    if _is_geometry(item) and "geometry" not in item:
        item = {"geometry": item}
    if _has_unknown_part(item.get("geometry")):
        raise LabelError(f"{where}: one of its geometries has an unknown type")
    return item | {"type": "Feature"}


def mended_collection(path: Path) -> bytes | None:
    """The file with every feature's type spelt rightly; None if GDAL should read it as it is.

    A bare list of features, which QuPath writes, becomes a collection.
    """
    try:
        content = json.loads(path.read_bytes())
    except RecursionError as error:
        raise too_deep(path) from error
    except (ValueError, OSError):  # GDAL reads more than strict JSON.
        return None
    if _is_too_deep(content):
        raise too_deep(path)
    collection = {"type": "", "features": content} if isinstance(content, list) else content
    # Esri's JSON has features too, but no type.
    if not isinstance(collection, dict) or "type" not in collection:
        return None
    if not isinstance(items := collection.get("features"), list):
        return None
    features = [_feature(item, f"{path}, feature {at}") for at, item in enumerate(items, 1)]
    mended = collection | {"type": "FeatureCollection", "features": features}
    return None if mended == content else json.dumps({"type": ""} | mended).encode()
