from dataclasses import replace

import numpy as np
from drawing import discs

from scalecount.detections import Detections
from scalecount.result import Result

TABLE = replace(
    Detections.at([(10, 20), (30, 40), (50, 60)], [4, np.nan, 8], [0.9, 0.5, 0.7]),
    ids=np.array([7, 8, 9]),
    columns={"zone": np.array(["a", "b", "c"])},
)


def test_a_box_is_a_square_of_the_size_or_else_the_point():
    assert TABLE.boxes.tolist() == [[8, 18, 12, 22], [30, 40, 30, 40], [46, 56, 54, 64]]
    assert Detections.at([(5, 5)], [6], [1], sides=[(6, 2)]).boxes.tolist() == [[2, 4, 8, 6]]


def test_it_is_indexed_like_an_array():
    for rows, ids in [(-1, [9]), (slice(2), [7, 8]), ([2, 0], [9, 7]), (TABLE.scores < 0.6, [8])]:
        chosen = TABLE[rows]
        assert (len(chosen), chosen.ids.tolist()) == (len(ids), ids)
        assert chosen.columns["zone"].tolist() == ["abc"[each - 7] for each in ids]


def test_joining_keeps_the_columns_that_all_have():
    assert Detections.joined([TABLE, TABLE[0]]).ids.tolist() == [7, 8, 9, 7]
    mixed = Detections.joined([TABLE, Detections.at([(1, 1)], [2], [1])])
    assert (len(mixed), mixed.ids, mixed.columns) == (4, None, {})


def test_results_of_two_names_join_and_part_again(counter):
    left, right = (counter.count(discs((99, 99), points)) for points in ([(3, 50)], [(70, 20)]))
    right = replace(right, classes=(replace(right.classes[0], name="dots"),))
    both = Result.joined([left, right])
    assert (both.count, both.object, both.detections.class_ids.tolist()) == (
        2,
        "discs, dots",
        [0, 1],
    )
    np.testing.assert_array_equal(both.by_object["dots"].boxes, right.boxes)
    assert both.boxes[0, 0] == 0 > both.detections.boxes[0, 0]
