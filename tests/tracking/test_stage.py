"""The tracking stage, on points that need no network."""

import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from scalecount.detections import Detections
from scalecount.figures import ClassCount, Margin, ZoneCount
from scalecount.images.picture import Picture
from scalecount.tally import Tally
from scalecount.tracking.doubts import CAMERA_MOVES, FAR_APART
from scalecount.tracking.stage import TrackingStage
from scalecount.view import View

SIZE = 10
GREY = Picture(Image.new("RGB", (400, 300), "grey"))
DOOR = {"door": np.array([(200.0, 300), (200, 0)])}


def frame(time, points, score=0.9, size=SIZE, picture=GREY, zones=None, live=False):
    found = Detections.at(points, np.full(len(points), size), np.full(len(points), score))
    view = View((300, 400), held=picture, frame=0, time=time, live=live)
    zones = {name: ZoneCount(0, 1, each, Margin(), 0) for name, each in (zones or {}).items()}
    return Tally(view, found, (ClassCount("dots", len(found), Margin(), zones),))


def follow(points_at, seconds, fps=10, lines=DOOR, **options):
    stage, results = TrackingStage(lines, SIZE), []
    for time in (np.arange(round(seconds * fps)) / fps).tolist():
        results += stage.add(frame(time, points_at(time), **options))
    return results + stage.finish()


def along(times, xs, y=100):
    return lambda time: [(np.interp(time, times, xs), y)]


@settings(max_examples=8)
@given(st.sampled_from([4, 7, 15]), st.integers(0, 1000))
def test_walkers_keep_their_ids_and_cross_once_at_any_frame_rate(fps, seed):
    rng = np.random.default_rng(seed)
    speeds = rng.choice([-1, 1], 6) * rng.uniform(40, 70, 6)
    starts = np.c_[200 - 1.5 * speeds, 30 + 40 * np.arange(6)]

    def points(time):
        return starts + np.outer(speeds * time, (1, 0)) + rng.normal(0, 1, (6, 2))

    results = follow(points, 3, fps)
    assert len({tuple(each.ids) for each in results}) == 1
    assert sorted(results[0].ids) == [1, 2, 3, 4, 5, 6]
    assert results[-1].unique == 6
    assert results[-1].crossings == {"door": ((speeds > 0).sum(), (speeds < 0).sum())}
    assert not results[-1].doubts


def test_a_crossing_is_in_the_totals_from_the_frame_after_it_happened():
    results = follow(along([0, 4], [163, 243]), 4)
    (crossing,) = (each for result in results for each in result.tracked.new_crossings)
    assert crossing == ("door", 1, "in", pytest.approx(1.85))
    assert [each.crossings["door"][0] for each in results] == [0] * 19 + [1] * 21


@pytest.mark.parametrize("sway", [3, 12])
def test_someone_who_lingers_on_the_line_counts_once(sway):
    def points(time):
        swaying = sway * np.sin(4 * time) * (2 < time < 8)
        return [(np.interp(time, [0, 2, 8, 10], [120, 200, 200, 280]) + swaying, 100)]

    last = follow(points, 10)[-1]
    assert (last.crossings["door"], last.unique) == ((1, 0), 1)


@pytest.mark.parametrize("fps", [10, 30])
def test_someone_who_turns_on_the_spot_crosses_back(fps):
    last = follow(along([0, 1.5, 3], [100, 280, 100]), 3, fps)[-1]
    assert (last.crossings["door"], last.unique) == ((1, 1), 1)


@pytest.mark.parametrize(("fps", "speed"), [(5, 200), (25, 500)])
def test_fast_things_are_followed(fps, speed):
    def points(time):
        return [(x, 50 * lane) for lane in range(1, 5) if 0 < (x := speed * (time - lane)) < 400]

    last = follow(points, 7, fps)[-1]
    assert (last.crossings["door"], last.unique, last.doubts) == ((4, 0), 4, ())


def test_a_line_ends_at_its_ends_and_may_have_corners():
    lines = {"short": [(200, 80), (200, 0)], "bent": [(150, 200), (200, 100), (150, 0)]}
    lines = {name: np.array(corners, float) for name, corners in lines.items()}
    last = follow(along([0, 3], [100, 280]), 3, lines=lines)[-1]
    assert last.crossings == {"short": (0, 0), "bent": (1, 0)}


def test_someone_who_is_hidden_on_the_line_keeps_the_id_and_crosses():
    walker = along([0, 6], [50, 350])
    results = follow(lambda time: [] if 2 < time < 4 else walker(time), 6)
    assert {own for each in results for own in each.ids} == {1}
    assert results[-1].crossings["door"] == (1, 0)


