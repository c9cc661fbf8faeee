"""Which point each outline belongs to."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely

from scalecount.counting.request import inside
from scalecount.detections import Detections
from scalecount.labels.saved import ObjectLabels, SavedPoint
from scalecount.result import Result
from scalecount.review.merging import model_points, places
from scalecount.review.sizes import SavedOutline, SavedSizes, key_of, polygons_of

_SLACK = 1.0
"""In pixels: how far beside an outline a point may lie, and still mark that thing."""


def model_outlines(result: Result) -> list[SavedOutline]:
    """Those of its `model_points`."""
    if result.outlines is None or (cut := result.cut) is None:
        return []
    polygons = shapely.transform(result.outlines, lambda corners: corners.round(2))
    texts = shapely.to_wkt(polygons)
    rows = zip(
        model_points(result), texts, result.boxes.round(2).tolist(), cut.tolist(), strict=True
    )
    return [
        SavedOutline(x=point.x, y=point.y, size=point.size, polygon=text, box=box, cut=is_cut)
        for point, text, box, is_cut in compress(rows, shapely.area(polygons) > 0)
    ]


def handed_on(outlines: Sequence[SavedOutline], points: Sequence[SavedPoint]) -> list[SavedOutline]:
    """The outlines that the points get. Each point keeps its own.

    One whose point is not among them goes to the nearest point inside it that has none.
    """
    standing, owners = set(map(key_of, points)), set(map(key_of, outlines))
    given = [each for each in outlines if key_of(each) in standing]
    free = [each for each in outlines if key_of(each) not in standing]
    bare = [point for point in points if key_of(point) not in owners]
    if not free or not bare:
        return given
    where, centres = places(bare), np.array([(each.x, each.y) for each in free])
    hits = shapely.STRtree(polygons_of(free)).query(shapely.points(where), "dwithin", _SLACK)
    gaps = np.linalg.norm(where[hits[0]] - centres[hits[1]], axis=1)
    served, taken = set(), set()
    for at, row in hits.T[gaps.argsort()].tolist():
        if at not in served and row not in taken:
            served.add(at)
            taken.add(row)
            given.append(free[row].model_copy(update=bare[at].model_dump(exclude={"score"})))
    return given


def after_count(
    found: Sequence[SavedOutline], before: ObjectLabels, after: ObjectLabels, sizes: SavedSizes
) -> list[SavedOutline]:
    """What the outlines that a count `found` add to `sizes`.

    A checked point keeps its outline, and one that a person had deleted goes to no other point.
    """
    checked = compress(before.points, inside(before.checked_part(), places(before.points)))
    settled = set(map(key_of, sizes.outlines_of(checked)))
    deleted = set(map(key_of, before.removed)) - set(map(key_of, after.points))
    given = handed_on([each for each in found if key_of(each) not in deleted], after.points)
    return [each for each in given if key_of(each) not in settled]


def outlined(table: Detections, points: Sequence[SavedPoint], sizes: SavedSizes) -> Detections:
    """The table of the points, with outlines and true boxes if any of them has one."""
    rows = np.array(sizes.rows_of(points) if sizes.outlines else [], np.intp)
    if not (has := rows >= 0).any():
        return table
    own = [sizes.outlines[row] for row in rows[has].tolist()]
    boxes, sides, cut = table.boxes.copy(), table.sizes.copy(), np.zeros(len(table), bool)
    boxes[has], cut[has] = [each.box for each in own], [each.cut for each in own]
    by_hand = has & np.array([point.score is None for point in points], bool)
    sides[by_hand] = (boxes[by_hand, 2:] - boxes[by_hand, :2]).max(axis=1)
    outlines = np.where(has, sizes.polygons[rows], np.array(None))
    return replace(table, sizes=sides, boxes=boxes, outlines=outlines, cut=cut)
