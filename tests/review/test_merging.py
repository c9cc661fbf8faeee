"""Which new points a count may add beside a person's corrections."""

import pytest

from scalecount.labels.saved import LastCount, ObjectLabels, SavedLabels, SavedPoint
from scalecount.review.merging import merged


def model(*xs):
    return [SavedPoint(x=x, y=0, size=20, score=0.9) for x in xs]


def hand(*xs):
    return [SavedPoint(x=x, y=0) for x in xs]


@pytest.mark.parametrize(
    ("points", "removed", "found", "expected"),
    [
        (model(0), model(6), model(4), [4]),
        (model(0), model(6), model(0, 6), [0]),
        (model(0), model(6), model(6), []),
        (hand(3), model(0), model(2, -9), [3, -9]),
        (hand(8), model(0), model(0, 16), [8, 16]),
        (hand(50), model(0), model(1, 51), [50]),
        (hand(6) + model(0), [], model(1), [6, 1]),
    ],
    ids=[
        "a deleted double does not take the one that stayed",
        "the same model again",
        "the deleted point itself",
        "a nudge takes one point, not two",
        "a nudge that has met its own point takes no other",
        "a point moved to another object",
        "an added point does not take its neighbour",
    ],
)
def test_a_correction_takes_only_its_own_point(points, removed, found, expected):
    labels = SavedLabels(objects=[ObjectLabels(id="cars", points=points, removed=removed)])
    last_count = LastCount(model="other", object="cars", count=len(found))
    count = ObjectLabels(id="cars", points=found, margin=(1, 1), last_count=last_count)
    once = merged(labels, [count])
    assert [point.x for point in once.objects[0].points] == expected
    assert merged(once, [count]) == once
