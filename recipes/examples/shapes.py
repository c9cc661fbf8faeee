"""Invented kinds of object: each is a few look-alike sprites, and rules for how they vary."""

import math
from dataclasses import dataclass

import numpy as np
from figures import SIDE, X, Y, creature, pick, random_colour, stone, turned_thing
from PIL import Image
from scipy import ndimage

VARIANTS = 5
PAINTED_SHARE = 0.4
FAMILIES = {"blob": 0.42, "turned": 0.17, "creature": 0.11, "stone": 0.14, "real": 0.16}
"""Each with its share of the kinds."""
LENGTHS = {"blob": [1, 1, 1, 1.3, 1.7, 2.3, 2.6, 3, 3.5, 5], "turned": [2, 3, 3, 4, 6, 9, 14, 20]}
"""Over the width. The other families are nearly round."""


def _outline(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, wobble) -> np.ndarray:
    """A distance from the middle that is 1 on the edge of a random shape."""
    family, power = rng.random(), pick(rng, [2, 2, 2, 2.6, 4, 10])
    radius, angle = (np.abs(x) ** power + np.abs(y) ** power) ** (1 / power), np.arctan2(y, x)
    if family < 0.12:  # A polygon.
        turn = 2 * math.pi / rng.integers(3, 8)
        radius = np.hypot(x, y) * np.cos(angle % turn - turn / 2) / math.cos(turn / 2)
    elif family < 0.24:  # A star or a rosette.
        depth = rng.uniform(0.15, 0.7)
        radius = radius / (1 - depth * np.abs(np.sin(rng.integers(3, 12) * angle / 2)))
    elif family < 0.42:  # A seed or a hull.
        radius = (np.abs(x) ** power + np.abs(y * (1.2 + 0.5 * x)) ** power) ** (1 / power)
    bumps = rng.normal(0, pick(rng, [0, 0, 0.05, 0.11]), (4, 2)) + wobble
    waves = [a * np.cos(n * angle) + b * np.sin(n * angle) for n, (a, b) in enumerate(bumps, 2)]
    return radius / (0.9 + 0.7 * sum(waves)).clip(0.35, 1)


def _texture(rng, own, photos: list[Image.Image], variety: float) -> np.ndarray:
    """A flat colour, a piece of a photo, or a blend. `own` draws what is this variant's alone."""
    photo = pick(rng, photos)
    side = min(photo.size) * 2 ** rng.uniform(-3.5, -0.3)
    room = np.subtract(photo.size, side)
    corner = (rng.random(2) * room + own.normal(0, 0.5 * variety * side, 2)).clip(0, room - 0.01)
    piece = photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (*corner, *(corner + side)))
    piece, colour, style = np.asarray(piece, np.float32), random_colour(rng), rng.random()
    if style < 0.35:
        return piece
    return colour + (piece - piece.mean(axis=(0, 1))) * (style - 0.35) * 1.5


def _sprite(
    seed: int, own, photos: list[Image.Image], variety: float, paint: np.ndarray | None
) -> np.ndarray:
    """(SIDE, SIDE, 4). All that `seed` decides is shared by the sprites of one kind.

    With `paint`, the body has that colour, and only its shape and its parts tell the kind.
    """
    rng = np.random.default_rng(seed)
    wobble = own.normal(0, 0.09 * variety * pick(rng, [0, 0.5, 1]), (4, 2))
    bend = own.normal(0, 0.5 * variety) * (rng.random() < 0.25)
    limbs = rng.random() < 0.25
    y = Y + bend * (X**2 - 0.4)
    body = _outline(rng, X, y * (rng.uniform(1.6, 4) if limbs else 1 + abs(bend)), wobble)
    colours, alpha = _texture(rng, own, photos, variety), ((1 - body) * 14 + 0.5).clip(0, 1)
    if paint is not None:
        colours = colours - colours.mean(axis=(0, 1)) + paint
    for _ in range(pick(rng, [1, 2, 3]) if limbs else pick(rng, [0, 0, 0, 1, 1, 2, 3])):
        # Wings, heads and legs stick out; windows, nuclei and labels lie within.
        at = rng.uniform(-0.7, 0.7, 2) * (1, pick(rng, [0, 0, 1])) * pick(rng, [0, 1, 1])
        at, half = at + own.normal(0, 0.15 * variety, 2), rng.uniform(0.12, 0.7, 2)
        half = half * ((0.6, 1.6) if limbs else 1)
        swept = X - at[0] + rng.normal(0, 0.4) * np.abs(y) * limbs
        part = _outline(rng, swept / half[0], (y - at[1]) / half[1], wobble)
        part = ((1 - part) * 14 * half.min() + 0.5).clip(0, 1)
        if not limbs or rng.random() < 0.5:
            inlay = _texture(rng, own, photos, variety)
            colours = colours + (inlay - colours) * part[..., None] * rng.uniform(0.4, 1)
        alpha = np.maximum(alpha, part) if limbs else alpha
    if rng.random() < 0.08 and not limbs:  # A ring.
        alpha = alpha * ((body - rng.uniform(0.3, 0.75)) * 14).clip(0, 1)
    height = ndimage.gaussian_filter(alpha, pick(rng, [1.2, 3, 6]), mode="constant")
    rim = pick(rng, [0, -0.5, -1, -1.5, 0.8]) * rng.random() * (1 - height)
    colours = colours * (1 + rim[..., None])
    if rng.random() < 0.2:  # A highlight.
        x, y = own.normal(-0.25, 0.1, 2)
        colours += rng.uniform(40, 160) * np.exp(-((X - x) ** 2 + (Y - y) ** 2) * 25)[..., None]
    if rng.random() < 0.15:  # Out of focus, or glowing.
        alpha = alpha * (2 * height - 0.8).clip(0, 1)
    return np.dstack([colours, 255 * alpha * pick(rng, [1, 1, 1, 1, 1, 0.8, 0.6])])


