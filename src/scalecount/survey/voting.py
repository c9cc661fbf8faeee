"""Letting the pictures that show a place vote on what is there, and giving each thing one home."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.special import bdtr

from scalecount.detections import Detections
from scalecount.survey.geometry import Matrix, transformed, zooms_at
from scalecount.survey.ground import (
    MAP_RANK,
    coarseness,
    counted_ground,
    may_have_gaps,
    own_grounds,
)
from scalecount.survey.layout import Layout
from scalecount.survey.linking import link, sizes_of
from scalecount.survey.pictures import Key
from scalecount.view import View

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


_MOVED, _UNSTEADY = 0.3, 0.5
"""If fewer sightings than the first share are found again, there is no vote. Under the second, the
total has a doubt."""


class Verdict(NamedTuple):
    ids: NDArray[np.int64]
    """Of a picture's own sightings."""
    things: Detections
    """Those whose home it is, in its pixels."""
    is_steady: bool
    """Whether the pictures mostly found the same things."""


def _moved(table: Detections, matrix: Matrix) -> Detections:
    """In another picture's pixels."""
    points = transformed(table.points, matrix)
    zooms = zooms_at(table.points, matrix)
    boxes = np.tile(points, 2) + (table.boxes - np.tile(table.points, 2)) * zooms[:, None]
    if (outlines := table.outlines) is not None:
        outlines = shapely.transform(outlines, lambda xy: transformed(xy, matrix))
    return replace(table, points=points, sizes=table.sizes * zooms, boxes=boxes, outlines=outlines)


def _is_cut(table: Detections) -> NDArray[np.bool_]:
    return np.zeros(len(table), bool) if table.cut is None else table.cut


def _found_again(sightings: NDArray[np.intp], witnesses: NDArray[np.intp]) -> float:
    """The chance that a picture finds what another found at a place that both show.

    A few such finds are taken as given, so that a handful of things says little.
    """
    agreed, asked = ((sightings * (each - 1)).sum() for each in (sightings, witnesses))
    return float((agreed + 3) / (asked + 4))


def _elected(
    sightings: NDArray[np.intp],
    witnesses: NDArray[np.intp],
    seen_at_home: NDArray[np.bool_],
    scores: NDArray[np.float64],
) -> NDArray[np.bool_]:
    """Which things count. For each, `witnesses` is the number of pictures that show its place.

    Misses weigh little if the model misses much. But if the pictures hardly agree at all, the
    things have moved, and only the owner's view of a place counts.
    """
    among_few = seen_at_home | (witnesses == 1)
    if (found_again := _found_again(sightings, witnesses)) < _MOVED:
        return among_few
    was_unlucky = bdtr(sightings, witnesses, found_again) >= _BAD_LUCK
    has_quorum = (sightings > 1) & (sightings >= _QUORUM * witnesses)
    among_many = (scores >= _SURE) & (seen_at_home | was_unlucky)
    return has_quorum | np.where(witnesses <= _FEW_WITNESSES, among_few, among_many)


class Site:
    """Pictures that overlap, and the ground that each shows and owns."""

    def __init__(self, views: Mapping[Key, View], layout: Layout) -> None:
        self._views, self._layout = views, layout
        self._ranks = coarseness(views, layout)
        self.shown = {key: counted_ground(view) for key, view in views.items()}
        self.owned = own_grounds(views, self.shown, self._ranks, layout)
        self._gappy = {key for key, view in views.items() if may_have_gaps(view)}
        self._source = lru_cache(4)(lambda key: views[key].open())
        shapely.prepare([*self.shown.values(), *self.owned.values()])

    def _around(self, key: Key, pictures: Mapping[Key, int]) -> dict[Key, Matrix]:
        """The matrix from a picture to itself, and to each of `pictures` that it overlaps."""
        others = self._layout.overlaps[key].items()
        return {key: np.eye(3)} | {
            other: each.matrix for other, each in others if other in pictures
        }

    def _off_centre(self, key: Key, table: Detections) -> NDArray[np.float64]:
        """Lower for a better view: from a sharper picture, then whole, then nearer the centre."""
        size = np.array(self._views[key].shape[::-1])
        distances = np.linalg.norm(table.points - size / 2, axis=1) / np.hypot(*size)
        return self._ranks[key] + _is_cut(table) / 2 + distances

    def _sees_whole(self, key: Key, table: Detections) -> NDArray[np.bool_]:
        """What its edge cuts, a picture cannot be blamed for missing."""
        half, size = sizes_of(table)[:, None] / 2, self._views[key].shape[::-1]
        within = ((table.points > half) & (table.points < size - half)).all(axis=1)
        return within & shapely.contains_xy(self.shown[key], *table.points.T)

    def _on_nodata(
        self, key: Key, table: Detections, asked: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Which of the `asked` lie in a gap that is too narrow for the outline of its ground."""
        hidden = (
            asked & shapely.contains_xy(self.shown[key], *table.points.T) & (key in self._gappy)
        )
        if hidden.any():
            hidden[hidden] = ~self._source(key).holds(table.points[hidden])
        return hidden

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
            table, gaps = replace(every[best[own]], outlines=None), np.full(len(own), np.inf)
            for other, matrix in self._around(key, numbers).items() if len(own) else ():
                moved, at = _moved(table, matrix), numbers[other]
                missed = ~np.isin(own, things[starts[at] : starts[at + 1]])
                is_hidden = self._on_nodata(other, moved, missed)
                if self._ranks[other] <= self._ranks[key]:
                    witnesses[own] += missed & ~is_hidden & self._sees_whole(other, moved)
                gap = np.where(is_hidden, np.inf, _distances(self.owned[other], moved))
                homes[own[gap < gaps]], gaps = at, np.fmin(gaps, gap)

        at_home = pictures == homes[things]
        seen_at_home = np.bincount(things, at_home) > 0
        is_real = _elected(sightings, witnesses, seen_at_home, every.scores[best])
        # On a map's ground, what only photos saw is most likely its own things, a little displaced.
        is_map = np.array([self._ranks[key] < MAP_RANK / 2 for key in tables])
        is_real &= is_map[pictures[best]] | ~is_map[homes]
        ids = np.where(is_real, first_id + np.cumsum(is_real) - 1, OUTVOTED)
        every = replace(every, ids=ids[things], columns={})
        # A thing is where its home picture saw it, or else where its best sighting falls there.
        # A whole outline is never given up for one that the home picture cuts.
        is_cut = _is_cut(every)
        is_taken = at_home & (~is_cut | is_cut[best[things]])
        best[things[is_taken]] = np.flatnonzero(is_taken)
        verdicts, keys = {}, list(tables)
        is_steady = _found_again(sightings, witnesses) >= _UNSTEADY
        for key, number in numbers.items():
            chosen, parts = best[is_real & (homes == number)], [every[:0]]
            for source in np.unique(pictures[chosen]):
                table = every[chosen[pictures[chosen] == source]]
                if source != number:
                    table = _moved(table, self._layout.overlaps[keys[source]][key].matrix)
                parts.append(table)
            own_ids = ids[things[starts[number] : starts[number + 1]]]
            verdicts[key] = Verdict(own_ids, Detections.joined(parts), is_steady)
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
