import io
from pathlib import Path

import numpy as np
import pytest
from drawing import boxes_around, centres, discs, found_near, scattered
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw

import scalecount
from scalecount.counting.card import GRAPH
from scalecount.errors import ModelError, OutputError, UsageError

SIZE = 360, 280


def two_sorts(seed):
    """Twenty plain discs, and twenty with a small dark spot."""
    points = scattered(40, SIZE, 26, seed)
    picture = discs(SIZE, points, 24)
    for point in points[20:]:
        ImageDraw.Draw(picture).circle(point.tolist(), 2.5, (110, 0, 0))
    return picture, points[:20], points[20:]


@pytest.fixture(scope="module")
def sorts():
    picture, plain, spotted = two_sorts(0)
    return scalecount.from_examples(picture, boxes_around(plain[:3], 24)), picture, plain, spotted


def test_a_few_removals_mend_their_like_here_and_in_the_next_image(sorts):
    counter, picture, plain, spotted = sorts
    wrong = spotted[found_near(counter.count(picture), spotted, 8) > 0]
    assert len(wrong) >= 15
    better = counter.corrected(picture, removed=wrong[:3]).corrected(picture, removed=wrong[3:6])
    for image, kept, gone in ((picture, plain, spotted), two_sorts(1)):
        result = better.count(image)
        assert found_near(result, gone, 8).sum() <= 3
        assert found_near(result, kept, 8).sum() >= 18
    assert found_near(counter.count(picture), wrong, 8).all(), "the first counter is as it was"


def test_a_few_additions_bring_in_their_like(washers, bench):
    picture, boxes = bench
    bolts = centres(boxes["bolt"])
    before = found_near(washers.count(picture), bolts[6:], 15).sum()
    after = found_near(washers.corrected(picture, added=bolts[:6]).count(picture), bolts[6:], 15)
    assert after.sum() >= before + 10


def test_an_addition_that_became_an_example_is_saved_and_can_be_taken_back(
    washers, bench, draw_hardware
):
    (picture, boxes), (other, other_boxes) = bench, draw_hardware(2)
    bolts = centres(boxes["bolt"])[:4]
    washers.corrected(picture, added=bolts).save("model")
    loaded = scalecount.load("model")
    assert found_near(loaded.count(other), centres(other_boxes["bolt"]), 15).sum() >= 20
    assert loaded.corrected(picture, removed=bolts).count(picture).count == 60


def test_a_correction_does_not_run_the_network_again(sorts, monkeypatch):
    counter, picture, plain, _ = sorts
    count = counter.count(picture).count
    monkeypatch.setitem(counter.decoder.graphs, GRAPH, None)
    monkeypatch.setitem(counter.decoder.graphs, "matcher.onnx", None)
    assert counter.corrected(picture, removed=[plain[5]]).count(np.array(picture)).count < count


@given(st.lists(st.tuples(st.integers(0, 39), st.booleans()), min_size=1, max_size=8))
def test_the_last_word_on_each_place_holds(sorts, clicks):
    counter, picture, *groups = sorts
    places = np.concatenate(groups)
    for at, is_added in clicks:
        counter = counter.corrected(picture, **{"added" if is_added else "removed": [places[at]]})
    wanted = dict.fromkeys(range(3), True) | dict(clicks)
    found = found_near(counter.count(picture), places[list(wanted)], 8)
    assert found.tolist() == list(wanted.values())


def test_removing_a_point_twice_is_removing_it_once(sorts):
    counter, picture, plain, _ = sorts
    once = counter.corrected(picture, removed=plain[5])
    twice = once.corrected(picture, removed=plain[5])
    assert twice.decoder.examples.to_bytes() == once.decoder.examples.to_bytes()


def test_a_point_on_bare_ground_stays_on_its_own_image_only(sorts):
    counter, picture, *_ = sorts
    better = counter.corrected(picture, added=(4, 4))
    assert found_near(better.count(picture), (4, 4), 0.01) == 1
    assert found_near(better.count(two_sorts(1)[0]), (4, 4), 8) == 0
    assert found_near(better.corrected(picture, removed=(5, 4)).count(picture), (4, 4), 8) == 0


def test_an_added_point_can_rename_a_thing(bench):
    picture, boxes = bench
    counter = scalecount.from_examples(picture, {name: own[:3] for name, own in boxes.items()})
    washer = centres(boxes["washer"])[10]
    parts = counter.corrected(picture, added={"bolt": [washer]}).count(picture).by_object
    assert [found_near(parts[name], washer, 8) for name in ("bolt", "washer")] == [1, 0]
    with pytest.raises(UsageError, match="no examples of 'nut', only of washer, bolt"):
        counter.corrected(picture, added={"nut": [washer]})


@pytest.mark.parametrize(
    ("points", "cause"), [([(900, 5)], "900,5 lies outside"), ([(1, 2, 3)], "two numbers")]
)
def test_a_bad_correction_gets_a_clear_error(sorts, points, cause):
    counter, picture, *_ = sorts
    with pytest.raises(UsageError, match=cause):
        counter.corrected(picture, removed=points)


def test_other_models_say_how_they_learn(counter, sorts):
    with pytest.raises(UsageError, match="scalecount serve"):
        counter.corrected(sorts[1], added=[(5, 5)])
    with pytest.raises(UsageError, match="a folder already"):
        counter.save("model")


def test_a_saved_counter_keeps_its_corrections_and_can_be_saved_over(sorts):
    counter, picture, _, spotted = sorts
    better = counter.corrected(picture, removed=spotted[:4], added=[(4, 4)])
    better.save("model")
    picture.save("same.png")
    loaded = scalecount.load("model")
    for image in ("same.png", two_sorts(1)[0]):
        assert np.array_equal(loaded.count(image).points, better.count(image).points)
    loaded.corrected(picture, added=[(350, 4)]).save("model")
    assert found_near(scalecount.load("model").count(picture), [(4, 4), (350, 4)], 1).all()


def test_saving_harms_no_other_folder(sorts):
    Path("mine").mkdir()
    Path("mine/card.json").write_text("mine")
    for name in ("mine", "mine/card.json"):
        with pytest.raises(OutputError, match="in use"):
            sorts[0].save(name)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["mine"]


def archive(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (archive(header=np.array([{}], object)), "damaged"),
        (archive(header='{"format_version": 1, "exemplars": [{"name": 3}]}'), "damaged"),
        (archive(header='{"format_version": 99}'), "later release"),
    ],
    ids=["empty", "cut", "pickle", "senseless", "later"],
)
def test_damaged_examples_are_named(sorts, content, cause):
    sorts[0].save("model")
    Path("model/examples.npz").write_bytes(content)
    with pytest.raises(ModelError, match=f"examples.npz: .*{cause}"):
        scalecount.load("model")
