"""Working out, before anything is counted, where the pictures lie and which of them overlap."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scalecount.georeference import Georeference
from scalecount.survey.arranging import Arrangement, Arranger
from scalecount.survey.camera import aimed_at, on_map, utm_zone
from scalecount.survey.geometry import Matrix, fit_similarity
from scalecount.survey.maps import map_overlaps
from scalecount.survey.pictures import Key, Overlap, Still, read_stills

_GPS_TRUST = 0.05
"""How much a GPS tag weighs in a photo's place, beside one overlap."""
_LEAST_BASELINE, _SURE_BASELINE = 5, 30
"""The spread of a group's GPS tags in metres, times the root of their number. Below the first,
their errors would decide its scale and heading. Below the second, a gimbal knows those better."""


@dataclass
class Layout:
    overlaps: dict[Key, dict[Key, Overlap]] = field(default_factory=lambda: defaultdict(dict))
    """From each picture to each that it overlaps."""
    places: dict[Path, Georeference] = field(default_factory=dict)
    """Of the photos that their GPS tags put on the map."""
    planes: dict[Key, tuple[int, Matrix]] = field(default_factory=dict)
    """For each photo that was matched, its group's number and its place on that group's plane."""
    doubts: dict[Key, str] = field(default_factory=dict)
    merges: bool = True
    """False if the pictures are to be added up, whatever they show."""

    def add(
        self, stills: Sequence[Still], found: Iterable[tuple[tuple[int, int], Overlap]]
    ) -> None:
        for (first, second), overlap in found:
            self.overlaps[stills[first].key][stills[second].key] = overlap
            self.overlaps[stills[second].key][stills[first].key] = overlap.reversed()


def _place_by_pose(stills: Sequence[Still], layout: Layout) -> None:
    for still in stills:
        if (camera := still.camera) and camera.pose and camera.pose.looks_down:
            crs, turn = utm_zone(camera), camera.pose.turn_and_zoom(still.size)
            layout.places[still.path] = on_map(turn, aimed_at([camera], crs)[0], still.size, crs)


def _place_groups(
    stills: Sequence[Still], arranger: Arranger, plan: Arrangement, layout: Layout
) -> None:
    """Turn and zoom each group onto its GPS tags, and let those hold it against drift."""
    turns, priors, trust = plan.turns.copy(), plan.centres.copy(), np.ones(len(stills))
    placed: dict[int, str] = {}
    for group in np.flatnonzero(np.bincount(plan.groups) > 1):
        members = np.flatnonzero(plan.groups == group)
        tagged = {at: camera for at in members.tolist() if (camera := stills[at].camera)}
        if not tagged:
            continue
        numbers, cameras = list(tagged), list(tagged.values())
        ground = aimed_at(cameras, crs := utm_zone(cameras[0]))
        by_pose = [
            camera.pose.turn_and_zoom(stills[at].size) / turns[at]
            for at, camera in tagged.items()
            if camera.pose and camera.pose.looks_down
        ]
        if ground.std() * len(ground) ** 0.5 >= (_SURE_BASELINE if by_pose else _LEAST_BASELINE):
            turn = fit_similarity(plan.centres[numbers], ground)[0]
        elif by_pose:
            turn = complex(np.median(np.real(by_pose)), np.median(np.imag(by_pose)))
        else:
            continue
        turns[members] *= turn
        trust[members], priors[numbers], trust[numbers] = 0, ground, _GPS_TRUST
        placed |= dict.fromkeys(members.tolist(), crs)
    centres = arranger.with_turns(turns, priors, trust).centres
    for at, crs in placed.items():
        layout.places[stills[at].path] = on_map(turns[at], centres[at], stills[at].size, crs)


