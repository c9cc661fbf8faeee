"""Scoring a model, or another tracker's boxes, on labelled videos."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scalecount.counter import Counter
from scalecount.counting.counting_lines import Lines
from scalecount.counting.request import CountRequest
from scalecount.errors import LabelError, ScalecountWarning, UsageError
from scalecount.evaluation.track_metrics import (
    Sightings,
    TrackScores,
    anchors,
    crossings_of,
    rows_by_frame,
    score_tracks,
)
from scalecount.images.footage import Footage, open_footage
from scalecount.labels.mot import LabelledVideo, TrackLabels, read_tracks
from scalecount.progress import progress_bar
from scalecount.tally import Tally
from scalecount.tracked import Crossing


def upright_lines(width: int, height: int) -> Lines:
    """At 30%, 50% and 70% of the width. They reach beyond the frame, as labelled boxes do."""
    ends = np.array([(width, 2 * height), (width, -height)], float)
    return {f"{share:.0%}": ends * (share, 1) for share in (0.3, 0.5, 0.7)}


def score_results(
    name: str, labels: TrackLabels, results: Iterable[Tally], lines: Lines, heads: bool
) -> TrackScores:
    """A crossing is timed by the frame whose totals first have it."""
    seen, crossings = {}, list[Crossing]()
    for result in results:
        assert result.ids is not None
        assert result.tracked
        frame, time, has_id = result.frame or 0, result.time or 0, result.ids >= 0
        seen[frame] = Sightings(time, result.ids[has_id], result.points[has_id])
        crossings += [each._replace(time=time) for each in result.tracked.new_crossings]
    return score_tracks(name, labels, seen, crossings, lines, heads)


def _check_length(scores: TrackScores, labels: TrackLabels) -> None:
    if (last := labels.frames.max() + 1) > scores.frames:
        message = f"{scores.input}: has labels up to frame {last}, but only {scores.frames} frames"
        warnings.warn(message, ScalecountWarning, stacklevel=2)


def _score_file(
    name: str, labels: TrackLabels, theirs: Path, footage: Footage, lines: Lines
) -> TrackScores:
    """Another tracker's boxes cross the lines by the same rule as the labels'."""
    found = read_tracks(theirs)
    # In a tracker's output, the seventh column is a confidence.
    found = replace(found, ignored=np.zeros_like(found.ignored))
    times = {frame.number: frame.time for frame in footage.frames()}
    rows, points = rows_by_frame(found), anchors(found.boxes, heads=False)
    seen = {at: Sightings(x, found.ids[rows[at]], points[rows[at]]) for at, x in times.items()}
    crossings, _ = crossings_of(found, times, lines, heads=False)
    return score_tracks(name, labels, seen, crossings, lines, heads=False)


def _predictions_for(video: LabelledVideo, predictions: Path, videos: int) -> Path:
    if predictions.is_dir():
        return predictions / f"{video.name}.txt"
    if videos > 1:
        raise UsageError(f"{predictions}: for several videos, give a folder with NAME.txt for each")
    return predictions


def _part(show: Callable[[float], None], done: int, parts: int, share: float) -> None:
    show((done + share) / parts)


def score_videos(
    videos: Sequence[LabelledVideo], tracker: Counter | Path, request: CountRequest
) -> list[TrackScores]:
    """The scores of each video and, if there are several, those of all together.

    `tracker` is a model, or another tracker's output. Without lines, three upright ones are used.
    """
    all_labels, scores = [read_tracks(video.labels) for video in videos], []
    with progress_bar("Evaluating") as show:
        for done, (video, labels) in enumerate(zip(videos, all_labels, strict=True)):
            if not len(labels.ids):
                raise LabelError(f"{video.labels}: holds no rows")
            footage, name = open_footage(video.video, video.fps), video.name
            first = footage.first()
            lines = request.lines or upright_lines(first.width, first.height)
            if isinstance(tracker, Path):
                theirs = _predictions_for(video, tracker, len(videos))
                scores.append(_score_file(name, labels, theirs, footage, lines))
            else:
                own = tracker.suited(replace(request, track=True, lines=lines))
                results = tracker.run_video(footage, own, partial(_part, show, done, len(videos)))
                scores.append(score_results(name, labels, results, lines, tracker.marks_heads))
            _check_length(scores[-1], labels)
    return [*scores, TrackScores.pooled(scores)] if len(scores) > 1 else scores
