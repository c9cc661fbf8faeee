"""Each result is written as it is made, and then let go."""

import gc
import weakref

import numpy as np
from drawing import discs
from filming import write_video
from hypothesis import given
from hypothesis import strategies as st

from scalecount.cli.printers import JsonLines
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest
from scalecount.detections import Detections
from scalecount.figures import ClassCount, Margin
from scalecount.images import video
from scalecount.jobs.batch import BatchJob
from scalecount.series import Smoother
from scalecount.tally import Tally
from scalecount.view import View

FRAME = discs((96, 64), [(30, 30)])


def test_a_videos_lines_come_while_it_is_counted_and_its_results_go(counter, monkeypatch, capsys):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda *model, **hardware: counter)
    write_video("a.mp4", [FRAME] * 24, rate=2)
    finish, tables, lines, alive = counter.finish, [], [], []

    def watched(task, rows):
        lines.append(len(capsys.readouterr().out.splitlines()))
        if task.frame.number == 23:
            gc.collect()
            alive.extend(table for table in tables if table() is not None)
        result = finish(task, rows)
        tables.append(weakref.ref(result.classes[0]))
        return result

    counter.finish = watched
    outputs = ["o.csv", "o.json", "o.html", "o.jpg", "o.mp4"]
    request = CountRequest.of(16)
    BatchJob(["a.mp4"], ["people"], request, outputs, [], Hardware(), print).run(JsonLines())
    assert sum(lines) == 20
    assert len(alive) <= 5


def test_an_overlay_video_is_made_in_the_counting_pass(run, counter, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda *model, **hardware: counter)
    write_video("a.mp4", [FRAME] * 4)
    opened, open_video = [], video.open_container
    monkeypatch.setattr(video, "open_container", lambda *x: opened.append(x) or open_video(*x))
    run("count", "a.mp4", "-o", "seen.mp4")
    assert len(opened) == 1
    assert len(list(counter.count_video("seen.mp4"))) == 4


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(0, 50)), min_size=1, max_size=30))
def test_smoothing_as_frames_come_is_the_centred_mean(steps):
    gaps, counts = np.transpose(steps)
    times, smoother, smoothed = np.cumsum(gaps) / 4, Smoother(), []
    for time, count in zip(times, counts, strict=True):
        classes = (ClassCount("a", count, Margin()),)
        smoothed += smoother.add(Tally(View((1, 1), time=time), Detections.at([], [], []), classes))
    smoothed += smoother.finish()
    expected = [counts[np.abs(times - time) <= 1].mean() for time in times]
    np.testing.assert_allclose([each.value for each in smoothed], expected)
