"""Scores of crossings and identities, from what a tracker found in one labelled video."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.counting_lines import Lines
from scalecount.labels.mot import TrackLabels
from scalecount.tracked import Crossing
from scalecount.tracking.assignment import assign
from scalecount.tracking.lines import LineCounter
from scalecount.tracking.settings import TrackingSettings

TOLERANCE_SECONDS = 1.5
_HEADS_ACROSS = 3
"""A labelled box counts as so many sizes wide, as that of a whole person is."""
_BOX_MARGIN = 0.1


class Sightings(NamedTuple):
    """The things that a tracker has in one frame."""

    time: float
    ids: NDArray[np.int64]
    points: NDArray[np.float64]


@dataclass(frozen=True)
class TrackScores:
    """Of one video, or of several. An undefined score is None."""

    input: str
    frames: int
    true_crossings: int
    crossings: int
    matched_crossings: int
    true_unique: int
    unique: int
    true_sightings: int
    sightings: int
    matched_sightings: int
    """Those whose id is the one that is paired with the true id over the whole video."""
    precision: float | None = field(init=False)
    recall: float | None = field(init=False)
    f1: float | None = field(init=False)
    """These three are of the crossings."""
    unique_ratio: float | None = field(init=False)
    idf1: float | None = field(init=False)

    def __post_init__(self) -> None:
        ratios = {
            "precision": (self.matched_crossings, self.crossings),
            "recall": (self.matched_crossings, self.true_crossings),
            "f1": (2 * self.matched_crossings, self.crossings + self.true_crossings),
            "unique_ratio": (self.unique, self.true_unique),
            "idf1": (2 * self.matched_sightings, self.sightings + self.true_sightings),
        }
        for name, (part, whole) in ratios.items():
            object.__setattr__(self, name, part / whole if whole else None)

    @classmethod
    def pooled(cls, scores: Sequence["TrackScores"]) -> "TrackScores":
        counts = [each.name for each in fields(cls)[1:] if each.init]
        return cls("all", *(sum(getattr(each, name) for each in scores) for name in counts))


def rows_by_frame(labels: TrackLabels) -> Mapping[int, NDArray[np.intp]]:
    order = np.argsort(labels.frames, kind="stable")
    frames, starts = np.unique(labels.frames[order], return_index=True)
    rows = dict(zip(frames.tolist(), np.split(order, starts)[1:], strict=True))
    return defaultdict(lambda: order[:0], rows)


def anchors(boxes: NDArray[np.float64], heads: bool) -> NDArray[np.float64]:
    """The point of each box that crosses lines: its centre, or where its head is."""
    points, (width, height) = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).T
    if heads:
        points[:, 1] = boxes[:, 1] + np.minimum(height / 2, width / 4)
    return points


def crossings_of(
    labels: TrackLabels, times: Mapping[int, float], lines: Lines, heads: bool
) -> tuple[list[Crossing], list[Crossing]]:
    """The labelled crossings, and apart from them those of things that are ignored just then.

    `times` has the seconds of each frame.
    """
    counters = [LineCounter(name, corners, TrackingSettings()) for name, corners in lines.items()]
    points = anchors(labels.boxes, heads)
    sizes = ((labels.boxes[:, 2] - labels.boxes[:, 0]) / _HEADS_ACROSS).clip(min=1)
    by_frame, crossings, ignored = rows_by_frame(labels), list[Crossing](), list[Crossing]()
    for frame, time in times.items():
        rows = by_frame[frame]
        ids, passed_over = labels.ids[rows].tolist(), labels.ids[rows][labels.ignored[rows]]
        for counter in counters:
            counter.start(ids, points[rows], np.full(len(rows), time), sizes[rows])
            for crossing in counter.update(time, ids, points[rows], sizes[rows]):
                (ignored if crossing.id in passed_over else crossings).append(crossing)
    return crossings, ignored


def unmatched(found: Sequence[Crossing], truth: Sequence[Crossing]) -> list[Crossing]:
    """Those left when as many as can be are paired, by line, direction and time."""
    waiting = defaultdict[tuple[str, str], list[float]](list)
    for each in sorted(truth, key=lambda each: -each.time):
        waiting[each.line, each.direction].append(each.time)
    left = []
    for each in sorted(found, key=lambda each: each.time):
        times = waiting[each.line, each.direction]
        while times and times[-1] < each.time - TOLERANCE_SECONDS:
            times.pop()
        if times and times[-1] <= each.time + TOLERANCE_SECONDS:
            times.pop()
        else:
            left.append(each)
    return left


def _identities(labels: TrackLabels, seen: Mapping[int, Sightings]) -> tuple[int, int, int]:
    """How many sightings are true, found and matched. A point matches a box that holds it."""
    by_frame, together, true, found = rows_by_frame(labels), Counter[tuple[int, int]](), 0, 0
    for frame, (_, ids, points) in seen.items():
        rows = by_frame[frame]
        low, high, ignored = labels.boxes[rows, :2], labels.boxes[rows, 2:], labels.ignored[rows]
        margin, points = _BOX_MARGIN * (high - low), points[:, None]
        holds = np.asarray(((low - margin <= points) & (points <= high + margin)).all(axis=2))
        own, theirs = np.nonzero(holds & ~ignored)
        together.update(zip(ids[own].tolist(), labels.ids[rows][theirs].tolist(), strict=True))
        true += int((~ignored).sum())
        found += int((~holds.any(axis=1) | (holds & ~ignored).any(axis=1)).sum())
    pairs = np.reshape(list(together), (-1, 2)).T
    (own_ids, own), (true_ids, theirs) = (np.unique(each, return_inverse=True) for each in pairs)
    own, theirs = assign(own, theirs, np.array(list(together.values()), float))
    chosen = zip(own_ids[own].tolist(), true_ids[theirs].tolist(), strict=True)
    return true, found, sum(together[pair] for pair in chosen)


def score_tracks(
    name: str,
    labels: TrackLabels,
    seen: Mapping[int, Sightings],
    crossings: Sequence[Crossing],
    lines: Lines,
    heads: bool,
) -> TrackScores:
    """`seen` has each frame that was tracked, by its number. With `heads`, points mark those."""
    times = {frame: each.time for frame, each in seen.items()}
    truth, ignored = crossings_of(labels, times, lines, heads)
    wrong = unmatched(crossings, truth)
    matched = len(crossings) - len(wrong)
    shown = ~labels.ignored & np.isin(labels.frames, list(seen))
    unique = {own for each in seen.values() for own in each.ids.tolist()}
    return TrackScores(
        name,
        len(seen),
        len(truth),
        matched + len(unmatched(wrong, ignored)),
        matched,
        len(np.unique(labels.ids[shown])),
        len(unique),
        *_identities(labels, seen),
    )
