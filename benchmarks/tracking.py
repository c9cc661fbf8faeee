"""Crossings, identities and speed of tracking, beside Roboflow's trackers on the same points.

Usage: python benchmarks/tracking.py DATA/tracks [live] [videos] [crowd]
`videos` needs `pip install trackers supervision`, and `live` ffmpeg.
All runs on one thread. Times are those of the CPU, but for the lag.
"""

import resource
import socket
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image, ImageDraw

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.evaluation.track_metrics import Sightings, TrackScores, score_tracks
from scalecount.evaluation.track_scoring import score_results, upright_lines
from scalecount.images.footage import open_footage
from scalecount.labels.mot import find_labelled_videos, read_tracks
from scalecount.tracked import Crossing
from scalecount.tracking.stage import TrackingStage


class Ours:
    """With `rate`, it gets only about so many frames a second. `live` denies it the look ahead."""

    def __init__(self, people, lines, fps, rate=None, live=False):
        self.stage = TrackingStage(lines, people.card.object_size_px, people.marks_heads)
        self.lines, self.live, self.results = lines, live, []
        self.step = max(1, round(fps / rate)) if rate else 1

    def add(self, result):
        if result.frame % self.step == 0:
            result = replace(result, view=replace(result.view, live=self.live))
            self.results += [each.without_pixels() for each in self.stage.add(result)]

    def scores(self, name, labels):
        last = self.stage.finish()
        return score_results(name, labels, self.results + last, self.lines, heads=True)


class Peer:
    """It gets a box of `side` head sizes around each point, and counts with `LineZone`."""

    def __init__(self, kind, side, hidden, settling, lines, fps):
        import supervision as sv
        import trackers

        self.sv, self.side, self.lines, self.seen, self.crossings = sv, side, lines, {}, []
        self.tracker = getattr(trackers, kind)(lost_track_buffer=30 * hidden, frame_rate=fps)
        # Its "in" is ours for a line that is drawn the other way.
        self.zones = {
            name: sv.LineZone(sv.Point(*end), sv.Point(*start), [sv.Position.CENTER], settling)
            for name, (start, end) in lines.items()
        }

    def add(self, result):
        half = self.side * result.sizes[:, None] / 2
        boxes = np.hstack([result.points - half, result.points + half])
        found = self.sv.Detections(boxes, None, result.scores, np.zeros(len(boxes), int))
        found = self.tracker.update(found)
        found = found[found.tracker_id >= 0]
        points = found.get_anchors_coordinates(self.sv.Position.CENTER)
        self.seen[result.frame] = Sightings(result.time, found.tracker_id, points)
        for name, zone in self.zones.items():
            for way, crossed in zip(("in", "out"), zone.trigger(found), strict=True):
                self.crossings += [Crossing(name, 0, way, result.time)] * int(crossed.sum())

    def scores(self, name, labels):
        return score_tracks(name, labels, self.seen, self.crossings, self.lines, heads=True)


def contestants(people, lines, fps):
    ours = {"scalecount": {}, "scalecount, as if live": {"live": True}}
    ours |= {f"scalecount, at about {rate} fps": {"rate": rate} for rate in (4, 2, 1)}
    all_ = {name: Ours(people, lines, fps, **options) for name, options in ours.items()}
    for peer in product(("ByteTrackTracker", "OCSORTTracker"), (2, 4, 6), (1, 3), (1, 2)):
        all_["{}, boxes of {}, hidden {} s, settling {}".format(*peer)] = Peer(*peer, lines, fps)
    return all_


