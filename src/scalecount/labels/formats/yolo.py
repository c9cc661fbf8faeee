"""YOLO text files: boxes, turned boxes (OBB), polygons and poses, as shares of an image's sides."""

import re
from collections.abc import Iterator

import numpy as np

from scalecount.images.opening import image_size
from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark

_LARGEST_SHARE = 2


def _evident_keypoint_values(file: LabelFile) -> int:
    """Where no YAML file says so, poses show by every third value being a visibility."""
    rows = [words[5:] for _, words in file.rows()]
    lengths = set(map(len, rows))
    if len(lengths) != 1 or (length := lengths.pop()) % 3:
        return 0
    flags = {re.sub(r"\.0*$", "", word) for row in rows for word in row[2::3]}
    # The corners of a polygon may be 0 or 1 too, but they come in pairs.
    return length if flags <= {"0", "1", "2"} and ("2" in flags or length % 2) else 0


def _read(file: LabelFile) -> Iterator[Entry]:
    file.class_names = names = file.yolo.names(file.path)
    keypoint_values = file.yolo.keypoint_values(file.path) or _evident_keypoint_values(file)
    image = file.own_image()
    size = np.array(image_size(image) if image else (1, 1))

    def parse(words: list[str]) -> Mark:
        index, *values = map(number, words)
        if keypoint_values and len(values) > 5:
            if len(values) - keypoint_values not in (4, 5):
                raise ValueError(f"expected a box and {keypoint_values} values, as kpt_shape says")
            del values[4 : 4 + keypoint_values]
        score = values.pop() if len(values) % 2 and len(values) > 4 else np.nan
        if len(values) in (0, 1, 3) or max(values) > _LARGEST_SHARE:
            raise ValueError("expected a class and at least four coordinates between 0 and 1")
        xy, kind = np.reshape(values, (-1, 2)) * size, names.get(int(index), str(int(index)))
        # Roboflow writes a polygon that was a single click as its one corner.
        if len(xy) != 2:
            return Mark.outline(xy, kind)._replace(score=score)
        x, y, width, height = xy.ravel()
        return Mark(x, y, width, height, kind, score)

    yield Entry(image, file.marks_by_row(parse))


def _claims(file: LabelFile) -> bool:
    row = file.first_row()
    share = r"-?[01]?(\.\d*)?|[\d.]+[eE](-\d+|\+00)"
    shares = all(re.fullmatch(share, word) for word in row[1:5])
    visibilities = all(re.fullmatch(rf"{share}|2(\.0*)?", word) for word in row[5:])
    fits = len(row) >= 5 or (len(row) == 3 and row[0].isdigit())
    return fits and shares and visibilities and any("." in word for word in row)


YOLO = Format("yolo", (".txt",), _claims, _read, absent_means_empty=True)
