"""Between a model's results and the labels that a person has corrected."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.counting.counter import inside
from scalecount.evaluation.matching import pairs
from scalecount.evaluation.metrics import POINT_RADIUS
from scalecount.images.opening import open_image
from scalecount.images.source import Source
from scalecount.labels.saved import SavedLabels, SavedPoint, united
from scalecount.result import Margin, Result, ZoneCount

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
    checked = _is_checked(saved, _xy(saved.points))
    kept = [p for p, sure in zip(saved.points, checked, strict=True) if sure or p.score is None]
    radii = np.fmax(SAME_OBJECT * result.sizes, POINT_RADIUS)
    corrected = pairs(_xy([*kept, *saved.removed]), result.points, radii) >= 0
    fresh = ~corrected & ~_is_checked(saved, result.points)
    points = kept + [p for p, new in zip(model_points(result), fresh, strict=True) if new]
    margin = tuple(result._margin)
    return saved.model_copy(update={"points": points, "margin": margin, "object": result.object})


def as_result(saved: SavedLabels, source: Source, path: Path, name: str) -> Result:
    """The labels as a result. Only the model's unchecked points leave room for error."""
    points = _xy(saved.points).clip(0, (source.width, source.height))
    scores = np.array([point.score for point in saved.points], np.float64)
    doubtful = ~np.isnan(scores) & ~_is_checked(saved, points)
    independent, shared = saved.margin or (0, 0)

    def margin(among: NDArray[np.bool_]) -> Margin:
        share = float(among.sum() / max(1, len(points)))
        return Margin(independent * share**0.5, shared * share)

    zones = {}
    for title in dict.fromkeys(zone.name for zone in saved.zones):
        outline = united([zone.polygon for zone in saved.zones if zone.name == title])
        outline &= shapely.box(0, 0, source.width, source.height)
        within = inside(outline, points)
        count, spread = int(within.sum()), margin(within & doubtful)
        zones[title] = ZoneCount.of(outline, count, spread, source.georeference)
    return Result(
        points=points,
        sizes=np.array([point.size for point in saved.points], np.float64),
        scores=np.where(doubtful, scores, 1),
        shape=(source.height, source.width),
        object=saved.object,
        zones=zones,
        input=name,
        _margin=margin(doubtful),
        _open=partial(open_image, path),
        _georeference=source.georeference,
    )
