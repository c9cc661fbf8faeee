"""Deciding which sightings, in pictures that overlap, are of the same thing."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.detections import Detections
from scalecount.georeference import Points
from scalecount.survey.geometry import transformed, zooms_at
from scalecount.survey.layout import Layout
from scalecount.survey.pictures import Key, Overlap

_REACH = 1.0
"""Two sightings may be so many of their sizes apart..."""
_SHIFT_REACH = 2.0
"""...and further by so many times what the matches around them disagree by."""
_MATCHES_ASKED = 7
_CANDIDATES = 3
_UNKNOWN_SIZE = 16


def sizes_of(table: Detections) -> NDArray[np.float64]:
    """Where the model gives no sizes, the usual gap between its points stands for them."""
    if not np.isnan(table.sizes).any():
        return table.sizes
    gap = np.median(KDTree(table.points).query(table.points, [2])[0])
    return np.nan_to_num(table.sizes, nan=min(gap, 4 * _UNKNOWN_SIZE) / 2)


def _in_other(points: Points, overlap: Overlap) -> tuple[Points, NDArray[np.float64]]:
    """Where (N, 2) points lie in the other picture, and how far off that may be.

    Each shifts as the matches around it do, which follows the parallax of what is tall.
    """
    moved = transformed(points, overlap.matrix)
    if len(overlap.matches) < _MATCHES_ASKED:
        return moved, np.zeros(len(points))
    here, there = overlap.matches.transpose(1, 0, 2)
    nearest = KDTree(here).query(points, _MATCHES_ASKED)[1]
    shifts = (there - transformed(here, overlap.matrix))[nearest]
    shift = np.median(shifts, axis=1)
    return moved + shift, np.median(np.linalg.norm(shifts - shift[:, None], axis=2), axis=1)


def _candidates(first: Detections, second: Detections, overlap: Overlap) -> NDArray[np.float64]:
    """(K, 3) rows: a distance as a share of the reach, and the two sightings' numbers."""
    moved, unsure = _in_other(first.points, overlap)
    asked = range(1, min(_CANDIDATES, len(second)) + 1)
    distances, nearest = KDTree(second.points).query(moved, list(asked))
    own_sizes = zooms_at(first.points, overlap.matrix) * sizes_of(first)
    sizes = np.maximum(own_sizes[:, None], sizes_of(second)[nearest])
    costs = distances / (_REACH * sizes + _SHIFT_REACH * unsure[:, None])
    rows, ranks = np.nonzero(costs < 1)
    return np.c_[costs[rows, ranks], rows, nearest[rows, ranks]]


def _links(tables: Mapping[Key, Detections], layout: Layout) -> Iterator[NDArray[np.float64]]:
    """As `_candidates`, with the sightings numbered through all the pictures."""
    starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
    yield np.zeros((0, 3))
    for first, own in tables.items():
        for second, overlap in layout.overlaps[first].items():
            if len(own) and len(tables.get(second, ())) and starts[first] < starts[second]:
                found = _candidates(own, tables[second], overlap)
                yield found + np.array([0, starts[first], starts[second]])


def link(tables: Mapping[Key, Detections], layout: Layout) -> NDArray[np.intp]:
    """For the sightings of all the tables in turn, a number from 0 for the thing that each is of.

    The nearest are joined first, and a thing never gets two sightings in one picture.
    """
    pictures = np.repeat(np.arange(len(tables)), list(map(len, tables.values()))).tolist()
    things = list(range(len(pictures)))
    members = [{picture: sighting} for sighting, picture in enumerate(pictures)]
    links = np.concatenate(list(_links(tables, layout)))
    for first, second in links[np.argsort(links[:, 0], kind="stable"), 1:].astype(int):
        kept, joined = members[things[first]], members[things[second]]
        if kept.keys().isdisjoint(joined):
            kept |= joined
            for sighting in joined.values():
                things[sighting] = things[first]
    return np.unique(np.array(things, np.intp), return_inverse=True)[1]
