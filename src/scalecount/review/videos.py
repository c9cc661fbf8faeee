"""The folder's videos: marking them, and counting one at a time into a report."""

import hashlib
import logging
import os
import tempfile
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from markupsafe import escape

from scalecount.atomic import replacing
from scalecount.counter import Counter
from scalecount.counting.request import CountRequest
from scalecount.errors import LabelError, ScalecountError, UsageError, one_line
from scalecount.images.footage import open_footage
from scalecount.images.source import Source
from scalecount.jobs.video_report import report_video
from scalecount.labels.saved import file_digest, united
from scalecount.loading import from_examples
from scalecount.review.errors import ConflictError, NotCountedError
from scalecount.review.video_marks import VideoCount, VideoMarks
from scalecount.review.workspace import OWN_FILES, Workspace
from scalecount.stored import read_stored
from scalecount.tally import Tally
from scalecount.versions import Version, version_of

_MARKS, _COUNT, _REPORT = "marks.json", "count.json", "report.html"


@lru_cache(2)
def _first_frame(path: Path, version: Version) -> Source:
    return open_footage(path).first()


def _request(marks: VideoMarks) -> CountRequest:
    """Zones that share a name are one zone."""
    names = dict.fromkeys(zone.name for zone in marks.zones)
    zones = {name: united([z.polygon for z in marks.zones if z.name == name]) for name in names}
    request = CountRequest.of(zones=zones or None, every=marks.every)
    return request.tracking(True, [(line.name, line.corners) for line in marks.lines])


def _made_from(path: Path, marks: VideoMarks) -> str:
    used = marks.model_dump_json(exclude={"revision", "format_version", "size", "video"})
    return hashlib.sha256((file_digest(path) + used).encode()).hexdigest()[:16]


class Videos:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.RLock()
        self._mark, self._cancel = workspace.job_mark("video"), threading.Event()
        self.job: dict[str, Any] = {"state": "lost" if self._mark.was_lost else "idle"}
        """The last count's `state` and `video`, with its `progress` or `error`."""

    def _file(self, video: str, name: str) -> Path:
        self._workspace.video(video)
        key = hashlib.sha256(video.encode()).hexdigest()[:16]
        return self._workspace.place(OWN_FILES, "videos", key, name)

    def _write(self, video: str, name: str, text: str) -> None:
        with replacing(self._file(video, name)) as scratch:
            scratch.write_text(text, "utf-8")

    def frame(self, video: str) -> Source:
        path = self._workspace.video(video)
        return _first_frame(path, version_of(path))

    def marks(self, video: str) -> VideoMarks:
        if os.path.exists(path := self._file(video, _MARKS)):
            return read_stored(path, VideoMarks, LabelError)
        return VideoMarks(video=video, model=self._workspace.model_name(None))

    def save(self, video: str, marks: VideoMarks) -> VideoMarks:
        frame = self.frame(video)
        with self._lock:
            if marks.revision != self.marks(video).revision:
                raise ConflictError(
                    "this video's marks were changed elsewhere since they were read"
                )
            ours = {"revision": marks.revision + 1, "video": video}
            ours |= {
                "size": (frame.width, frame.height),
                "format_version": VideoMarks().format_version,
            }
            saved = marks.model_copy(update=ours)
            self._write(video, _MARKS, saved.model_dump_json())
        return saved

    def last_count(self, video: str) -> dict[str, Any] | None:
        """It `is_outdated` if the video or its marks have changed since."""
        if not os.path.exists(path := self._file(video, _COUNT)):
            return None
        count = read_stored(path, VideoCount, LabelError)
        now = _made_from(self._workspace.video(video), self.marks(video))
        figures = count.model_dump(exclude={"format_version", "made_from"})
        return figures | {"is_outdated": count.made_from != now}

    def report(self, video: str) -> bytes:
        if not os.path.exists(path := self._file(video, _REPORT)):
            raise NotCountedError(f"{video}: not counted yet")
        return path.read_bytes()

    def start(self, video: str) -> None:
        """Count it in the background, with the marks that are saved."""
        marks = self.marks(video)
        request = _request(marks)
        if marks.model:
            self._workspace.model_name(marks.model)
        elif not marks.examples:
            raise UsageError("Choose a model, or drag boxes around about three examples.")
        with self._lock:
            if self.job["state"] == "running":
                raise ConflictError(f"{self.job['video']} is still being counted")
            self.job = {"state": "running", "video": video, "progress": 0}
            self._cancel.clear()
            self._mark.start()
        threading.Thread(target=self._work, args=(video, marks, request), daemon=True).start()

    def stop(self) -> None:
        """The last report stays."""
        with self._lock:
            self._cancel.set()
            if self.job["state"] != "running":
                self.job = {"state": "idle"}
                self._mark.end()

    def _work(self, video: str, marks: VideoMarks, request: CountRequest) -> None:
        try:
            ending = {"state": "done" if self._count(video, marks, request) else "stopped"}
        except Exception as error:  # Whatever a library makes of an odd file, the job ends.
            if not isinstance(error, ScalecountError | OSError):
                logging.getLogger(__name__).error("%s: %s", video, one_line(error))
            cause = self._workspace.explain(error) or type(error).__name__
            ending = {"state": "failed", "error": cause}
        with self._lock:
            self._mark.end()
            self.job = ending | {"video": video}

    def _counter(self, path: Path, marks: VideoMarks) -> Counter:
        if marks.model:
            return self._workspace.counter(marks.model)
        threads = self._workspace.hardware.threads
        return from_examples(path, marks.examples, object=marks.object, threads=threads)

    def _count(self, video: str, marks: VideoMarks, request: CountRequest) -> bool:
        """Returns whether it came to the end."""
        path = self._workspace.video(video)
        made_from, counter = _made_from(path, marks), self._counter(path, marks)

        def advance(share: float) -> None:
            self.job = self.job | {"progress": share}

        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, _REPORT)
            if not (last := report_video(counter, path, report, request, advance, self._cancel)):
                return False
            # The page shows no path beyond the served folder.
            text = report.read_text("utf-8").replace(escape(f"{self._workspace.root}{os.sep}"), "")
        self._write(video, _REPORT, text)
        self._write(video, _COUNT, self._figures(last, made_from).model_dump_json())
        return True

    def _figures(self, last: Tally, made_from: str) -> VideoCount:
        zones = {
            name: {"entries": zone.entries, "mean_dwell": zone.mean_dwell}
            for name, zone in last.zones.items()
        }
        return VideoCount(
            made_from=made_from,
            object=last.object,
            unique=last.unique or 0,
            crossings=dict(last.crossings),
            zones=zones,
            doubts=list(map(self._workspace.explain, last.doubts)),
        )
