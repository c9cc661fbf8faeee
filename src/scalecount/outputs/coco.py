"""COCO JSON: each point as a square box of the object's size, and as a keypoint."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scalecount.result import Result


def write_coco(path: Path, results: Sequence[Result]) -> None:
    kinds: dict[str, int] = {}
    images: dict[tuple[object, ...], dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for result in results:
        kind = kinds.setdefault(result.object, len(kinds) + 1)
        image = {"id": len(images) + 1, "file_name": result.input or "image"}
        image |= dict(zip(("height", "width"), result.shape, strict=True))
        image |= result.place_in_file
        image = images.setdefault((result.input, result.page, result.frame), image)
        table = np.column_stack([result.points, np.nan_to_num(result.sizes), result.scores])
        for x, y, size, score in table.round(3).tolist():
            left, right, top, bottom = (
                round(at + size * side, 3) for at in (x, y) for side in (-0.5, 0.5)
            )
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image["id"],
                    "category_id": kind,
                    "bbox": [left, top, size, size],
                    "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
                    "area": round(size**2, 2),
                    "iscrowd": 0,
                    "keypoints": [x, y, 2],
                    "num_keypoints": 1,
                    "score": score,
                }
            )
    categories = [
        {"id": at, "name": name, "keypoints": ["centre"], "skeleton": []}
        for name, at in kinds.items()
    ]
    content = {
        "images": list(images.values()),
        "annotations": annotations,
        "categories": categories,
    }
    path.write_text(json.dumps({"info": {"description": "Model-labelled by scalecount"}} | content))
