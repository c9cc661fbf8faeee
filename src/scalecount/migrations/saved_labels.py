"""Saved labels of formats 1 and 2, which kept their first object's keys at the top of the file."""

import hashlib
import re
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

_OF_THE_IMAGE = ("revision", "counts_since_edit", "image_size", "image_digest", "zones")
_GRID = "grid:"
"""Marks format 2's digest of pixels, which stays until the image is next decoded for a save."""


def _zone(zone: Any) -> Any:
    """Zones of one name were added up over all images, which a name of one's own asked for."""
    if not isinstance(zone, dict):
        return zone
    return {"joined": not re.fullmatch(r"Zone \d+", str(zone.get("name")))} | zone


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """The labels in the present format. What is malformed is left for the schema to name."""
    if "objects" in stored or stored.get("format_version", 1) not in (1, 2):
        return stored
    first = {key: value for key, value in stored.items() if key != "format_version"}
    labels = {key: first.pop(key) for key in _OF_THE_IMAGE if key in first}
    others = first.pop("other_objects", [])
    # An image always had an object, even if it only had zones.
    is_blank = first.get("object", "objects") == "objects" and not any(
        value for key, value in first.items() if key != "object"
    )
    labels["objects"] = [*([] if is_blank else [first]), *others] if type(others) is list else None
    if isinstance(zones := labels.get("zones"), list):
        labels["zones"] = list(map(_zone, zones))
    if isinstance(digest := labels.get("image_digest"), dict) and "pixels" in digest:
        labels["image_digest"] = digest | {"pixels": f"{_GRID}{digest['pixels']}"}
    return labels


def is_earlier_digest(pixels: str) -> bool:
    return pixels.startswith(_GRID)


def earlier_digest(size: tuple[int, int], read: Callable[..., Any]) -> str:
    """Of at most 6 by 6 windows of 256 px. `read` is that of an image's `Source`."""
    width, height = (min(side, 256) for side in size)
    lefts, tops = (
        np.linspace(0, side - window, min(6, -(-side // window))).astype(np.int64).tolist()
        for side, window in zip(size, (width, height), strict=True)
    )
    digest = hashlib.sha256()
    for top, left in product(tops, lefts):
        digest.update(read((left, top, left + width, top + height), (width, height)).tobytes())
    return _GRID + digest.hexdigest()[:32]
