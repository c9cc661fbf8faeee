"""The table of tracks, and a Kalman filter of constant velocity over all its rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.tracking.appearance import BANDS
from scalecount.tracking.settings import TrackingSettings

TRACK = np.dtype(
    [
        ("key", "i8"),  # tells the tracks of one tracker apart, confirmed or not
        ("id", "i8"),  # of its thing; NO_ID until it is confirmed
        ("point", "f8", 2),  # (x, y) in pixels, when it was last seen
        ("velocity", "f8", 2),  # in pixels a second
        ("covariance", "f8", 3),  # on each axis, in sizes: of point, of both, of velocity
        ("size", "f8"),
        ("colours", "f8", 3 * BANDS),
        ("first_point", "f8", 2),
        ("first_time", "f8"),
        ("last_time", "f8"),
        ("is_new", "?"),  # whether the last frame confirmed it
        ("rest_point", "f8", 2),  # it has stayed within one size of here...
        ("rest_time", "f8"),  # ...since then
        ("sightings", "i8"),
        ("evidence", "f8"),  # in seconds of certain sightings
    ]
)
Tracks = NDArray[Any]
_STILL_SECONDS = 1.0
_AVERAGING_SECONDS = 0.5


def squared_length(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.einsum("ij,ij->i", vectors, vectors)


def is_still(tracks: Tracks) -> NDArray[np.bool_]:
    return tracks["last_time"] - tracks["rest_time"] > _STILL_SECONDS


def without_velocity(tracks: Tracks, settings: TrackingSettings) -> Tracks:
    """The same tracks, if nothing were known of where they are heading."""
    tracks = tracks.copy()
    tracks["velocity"], tracks["covariance"] = 0, (settings.jitter**2, 0, settings.speed**2)
    return tracks


def predicted(tracks: Tracks, time: float, settings: TrackingSettings) -> Tracks:
    """With the points and covariances that they should have at `time`."""
    tracks, gap, noise = tracks.copy(), time - tracks["last_time"], settings.agility**2
    of_point, of_both, of_velocity = tracks["covariance"].T
    tracks["point"] += tracks["velocity"] * gap[:, None]
    tracks["covariance"] = np.c_[
        of_point + 2 * gap * of_both + gap**2 * of_velocity + noise * gap**3 / 3,
        of_both + gap * of_velocity + noise * gap**2 / 2,
        of_velocity + noise * gap,
    ]
    return tracks


def updated(tracks: Tracks, sightings: Tracks, settings: TrackingSettings) -> Tracks:
    """Predicted tracks, each corrected by its sighting."""
    tracks = tracks.copy()
    covariance, error = tracks["covariance"], sightings["point"] - tracks["point"]
    gains = covariance[:, :2] / (covariance[:, :1] + settings.jitter**2)
    tracks["point"] += gains[:, :1] * error
    tracks["velocity"] += gains[:, 1:] * error
    covariance -= gains[:, [0, 0, 1]] * covariance[:, [0, 1, 1]]

    tracks["sightings"] += 1
    tracks["evidence"] += sightings["evidence"]
    gap = (sightings["last_time"] - tracks["last_time"]).clip(max=_AVERAGING_SECONDS / 2)
    weight = np.maximum(1 / tracks["sightings"], 1 - np.exp(-gap / _AVERAGING_SECONDS))
    tracks["size"] += weight * (sightings["size"] - tracks["size"])
    tracks["colours"] += weight[:, None] * (sightings["colours"] - tracks["colours"])
    tracks["last_time"] = sightings["last_time"]
    moved = squared_length(tracks["point"] - tracks["rest_point"]) > tracks["size"] ** 2
    tracks["rest_point"][moved] = tracks["point"][moved]
    tracks["rest_time"][moved] = tracks["last_time"][moved]
    return tracks
