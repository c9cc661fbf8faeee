"""Draw the tutorial's data: fields with hay bales, a table of their places, and a new field.

Usage: python examples/draw_bales.py
It writes `bales/` and `new-field.jpg` in the current folder.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE, FIELDS, NEW_BALES = 256, 16, 25


def draw_field(bales: int, rng: np.random.Generator) -> tuple[Image.Image, np.ndarray]:
    """Round bales on stubble, among bushes that must not be counted."""
    rows = 7 * np.sin(np.arange(SIDE) / rng.uniform(1.5, 3))[:, None, None]
    ground = rng.normal((130, 130, 75), 10) + rows + rng.normal(0, 5, (SIDE, SIDE, 1))
    field = Image.fromarray(ground.clip(0, 255).astype(np.uint8))
    grid = np.stack(np.meshgrid(*[np.arange(20, SIDE - 10, 27)] * 2), axis=-1).reshape(-1, 2)
    places = rng.choice(grid, bales + 4, replace=False) + rng.uniform(-5, 5, (bales + 4, 2))
    draw = ImageDraw.Draw(field)
    for number, (x, y) in enumerate(places):
        draw.circle((x + 3, y + 3), 8, (60, 60, 40))
        draw.circle((x, y), 8, (225, 200, 120) if number < bales else (45, 85, 45))
    return field, places[:bales]


if __name__ == "__main__":
    rng, lines = np.random.default_rng(0), ["image,x,y"]
    Path("bales").mkdir()
    for number in range(FIELDS):
        field, bales = draw_field(rng.integers(15, 45), rng)
        field.save(f"bales/field-{number}.jpg", quality=90)
        lines += [f"field-{number}.jpg,{x:.1f},{y:.1f}" for x, y in bales]
    Path("bales/labels.csv").write_text("\n".join(lines) + "\n")
    draw_field(NEW_BALES, rng)[0].save("new-field.jpg", quality=90)
