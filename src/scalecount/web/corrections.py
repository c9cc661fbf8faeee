"""Between a model's results and the labels that a person has corrected."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.counting.request import inside
from scalecount.counting.zones import Zone, count_in_zones
from scalecount.evaluation.matching import pairs
from scalecount.evaluation.metrics import POINT_RADIUS
from scalecount.images.opening import image_size, open_georeference, open_image
from scalecount.labels.saved import SavedLabels, SavedPoint, united
from scalecount.result import Located, Margin, Result

SAME_OBJECT = 0.6
"""A model's point within this many object sizes of a correction is the object corrected."""


def _xy(points: Sequence[SavedPoint]) -> NDArray[np.float64]:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)


def _is_checked(saved: SavedLabels, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    return inside(None if saved.checked else united(saved.checked_areas), points)


def model_points(result: Result) -> list[SavedPoint]:
    table = np.column_stack([result.points, result.sizes]).round(2).tolist()
    return [
        SavedPoint(x=x, y=y, size=size if size > 0 else None, score=score)
        for (x, y, size), score in zip(table, result.scores.round(3).tolist(), strict=True)
    ]


def recounted(saved: SavedLabels, result: Result) -> SavedLabels:
    """The new count, except wherever a person has placed, removed or checked something."""
    if saved.checked:
        return saved
    checked = _is_checked(saved, _xy(saved.points))
    stays = checked | np.array([point.score is None for point in saved.points], bool)
    kept = list(compress(saved.points, stays))
    # The old model points take part too, so that an added point cannot absorb its neighbour.
    corrections, old = [*kept, *saved.removed], list(compress(saved.points, ~stays))
    radii = np.fmax(SAME_OBJECT * result.sizes, POINT_RADIUS)
    paired = pairs(_xy([*corrections, *old]), result.points, radii)
    corrected = (paired >= 0) & (paired < len(corrections))
    fresh = ~corrected & ~_is_checked(saved, result.points)
    points = kept + list(compress(model_points(result), fresh))
    margin = tuple(result.margin)
    return saved.model_copy(update={"points": points, "margin": margin, "object": result.object})


def as_result(saved: SavedLabels, path: Path, name: str) -> Result:
    """The labels as a result. Only the model's unchecked points leave room for error."""
    size, place = saved.image_size or image_size(path), open_georeference(path)
    points = _xy(saved.points).clip(0, size)
    scores = np.array([point.score for point in saved.points], np.float64)
    doubtful = ~np.isnan(scores) & ~_is_checked(saved, points)
    independent, shared = saved.margin or (0, 0)

    def margin(outline: shapely.Geometry | None, count: int) -> Margin:
        share = float((doubtful & inside(outline, points)).sum() / max(1, len(points)))
        return Margin(independent * share**0.5, shared * share)

    zones, frame = {}, shapely.box(0, 0, *size)
    for title in dict.fromkeys(zone.name for zone in saved.zones):
        whole = united([zone.polygon for zone in saved.zones if zone.name == title])
        zones[title] = Zone(whole & frame, whole.area)
    # Only a map's zones need their valid share, and a raster is opened without decoding it.
    counted = count_in_zones(zones, points, margin, open_image(path) if zones and place else None)
    sizes = np.array([point.size for point in saved.points], np.float64)
    return Result(
        count=len(points),
        located=Located(points, sizes, np.where(doubtful, scores, 1)),
        shape=size[::-1],
        object=saved.object,
        zones=counted,
        input=name,
        margin=margin(None, len(points)),
        open_source=partial(open_image, path),
        georeference=place,
    )
