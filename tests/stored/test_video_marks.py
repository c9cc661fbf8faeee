"""A folder with a video that was marked and counted."""

import shutil
from pathlib import Path

from scalecount.review.folder import ReviewFolder


def test_its_marks_and_its_count_open():
    shutil.copytree(Path(__file__).with_name("filmed-1"), "served")
    videos = ReviewFolder(Path("served")).videos
    marks, count = videos.marks("hall.mp4"), videos.last_count("hall.mp4")
    assert [(line.name, line.corners) for line in marks.lines] == [("door", [(160, 128), (160, 0)])]
    assert (marks.model, marks.zones[0].name) == ("people", "west")
    assert marks.examples == [(32, 22, 48, 38)]
    assert (count["unique"], count["crossings"]) == (3, {"door": (2, 1)})
    assert not count["is_outdated"]