def _lie_apart(first: Still, second: Still, layout: Layout) -> bool:
    """Whether both have a place on one map, and are too far from each other to overlap."""
    centres, radii = [], []
    for photo in (first, second):
        if (
            not (place := layout.places.get(photo.path))
            or place.crs != layout.places[first.path].crs
        ):
            return False
        corner, centre = place.to_map(np.outer((0, 0.5), photo.size))
        centres.append(centre)
        radii.append(np.linalg.norm(centre - corner))
    return bool(np.linalg.norm(centres[0] - centres[1]) > sum(radii))


def _doubt_unjoined(
    stills: Sequence[Still], plan: Arrangement, pairs: Iterable[Sequence[int]], layout: Layout
) -> None:
    """Of two photos that may overlap and were not joined, doubt the group of the smaller."""
    sizes, doubted = np.bincount(plan.groups), set()
    for pair in pairs:
        smaller, larger = sorted(plan.groups[list(pair)], key=lambda group: (sizes[group], -group))
        if smaller != larger:
            doubted |= {smaller, larger} if sizes[larger] == 1 else {smaller}
    for still, group in zip(stills, plan.groups, strict=True):
        if group in doubted:
            layout.doubts[still.key] = _unplaced(still, int(sizes[group]))


def _unplaced(still: Still, group_size: int = 1) -> str:
    who = still.name if group_size == 1 else f"{still.name}, with its group of {group_size} photos,"
    return (
        f"{who} could not be placed among the other pictures, so it is added to the total in "
        "full; whatever they show too is counted twice."
    )


def _match_photos(
    photos: Sequence[Still],
    by_pixels: bool,
    bands: Sequence[int] | None,
    show: Callable[[float], None],
    layout: Layout,
) -> None:
    # OpenCV is loaded only for a survey that has photos to match.
    from scalecount.survey.neighbours import PhotoGraph, gps_neighbours

    if not by_pixels:
        photos = [photos[at] for at in np.unique(np.array(gps_neighbours(photos), int))]
    if len(photos) < 2:
        return
    graph, near = PhotoGraph(photos, bands), gps_neighbours(photos)
    graph.connect(near, by_pixels, show)
    arranger = graph.arranger()
    plan = arranger.arrange()
    layout.add(photos, graph.overlaps(plan))
    for at, photo in enumerate(photos):
        if photo.key in layout.overlaps:
            layout.planes[photo.key] = int(plan.groups[at]), plan.matrix(at)
    _place_groups(photos, arranger, plan, layout)
    if by_pixels:
        in_largest = int(np.argmax(plan.groups == np.bincount(plan.groups).argmax()))
        suspects = [(in_largest, at) for at in range(len(photos))]
    else:
        suspects = [(a, b) for a, b in near if not _lie_apart(photos[a], photos[b], layout)]
    _doubt_unjoined(photos, plan, suspects, layout)


def lay_out(
    paths: Iterable[Path],
    overlap: bool | None,
    bands: Sequence[int] | None = None,
    show: Callable[[float], None] = lambda share: None,
) -> Layout:
    """`overlap` is as in `Counter.count_all`. `show` is told the share of the work that is done."""
    stills, layout = list(read_stills(paths)), Layout(merges=overlap is None or bool(overlap))
    _place_by_pose(stills, layout)
    if not layout.merges or len(stills) < 2:
        return layout
    maps = [still for still in stills if still.georeference]
    photos = [still for still in stills if not still.georeference]
    if overlap or any(photo.camera for photo in photos):
        _match_photos(photos, bool(overlap), bands, show, layout)
    placed = [*maps, *(photo for photo in photos if maps and photo.path in layout.places)]
    frames = [(each.georeference or layout.places[each.path], each.size) for each in placed]
    layout.add(placed, map_overlaps(frames, len(maps)))
    if layout.overlaps or overlap:
        # The total claims to count each thing once, which it cannot know of these.
        for photo in photos:
            is_alone = photo.key not in layout.overlaps and not photo.camera
            if is_alone or (maps and photo.path not in layout.places):
                layout.doubts.setdefault(photo.key, _unplaced(photo))
    return layout
