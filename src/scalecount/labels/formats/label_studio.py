"""Label Studio's JSON export: key points, rectangles, ellipses and polygons, in percent."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import numpy as np

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark


def _mark(result: dict[str, Any], named: dict[str, list[str]]) -> Mark | None:
    """`named` has the classes that stand in results of their own, by the region's id."""
    form, value = result["type"].removesuffix("labels"), result.get("value", {})
    if form not in ("keypoint", "rectangle", "ellipse", "polygon"):
        return None
    kind = str(next(iter(value.get(result["type"]) or named.get(result.get("id", ""), [])), ""))
    percent = np.array([number(result["original_width"]), number(result["original_height"])]) / 100

    def pixels(across: str, down: str) -> tuple[float, float]:
        x, y = percent * (number(value[across]), number(value[down]))
        return x, y

    if form == "polygon":
        return Mark.outline(percent * value["points"], kind)
    x, y = pixels("x", "y")
    if form == "keypoint":
        return Mark(x, y, kind=kind)
    if form == "ellipse":
        across, down = pixels("radiusX", "radiusY")
        return Mark(x, y, 2 * across, 2 * down, kind)
    # A rectangle turns about its top-left corner.
    width, height = pixels("width", "height")
    half = complex(width, height) / 2 * np.exp(1j * np.radians(number(value.get("rotation", 0))))
    return Mark(x + half.real, y + half.imag, width, height, kind)


def _read(file: LabelFile) -> Iterator[Entry]:
    for task in file.json:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        if done:
            links = [unquote(link) for link in task["data"].values() if isinstance(link, str)]
            names = [re.split(r"/|\?d=", link)[-1].split("?")[0] for link in links]
            # An upload gets eight hexadecimal digits before its name, and loses its spaces.
            names += [re.sub(r"^[0-9a-f]{8}-", "", name) for name in names]
            names += [name.replace("_", " ") for name in names]
            results = done[-1]["result"]
            named = {r.get("id"): r["value"]["labels"] for r in results if r["type"] == "labels"}
            marks = [mark for result in results if (mark := _mark(result, named))]
            yield Entry(file.image(*names), marks)


def _claims(file: LabelFile) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and {"annotations", "data"} <= first.keys()


LABEL_STUDIO = Format("label-studio", (".json",), _claims, _read)
