"""NWPU-Crowd's JSON, and that of its labelling tool, CC Labeler."""

from collections.abc import Iterator
from typing import Any

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark


def _values(item: Any, *keys: str) -> list[float]:
    return [
        number(value) for value in ([item[k] for k in keys] if isinstance(item, dict) else item)
    ]


def _read(file: LabelFile) -> Iterator[Entry]:
    xy = [_values(point, "x", "y") for point in file.json["points"]]
    edges = [_values(box, "sx", "sy", "ex", "ey") for box in file.json.get("boxes", [])]
    points = [Mark(x, y) for x, y in xy]
    boxes = [Mark.box(x0, y0, x1, y1) for x0, y0, x1, y1 in edges]
    # The dataset gives each head both a point and a box; the tool gives it one or the other.
    if len(points) + len(boxes) == file.json["human_num"]:
        points += boxes
    elif len(points) == len(boxes):
        points = [box._replace(x=p.x, y=p.y) for p, box in zip(points, boxes, strict=True)]
    elif boxes:
        file.note(
            "boxes were skipped, since they fit neither the points nor human_num", count=len(boxes)
        )
    name = file.json.get("img_id")
    yield Entry(file.own_image(name), points, name=name)


NWPU = Format("nwpu", (".json",), lambda file: file.has_keys("human_num", "points"), _read)
