"""Letting the pictures that show a place vote on what is there, and giving each thing one home."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.special import bdtr

from scalecount.detections import Detections
from scalecount.survey.geometry import Matrix, transformed, zooms_at
from scalecount.survey.ground import coarseness, counted_ground, own_grounds
from scalecount.survey.layout import Layout
from scalecount.survey.linking import link, sizes_of
from scalecount.survey.pictures import Key
from scalecount.tally import View

OUTVOTED = -1
"""The id of a sighting that the other pictures of its place do not bear out."""
_QUORUM = 0.25
"""A thing with several sightings must be in this share of the pictures that show its place."""
_FEW_WITNESSES = 2
"""Among so few pictures, the one that owns the place decides on a single sighting."""
_SURE = 0.8
"""Among more, a thing without a quorum needs a sighting with this score."""
_BAD_LUCK = 0.15
"""A real thing may be missed as often as happens to this share of them."""


class Verdict(NamedTuple):
    ids: NDArray[np.int64]
    """Of a picture's own sightings."""
    things: Detections
    """Those whose home it is, in its pixels."""


def _moved(table: Detections, matrix: Matrix) -> Detections:
    """In another picture's pixels."""
    points = transformed(table.points, matrix)
    zooms = zooms_at(table.points, matrix)
    boxes = np.tile(points, 2) + (table.boxes - np.tile(table.points, 2)) * zooms[:, None]
    return replace(table, points=points, sizes=table.sizes * zooms, boxes=boxes, outlines=None)


def _elected(
    sightings: NDArray[np.intp],
    witnesses: NDArray[np.intp],
    seen_at_home: NDArray[np.bool_],
    scores: NDArray[np.float64],
) -> NDArray[np.bool_]:
    """Which things count. For each, `witnesses` is the number of pictures that show its place.

    Misses weigh little if the model misses much, which the things that were found again tell.
    """
    found_again = ((sightings * (sightings - 1)).sum() + 1) / (
        (sightings * (witnesses - 1)).sum() + 1
    )
    was_unlucky = bdtr(sightings, witnesses, found_again) >= _BAD_LUCK
    has_quorum = (sightings > 1) & (sightings >= _QUORUM * witnesses)
    among_few = seen_at_home | (witnesses == 1)
    among_many = (scores >= _SURE) & (seen_at_home | was_unlucky)
    return has_quorum | np.where(witnesses <= _FEW_WITNESSES, among_few, among_many)


class Site:
    """Pictures that overlap, and the ground that each shows and owns."""

    def __init__(self, views: Mapping[Key, View], layout: Layout) -> None:
        self._views, self._layout = views, layout
        self._ranks = coarseness(views, layout)
        self.shown = {key: counted_ground(view) for key, view in views.items()}
        self.owned = own_grounds(views, self.shown, self._ranks, layout)
        shapely.prepare([*self.shown.values(), *self.owned.values()])

    def _around(self, key: Key, pictures: Mapping[Key, int]) -> dict[Key, Matrix]:
        """The matrix from a picture to itself, and to each of `pictures` that it overlaps."""
        others = self._layout.overlaps[key].items()
        return {key: np.eye(3)} | {
            other: each.matrix for other, each in others if other in pictures
        }

    def _off_centre(self, key: Key, table: Detections) -> NDArray[np.float64]:
        """Lower for a better view: from a sharper picture, and then from nearer its centre."""
        size = np.array(self._views[key].shape[::-1])
        return self._ranks[key] + np.linalg.norm(table.points - size / 2, axis=1) / np.hypot(*size)

    def _sees_whole(self, key: Key, table: Detections) -> NDArray[np.bool_]:
        """What its edge cuts, a picture cannot be blamed for missing."""
        half, size = sizes_of(table)[:, None] / 2, self._views[key].shape[::-1]
        within = ((table.points > half) & (table.points < size - half)).all(axis=1)
        return within & shapely.contains_xy(self.shown[key], *table.points.T)

    def vote(self, tables: Mapping[Key, Detections], first_id: int) -> dict[Key, Verdict]:
        """On the sightings of one kind of object. Things get the ids from `first_id` on."""
        numbers = {key: at for at, key in enumerate(tables)}
        lengths, every = list(map(len, tables.values())), Detections.joined(list(tables.values()))
        pictures, things = np.repeat(np.arange(len(tables)), lengths), link(tables, self._layout)
        starts, sightings = np.cumsum([0, *lengths]), np.bincount(things)
        quality = np.concatenate([self._off_centre(key, table) for key, table in tables.items()])
        by_quality = np.argsort(quality, kind="stable")
        best = by_quality[np.unique(things[by_quality], return_index=True)[1]]

        # Each thing is looked for in the other pictures from where its best sighting puts it.
        witnesses, homes = sightings.copy(), pictures[best]
        for key, number in numbers.items():
            own = np.flatnonzero(pictures[best] == number)
            table, gaps = every[best[own]], np.full(len(own), np.inf)
            for other, matrix in self._around(key, numbers).items() if len(own) else ():
                moved, at = _moved(table, matrix), numbers[other]
                missed = ~np.isin(own, things[starts[at] : starts[at + 1]])
                if self._ranks[other] <= self._ranks[key]:
                    witnesses[own] += missed & self._sees_whole(other, moved)
                gap = _distances(self.owned[other], moved)
                homes[own[gap < gaps]], gaps = at, np.fmin(gaps, gap)

        at_home = pictures == homes[things]
        is_real = _elected(
            sightings, witnesses, np.bincount(things, at_home) > 0, every.scores[best]
        )
        ids = np.where(is_real, first_id + np.cumsum(is_real) - 1, OUTVOTED)
        every = replace(every, ids=ids[things], columns={})
        # A thing is where its home picture saw it, or else where its best sighting falls there.
        best[things[at_home]] = np.flatnonzero(at_home)
        verdicts, keys = {}, list(tables)
        for key, number in numbers.items():
            chosen, parts = best[is_real & (homes == number)], [every[:0]]
            for source in np.unique(pictures[chosen]):
                table = every[chosen[pictures[chosen] == source]]
                if source != number:
                    table = _moved(table, self._layout.overlaps[keys[source]][key].matrix)
                parts.append(table)
            own_ids = ids[things[starts[number] : starts[number + 1]]]
            verdicts[key] = Verdict(own_ids, Detections.joined(parts))
        return verdicts


def _distances(shape: shapely.Geometry, table: Detections) -> NDArray[np.float64]:
    """From each point to a shape; infinite for those that are more than their size from its box."""
    distances, reach = np.full(len(table), np.inf), sizes_of(table)[:, None]
    low, high = np.reshape(shape.bounds, (2, 2))
    near = ((table.points > low - reach) & (table.points < high + reach)).all(axis=1)
    inside = shapely.contains_xy(shape, *table.points.T)
    distances[inside] = 0
    distances[near & ~inside] = shapely.distance(
        shape, shapely.points(table.points[near & ~inside])
    )
    return distances
