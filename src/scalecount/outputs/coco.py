"""COCO JSON: a box and a keypoint for each object, and any outline with its measurements."""

from pathlib import Path
from typing import Any

import numpy as np

from scalecount.outputs.shapes import valid_outlines
from scalecount.outputs.sink import FileSink
from scalecount.outputs.spool import Spool
from scalecount.outputs.streaming_json import write_json
from scalecount.outputs.table import as_rows, measured_columns
from scalecount.tally import Tally


def _file_name(tally: Tally) -> str:
    """Other tools tell images apart by this, so each frame and page has its own."""
    name = tally.input or "image"
    if tally.frame is not None:
        return f"{name}#frame={tally.frame}"
    return f"{name}#page={tally.page}" if tally.page else name


def _outline_fields(tally: Tally) -> list[dict[str, Any]]:
    """For each object, what its outline adds to its annotation. COCO's polygons have no holes."""
    if tally.outlines is None:
        return [{}] * len(tally.detections)
    import shapely

    fields: list[dict[str, Any]] = []
    for outline, row in zip(valid_outlines(tally), as_rows(measured_columns(tally)), strict=True):
        rings = shapely.get_exterior_ring(shapely.get_parts(outline))
        polygons = [shapely.get_coordinates(ring)[:-1].round(3).ravel().tolist() for ring in rings]
        own = outline and {"segmentation": polygons, "area": round(outline.area, 2)}
        fields.append(own | {"attributes": row} if own else {})
    return fields


class Coco(FileSink):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._images, self._annotations = Spool(path), Spool(path)
        self._categories: dict[str, int] = {}

    def write(self, tally: Tally) -> None:
        (height, width), known = tally.shape, self._categories
        categories = [known.setdefault(each.name, len(known) + 1) for each in tally.classes]
        corners = tally.boxes.round(3)
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        table = np.column_stack([tally.points, tally.scores, boxes]).round(3).tolist()
        image = {"id": len(self._images) + 1, "file_name": _file_name(tally), "input": tally.input}
        image |= {"height": height, "width": width, **tally.view.place_in_file}
        self._images.append(image | {"doubts": tally.doubts})
        ids = tally.ids.tolist() if tally.tracked and tally.ids is not None else [-1] * len(table)
        rows = zip(table, tally.detections.class_ids, ids, _outline_fields(tally), strict=True)
        for (x, y, score, *box), class_id, own, outline in rows:
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": image["id"],
                    "category_id": categories[class_id],
                    "bbox": box,
                    "segmentation": [],
                    "area": round(box[2] * box[3], 2),
                    "iscrowd": 0,
                    "keypoints": [x, y, 2],
                    "num_keypoints": 1,
                    "score": score,
                    **({"track_id": own} if own >= 0 else {}),
                }
                | outline
            )

    def render(self, target: Path) -> None:
        categories = [
            {"id": at, "name": name, "keypoints": ["centre"], "skeleton": []}
            for name, at in self._categories.items()
        ]
        content = {
            "info": {"description": "Model-labelled by scalecount"},
            "images": self._images,
            "annotations": self._annotations,
            "categories": categories,
        }
        write_json(target, content)