def _figure(family: str, seed: int, own, photos: list, variety: float, paint) -> np.ndarray:
    """As `_sprite`, for any family that is drawn."""
    if family == "blob":
        return _sprite(seed, own, photos, variety, paint)
    rng = np.random.default_rng(seed)
    colours = _texture(rng, own, photos, variety)
    mean = colours.mean(axis=(0, 1))
    colours = (colours - mean) * pick(rng, [0, 0.3, 0.7]) + (mean if paint is None else paint)
    if family == "creature":
        colours, alpha = creature(rng, own, colours, variety)
    else:
        colours, alpha = (stone if family == "stone" else turned_thing)(rng, own, colours)
    return np.dstack([colours, 255 * alpha])


def _cut_out(picture: Image.Image, power: float) -> np.ndarray:
    """One that has no outline of its own gets a rounded one."""
    if picture.mode == "RGBA":
        return np.asarray(picture.resize((SIDE, SIDE)))
    radius = (np.abs(X) ** power + np.abs(Y) ** power) ** (1 / power)
    return np.dstack([picture.resize((SIDE, SIDE)), 255 * ((0.97 - radius) * 12).clip(0, 1)])


@dataclass
class Kind:
    sprites: list[Image.Image]
    length: float
    """Over its width."""
    size_spread: float
    turn_spread: float
    tone_spread: float
    hue_spread: float
    is_exact: bool
    """Whether the sprites' edges are the objects' true outlines."""

    @classmethod
    def invent(cls, rng: np.random.Generator, photos: list, cut_outs: list[list]) -> "Kind":
        """`cut_outs` are groups of real objects, each from one image."""
        family, is_exact = rng.choice(list(FAMILIES), p=list(FAMILIES.values())), True
        length = pick(rng, LENGTHS.get(family, [1, 1, 1.2, 1.5])) * rng.uniform(1, 1.15)
        spreads = [0.03, 0.08, 0.15, 0.25, 0.35, 0.5]
        spreads = {"stone": [0.25, 0.4, 0.55, 0.7], "turned": spreads[:4]}.get(family, spreads)
        if family == "real":
            group, power = pick(rng, cut_outs), pick(rng, [2, 2, 3])
            sprites = [_cut_out(pick(rng, group), power) for _ in range(8)]
            is_exact, spreads = group[0].mode == "RGBA", [*spreads, 0.5, 0.7]
        else:
            seed, variety = rng.integers(2**32), pick(rng, [0.1, 0.3, 0.6, 1])
            # Cars, sheep and sweets come in several colours, of which examples may show only one.
            palette = [None]
            if rng.random() < PAINTED_SHARE:
                palette = [random_colour(rng) for _ in range(rng.integers(2, VARIANTS + 1))]
            paints = [palette[at % len(palette)] for at in range(VARIANTS)]
            sprites = [_figure(family, seed, rng, photos, variety, paint) for paint in paints]
        return cls(
            [Image.fromarray(each.clip(0, 255).astype(np.uint8)) for each in sprites],
            length,
            size_spread=pick(rng, spreads),
            turn_spread=pick(rng, [0.03, 0.25, 9, 9] + [0.005, 0.02] * int(length > 2)),
            tone_spread=pick(rng, [0.03, 0.1, 0.2, 0.35]),
            hue_spread=pick(rng, [0, 0, 3, 3, 10, 20, 45]),
            is_exact=is_exact,
        )

    def draw(self, rng: np.random.Generator, size: float, angle: float) -> np.ndarray:
        """One of them as (H, W, 4), whose unturned box has the area of a square of `size`."""
        length = self.length * math.exp(rng.normal(0, 0.03 + 0.4 * self.size_spread))
        long, short = size * length**0.5, size / length**0.5
        angle += math.pi * (rng.random() < 0.15)
        cos, sin = math.cos(angle), math.sin(angle)
        width = math.ceil(long * abs(cos) + short * abs(sin))
        height = math.ceil(long * abs(sin) + short * abs(cos))
        sprite = pick(rng, self.sprites)
        sprite = sprite.resize((math.ceil(long), math.ceil(short)), Image.Resampling.BILINEAR)
        shift_x = (long - cos * width - sin * height) / 2
        shift_y = (short + sin * width - cos * height) / 2
        turned = sprite.transform(
            (width, height),
            Image.Transform.AFFINE,
            (cos, sin, shift_x, -sin, cos, shift_y),
            Image.Resampling.BILINEAR,
        )
        values = np.asarray(turned, np.float32).copy()
        values[..., :3] *= math.exp(rng.normal(0, self.tone_spread))
        values[..., :3] += rng.normal(0, self.hue_spread) + rng.normal(0, self.hue_spread, 3)
        return values
