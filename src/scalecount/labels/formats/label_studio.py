"""Label Studio's JSON export: key points, rectangles, ellipses and polygons, in percent."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from scalecount.images.opening import image_size
from scalecount.labels.catalogue import folded, stem_of
from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark

_SHAPES = ("keypoint", "rectangle", "ellipse", "polygon")
_NO_SHAPES = "labels choices textarea rating number datetime taxonomy relation pairwise".split()


def _mark(form: str, value: dict[str, Any], kind: str, size: tuple[int, int]) -> Mark:
    percent = np.divide(size, 100)

    def pixels(across: str, down: str) -> tuple[float, float]:
        x, y = percent * (number(value[across]), number(value[down]))
        return x, y

    if form == "polygon":
        return Mark.outline(percent * value["points"], kind)
    x, y = pixels("x", "y")
    if form == "keypoint":
        return Mark(x, y, kind=kind)
    degrees = number(value.get("rotation") or 0)
    if form == "ellipse":
        across, down = pixels("radiusX", "radiusY")
        return Mark.ellipse(x, y, across, down, degrees, kind)
    # A rectangle turns about its top-left corner.
    width, height = pixels("width", "height")
    half = complex(width, height) / 2 * np.exp(1j * np.radians(degrees))
    return Mark.turned(x + half.real, y + half.imag, width, height, degrees, kind)


def _other_shape(
    results: list[dict[str, Any]], size: tuple[int, int]
) -> tuple[float, float] | None:
    """The size of the image that was labelled, unless ours could be a resized copy of it."""
    for result in results:
        stated = stated_size(result.get("original_width"), result.get("original_height"))
        if stated and not math.isclose(stated[0] * size[1], stated[1] * size[0], rel_tol=0.02):
            return stated
    return None


def _entry(file: LabelFile, image: Path | None, results: list[dict[str, Any]]) -> Entry:
    size = image_size(image) if image else (100, 100)
    # A region's classes may stand in a result of their own, with the same id.
    named = {r.get("id"): r["value"].get("labels") for r in results if r["type"] == "labels"}
    regions = [result for result in results if result["type"] not in _NO_SHAPES]
    ids = {region.get("id") for region in regions}
    regions += [r for r in results if r["type"] == "labels" and r.get("id") not in ids]
    marks, skipped = [], []
    for result in regions:
        form, value = result["type"].removesuffix("labels"), result.get("value", {})
        kind = str(next(iter(value.get(result["type"]) or named.get(result.get("id")) or []), ""))
        if form in _SHAPES:
            marks.append(_mark(form, value, kind, size))
        else:
            file.note(f"regions of the kind '{form or 'labels'}' were skipped")
            skipped.append(kind)
    return Entry(image, marks, size=_other_shape(results, size), skipped=skipped)


def _as_uploaded(stem: str) -> str:
    """Django, which stores the uploads, turns spaces to underscores and drops other signs."""
    return re.sub(r"[^-\w.]", "", folded(stem).replace(" ", "_"))


def _image(file: LabelFile, name: str, uploads: dict[str, list[str]]) -> Path | None:
    """`uploads` has the stems of the dataset's images, by what an upload would make of them."""
    # An upload gets eight hexadecimal digits before its name.
    stem = re.sub(r"^[0-9a-f]{8}-", "", stem_of(name))
    renamed = uploads.get(_as_uploaded(stem), [])
    if len(renamed) > 1:
        if not file.catalogue.knows(name) and not file.catalogue.knows(stem):
            raise ValueError(f"'{name}' could be an upload of '{renamed[0]}' or '{renamed[1]}'")
        if stem != stem_of(name):
            file.note("uploads could be of two images, so check the overlays", name)
    original = re.sub(r"(?<![^/])[0-9a-f]{8}-(?=[^/]*$)", "", name)
    return file.image(name, original, *renamed)


def _names(task: dict[str, Any]) -> list[str]:
    """A task's data may hold other text than its image's link, so names of images come first."""
    links = [link for link in task["data"].values() if isinstance(link, str)]
    paths = [unquote(link.split("?d=")[-1].split("?")[0]) for link in links]
    return sorted(paths, key=lambda path: path.endswith(stem_of(path)))


def _read(file: LabelFile) -> Iterator[Entry]:
    uploads = defaultdict(list)
    for stem in sorted(file.catalogue.stems()):
        uploads[_as_uploaded(stem)].append(stem)
    for task in file.json:
        if done := [each for each in task["annotations"] if not each.get("was_cancelled")]:
            names = _names(task)
            image = next(filter(None, (_image(file, name, uploads) for name in names)), None)
            yield _entry(file, image, done[-1]["result"])._replace(name=next(iter(names), None))


def _claims(file: LabelFile) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and {"annotations", "data"} <= first.keys()


LABEL_STUDIO = Format("label-studio", (".json",), _claims, _read)
