"""Making one object of two, so that each thing in an image keeps one point."""

from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.counting.request import inside
from scalecount.evaluation.matching import pairs
from scalecount.figures import Margin
from scalecount.labels.saved import ObjectLabels, Polygon, SavedPoint, united
from scalecount.review.merging import deleted_points, places, reach_of


def _twins(first: list[SavedPoint], second: list[SavedPoint]) -> NDArray[np.intp]:
    """For each of the second points, the one of the first that marks the same thing, or -1."""
    sizes = [point.size for point in (*first, *second) if point.size]
    usual = float(np.median(sizes)) if sizes else None
    return pairs(places(first), places(second), reach_of(second, usual))


def mark_the_same(first: ObjectLabels, second: ObjectLabels) -> bool:
    """Whether most points of the one with fewer lie on points of the other."""
    shared = int((_twins(first.points, second.points) >= 0).sum())
    return 2 * shared > min(len(first.points), len(second.points))


def _common_checks(first: ObjectLabels, second: ObjectLabels) -> list[Polygon]:
    if first.checked or second.checked:
        return second.checked_areas if first.checked else first.checked_areas
    both = [
        united([a]) & united([b]) for a, b in product(first.checked_areas, second.checked_areas)
    ]
    return [
        list(part.exterior.coords)[:-1]
        for part in shapely.get_parts(np.array(both, object))
        if part.area
    ]


def _unrefuted(labels: ObjectLabels, other: ObjectLabels, same: bool) -> NDArray[np.bool_]:
    """Which points stand although the other object has no twin of theirs.

    If both mark the same things, what a person deleted or checked in one holds for both.
    """
    stands = np.ones(len(labels.points), bool)
    if same:
        where = places(labels.points)
        stands &= ~inside(other.checked_part(), where) | inside(labels.checked_part(), where)
    return stands | np.array([point.score is None for point in labels.points], bool)


def joined(kept: ObjectLabels, other: ObjectLabels) -> ObjectLabels:
    """Of two points on one thing, a person's stays; otherwise that of `kept`."""
    same, twins = mark_the_same(kept, other), _twins(kept.points, other.points)
    points, removed = [], [*kept.removed, *other.removed]
    for at in np.flatnonzero(twins >= 0).tolist():
        stays, goes = sorted(
            [kept.points[twins[at]], other.points[at]], key=lambda point: point.score is not None
        )
        points.append(stays)
        if stays.score is None and goes.score is not None:
            removed.append(goes)
    alone = ~np.isin(np.arange(len(kept.points)), twins), twins < 0
    for own, rival, is_alone in zip((kept, other), (other, kept), alone, strict=True):
        left = [own.points[at] for at in np.flatnonzero(is_alone & _unrefuted(own, rival, same))]
        was_deleted = _twins(deleted_points(rival) if same else [], left) >= 0
        points += [
            p for p, gone in zip(left, was_deleted, strict=True) if not gone or p.score is None
        ]
    margins = [Margin(*each.margin) for each in (kept, other) if each.margin]
    # A check of one kind of thing says nothing of another kind.
    one_kind = same or not all(each.is_counted for each in (kept, other))
    return kept.model_copy(
        update={
            "points": points,
            "removed": removed,
            "examples": list(dict.fromkeys([*kept.examples, *other.examples])),
            "last_count": kept.last_count or other.last_count,
            "margin": tuple(Margin.of_sum(margins[:1] if same else margins)) if margins else None,
            "checked": (any if one_kind else all)(each.checked for each in (kept, other)),
            "checked_areas": (
                kept.checked_areas + other.checked_areas
                if one_kind
                else _common_checks(kept, other)
            ),
        }
    )


def parted(
    before: list[ObjectLabels], after: ObjectLabels, now: ObjectLabels
) -> list[ObjectLabels]:
    """Two objects as they were `before` they became `after`, with what was done to it since.

    The first of them gets what was added.
    """
    old, new = ({(point.x, point.y) for point in each.points} for each in (after, now))
    gone = [point for point in after.points if (point.x, point.y) not in new]
    undone = []
    for each in before:
        is_gone = _twins(gone, each.points) >= 0
        points = [point for point, lost in zip(each.points, is_gone, strict=True) if not lost]
        undone.append(each.model_copy(update={"points": points}))
    first = undone[0]
    first.points += [point for point in now.points if (point.x, point.y) not in old]
    for key in ("removed", "examples", "checked_areas"):
        known = set(map(repr, getattr(after, key)))
        added = [item for item in getattr(now, key) if repr(item) not in known]
        setattr(first, key, getattr(first, key) + added)
    for key in ("checked", "margin", "last_count"):
        if getattr(now, key) != getattr(after, key):
            setattr(first, key, getattr(now, key))
    return undone
