"""Where a generated scene's objects lie: in rows, strewn, packed, side by side or huddled."""

import math
from typing import NamedTuple

import numpy as np
from figures import pick
from shapes import Kind

MOST_STREWN, MOST_PACKED = 90, 170


class Layout(NamedTuple):
    """A row for each object, in the order of painting."""

    places: np.ndarray
    sizes: np.ndarray
    kinds: np.ndarray
    """Each one's place in the list of kinds."""
    angles: np.ndarray


def _rows(rng, kind: Kind, size: float, angle: float, frame: np.ndarray) -> np.ndarray:
    """Places in a lattice with gaps, as in a tray, a car park or a plantation."""
    steps = size * np.array([kind.length**0.5, kind.length**-0.5]) * rng.uniform(0.88, 1.25)
    steps *= pick(rng, [(1, 1), (1, 1), (1.5, 1), (1, 1.5), (1.4, 1.4)])
    cells = np.mgrid[-14:15, -22:23].reshape(2, -1).T.astype(float)
    cells = cells[(np.abs(cells) <= rng.integers((1, 3), (12, 23))).all(axis=1)]
    cells[:, 0] += pick(rng, [0, 0, 0.5]) * (cells[:, 1] % 2)
    cells += rng.normal(0, pick(rng, [0.01, 0.04, 0.09]), cells.shape)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    places = cells * steps @ turn + frame * rng.uniform(0.3, 0.7, 2)
    kept = (np.abs(places - frame / 2) < frame / 2 + 6).all(axis=1)
    return places[kept & (rng.random(len(places)) < pick(rng, [1, 1, 0.85, 0.6]))]


