"""An outline for each box: the outliner draws a mask on a crop, and its edge is traced."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.predictor import Predictor
from scalecount.fewshot.appearance import COLOURS, colours_of, sharpness_of
from scalecount.images.source import GREY, Pixels, Source, read_zoomed

OUTLINER_GRAPH = "outliner.onnx"
CROP_SIDE, BOX_SIDE = 48, 32
"""A crop is stretched so that the box, whatever its shape, is the square in its middle."""
CORNERS = 48
"""Of every outline."""
_BATCH = 32
_LARGEST_SIDE = 44
_FINER = 3
"""A mask is enlarged this much before it is traced, to find its edge within a pixel."""

Corners = NDArray[np.float16]
"""(N, CORNERS, 2) offsets from the centres of boxes, as shares of their sides."""
OUTLINE_FIELD = ("outline", "<f2", (CORNERS, 2))
"""Such corners as a column of a table. They are zeros until the object is outlined."""
OUTLINED = np.dtype([OUTLINE_FIELD, ("colours", "f4", COLOURS), ("sharpness", "f4")])


def crop_around(pixels: NDArray[Any], box: NDArray[Any], fill: int = GREY) -> NDArray[Any]:
    """`box` is left, top, right, bottom."""
    import cv2

    steps = (box[2:] - box[:2]) / BOX_SIDE
    corner = (box[:2] + box[2:]) / 2 - (CROP_SIDE - 1) / 2 * steps - 0.5
    return cv2.warpAffine(
        pixels,
        np.c_[np.diag(steps), corner],
        (CROP_SIDE, CROP_SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(fill, fill, fill),
    )


def _ellipse() -> NDArray[np.float64]:
    turns = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    return np.c_[np.cos(turns), np.sin(turns)] / 2


def traced(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    """(CORNERS, 2) round the largest part of a mask, or the box's ellipse if it is nearly empty."""
    import cv2

    solid = (cv2.resize(logits, None, fx=_FINER, fy=_FINER) > 0).view(np.uint8)
    # OpenCV traces through the outermost pixels' centres. On a mask that is one pixel longer to
    # the right and below, those are the corners of the true pixels.
    mask = cv2.dilate(solid, np.ones((2, 2), np.uint8), anchor=(1, 1))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    edge = max(contours, key=cv2.contourArea, default=None)
    if edge is None or cv2.contourArea(edge) < 0.03 * (_FINER * BOX_SIDE) ** 2:
        return _ellipse()
    ring = (np.r_[edge[:, 0], edge[:1, 0]] / _FINER - CROP_SIDE / 2) / BOX_SIDE
    along = np.r_[0, np.hypot(*np.diff(ring, axis=0).T).cumsum()]
    stops = np.linspace(0, along[-1], CORNERS, endpoint=False)
    return np.column_stack([np.interp(stops, along, values) for values in ring.T])


def _read_crop(source: Source, box: NDArray[np.float64]) -> Pixels:
    """A large object is first reduced to about the sizes that the outliner learnt from."""
    zoom = min(1, _LARGEST_SIDE / (box[2:] - box[:2]).min())
    margin = zoom * (box[2:] - box[:2]) * (CROP_SIDE / BOX_SIDE - 1) / 2 + 1
    left, top = np.floor(zoom * box[:2] - margin).astype(int).tolist()
    right, bottom = np.ceil(zoom * box[2:] + margin).astype(int).tolist()
    pixels = read_zoomed(source, zoom, (left, top, right, bottom))
    return crop_around(pixels, zoom * box - (left, top, left, top))


def outline_boxes(outliner: Predictor, source: Source, boxes: NDArray[np.float64]) -> NDArray[Any]:
    """An OUTLINED row for the object in each of an image's (N, 4) boxes."""
    rows = np.zeros(len(boxes), OUTLINED)
    for start in range(0, len(boxes), _BATCH):
        crops = np.stack([_read_crop(source, box) for box in boxes[start : start + _BATCH]])
        logits, own = outliner(crops=crops)["masks"], rows[start : start + _BATCH]
        own["outline"] = [traced(each) for each in logits]
        own["colours"], own["sharpness"] = colours_of(crops, logits), sharpness_of(logits)
    return rows


def polygons(corners: Corners, boxes: NDArray[np.float64], source: Source) -> NDArray[np.object_]:
    """(N,) valid Shapely polygons within the image."""
    import shapely

    lows, highs, size = boxes[:, None, :2], boxes[:, None, 2:], (source.width, source.height)
    rings, near = (lows + highs) / 2 + corners * (highs - lows), (highs - lows) / BOX_SIDE
    # What is within a mask's pixel of the border reaches it, and so is known to be cut.
    rings = np.where(rings < near, 0, np.where(rings > size - near, size, rings))
    shapes = shapely.polygons(rings) if len(rings) else np.zeros(0, object)
    # A ring may cross itself where the object is thin, or run along the image's border and back.
    for at in np.flatnonzero(~shapely.is_valid(shapes)):
        mended = shapely.make_valid(shapes[at], method="structure", keep_collapsed=False)
        if mended.is_empty:  # It lay beyond the border, and gets the nearest pixel.
            corner = np.minimum(rings[at, 0], np.subtract(size, 1))
            mended = shapely.box(*corner, *corner + 1)
        shapes[at] = max(shapely.get_parts(mended), key=shapely.area)
    return shapes
