"""COCO JSON: boxes, else polygons, else the first keypoint."""

from collections.abc import Iterator
from typing import Any

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark


def _mark(item: dict[str, Any], kind: str) -> Mark:
    if item.get("bbox"):
        x, y, width, height = map(number, item["bbox"])
        return Mark.box(x, y, x + width, y + height, kind)
    if item.get("segmentation"):
        return Mark.outline([value for ring in item["segmentation"] for value in ring], kind)
    return Mark(number(item["keypoints"][0]), number(item["keypoints"][1]), kind=kind)


def _read(file: LabelFile) -> Iterator[Entry]:
    kinds = {kind["id"]: str(kind["name"]) for kind in file.json.get("categories", [])}
    marks: dict[Any, list[Mark]] = {image["id"]: [] for image in file.json["images"]}
    for item in file.json["annotations"]:
        if item["image_id"] not in marks:
            raise ValueError(f"an annotation is on image {item['image_id']}, which is not listed")
        # A crowd region is many objects with no positions.
        if item.get("iscrowd"):
            file.problems["crowd regions (iscrowd) were skipped"] += 1
        else:
            mark = _mark(item, kinds.get(item.get("category_id"), str(item.get("category_id", ""))))
            if "score" in item:
                mark = mark._replace(score=number(item["score"]))
            marks[item["image_id"]].append(mark)
    for image in file.json["images"]:
        size = stated_size(image.get("width"), image.get("height"))
        yield Entry(file.image(image["file_name"]), marks[image["id"]], size=size)


COCO = Format("coco", (".json",), lambda file: file.has_keys("images", "annotations"), _read)
