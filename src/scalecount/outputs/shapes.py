"""The polygons that stand for objects in other programs' formats."""

import numpy as np

from scalecount.labels.outlines import within_image
from scalecount.measurements import Outlines
from scalecount.tally import Tally


def valid_outlines(tally: Tally) -> Outlines:
    """(N,) within the image; None for an object without an outline."""
    if tally.outlines is None:
        return np.full(len(tally.detections), None)
    return within_image(tally.outlines, tally.shape[::-1])


def outlines_or_boxes(tally: Tally) -> Outlines:
    """(N,) within the image; None for an object that has not even a size."""
    import shapely

    shapes, boxes = valid_outlines(tally), tally.boxes
    boxed = shapely.is_missing(shapes) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    shapes[boxed] = shapely.box(*boxes[boxed].T)
    return shapes
