import csv
from fractions import Fraction
from pathlib import Path

import pytest
from drawing import discs
from filming import write_video

FRAMES = [discs((200, 64), [(20 + 4 * step, 32)]) for step in range(40)]


@pytest.fixture(autouse=True)
def _exact(counter, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)


def test_a_given_rate_replaces_a_files_own(counter):
    results = counter.count_video(write_video("a.mjpeg", FRAMES[:6], "mjpeg"), fps=10, every=0.2)
    assert [(result.frame, result.time) for result in results] == [(0, 0), (2, 0.2), (4, 0.4)]


def test_a_rate_may_be_a_fraction(counter):
    *_, last = counter.count_video(FRAMES[:20], fps=Fraction(10), track=True, object_size=16)
    assert (last.time, last.unique) == (1.9, 1)


def test_one_start_is_not_given_to_two_videos(run):
    videos = [write_video(name, FRAMES[:1]) for name in ("a.mp4", "b.mp4")]
    assert "one video" in run("count", *videos, "--start", "2026-05-01T09:30", status=2).stderr


def test_a_crossing_is_in_the_period_in_which_it_was_made(run):
    """It is on the line at 1.9 s, and clear of it only after 2 s."""
    video = write_video("a.mp4", FRAMES, rate=10)
    run(
        "count",
        video,
        "--object-size",
        16,
        "--line",
        "door=96,64,96,0",
        "--counts",
        "c.csv",
        "--per",
        "1s",
    )
    rows = csv.DictReader(Path("c.csv").read_text().splitlines())
    assert [row["in"] for row in rows if row["kind"] == "line"] == ["0", "1", "0", "0"]