def _strewn(rng, sizes: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places that keep some distance, often in clumps, and which of the objects found one."""
    gap, clumping = pick(rng, [0.55, 0.7, 0.85, 0.95, 1.3]), pick(rng, [0, 0.5, 0.9])
    places, placed = np.full((len(sizes), 2), -1e3), []
    for index, size in enumerate(sizes):
        tries = rng.random((8, 2)) * frame
        if placed and rng.random() < clumping:
            other, turns = pick(rng, placed), rng.uniform(0, 7, 8)
            reach = 0.52 * gap * (size + sizes[other])
            tries = (places[other] + reach * np.c_[np.cos(turns), np.sin(turns)]).clip(0, frame)
        free = (np.linalg.norm(tries[:, None] - places, axis=2) > gap * (size + sizes) / 2).all(1)
        if free.any():
            places[index] = tries[free.argmax()]
            placed.append(index)
    return places[placed], np.array(placed, int)


def _packed(rng, sizes: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_strewn`, but the largest come first and the others fill the gaps, as in gravel."""
    spots, gap = rng.random((1500, 2)) * frame, pick(rng, [0.7, 0.8, 0.9, 1])
    room, placed = np.full(len(spots), 1e3), {}
    for index in np.argsort(-sizes):
        if len(free := np.flatnonzero(room > gap * sizes[index] / 2)):
            free = free[:12]
            placed[index] = spot = spots[free[room[free].argmin()]]
            room = np.minimum(room, np.hypot(*(spots - spot).T) - gap * sizes[index] / 2)
    order = rng.permutation(list(placed))
    return np.array([placed[index] for index in order]), order


def _side_by_side(rng, kind: Kind, size: float, angle: float, frame: np.ndarray) -> np.ndarray:
    """Places for long things that point one way, and often touch: a shelf, a pen, a bundle."""
    sides = size * np.array([kind.length**0.5, kind.length**-0.5])
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    slip, gap = pick(rng, [0.01, 0.1, 0.4]), pick(rng, [0.9, 1, 1.15, 1.6])
    places = np.zeros((0, 2))
    for _ in range(int(2 ** rng.uniform(4, 7.3))):
        place = rng.random(2) * frame @ turn
        if len(places) and rng.random() < 0.75:
            step = rng.normal(0, slip), pick(rng, [-1, 1]) * gap * rng.uniform(1.01, 1.15)
            place = pick(rng, places) + sides * step
        is_free = (np.abs(places - place) / sides > (1.02, gap)).any(axis=1).all()
        if is_free and (np.abs(place @ turn.T - frame / 2) < frame / 2).all():
            places = np.r_[places, [place]]
    return places @ turn.T


def _huddled(rng, kind: Kind, size: float, frame: np.ndarray) -> Layout:
    """Long things that point all ways and touch, but do not cross: animals in a pen, or rice."""
    size /= kind.length**0.15
    width, gap = size / kind.length**0.5, pick(rng, [0.7, 0.8, 0.95])
    spine = np.linspace(-0.5, 0.5, 5) * width * (kind.length - 1)
    # Places and headings are complex numbers.
    places, headings, taken = [], [], np.array([-1e3 + 0j])
    for _ in range(int(2 ** rng.uniform(5, 8.5))):
        place, heading = complex(*rng.random(2) * frame), np.exp(1j * rng.uniform(0, 7))
        if places and rng.random() < 0.85:
            other = rng.integers(len(places))
            step = rng.normal(0, 0.3 * kind.length) + pick(rng, [-1j, 1j]) * rng.uniform(gap, 1.3)
            place = places[other] + headings[other] * width * step
            heading = headings[other] * np.exp(1j * rng.normal(0, 0.3)) * pick(rng, [-1, 1])
        own = place + heading * spine
        is_inside = 0 < place.real < frame[0] and 0 < place.imag < frame[1]
        if is_inside and np.abs(own[:, None] - taken).min() > gap * width:
            places, headings, taken = [*places, place], [*headings, heading], np.r_[taken, own]
    sizes, which = size * np.exp(rng.normal(0, 0.08, len(places))), np.zeros(len(places), int)
    return Layout(np.c_[np.real(places), np.imag(places)], sizes, which, np.angle(headings))


def layout(rng, kinds: list[Kind], size: float, angle: float, frame: np.ndarray) -> Layout:
    """The first kind is the commonest, and decides the pattern."""
    first, places = kinds[0], np.zeros((0, 2))
    if first.turn_spread > 1 and 1.6 < first.length < 6 and rng.random() < 0.7:
        return _huddled(rng, first, size, frame)
    if first.turn_spread < 1:  # Examples are sized by their boxes, which are largest at a slant.
        size /= (1 + abs(math.sin(2 * angle)) * first.length / 2) ** rng.uniform(0.22, 0.45)
    if first.turn_spread < 1 and first.length > 2 and rng.random() < 0.55:
        places = _side_by_side(rng, first, size, angle, frame)
    elif rng.random() < (0.55 if first.turn_spread < 1 else 0.1) and first.size_spread < 0.5:
        places = _rows(rng, first, size, angle, frame)[:140]
    is_packed = first.length < 2 and rng.random() < 0.1 + 0.7 * first.size_spread
    number = MOST_PACKED if is_packed else int(2 ** rng.uniform(3, math.log2(MOST_STREWN)))
    shares = rng.dirichlet(np.r_[3, np.full(len(kinds) - 1, 1.2)])
    which = rng.choice(len(kinds), len(places) or number, p=shares)
    scales = np.exp(np.r_[0, rng.normal(-0.1, 0.4, len(kinds) - 1)])[which]
    spreads = np.array([kind.size_spread for kind in kinds])[which]
    sizes = size * (scales * np.exp(rng.normal(0, spreads))).clip(0.28, 3.6)
    if len(places):
        sizes = size * (sizes / size) ** 0.4
    else:
        if first.length > 4:  # More of these would only hide each other.
            sizes = sizes[: 8 + number // 3]
        places, placed = (_packed if is_packed else _strewn)(rng, sizes, frame)
        sizes, which = sizes[placed], which[placed]
        # A turned object's box is larger than the object, and examples are sized by their boxes.
        sizes /= [kinds[k].length ** (0.2 * (kinds[k].turn_spread > 1)) for k in which]
    if rng.random() < 0.2:  # Seen at a slant, things are smaller and closer towards the top.
        depths = np.exp(rng.uniform(0.4, 1.1) * (places[:, 1] / frame[1] - 0.5))
        places, sizes = frame / 2 + (places - frame / 2) * depths[:, None], sizes * depths
    turns = rng.normal(0, np.array([kind.turn_spread for kind in kinds])[which])
    return Layout(places, sizes, which, angle + turns)
