"""Generated scenes: invented kinds, scattered, piled or lined up on some ground."""

import math
from typing import NamedTuple

import numpy as np
from figures import pick, random_colour
from layouts import layout
from PIL import Image, ImageDraw
from scipy import ndimage
from shapes import Kind

LEAST_VISIBLE = 0.35
"""An object that is more hidden than this gets no label."""


class Scene(NamedTuple):
    pixels: np.ndarray
    boxes: list[np.ndarray]
    """(N, 4) for each kind."""
    masks: list[list[np.ndarray]]
    """For each of those boxes, which of its pixels are the object's."""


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


def _grained(rng: np.random.Generator, canvas: np.ndarray, angle: float) -> np.ndarray:
    """With streaks, as wood and brushed metal have, which long things must be told from."""
    side = round(math.hypot(*canvas.shape[:2]))
    cells = side // pick(rng, [2, 3, 5, 8]), side // pick(rng, [30, 60, 120])
    noise = Image.fromarray(rng.standard_normal(cells, np.float32)).resize((side, side))
    top, left = (side - np.array(canvas.shape[:2])) // 2
    streaks = np.asarray(noise.rotate(-math.degrees(angle), Image.Resampling.BILINEAR))
    streaks = streaks[top : top + canvas.shape[0], left : left + canvas.shape[1], None]
    return canvas * (1 + rng.uniform(0.04, 0.2) * streaks)


def _cut(canvas: np.ndarray, corner: np.ndarray, shape: tuple) -> tuple[tuple, tuple]:
    """The slices of the canvas and of a sprite at `corner` that coincide."""
    low = corner[::-1].clip(0, canvas.shape[:2])
    high = (corner[::-1] + shape[:2]).clip(low, canvas.shape[:2])
    inner = (low - corner[::-1]).clip(0)
    return tuple(map(slice, low, high)), tuple(map(slice, inner, inner + high - low))


def scene(rng: np.random.Generator, kinds: list[Kind], canvas: np.ndarray, size: float) -> Scene:
    """Paint the kinds on the canvas."""
    frame = np.array(canvas.shape[1::-1], float)
    angle = pick(rng, [0, math.pi / 2, rng.uniform(0, 7)]) + rng.normal(0, pick(rng, [0, 0.06]))
    if rng.random() < (0.3 if kinds[0].length > 2 else 0.05):
        canvas = _grained(rng, canvas, pick(rng, [angle, angle, 0]))
    places, sizes, which, angles = layout(rng, kinds, size, angle, frame)
    sun, shade = rng.normal(0, size / 11, 2), pick(rng, [0, 0, 0.25, 0.5, 0.7])
    slope, owners = pick(rng, [0, 1.2, 3]) * sun / size, np.zeros(canvas.shape[:2], int)
    painted = []
    for label, (place, own, kind) in enumerate(zip(places, sizes, which, strict=True), 1):
        sprite = kinds[kind].draw(rng, max(own, 6), angles[label - 1])
        alpha, corner = sprite[..., 3:] / 255, (place - np.divide(sprite.shape[1::-1], 2))
        if shade:
            there, here = _cut(canvas, (corner + sun).astype(int), sprite.shape)
            canvas[there] *= 1 - shade * alpha[here]
        down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in sprite.shape[:2])
        lit = sprite[..., :3] * (1 - slope[0] * across - slope[1] * down[:, None])[..., None]
        there, here = _cut(canvas, corner.astype(int), sprite.shape)
        canvas[there] += (lit[here].clip(0, 255) - canvas[there]) * alpha[here]
        solid = alpha[..., 0] > 0.45 * alpha.max()
        owners[there][solid[here]] = label
        painted.append((solid, corner.astype(int)))
    visible = np.bincount(owners.ravel(), minlength=len(painted) + 1)[1:]
    boxes, masks = [[] for _ in kinds], [[] for _ in kinds]
    for index, found in enumerate(ndimage.find_objects(owners)):
        solid, corner = painted[index]
        if found and visible[index] > LEAST_VISIBLE * solid.sum():
            (rows, columns), kind = found, which[index]
            boxes[kind].append((columns.start, rows.start, columns.stop, rows.stop))
            mask = owners[found] == index + 1
            if kinds[kind].length > 4:  # A rod goes on beneath those that cross it.
                top, left = rows.start - corner[1], columns.start - corner[0]
                mask = solid[top : top + len(mask), left : left + mask.shape[1]]
            masks[kind].append(mask)
    pixels = canvas.clip(0, 255).astype(np.uint8)
    return Scene(pixels, [np.array(each, float).reshape(-1, 4) for each in boxes], masks)