def videos(people, data):
    scores, seconds = defaultdict(list), defaultdict(float)
    for video in find_labelled_videos(data):
        frames = open_footage(video.video, video.fps).frames()
        first, second = next(frames), next(frames)
        picture = first.load(None)
        trackers = contestants(
            people, upright_lines(picture.width, picture.height), 1 / second.time
        )
        started = time.process_time()
        for result in people.count_video(video.video, fps=video.fps):
            seconds["counting"] += time.process_time() - started
            for name, tracker in trackers.items():
                started = time.process_time()
                tracker.add(result)
                seconds[name] += time.process_time() - started
            started = time.process_time()
        for name, tracker in trackers.items():
            scores[name].append(tracker.scores(video.name, read_tracks(video.labels)))
    counting = seconds["counting"] / TrackScores.pooled(scores["scalecount"]).frames
    print("| Tracker | Crossings, F1 | Different | IDF1 | Frames a second | Tracking alone, ms |")
    for name, own in scores.items():
        all_ = TrackScores.pooled(own)
        speed = 1 / (counting + seconds[name] / all_.frames)
        figures = f"{all_.f1:.3f} | {all_.unique} of {all_.true_unique} | {all_.idf1:.2f}"
        print(f"| {name} | {figures} | {speed:.2f} | {1000 * seconds[name] / all_.frames:.1f} |")
    print(*scores["scalecount"], sep="\n")


def drawn_crowd(people, frames, fps):
    """Full HD frames of so many people, who walk to the left and to the right."""
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from draw_crowd import FINER, draw_person

    rng, figures = np.random.default_rng(0), []
    for _ in range(people):
        sheet = Image.new("RGBA", (50 * FINER, 290 * FINER))
        draw_person(ImageDraw.Draw(sheet), 25, 200, rng)
        figures.append(sheet.crop((0, 188 * FINER, *sheet.size)).reduce(FINER))
    rows, columns = np.divmod(np.arange(people), 36)
    starts = np.c_[columns * 52, rows * 74] + rng.uniform(0, 14, (people, 2))
    speeds = np.where(rows % 2, 60, -60) + rng.normal(0, 3, people)
    for number in range(frames):
        frame = Image.new("RGB", (1920, 1080), (168, 164, 156))
        for figure, (x, y), speed in zip(figures, starts, speeds, strict=True):
            frame.paste(figure, (round(x + speed * number / fps) % 1872, round(y)), figure)
        yield frame


def crowd(people, data):
    """With two lines and two zones, whose second pass over the peaks counts as tracking."""
    zones = {"west": shapely.box(0, 0, 900, 1080), "east": shapely.box(1000, 0, 1920, 1080)}
    lines = {"a": (600, 1080, 600, 0), "b": (1300, 1080, 1300, 0)}
    request = CountRequest.of("13px", zones).tracking(True, lines.items())
    stage = TrackingStage(request.lines, people.card.object_size_px, people.marks_heads)
    footage = open_footage(list(drawn_crowd(500, 40, 10)), 10)
    tracking, counts, began = 0, [], time.process_time()
    for task, rows in people.scan_frames(footage, request):
        result, started = people.finish(task, rows), time.process_time()
        stage.add(result, whole := people.finish(task.with_surroundings(), rows))
        tracking += time.process_time() - started
        counts.append(whole.count)
    started = time.process_time()
    stage.finish()
    tracking, total = tracking + time.process_time() - started, time.process_time() - began
    frame, own = (1000 * each / len(counts) for each in (total, tracking))
    print(f"{np.mean(counts):.0f} objects: {own:.1f} of {frame:.0f} ms a frame, {own / frame:.1%}")


def live(people, data):
    """ffmpeg plays `stadtmitte`, of 25 frames a second, from the moment of connection."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    playing = "-v", "quiet", "-re", "-stream_loop", "-1", "-i", data / "stadtmitte.mp4"
    sending = "-c", "copy", "-f", "mpegts", "-listen", "1", url
    with subprocess.Popen(["ffmpeg", "-nostdin", *playing, *sending]) as server:
        time.sleep(2)
        started, due = time.monotonic(), [10, 30, 60, 120]
        try:
            lines = upright_lines(640, 480)
            for counted, result in enumerate(people.count_video(url, lines=lines), 1):
                if (now := time.monotonic() - started) > due[0]:
                    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
                    share = f"{counted} of {result.frame + 1} frames counted, {memory:.0f} MB"
                    print(f"After {due.pop(0)} s: {now - result.frame / 25:.1f} s behind; {share}")
                if not due:
                    break
        finally:
            server.kill()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    counter = scalecount.load("people", threads=1)
    parts = {"live": live, "videos": videos, "crowd": crowd}
    for part in sys.argv[2:] or parts:
        parts[part](counter, Path(sys.argv[1]))
