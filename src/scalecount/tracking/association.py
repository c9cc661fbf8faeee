"""Which sighting continues which track, and which new track continues a lost one.

Both weigh place, size and colours as squared deviations, so that they can be added up.
"""

import numpy as np
from numpy.typing import NDArray

from scalecount.tracking.assignment import Indices, assign, neighbours
from scalecount.tracking.motion import Tracks, is_still, squared_length
from scalecount.tracking.settings import TrackingSettings

_MOST_FOR_COLOURS = 0.6
"""Colours take no more than this share of the gate, since a shadow changes them all."""
_MOST_FOR_VAGUENESS = 10.0
"""Of two tracks that fit, the one whose place is better known wins by up to this much..."""
_FOR_CONFIRMED = 3.0
"""...and one that is confirmed by this much."""
_OVERLAP_SECONDS = 0.3
"""A thing may have two points for a moment, so its new track may start before its old one ends."""
_SAME_PLACE = 0.5
"""Standard deviation, in sizes, between where a track ends and where its successor starts."""


def _unlikeness(these: Tracks, those: Tracks, settings: TrackingSettings) -> NDArray[np.float64]:
    size = np.log(these["size"] / those["size"]) / settings.size_change
    colours = np.mean((these["colours"] - those["colours"]) ** 2, axis=1)
    return size**2 + (colours / settings.colour_change**2).clip(
        0, _MOST_FOR_COLOURS * settings.gate
    )


def _gains(
    deviations: NDArray[np.float64], variances: NDArray[np.float64], settings: TrackingSettings
) -> NDArray[np.float64]:
    """Twice the log of the likelihood, raised so that it is positive just within the gate.

    `variances` are those of the place, over the least that there can be.
    """
    vagueness = (2 * np.log(variances)).clip(max=_MOST_FOR_VAGUENESS)
    gains = settings.gate - deviations + _MOST_FOR_VAGUENESS - vagueness
    return np.where(deviations < settings.gate, gains, -np.inf)


def match(tracks: Tracks, sightings: Tracks, settings: TrackingSettings) -> tuple[Indices, Indices]:
    """Pairs of a predicted track and a sighting."""
    columns, rows = neighbours(sightings["point"], tracks["point"])
    track, sighting = tracks[rows], sightings[columns]
    variances = track["covariance"][:, 0] + settings.jitter**2
    place = squared_length(sighting["point"] - track["point"]) / track["size"] ** 2 / variances
    deviations = place + _unlikeness(track, sighting, settings)
    gains = _gains(deviations, variances / settings.jitter**2, settings)
    return assign(rows, columns, gains + _FOR_CONFIRMED * (track["id"] > 0))


def join(lost: Tracks, new: Tracks, settings: TrackingSettings) -> tuple[Indices, Indices]:
    """Pairs of a lost track and a new one, which is the same thing back in view."""
    unseen = new["first_time"].max() - lost["last_time"]
    ahead = lost["velocity"] * np.where(unseen > settings.hidden, 0, unseen)[:, None]
    columns, rows = neighbours(new["first_point"], lost["point"] + ahead)
    before, after = lost[rows], new[columns]

    gap, size = after["first_time"] - before["last_time"], (before["size"] + after["size"]) / 2
    is_recent = gap <= settings.hidden
    walked = np.where(is_recent, gap, 0)
    reached = before["point"] + (before["velocity"] + after["velocity"]) / 2 * walked[:, None]
    spread = _SAME_PLACE + settings.wander * walked.clip(min=0)
    place = squared_length(after["first_point"] - reached) / (size * spread) ** 2
    turn = squared_length(after["velocity"] - before["velocity"]) / (size * settings.agility) ** 2
    deviations = place + turn / 2 + _unlikeness(before, after, settings)
    gains = _gains(deviations, (spread / _SAME_PLACE) ** 2, settings)
    is_possible = (gap > -_OVERLAP_SECONDS) & (is_recent | is_still(before))
    return assign(rows, columns, np.where(is_possible, gains, 0))
