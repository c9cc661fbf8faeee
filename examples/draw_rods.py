"""Draw thin rods on wood, which are the hardest shape to count from boxes.

Usage: python draw_rods.py rods.jpg [DEGREES]
Without DEGREES they point all ways. It prints three of their boxes.
"""

import sys

import numpy as np
import shapely
from PIL import Image, ImageDraw

LENGTH, WIDTH, GAP = 146, 7, 3


def draw_rods(degrees=None, number=60, size=(800, 520), seed=0):
    """The picture, and the rods' outlines. They lie close, but do not touch."""
    rng, rods = np.random.default_rng(seed), []
    grain = Image.fromarray(rng.standard_normal((size[1] // 3, 6), np.float32)).resize(size)
    wood = (1 + 0.08 * np.asarray(grain)[..., None]) * (140, 90, 50)
    picture = Image.fromarray(wood.astype(np.uint8)).resize((2 * size[0], 2 * size[1]))
    while len(rods) < number:
        angle = rng.uniform(0, np.pi) if degrees is None else np.radians(degrees)
        half = np.array([np.cos(angle), np.sin(angle)]) * LENGTH / 2 * rng.uniform(0.9, 1.1)
        centre = rng.random(2) * size
        rod = shapely.LineString([centre - half, centre + half]).buffer(WIDTH / 2, cap_style="flat")
        is_inside = shapely.box(GAP, GAP, size[0] - GAP, size[1] - GAP).contains(rod)
        if is_inside and not shapely.dwithin(rod, rods, GAP).any():
            rods.append(rod)
            corners = (2 * np.array(rod.exterior.coords)).ravel().tolist()
            ImageDraw.Draw(picture).polygon(corners, (int(rng.integers(180, 220)),) * 3)
    return picture.reduce(2), np.array(rods)


if __name__ == "__main__":
    picture, rods = draw_rods(*map(float, sys.argv[2:]))
    picture.save(sys.argv[1], quality=92)
    print(*(f"--example {','.join(f'{v:.0f}' for v in box)}" for box in shapely.bounds(rods[:3])))
