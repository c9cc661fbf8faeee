"""Tracking through `count_video` and the command, into each output."""

import csv
import json
import threading
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
import shapely
from filming import walking, write_video

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.errors import InputError, LabelError, UsageError
from scalecount.jobs.video_report import report_video

FRAMES = walking(
    [(0, 40, 24), (3, 250, 24)], [(0, 280, 64), (3, 60, 64)], [(0.5, 50, 104), (3, 220, 104)],
    seconds=3,
)  # fmt: skip
DOOR = {"door": ((160, 128), (160, 0))}
LINE = "--line", "door=160,128,160,0", "--object-size", "16px"


@pytest.fixture(autouse=True)
def _discs(counter, monkeypatch, _own_folder):
    for module in ("jobs.batch", "evaluation.scoring"):
        monkeypatch.setattr(f"scalecount.{module}.load", lambda *model, **hardware: counter)
    write_video("a.mp4", FRAMES, rate=10)


def rows(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_zones(**shapes):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in shapes.items()
    ]
    Path("z.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return "z.geojson"


def write_frames(folder):
    Path(folder).mkdir(parents=True)
    for number, frame in enumerate(FRAMES):
        frame.save(f"{folder}/{number}.png")
    return folder


def test_a_file_a_folder_and_frames_in_memory_give_the_same(counter):
    for source in ("a.mp4", write_frames("frames"), FRAMES, map(np.asarray, FRAMES)):
        results = list(counter.count_video(source, lines=DOOR, fps=10, object_size=16))
        last = results[-1]
        assert isinstance(last, scalecount.Result)
        assert (last.frame, last.time, last.unique) == (29, 2.9, 3)
        assert last.crossings == {"door": (2, 1)}
        assert len({each.ids[each.points[:, 1].argmin()] for each in results}) == 1


def test_tracking_changes_no_count_and_sees_lines_outside_the_zones(counter):
    zones = {"east": shapely.box(190, 0, 320, 90), "door": shapely.LineString(DOOR["door"])}
    plain = list(counter.count_video("a.mp4", zones={"east": zones["east"]}, object_size=16))
    tracked = list(counter.count_video("a.mp4", zones=zones, object_size=16))
    assert (plain[0].ids, plain[0].unique, plain[0].crossings) == (None, None, {})
    for one, other in zip(plain, tracked, strict=True):
        assert np.allclose(one.points, other.points, atol=0.01)
        assert (other.ids > 0).all()
    assert tracked[-1].crossings == {"door": (2, 1)}
    assert (tracked[-1].unique, tracked[-1].zones["east"].entries) == (2, 2)


def test_the_command_writes_every_output(run):
    zones = write_zones(east=shapely.box(190, 0, 320, 128), gate=shapely.LineString(DOOR["door"]))
    tables = "--counts", "c.csv", "--crossings", "x.csv", "--visits", "v.csv"
    outputs = [
        word for kind in ("csv", "json", "html", "mp4", "png") for word in ("-o", f"o.{kind}")
    ]
    start = "--start", "2026-05-01T09:30+02:00"
    last = run(
        "count", "a.mp4", *LINE, "--zones", zones, *tables, *outputs, *start, "--json"
    ).lines[-1]
    assert last["crossings"] == {"door": [2, 1], "gate": [2, 1]}
    assert (last["unique"], last["zones"]["east"]["entries"]) == (3, 3)
    assert last["clock"] == "2026-05-01T09:30:02.900+02:00"

    first, *others = (row for row in rows("x.csv") if row["line"] == "door")
    assert [row["direction"] for row in (first, *others)] == ["out", "in", "in"]
    assert float(first["time"]) == pytest.approx(120 / 220 * 3, abs=0.03)
    assert first["clock"].startswith("2026-05-01T09:30:01.6")
    visits = [(round(float(row["dwell"]), 1), row["ended"]) for row in rows("v.csv")]
    assert visits == [(1.2, "1"), (0.7, "0"), (0.3, "0")]
    assert [rows("c.csv")[-2][key] for key in ("line", "in", "out")] == ["door", "2", "1"]
    assert {row["id"] for row in rows("o.csv")} == {"1", "2", "3"}
    assert {x["track_id"] for x in json.loads(Path("o.json").read_text())["annotations"]} == {
        1,
        2,
        3,
    }
    report = Path("o.html").read_text()
    assert all(x in report for x in ("Line: door", "Line: gate", "Zone: east", "the whole period"))
    with av.open("o.mp4") as video:
        *_, drawn = (each.to_ndarray(format="rgb24") for each in video.decode(video=0))
    # Behind the lowest disc, its trail lies on the green.
    assert np.abs(drawn[100:108, 197].astype(int) - drawn[120, 197]).max() > 60


def test_counts_by_period_follow_the_clock_that_a_file_has(run):
    def periods(video, period):
        run("count", video, *LINE, "--counts", "c.csv", "--per", period)
        return [(x["clock"], x["frames"], x["in"], x["out"]) for x in rows("c.csv") if x["line"]]

    assert periods("a.mp4", "2s") == [("", "20", "1", "1"), ("", "10", "1", "0")]
    write_video("b.mp4", FRAMES, rate=10, metadata={"creation_time": "2026-05-01T09:30:58Z"})
    before, after = periods("b.mp4", "minute")
    assert (before[1:], after[1:]) == (("20", "1", "1"), ("10", "1", "0"))
    assert datetime.fromisoformat(after[0]) == datetime.fromisoformat("2026-05-01T09:31Z")


def test_the_table_ends_with_the_totals_of_a_folder_of_frames(run):
    printed = run("count", write_frames("frames"), "--fps", 10, *LINE, "-o", "o.mp4").stdout
    assert [line.split() for line in printed.splitlines()[-2:]] == [
        ["frames", "discs", "3"],
        ["door", "discs", "2", "1"],
    ]
    assert (
        "is an input" in run("count", "frames", "--fps", 10, "-o", "frames/3.png", status=2).stderr
    )


def test_two_models_never_share_an_id(run):
    run("count", "a.mp4", "-m", "people", "-m", "trees", *LINE, "-o", "o.csv")
    assert len({(row["object"], row["id"]) for row in rows("o.csv")}) == 6
    assert len({row["id"] for row in rows("o.csv")}) == 6


def test_a_damaged_frame_ends_the_video_after_those_before_it(counter):
    Path(write_frames("frames"), "20.png").write_bytes(b"broken")
    results = []
    with pytest.raises(InputError, match=r"20\.png"):
        results.extend(counter.count_video("frames", fps=10, track=True, object_size=16))
    assert len(results) == 20


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--line", "door=1,2,3"], "x and y of each of its ends"),
        (["--line", "door=1,2,nan,4"], "x and y of each of its ends"),
        (["--line", "door=1,2,1,2"], "two different ends"),
        (["--line", "a=1,2,3,4", "--line", "a=5,6,7,8"], "two lines are named 'a'"),
        (["--crossings", "x.csv"], "needs --line"),
        (["--visits", "x.csv"], "needs --zones"),
        (["--per", "minute"], "needs --counts"),
        (["--per", "7min", "--counts", "c.csv"], "whole part of a day"),
        (["--start", "noon"], "a time like"),
        (["--fps", "0"], "positive number"),
        ([*LINE, "--counts", "c.csv", "--crossings", "c.csv"], "file of its own"),
    ],
)
def test_options_that_make_no_sense_are_refused(run, words, cause):
    assert cause in run("count", "a.mp4", *words, status=2).stderr


