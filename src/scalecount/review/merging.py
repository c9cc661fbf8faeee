"""Taking a new count into an image's labels, without harm to what a person has done."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.request import inside
from scalecount.evaluation.matching import pairs
from scalecount.evaluation.metrics import POINT_RADIUS
from scalecount.labels.saved import ObjectLabels, SavedLabels, SavedPoint
from scalecount.result import Result

SAME_OBJECT = 0.6
"""Two points within this many object sizes of each other may mark the same object."""
_LEAST_RADIUS = 4.0
_SAME_PLACE = 0.05
"""In pixels. A model that counts again gives its points the places that they had."""


def places(points: Sequence[SavedPoint]) -> NDArray[np.float64]:
    """(N, 2) as (x, y)."""
    return np.array([[point.x for point in points], [point.y for point in points]], np.float64).T


def reach_of(points: Sequence[SavedPoint], usual_size: float | None = None) -> NDArray[np.float64]:
    """How far from each point another may be that marks the same thing."""
    sizes = np.array([point.size or usual_size for point in points], np.float64)
    return np.where(np.isnan(sizes), POINT_RADIUS, np.fmax(SAME_OBJECT * sizes, _LEAST_RADIUS))


def replacements(labels: ObjectLabels) -> dict[int, int]:
    """The index of each removed point that a person's point stands in for, by that point's."""
    by_hand = [at for at, point in enumerate(labels.points) if point.score is None]
    own = places([labels.points[at] for at in by_hand])
    paired = pairs(own, places(labels.removed), reach_of(labels.removed)).tolist()
    return {by_hand[at]: removed for removed, at in enumerate(paired) if at >= 0}


def deleted_indices(labels: ObjectLabels) -> list[int]:
    """Of the removed points that were wrong, and not just moved."""
    replaced = set(replacements(labels).values())
    return [at for at in range(len(labels.removed)) if at not in replaced]


def deleted_points(labels: ObjectLabels) -> list[SavedPoint]:
    return [labels.removed[at] for at in deleted_indices(labels)]


def model_points(result: Result) -> list[SavedPoint]:
    table = np.column_stack([result.points, result.sizes]).round(2).tolist()
    return [
        SavedPoint(x=x, y=y, size=size if size > 0 else None, score=score)
        for (x, y, size), score in zip(table, result.scores.round(3).tolist(), strict=True)
    ]


def predecessors(labels: ObjectLabels, found: Sequence[SavedPoint]) -> NDArray[np.intp]:
    """For each new point, the index of the same object in `points + removed`, or -1.

    Points that have not moved are paired first, then those that still stand, and removed ones
    last. So a correction never takes a point that belongs to its neighbour. A person's point and
    the removed one that it stands in for take one new point between them.
    """
    old, new, radii = places([*labels.points, *labels.removed]), places(found), reach_of(found)
    stands = np.arange(len(old)) < len(labels.points)
    twins = np.array(list(replacements(labels).items()), np.intp).reshape(-1, 2)
    twins[:, 1] += len(labels.points)
    paired, free = np.full(len(new), -1), np.ones(len(old), bool)
    rounds = (
        (np.ones_like(stands), np.full(len(new), _SAME_PLACE)),
        (stands, radii),
        (~stands, radii),
    )
    for taking_part, reach in rounds:
        olds, news = np.flatnonzero(taking_part & free), np.flatnonzero(paired < 0)
        chosen = pairs(old[olds], new[news], reach[news])
        paired[news[chosen >= 0]] = olds[chosen[chosen >= 0]]
        free[paired[paired >= 0]] = False
        free[twins[~free[twins].all(axis=1)]] = False
    return paired


def _recounted(labels: ObjectLabels, count: ObjectLabels) -> ObjectLabels:
    """The new count, except wherever a person has placed, removed or checked something."""
    update: dict[str, object] = {"margin": count.margin, "last_count": count.last_count}
    if labels.checked:
        return labels.model_copy(update=update)
    checked = labels.checked_part()
    by_hand = np.array([point.score is None for point in labels.points], bool)
    stays = by_hand | inside(checked, places(labels.points))
    is_open = ~inside(checked, places(count.points))
    points, removed = list(compress(labels.points, stays)), list(labels.removed)
    stood_in_for = replacements(labels)
    # A counter that learns finds each point that it was given, whether or not anything is there.
    echoes = count.last_count and count.last_count.learns
    olds = predecessors(labels, count.points).tolist()
    for point, old, unchecked in zip(count.points, olds, is_open, strict=True):
        if old >= len(labels.points):
            continue
        if old < 0 or not stays[old]:
            points += [point] if unchecked else []
        elif by_hand[old] and old not in stood_in_for and not echoes:
            # If the person's point is deleted one day, the model's must not come back.
            removed.append(point)
    return labels.model_copy(update=update | {"points": points, "removed": removed})


def merged(saved: SavedLabels, counts: Sequence[ObjectLabels]) -> SavedLabels:
    """Each count touches only the object with its id, which is added if the image has none."""
    objects = list(saved.objects)
    for count in counts:
        if own := saved.of(count.id):
            objects[saved.objects.index(own)] = _recounted(own, count)
        else:
            objects.append(_recounted(ObjectLabels(id=count.id, object=count.object), count))
    return saved.with_objects(objects)


def with_newer_counts(edited: SavedLabels, saved: SavedLabels) -> SavedLabels:
    """`edited`, with the counts that were saved after it was read, as if it had come first."""
    counts = []
    for each in saved.objects:
        if each.last_count and each.last_count.revision > edited.revision:
            own = edited.of(each.id)
            if each.last_count.model is None and not (own and own.examples):
                continue  # The examples that it came from have been taken back.
            hidden = [each.removed[at] for at in replacements(each).values()]
            found = [point for point in (*each.points, *hidden) if point.score is not None]
            counts.append(each.model_copy(update={"points": found}))
    return merged(edited, counts).model_copy(update={"revision": saved.revision})
