"""The tuned numbers of tracking, in one record.

Lengths are in object sizes and times in seconds, so that they hold at any zoom and frame rate.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingSettings:
    jitter: float = 0.17
    """Standard deviation of a detected point around its thing."""
    agility: float = 2.0
    """Standard deviation of the change in a thing's velocity over one second."""
    speed: float = 5.0
    """Standard deviation of an unknown velocity. A walker covers about six heads a second."""
    size_change: float = 0.25
    """Standard deviation of the log of a thing's size, from one sighting to another."""
    colour_change: float = 14.0
    """The same for its colours, in levels of 255."""
    gate: float = 14.0
    """The largest sum of squared deviations at which two sightings may be of one thing."""
    coasting: float = 0.6
    """A track that goes unseen for longer is lost."""
    confirmation: float = 0.45
    """Seconds of certain sightings that make a track a thing."""
    score_power: float = 5.0
    """A sighting is worth its score to this power, so unsure tracks take longer to confirm..."""
    miss: float = 0.3
    """...and a frame without one takes away this share of a certain sighting."""
    hidden: float = 5.0
    """How long a lost track may be joined to a new one..."""
    hidden_still: float = 60.0
    """...or, if it stood still, to one in the same place."""
    wander: float = 1.0
    """Standard deviation of how far a hidden thing strays from its course in a second."""
    clearance: float = 0.5
    """How far beyond a line a thing must get to have crossed it."""
    retreat: float = 1.5
    """How far it must get to have crossed back at once, or to have left a zone."""
    look_ahead: float = 1.5
    """How long a recording's results wait for what later frames tell about them."""
