"""Finding which photos overlap, by matching only a few likely pairs for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from scalecount.georeference import Points
from scalecount.survey.arranging import Arrangement, Arranger, group_numbers
from scalecount.survey.camera import on_globe
from scalecount.survey.features import QUICK, THOROUGH, Detector, Features, find_features
from scalecount.survey.geometry import Matrix, corners, shared_ring, transformed
from scalecount.survey.matching import match
from scalecount.survey.pictures import Overlap, Still

Pair = tuple[int, int]
_NEAREST = 8
"""Candidates for each photo by GPS, and again by its features."""
_INDEXED = 400
"""Features of each photo that vote for its likely neighbours."""
_ALIKE_BITS = 32
"""Of 256. Descriptors that differ in no more than these vote for each other's photos."""
_FEWEST_VOTES = 3
_LEAST_MOVE = 0.2
"""In metres. Photos that were taken nearer to each other than this show a camera at rest."""
_MOST_METRES = 300
"""Photos that were taken further apart are not compared, unless their height says otherwise."""
_MOST_FAILURES = 6
"""After so many, a photo is tried with no more of those that the layout puts beside it."""
_MOST_HOPS = 4
_THINNING = (4, 16)


def _ordered(pairs: Iterable[Sequence[int]]) -> list[Pair]:
    return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]))


def _across_gaps(places: Points) -> NDArray[np.intp]:
    """(K, 2) the edges of a Delaunay triangulation, which join each flight line to the next."""
    if len(places) < 4:
        return np.zeros((0, 2), np.intp)
    centred = places - places.mean(axis=0)
    on_plane = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return Delaunay(on_plane, qhull_options="QJ").simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def gps_neighbours(stills: Sequence[Still]) -> list[Pair]:
    """Pairs of photos from a camera that moved or turned, but not far. The nearest come first."""
    numbers = np.array([at for at, still in enumerate(stills) if still.camera])
    cameras = [still.camera for still in stills if still.camera]
    if len(cameras) < 2:
        return []
    # A drone that hovers shows other ground too, if it climbs or turns.
    poses = np.array([each.pose.height * each.pose.up / 10 if each.pose else 0 for each in cameras])
    places = np.c_[on_globe(cameras), poses.real, poses.imag]
    # Of many photos from one place, the first stands for all in the search.
    _, firsts = np.unique((places / _LEAST_MOVE).round(), axis=0, return_index=True)
    nearest = KDTree(places[firsts]).query(places, range(1, min(_NEAREST + 1, len(firsts)) + 1))[1]
    ranks, rows = np.indices(nearest.T.shape).reshape(2, -1)
    pairs = np.r_[
        np.c_[rows, firsts[nearest[rows, ranks]]], firsts[_across_gaps(places[firsts, :3])]
    ]
    distances = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
    reach = np.array(
        [max(_MOST_METRES, 2 * each.pose.height if each.pose else 0) for each in cameras]
    )
    order = np.argsort(distances, kind="stable")
    is_near = (distances > _LEAST_MOVE) & (distances < reach[pairs[:, 0]])
    return _ordered(numbers[pairs[order[is_near[order]]]].tolist())


def _alike(features: Sequence[Features]) -> list[Pair]:
    """Pairs whose strongest features are each other's nearest, by an approximate search."""
    descriptors = [each.descriptors[:_INDEXED] for each in features]
    owners = np.repeat(np.arange(len(features)), list(map(len, descriptors)))
    if len(owners) < _INDEXED // 4:
        return []
    table = np.concatenate(descriptors)
    cv2.setRNGSeed(0)
    # Locality-sensitive hashing, with more buckets than features, so that a search is quick.
    hashing = {"algorithm": 6, "table_number": 12, "multi_probe_level": 0}
    index = cv2.flann.Index(table, hashing | {"key_size": min(len(table).bit_length() + 3, 24)})
    found, distances = index.knnSearch(table, 5, params={})
    rows, ranks = np.nonzero((found >= 0) & (distances <= _ALIKE_BITS))
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for first, second in zip(
        owners[rows].tolist(), owners[found[rows, ranks].astype(int)].tolist(), strict=True
    ):
        if first != second:
            votes[first][second] += 1
    ranked = [
        (-count, first, second)
        for first, own in votes.items()
        for second, count in own.most_common(_NEAREST)
        if count >= _FEWEST_VOTES
    ]
    return _ordered(each[1:] for each in sorted(ranked))


def _meeting(arrangement: Arrangement, margin: float = 0) -> list[Pair]:
    """Pairs that overlap in the layout, the widest overlap first. `margin` grows each photo."""
    pairs, areas = list[Pair](), list[float]()
    for group in np.flatnonzero(np.bincount(arrangement.groups) > 1):
        members = np.flatnonzero(arrangement.groups == group)
        rings = [
            transformed(corners(arrangement.sizes[at]), arrangement.matrix(at))
            for at in members.tolist()
        ]
        frames = shapely.polygons(rings)
        frames = shapely.buffer(frames, margin * np.sqrt(shapely.area(frames)), join_style="mitre")
        first, second = shapely.STRtree(frames).query(frames, "intersects")
        first, second = first[first < second], second[first < second]
        areas += shapely.area(shapely.intersection(frames[first], frames[second])).tolist()
        pairs += zip(members[first].tolist(), members[second].tolist(), strict=True)
    return [pairs[at] for at in np.argsort(areas)[::-1]]


