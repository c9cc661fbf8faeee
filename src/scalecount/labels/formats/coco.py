"""COCO JSON: boxes, else polygons or masks, else the first labelled keypoint.

Polygons and masks are also the objects' outlines.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import from_runs, of_mask, polygon, united

if TYPE_CHECKING:
    from shapely import Geometry

_GEOMETRY = {"bbox", "segmentation", "keypoints"}


def _unpacked(text: str) -> list[int]:
    """Run lengths from COCO's compressed form.

    A character holds five bits of a signed number, lowest first, and a sixth that says whether
    more follow. From the fourth on, a number is the difference from the run two before it.
    """
    runs: list[int] = []
    value = shift = 0
    for character in text:
        more, bits = divmod(ord(character) - ord("0"), 32)
        value, shift = value + (bits << shift), shift + 5
        if not more:
            signed = value - (1 << shift) if bits >= 16 else value
            runs.append(signed + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _runs(mask: dict[str, Any]) -> tuple[NDArray[np.int64], int]:
    """A mask's runs, off and on in turn, which go down each column; and its height."""
    counts, height = mask["counts"], int(mask["size"][0])
    runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if height < 1 or (runs < 0).any():
        raise ValueError("a mask's run lengths are damaged")
    return runs, height


def _box_of_runs(runs: NDArray[np.int64], height: int, kind: str = "") -> Mark | None:
    """The box around a mask."""
    ends, lengths = runs.cumsum()[1::2], runs[1::2]
    if not lengths.any():
        return None
    left, top = np.divmod((ends - lengths)[lengths > 0], height)
    right, bottom = np.divmod(ends[lengths > 0] - 1, height)
    rows = (0, height) if (left < right).any() else (top.min(), bottom.max() + 1)
    return Mark.box(left.min(), rows[0], right.max() + 1, rows[1], kind)


def _traced(mask: dict[str, Any]) -> "Geometry | None":
    """A mask's outline. Only the columns that it spans are unpacked."""
    runs, height = _runs(mask)
    if not (box := _box_of_runs(runs, height)) or not box.bounds:
        return None
    left, top, right, bottom = map(int, box.bounds)
    ends = (runs.cumsum() - left * height).clip(0, (right - left) * height)
    columns = from_runs(np.diff(ends, prepend=0), right - left, height)
    return of_mask(columns.T[top:bottom], left, top)


def _outline(file: LabelFile, segmentation: Any) -> "Geometry | None":
    """A damaged one is no reason to lose an object that has a box."""
    if not segmentation:
        return None
    try:
        if isinstance(segmentation, dict):
            return _traced(segmentation)
        # Some tools write one polygon without the list around it, or as pairs.
        is_bare = all(np.size(part) <= 2 for part in segmentation)
        return united(map(polygon, [segmentation] if is_bare else segmentation))
    except (LookupError, ValueError, TypeError, OverflowError):
        file.note("damaged polygons or masks were read without an outline")
        return None


def _keypoint(values: list[Any], kind: str) -> Mark | None:
    """A keypoint that was not labelled is written as three zeros."""
    points = ([*map(number, values[at : at + 3])] for at in range(0, len(values), 3))
    return next((Mark(point[0], point[1], kind=kind) for point in points if any(point)), None)


def _mark(item: dict[str, Any], kind: str) -> Mark | None:
    box = None
    if item.get("bbox"):
        x, y, width, height = map(number, item["bbox"])
        box = Mark.box(x, y, x + width, y + height, kind)
        if width or height:
            return box
    shape, outline = item.get("segmentation"), None
    if shape and isinstance(shape, dict):
        outline = _box_of_runs(*_runs(shape), kind)
    elif shape and len(corners := np.hstack(shape)):
        outline = Mark.outline(corners, kind)
    return outline or _keypoint(item.get("keypoints") or [], kind) or box


def _centred(mark: Mark, item: dict[str, Any], image: dict[str, Any]) -> Mark:
    """Where the image's edge cuts a box short, the keypoint called "centre" tells the rest."""
    centre = _keypoint(item.get("keypoints") or [], mark.kind)
    size = stated_size(image.get("width"), image.get("height"))
    if not (centre and size and mark.bounds):
        return mark
    point, (low, high) = np.array(centre[:2]), np.reshape(mark.bounds, (2, 2))
    is_cut = min(*low, *(size - high)) < 0.01
    if not is_cut or min(*(point - low), *(high - point)) < -0.01:
        return mark
    width, height = 2 * np.maximum(point - low, high - point)
    return mark._replace(x=centre.x, y=centre.y, width=width, height=height)


def _is_crowd(item: dict[str, Any]) -> bool:
    """Whether it is many objects with no positions.

    CVAT, which is known by the attributes that it adds, sets `iscrowd` on every mask.
    """
    attributes = item.get("attributes")
    if isinstance(attributes, dict) and isinstance(item.get("segmentation"), dict):
        return bool(item.get("iscrowd") and (attributes.get("is_crowd") or not attributes))
    return item.get("iscrowd") not in (None, 0, "0", "")


def _read(file: LabelFile) -> Iterator[Entry]:
    categories = {str(each["id"]): each for each in file.json.get("categories") or []}
    kinds = {key: str(each["name"]) for key, each in categories.items()}
    images = {str(image["id"]): image for image in file.json["images"]}
    marks: dict[str, list[Mark]] = {key: [] for key in images}
    skipped = defaultdict(list)
    for item in file.json["annotations"]:
        if (image_id := str(item["image_id"])) not in marks:
            raise ValueError(f"an annotation is on image {image_id}, which is not listed")
        category = str(item.get("category_id", ""))
        kind = kinds.get(category, category)
        if _is_crowd(item):
            file.note("crowd regions (iscrowd) were skipped")
            skipped[image_id].append(kind)
        elif mark := _mark(item, kind):
            if categories.get(category, {}).get("keypoints") == ["centre"]:
                mark = _centred(mark, item, images[image_id])
            score = number(item["score"]) if "score" in item else np.nan
            shape = _outline(file, item.get("segmentation"))
            marks[image_id].append(mark._replace(score=score, shape=shape))
        elif "caption" not in item:
            if not item.keys() & _GEOMETRY:
                raise ValueError("an annotation has no bbox, segmentation or keypoints")
            file.note("annotations with an empty mask or no labelled keypoint were skipped")
            skipped[image_id].append(kind)
    if not any(marks.values()):  # Leaving its images out would leave no dataset to look at.
        skipped.clear()
    for image in file.json["images"]:
        image_id, (name, _, page) = str(image["id"]), image["file_name"].partition("#page=")
        if str(page or image.get("page") or 1) != "1" and file.image(name):
            raise file.on_several_pages()
        size = stated_size(image.get("width"), image.get("height"))
        yield Entry(
            file.image(name), marks[image_id], size=size, name=name, skipped=skipped[image_id]
        )


def _claims(file: LabelFile) -> bool:
    """The official download has captions and panoptic segments in files of the same shape."""
    if not file.has_keys("images", "annotations"):
        return False
    items = file.json["annotations"]
    return not (items and isinstance(items, list) and all(map(_is_no_object, items)))


def _is_no_object(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() & _GEOMETRY:
        return False
    return "caption" in item or "segments_info" in item


COCO = Format("coco", (".json",), _claims, _read)