def test_who_comes_in_where_another_left_is_another():
    assert (
        follow(lambda t: [(x, 100)] if (x := 450 - 60 * abs(t - 3)) < 400 else [], 6)[-1].unique
        == 2
    )


def test_colours_tell_apart_two_who_were_hidden_together():
    stage, results = TrackingStage({}, SIZE), []
    for time in np.arange(50) / 10:
        points = [] if 2 < time < 3 else [(195, 100), (205, 100)][:: 1 if time <= 2 else -1]
        image = Image.new("RGB", (400, 300))
        for (x, y), colour in zip(points, ("red", "blue"), strict=False):
            image.paste(colour, (x - 5, y - 5, x + 5, y + 5))
        results += stage.add(frame(time, points, picture=Picture(image)))
    assert stage.finish()[-1].ids.tolist() == results[0].ids.tolist() == [1, 2]


def test_a_still_thing_is_one_thing_and_a_flicker_is_none():
    def points(time):
        return [(50, 50)] * (not 4 < time < 20) + [(300, 200)] * (round(10 * time) % 30 < 2)

    results = follow(points, 24, score=0.7)
    assert results[-1].unique == 1
    assert results[30].ids.tolist() == [1, -1]
    assert results[-1].ids.tolist() == [1]


def test_a_clip_of_two_frames_and_things_without_sizes_are_followed():
    results = follow(along([0, 1], [100, 150]), 0.2, size=np.nan)
    assert [(each.ids.tolist(), each.unique) for each in results] == [([1], 1)] * 2


def test_visits_give_entries_and_dwell_times():
    def points(time):
        on_border = 100 + 4 * np.sin(9 * time), 250
        return [*along([0, 4, 8], [52, 252, 52])(time), on_border]

    results = follow(points, 8, zones={"room": shapely.box(100, 0, 200, 300)})
    ended = [visit for each in results for visit in each.tracked.ended_visits]
    assert [(each.start, each.end) for each in ended] == [(1, 2.9), (5.1, 7)]
    room = results[-1].zones["room"]
    assert room.entries == 3
    assert room.longest_dwell == pytest.approx(7.8, abs=0.4)
    assert room.mean_dwell == pytest.approx((1.9 + 1.9 + room.longest_dwell) / 3, abs=0.01)


def test_live_frames_come_out_at_once_and_an_early_crossing_still_counts():
    stage = TrackingStage(DOOR, SIZE)
    for time in np.arange(10) / 10:
        (result,) = stage.add(frame(time, [(192 + 70 * time, 100)], live=True))
    assert result.crossings["door"] == (1, 0)


def test_frames_that_are_too_far_apart_get_a_doubt():
    assert follow(along([0, 9], [100, 300]), 9, fps=1)[0].doubts == (FAR_APART,)
    rng = np.random.default_rng(0)
    assert follow(lambda time: rng.uniform(0, 300, (9, 2)), 2)[-1].doubts == (FAR_APART,)


@pytest.mark.parametrize(("camera", "thing"), [(0, 4), (0.5, 0), (4, 0)])
def test_a_camera_that_moves_gets_a_doubt_and_a_large_thing_that_moves_none(camera, thing):
    scene = gaussian_filter(np.random.default_rng(0).normal(128, 300, (300, 600)), 3)
    scene, stage = Image.fromarray(scene.clip(0, 255).astype(np.uint8)), TrackingStage({}, SIZE)
    for number in range(30):
        image = scene.crop((left := round(camera * number), 0, left + 400, 300))
        image.paste(scene.crop((400, 0, 550, 200)), (thing * number, 50))
        stage.add(frame(number / 10, [], picture=Picture(image.convert("RGB"))))
    assert stage.finish()[-1].doubts == ((CAMERA_MOVES,) if camera else ())


def test_memory_stays_level_while_things_come_and_go():
    stage, sizes = TrackingStage(DOOR, SIZE), []
    room = {"room": shapely.box(100, 0, 300, 300)}
    for number in range(400):
        points = [((15 * number + 80 * lane) % 400, 30 + 50 * lane) for lane in range(5)]
        (last,) = stage.add(frame(number / 5, points, zones=room, live=True))
        if number in (79, 399):
            followers = stage._followers["dots"]
            sizes.append(
                len(pickle.dumps(vars(followers) | {"_tracker": followers._tracker._tracks}))
            )
    assert last.unique > 70
    assert sizes[1] < 1.1 * sizes[0]