class PhotoGraph:
    """Photos, with a link between each two that were matched."""

    def __init__(self, stills: Sequence[Still], bands: Sequence[int] | None) -> None:
        self._stills, self._bands = stills, bands
        self._sizes = [still.size for still in stills]
        self._features: dict[tuple[int, Detector], Features] = {}
        self._tried: set[tuple[Pair, Detector]] = set()
        self._linked: dict[int, dict[int, Overlap]] = defaultdict(dict)
        self._near: set[Pair] = set()
        self.links: dict[Pair, Overlap] = {}

    def _features_of(self, photo: int, detector: Detector) -> Features:
        if (photo, detector) not in self._features:
            self._features[photo, detector] = find_features(
                self._stills[photo], detector, self._bands
            )
        return self._features[photo, detector]

    def _link(self, pair: Pair, detector: Detector = QUICK) -> bool:
        """Match two photos, unless that was tried, or both are linked to a third already."""
        first, second = pair
        if pair in self.links or self._linked[first].keys() & self._linked[second].keys():
            return True
        if (pair, detector) in self._tried:
            return False
        self._tried.add((pair, detector))
        features = self._features_of(first, detector), self._features_of(second, detector)
        if overlap := match(*features, pair in self._near):
            self.links[pair] = self._linked[first][second] = overlap
            self._linked[second][first] = overlap.reversed()
        return overlap is not None

    def connect(
        self, by_gps: Sequence[Pair], by_pixels: bool, show: Callable[[float], None]
    ) -> None:
        """Match the pairs `by_gps`. If `by_pixels`, also neighbours in file order or in looks."""
        count = len(self._stills)
        for photo in range(count):
            self._features_of(photo, QUICK)
            show(0.7 * photo / count)
        candidates, self._near = list(by_gps), set(by_gps)
        if by_pixels:
            alike = _alike([self._features_of(photo, QUICK) for photo in range(count)])
            candidates = _ordered([*alike, *pairwise(range(count)), *candidates])
        for done, pair in enumerate(candidates):
            self._link(pair)
            show(0.7 + 0.2 * done / len(candidates))
        # Of densely taken photos, only those of one line look most alike. So thin them out.
        for step in _THINNING if by_pixels else ():
            groups, some = group_numbers(self.links, count), range(0, count, step)
            for first, second in _alike([self._features_of(photo, QUICK) for photo in some]):
                if groups[some[first]] != groups[some[second]]:
                    self._link((some[first], some[second]))
        self._look_closer(candidates)
        failures = Counter[int]()
        for pair in _meeting(self.arranger().arrange()):
            if max(failures[photo] for photo in pair) < _MOST_FAILURES and not self._link(pair):
                failures.update(pair)
        self._features.clear()

    def _look_closer(self, candidates: Sequence[Pair]) -> None:
        """At the candidates that would join two groups: their overlap may be narrow or plain."""
        groups, failures = group_numbers(self.links, len(self._stills)), Counter[int]()
        for pair in candidates:
            first, second = groups[list(pair)]
            if first == second or min(failures[photo] for photo in pair) >= 3:
                continue
            if self._link(pair, THOROUGH):
                groups[groups == second] = first
            else:
                failures.update(pair)

    def arranger(self) -> Arranger:
        return Arranger(self._sizes, self.links)

    def _chains(self, start: int) -> dict[int, Matrix]:
        """Matrices from one photo to those a few links away, through the best-matched links."""
        reached: dict[int, Matrix] = {start: np.eye(3)}
        front = [start]
        for _ in range(_MOST_HOPS):
            steps = [(a, b, link) for a in front for b, link in self._linked[a].items()]
            front = []
            for a, b, link in sorted(steps, key=lambda step: -len(step[2].matches)):
                if b not in reached:
                    reached[b] = link.matrix @ reached[a]
                    front.append(b)
        return reached

    def overlaps(self, arrangement: Arrangement) -> Iterator[tuple[Pair, Overlap]]:
        """All of them: matched, or following from a chain of links, or else from the layout."""
        yield from self.links.items()
        start, chains = -1, {}
        for first, second in sorted(set(_meeting(arrangement, 0.1)) - self.links.keys()):
            if first != start:
                start, chains = first, self._chains(first)
            laid_out = np.linalg.inv(arrangement.matrix(second)) @ arrangement.matrix(first)
            matrix = chains.get(second, laid_out)
            if len(shared_ring(matrix, self._sizes[first], self._sizes[second])) > 2:
                yield (first, second), Overlap(matrix)
