"""YOLO text files: boxes, turned boxes (OBB) and polygons, as shares of the image's sides."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from scalecount.images.opening import image_size
from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark

_LARGEST_SHARE = 2
_NAME_FILES = "classes.txt", "obj.names", "data.yaml", "dataset.yaml", "_darknet.labels"


def _class_names(label: Path) -> dict[int, str]:
    for folder in list(label.parents)[:3]:
        for path in (folder / name for name in _NAME_FILES):
            if path.is_file():
                text = path.read_text("utf-8-sig")
                try:
                    is_yaml = path.suffix == ".yaml"
                    names = yaml.safe_load(text)["names"] if is_yaml else text.splitlines()
                except yaml.YAMLError as error:
                    raise ValueError(f"its class names, in {path}, are not YAML") from error
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(kind).strip() for index, kind in pairs}
    return {}


def _read(file: LabelFile) -> Iterator[Entry]:
    file.class_names = names = _class_names(file.path)
    image = file.image()
    size = np.array(image_size(image) if image else (1, 1))

    def parse(words: list[str]) -> Mark:
        index, *values = map(number, words)
        score = values.pop() if len(values) % 2 else np.nan
        if len(values) < 4 or max(values) > _LARGEST_SHARE:
            raise ValueError("expected a class and at least four coordinates between 0 and 1")
        xy, kind = np.reshape(values, (-1, 2)) * size, names.get(int(index), str(int(index)))
        if len(xy) > 2:
            return Mark.outline(xy, kind)._replace(score=score)
        x, y, width, height = xy.ravel()
        return Mark(x, y, width, height, kind, score)

    yield Entry(image, file.marks_by_row(parse))


def _claims(file: LabelFile) -> bool:
    row = file.first_row()
    shares = all(re.fullmatch(r"-?[01]?(\.\d*)?|[\d.]+[eE]-\d+", word) for word in row[1:])
    return len(row) >= 5 and shares and any("." in word for word in row)


YOLO = Format("yolo", (".txt",), _claims, _read, absent_means_empty=True)
