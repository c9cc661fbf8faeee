"""Sprites of things that a blob cannot stand for: bottles, creatures and stones.

In each function, `rng` draws what a kind shares, and `own` what is one variant's alone.
"""

import numpy as np
from scipy import ndimage

SIDE = 44
Y, X = (np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5) / (SIDE / 2) - 1


def pick(rng: np.random.Generator, things):
    return things[rng.integers(len(things))]


def random_colour(rng: np.random.Generator) -> np.ndarray:
    return (rng.uniform(15, 240) + rng.normal(0, pick(rng, [6, 25, 60]), 3)).clip(0, 255)


def _painted(colours: np.ndarray, paint: np.ndarray, where: np.ndarray) -> np.ndarray:
    return colours + (paint - colours) * where[..., None]


def turned_thing(rng, own, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours and alpha of a rod, a bottle or a nail: a profile along X, with bands across it."""
    style, radius = rng.random(), np.ones_like(X)
    if style < 0.35:  # A neck.
        shoulder = rng.uniform(0, 0.6)
        radius = np.interp(X, [shoulder, shoulder + rng.uniform(0.1, 0.4)], [1, 0.35])
    elif style < 0.5:  # A head.
        radius = np.where(rng.uniform(-0.9, -0.6) > X, 1, rng.uniform(0.3, 0.7))
    for _ in range(pick(rng, [0, 0, 1, 2, 3])):
        middle, half = rng.uniform(-1, 1), rng.uniform(0.05, 0.35)
        paint = random_colour(pick(rng, [rng, own])) + rng.normal(
            0, pick(rng, [0, 25]), (*X.shape, 1)
        )
        colours = _painted(colours, paint, np.abs(X - middle) < half)
    across = (Y / radius).clip(-1, 1)
    light = 1 - rng.uniform(0, 0.6) * across**2
    gleam = pick(rng, [0, 0, 50, 100]) * np.exp(-((across + 0.3) ** 2) * 20)
    return colours * light[..., None] + gleam[..., None], ((radius - np.abs(Y)) * 22).clip(0, 1)


def _stroke(x: np.ndarray, y: np.ndarray, start, end, widths) -> np.ndarray:
    """The alpha of a line that tapers from one width to another."""
    (dx, dy), x, y = np.subtract(end, start), x - start[0], y - start[1]
    along = ((x * dx + y * dy) / (dx**2 + dy**2 + 1e-6)).clip(0, 1)
    width = widths[0] + (widths[1] - widths[0]) * along
    return ((width - np.hypot(x - along * dx, y - along * dy)) * 22 + 0.5).clip(0, 1)


def creature(rng, own, colours: np.ndarray, variety: float) -> tuple[np.ndarray, np.ndarray]:
    """Colours and alpha of an aircraft, a bird or an insect: a body with pairs of limbs."""
    girth = rng.uniform(0.08, 0.35)
    alpha = _stroke(X, Y, (-0.85, 0), (0.97 - girth, 0), (rng.uniform(0.04, 0.15), girth))
    mirrored = np.abs(Y) if rng.random() < 0.8 else Y
    limbs = [(rng.uniform(-0.1, 0.35), 0.92), (-0.7, rng.uniform(0.25, 0.5))]
    limbs += [
        (rng.uniform(-0.6, 0.7), rng.uniform(0.3, 0.9)) for _ in range(pick(rng, [0, 0, 1, 2]))
    ]
    sweep, root = rng.uniform(-0.6, 0.2), rng.uniform(0.04, 0.25)
    for at, span in limbs:
        tip = at + span * (sweep + own.normal(0, 0.2 * variety)), span
        limb = _stroke(X, mirrored, (at, 0), tip, (root * span**0.5, rng.uniform(0.03, 0.08)))
        if rng.random() < 0.35:
            colours = _painted(colours, random_colour(rng), limb * (1 - alpha))
        alpha = np.maximum(alpha, limb)
    return colours, alpha


def stone(rng, own, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours and alpha of a sphere, a pebble or a broken rock, lit as a solid."""
    radius = np.hypot(X, Y) / 0.97
    if power := pick(rng, [0, 4, 6, 12, 30]):
        turns = (np.arange(faces := own.integers(5, 9)) + own.uniform(0, 0.8, faces)) * 6.28 / faces
        heights = X[..., None] * np.cos(turns) + Y[..., None] * np.sin(turns)
        radius = ((heights.clip(0) / own.uniform(0.62, 0.9, faces)) ** power).sum(-1) ** (1 / power)
        rough = ndimage.gaussian_filter(own.normal(0, 1, X.shape), 2.5)
        radius = np.maximum(radius, np.hypot(X, Y) * 0.85) + pick(rng, [0, 0.15, 0.4]) * rough
    height = np.sqrt((1 - radius**2).clip(0))
    # An electron microscope shows bright edges, and daylight dark ones.
    light = 1 + pick(rng, [-0.7, -0.5, -0.3, -0.1, 0.5, 1]) * (1 - height) ** 1.5
    grain = own.normal(0, pick(rng, [0, 4, 12]), (*X.shape, 1))
    return (colours + grain) * light[..., None], ((1 - radius) * 16 + 0.5).clip(0, 1)
