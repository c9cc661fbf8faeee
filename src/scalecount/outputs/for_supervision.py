"""A result as the `Detections` of the supervision library."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ScalecountError, ScalecountWarning
from scalecount.measurements import Outlines
from scalecount.outputs.shapes import valid_outlines
from scalecount.outputs.table import measured_columns
from scalecount.tally import Tally

MOST_DENSE_BYTES = 2**28
"""Each plain mask is as large as the image. Beyond so much in all, masks are compact."""
_LONGEST_COMPACT_SIDE = 2**15


def _crop(outline: Any) -> tuple[int, int, NDArray[np.bool_]]:
    """The left and top of the outline's box, and which of its pixels have their centre inside."""
    import shapely

    if outline is None:
        return 0, 0, np.zeros((1, 1), bool)
    left, top = np.floor(outline.bounds[:2]).astype(int)
    right, bottom = np.ceil(outline.bounds[2:]).astype(int)
    rows, columns = np.ogrid[top:bottom, left:right]
    return left, top, shapely.intersects_xy(outline, columns + 0.5, rows + 0.5)


def _masks(supervision: Any, outlines: Outlines, shape: tuple[int, int]) -> Any:
    if len(outlines) * shape[0] * shape[1] <= MOST_DENSE_BYTES:
        masks = np.zeros((len(outlines), *shape), bool)
        for mask, (left, top, crop) in zip(masks, map(_crop, outlines), strict=True):
            mask[top : top + crop.shape[0], left : left + crop.shape[1]] = crop
        return masks
    compact = getattr(getattr(supervision, "CompactMask", None), "from_crops", None)
    if compact and max(shape) <= _LONGEST_COMPACT_SIDE:
        lefts, tops, crops = zip(*map(_crop, outlines), strict=True)
        return compact(crops, np.column_stack([lefts, tops]), shape)
    message = "masks would take too much memory, so they are left out; use the result's outlines"
    warnings.warn(message, ScalecountWarning, stacklevel=4)
    return None


def to_supervision(tally: Tally) -> Any:
    try:
        import supervision
    except ImportError as error:
        raise ScalecountError("this needs supervision; run: pip install supervision") from error

    boxes, class_ids = tally.boxes, tally.detections.class_ids.copy()
    names = np.array([each.name for each in tally.classes])
    has_outlines = tally.outlines is not None
    return supervision.Detections(
        xyxy=boxes.astype(np.float32),
        mask=_masks(supervision, valid_outlines(tally), tally.shape) if has_outlines else None,
        confidence=tally.scores.astype(np.float32),
        class_id=class_ids,
        tracker_id=None if tally.ids is None else tally.ids.copy(),
        data={"class_name": names[class_ids], **measured_columns(tally)},
    )
