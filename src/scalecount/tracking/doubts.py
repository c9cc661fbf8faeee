"""Signs that things cannot be followed: frames too far apart, or a camera that moves."""

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels
from scalecount.tracking.tracker import FEWEST_SIGHTINGS

FAR_APART = (
    "The frames are too far apart to follow things, so ids, crossings and visits may be wrong; "
    "count more frames a second."
)
CAMERA_MOVES = (
    "The camera moves, but lines and zones stay where they are in the frame, so ids, crossings "
    "and visits may be wrong; fix the camera in place."
)
LONGEST_STEP = 0.55
"""Seconds between frames."""
_MOST_UNFOLLOWED, _FEWEST_JUDGED, _SURE = 0.7, 20, 0.8
_LOOK_SECONDS, _WIDTH, _GRID = 0.25, 320, 12
_MOST_SHIFT = 0.015
"""Of the frame's width."""
_FEWEST_AGREEING = 0.3
"""Of the grid's points. So many that move as one are the scene, and not things in it."""


class PaceCheck:
    """Frames are too far apart if the step is long, or if most things are not found again."""

    def __init__(self) -> None:
        self._frames = self._sightings = self._unfollowed = 0
        self.has_failed = False

    def add(self, step: float, scores: NDArray[np.float64], followed: NDArray[np.bool_]) -> None:
        """`step` is the usual seconds between frames. The arrays are of one frame's objects."""
        self._frames += 1
        # A live count is slow to start, so its first steps are not held against the later ones.
        is_settled = self._frames > FEWEST_SIGHTINGS + 1
        self.has_failed = step > LONGEST_STEP or (self.has_failed and is_settled)
        if self._frames < FEWEST_SIGHTINGS:
            return
        # Unsure points come and go at any frame rate.
        followed = followed[scores > _SURE]
        self._sightings += len(followed)
        self._unfollowed += int((~followed).sum())
        if self._sightings >= _FEWEST_JUDGED:
            self.has_failed |= self._unfollowed > _MOST_UNFOLLOWED * self._sightings
            self._sightings = self._unfollowed = 0


class CameraCheck:
    """Compares frames with an earlier one, by optical flow on a grid of points."""

    def __init__(self) -> None:
        self._reference: NDArray[np.uint8] | None = None
        self._shape: tuple[int, ...] = ()
        self._time = -np.inf
        self.has_failed = False

    def add(self, time: float, pixels: Pixels) -> None:
        self._shape = self._shape or pixels.shape
        self.has_failed |= pixels.shape != self._shape
        if self.has_failed or time - self._time < _LOOK_SECONDS:
            return
        import cv2

        size = _WIDTH, max(1, round(_WIDTH * pixels.shape[0] / pixels.shape[1]))
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        grey = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)
        shift = None if self._reference is None else _shift(self._reference, grey)
        # The reference is kept while the scene is recognised, so that a slow drift adds up.
        if shift is None:
            self._reference = grey
        self._time, self.has_failed = time, shift is not None and shift > _MOST_SHIFT * _WIDTH


def _shift(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> float | None:
    """How many pixels the scene has moved; None if too little of it is recognised."""
    import cv2

    grid = (np.argwhere(np.ones((_GRID, _GRID))) + 0.5) / _GRID * before.shape[::-1]
    starts = grid.astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, starts.copy())
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, ends, ends.copy())
    kept = (found.ravel() > 0) & (np.linalg.norm(back - starts, axis=1) < 1)
    if kept.sum() < _FEWEST_AGREEING * len(grid):
        return None
    _, agreeing = cv2.estimateAffinePartial2D(starts[kept], ends[kept], ransacReprojThreshold=1.5)
    moves = (ends - starts)[kept][agreeing.ravel() > 0]
    if len(moves) < _FEWEST_AGREEING * len(grid):
        return None
    return float(np.median(np.linalg.norm(moves, axis=1)))
