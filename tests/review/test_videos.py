"""The folder's videos, without a server."""

import time
from pathlib import Path

import pytest
from drawing import boxes_around, disc_counter
from filming import walking, write_video

from scalecount.errors import InputError, UsageError
from scalecount.review.errors import ConflictError, NotFoundError
from scalecount.review.folder import ReviewFolder
from scalecount.review.video_marks import VideoMarks
from scalecount.review.workspace import Workspace

WAYS = [(0, 40, 30), (2, 280, 30)], [(0, 60, 64), (2, 260, 64)], [(0, 280, 100), (2, 40, 100)]
DOOR = {"name": "door", "corners": [(160, 128), (160, 0)]}


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setattr(Workspace, "counter", lambda *_: disc_counter())
    Path("served").mkdir()
    write_video("served/hall.mp4", walking(*WAYS, seconds=2), rate=10)
    return ReviewFolder(Path("served"))


def counted(videos, **marks):
    videos.save("hall.mp4", VideoMarks(revision=videos.marks("hall.mp4").revision, **marks))
    videos.start("hall.mp4")
    while videos.job["state"] == "running":
        time.sleep(0.02)
    return videos.last_count("hall.mp4")


def test_a_count_is_kept_until_the_marks_or_the_video_change(folder):
    west = {"name": "west", "polygon": [(0, 0), (120, 0), (120, 128), (0, 128)]}
    count = counted(folder.videos, model="people", lines=[DOOR], zones=[west])
    assert (count["unique"], count["crossings"]) == (3, {"door": (2, 1)})
    assert (count["zones"]["west"]["entries"], count["is_outdated"]) == (3, False)
    videos = ReviewFolder(Path("served")).videos
    assert videos.last_count("hall.mp4") == count
    report = videos.report("hall.mp4").decode()
    assert "hall.mp4" in report
    assert str(folder.workspace.root) not in report
    assert folder.workspace.images() == []
    with pytest.raises(ConflictError):
        videos.save("hall.mp4", VideoMarks())
    marks = videos.save("hall.mp4", videos.marks("hall.mp4").model_copy(update={"zones": []}))
    assert videos.last_count("hall.mp4")["is_outdated"]
    assert not counted(videos, model="people", lines=marks.lines)["is_outdated"]
    write_video("served/hall.mp4", walking(WAYS[0], seconds=1), rate=10)
    assert videos.last_count("hall.mp4")["is_outdated"]


def test_examples_on_the_first_frame_count_a_video(folder):
    with pytest.raises(UsageError, match="examples"):
        counted(folder.videos)
    boxes = [tuple(box) for box in boxes_around([way[0][1:] for way in WAYS])]
    count = counted(folder.videos, examples=boxes, object="balls", lines=[DOOR], every=0.3)
    assert (count["object"], count["crossings"]) == ("balls", {"door": (2, 1)})


def test_a_failed_count_says_why_and_keeps_the_last_report(folder):
    counted(folder.videos, model="people")
    report = folder.videos.report("hall.mp4")
    counted(folder.videos, model="people", lines=[DOOR | {"corners": [(900, 0), (900, 9)]}])
    assert folder.videos.job["error"].startswith("hall.mp4: the line 'door' misses")
    assert folder.videos.report("hall.mp4") == report


def test_only_videos_that_are_files_of_the_folder_are_opened(folder):
    outside = write_video("outside.mp4", walking(seconds=0.2), rate=10).absolute()
    Path("served/link.mp4").symlink_to(outside)
    Path("served/code.ts").write_text("export {};")
    Path("served/list.mp4").write_text("ffconcat version 1.0\nfile hall.mp4\n")
    assert folder.workspace.videos() == ["hall.mp4", "list.mp4"]
    for name in "../outside.mp4", str(outside), "link.mp4", outside.as_uri(), "":
        with pytest.raises(NotFoundError):
            folder.videos.frame(name)
    with pytest.raises(InputError, match="not a video"):
        folder.videos.frame("list.mp4")