def test_lines_need_a_video_that_they_lie_on(run, counter):
    FRAMES[0].save("a.png")
    assert "--line needs a video" in run("count", "a.png", *LINE, status=2).stderr
    assert "misses its frames" in run("count", "a.mp4", "--line", "900,0,900,99", status=1).stderr
    with pytest.raises(LabelError, match="must be polygons"):
        counter.count("a.png", zones=write_zones(door=shapely.LineString(DOOR["door"])))
    assert list(counter.count_video("a.mp4", zones="z.geojson"))[-1].crossings == {"door": (2, 1)}
    with pytest.raises(UsageError, match="frame rate"):
        counter.count_video(FRAMES)


def test_a_report_shows_progress_and_can_be_cancelled(counter):
    request, shares = CountRequest.of(16).tracking(True, DOOR.items()), []
    last = report_video(counter, Path("a.mp4"), Path("r.html"), request, shares.append)
    assert last.crossings == {"door": (2, 1)}
    assert (shares[0], shares[-1], sorted(shares)) == (0, 1, shares)
    assert "Line: door" in Path("r.html").read_text()
    cancel, paths = threading.Event(), (Path("a.mp4"), Path("s.html"))
    assert report_video(counter, *paths, request, lambda share: cancel.set(), cancel) is None
    assert not Path("s.html").exists()


def write_labels(path, ignored=(), swapped_from=99):
    lines = []
    for number in range(30):
        xs = 40 + 7 * number, 280 - 22 / 3 * number, 16 + 6.8 * number
        for own, (x, y) in enumerate(zip(xs, (24, 64, 104), strict=True)):
            name = 1 - own if own < 2 and number >= swapped_from else own
            if own < 2 or number >= 5:
                lines.append(f"{number + 1},{name},{x - 9},{y - 9},18,18,{int(own not in ignored)}")
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("\n".join(lines))


def test_evaluate_scores_crossings_and_identities(run):
    write_labels("a.txt")
    (scores,) = run("evaluate", "a.mp4", "--object-size", "16px", "--json").lines
    assert (scores["true_crossings"], scores["f1"], scores["idf1"]) == (8, 1, 1)
    assert (scores["true_unique"], scores["unique_ratio"]) == (3, 1)

    write_frames("set/one/img1")
    write_labels("set/one/gt/gt.txt", ignored=[2])
    Path("set/one/seqinfo.ini").write_text("[Sequence]\nimDir=img1\nframeRate=10\n")
    (scores,) = scalecount.evaluate("set", lines=DOOR, object_size=16)
    assert (scores.input, scores.crossings, scores.f1, scores.idf1) == ("one", 2, 1, 1)
    assert "IDF1" in run("evaluate", "set/one", *LINE).stdout


def test_evaluate_scores_another_trackers_boxes(run):
    write_labels("a.txt")
    write_labels("theirs/a.txt", swapped_from=20)
    (scores,) = scalecount.evaluate("a.txt", predictions="theirs", lines=DOOR)
    assert scores.idf1 == pytest.approx(65 / 85)
    assert (scores.true_crossings, scores.crossings, scores.matched_crossings) == (3, 5, 3)
    Path("a.txt").write_text("1,1,0,0,9,9,1\n2,1,0,zero,9,9,1\n")
    assert "a.txt, line 2" in run("evaluate", "a.txt", status=1).stderr
    assert "--shots" in run("evaluate", "a.txt", "--shots", 3, status=2).stderr


def test_the_people_of_the_drawn_hall_are_counted(root):
    door = {"door": ((320, 400), (320, 0))}
    people = scalecount.load("people", threads=1)
    *_, last = people.count_video(root / "examples" / "hall.mp4", lines=door, every=0.3)
    assert (last.unique, last.crossings["door"], last.doubts) == (10, (6, 3), ())
