"""Generated scenes: invented kinds, scattered, piled or lined up on some ground."""

import math

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from shapes import Kind, pick, random_colour

MOST_OBJECTS = 90
LEAST_VISIBLE = 0.35
"""An object that is more hidden than this gets no label."""


def ground(
    rng: np.random.Generator, photos: list[Image.Image], size: tuple, faded: bool = True
) -> np.ndarray:
    """A piece of a photo, often faded to a plain surface, and sometimes with lines and specks."""
    photo = pick(rng, photos)
    extent = np.multiply(
        size, min(np.divide(photo.size, size)) * 2 ** -rng.triangular(0.01, 0.01, 1.8)
    )
    corner = rng.random(2) * (photo.size - extent)
    piece = photo.resize(size, Image.Resampling.BILINEAR, (*corner, *(corner + extent)))
    plain = Image.new("RGB", size, tuple(random_colour(rng).astype(int)))
    piece = Image.blend(plain, piece, pick(rng, [0.05, 0.15, 0.4, 1, 1, 1, 1]) if faded else 1)
    draw, paint = ImageDraw.Draw(piece), tuple(random_colour(rng).astype(int))
    for _ in range(pick(rng, [0, 0, 0, 0, 3, 10])):
        draw.line((rng.random(4) * (size * 2)).tolist(), paint, int(rng.integers(1, 5)))
    for _ in range(pick(rng, [0, 0, 0, 15, 60])):
        draw.circle((rng.random(2) * size).tolist(), rng.uniform(0.5, 2.2), paint)
    return np.asarray(piece, np.float32).copy()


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


def _cut(canvas: np.ndarray, corner: np.ndarray, shape: tuple) -> tuple[tuple, tuple]:
    """The slices of the canvas and of a sprite at `corner` that coincide."""
    low = corner[::-1].clip(0, canvas.shape[:2])
    high = (corner[::-1] + shape[:2]).clip(low, canvas.shape[:2])
    inner = (low - corner[::-1]).clip(0)
    return tuple(map(slice, low, high)), tuple(map(slice, inner, inner + high - low))


def scene(rng: np.random.Generator, kinds: list[Kind], canvas: np.ndarray, size: float) -> tuple:
    """Paint the kinds on the canvas. Returns the pixels, and the (N, 4) boxes of each kind."""
    frame = np.array(canvas.shape[1::-1], float)
    angle = pick(rng, [0, math.pi / 2, rng.uniform(0, 7)]) + rng.normal(0, 0.06)
    shares = rng.dirichlet(np.r_[3, np.full(len(kinds) - 1, 1.2)])
    in_rows = rng.random() < (0.55 if kinds[0].turn_spread < 1 else 0.1)
    places = _rows(rng, kinds[0], size, angle, frame)[:140] if in_rows else np.zeros((0, 2))
    number = len(places) or int(2 ** rng.uniform(3, math.log2(MOST_OBJECTS)))
    which = rng.choice(len(kinds), number, p=shares)
    scales = np.exp(np.r_[0, rng.normal(0, 0.3, len(kinds) - 1)])[which]
    spreads = np.array([kind.size_spread for kind in kinds])[which]
    sizes = size * scales * np.exp(rng.normal(0, spreads))
    if len(places):
        sizes = size * (sizes / size) ** 0.4
    else:
        places, placed = _strewn(rng, sizes, frame)
        sizes, which = sizes[placed], which[placed]
        # A turned object's box is larger than the object, and examples are sized by their boxes.
        sizes /= [kinds[k].length ** (0.2 * (kinds[k].turn_spread > 1)) for k in which]

    if rng.random() < 0.2:  # Seen at a slant, things are smaller and closer towards the top.
        depths = np.exp(rng.uniform(0.4, 1.1) * (places[:, 1] / frame[1] - 0.5))
        places, sizes = frame / 2 + (places - frame / 2) * depths[:, None], sizes * depths

    sun, shade = rng.normal(0, 2.2, 2), pick(rng, [0, 0, 0.25, 0.5, 0.7])
    slope, owners, areas = pick(rng, [0, 0.05, 0.12]) * sun, np.zeros(canvas.shape[:2], int), []
    for label, (place, own, kind) in enumerate(zip(places, sizes, which, strict=True), 1):
        sprite = kinds[kind].draw(rng, float(np.clip(own, 7, 80)), angle)
        alpha, corner = sprite[..., 3:] / 255, (place - np.divide(sprite.shape[1::-1], 2))
        if shade:
            there, here = _cut(canvas, (corner + sun).astype(int), sprite.shape)
            canvas[there] *= 1 - shade * alpha[here]
        down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in sprite.shape[:2])
        lit = sprite[..., :3] * (1 - slope[0] * across - slope[1] * down[:, None])[..., None]
        there, here = _cut(canvas, corner.astype(int), sprite.shape)
        canvas[there] += (lit[here].clip(0, 255) - canvas[there]) * alpha[here]
        solid = alpha[..., 0] > 0.3 * alpha.max()
        owners[there][solid[here]] = label
        areas.append(max(solid.sum(), 1))
    visible = np.bincount(owners.ravel(), minlength=len(areas) + 1)[1:] / areas
    boxes = [[] for _ in kinds]
    for index, found in enumerate(ndimage.find_objects(owners)):
        if found and visible[index] > LEAST_VISIBLE:
            rows, columns = found
            boxes[which[index]].append((columns.start, rows.start, columns.stop, rows.stop))
    pixels = canvas.clip(0, 255).astype(np.uint8)
    return pixels, [np.array(each, float).reshape(-1, 4) for each in boxes]
