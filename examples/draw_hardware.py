"""Draw `hardware.jpg`: washers and bolts on a bench, and `hardware.csv`, with three boxes of each.

Usage: python examples/draw_hardware.py
No bundled model has learnt from this picture, so it shows counting from examples.
"""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT, SMOOTHING = 800, 520, 3
WASHERS, BOLTS = 60, 35


def draw_bench(rng: np.random.Generator) -> Image.Image:
    grain = Image.fromarray(rng.normal(128, 30, (HEIGHT // 3, 12)).clip(0, 255).astype(np.uint8))
    tone = np.asarray(grain.resize((WIDTH * SMOOTHING, HEIGHT * SMOOTHING)))[..., None] / 128
    return Image.fromarray((np.array([128, 88, 56]) * tone**0.4).astype(np.uint8))


def draw_washer(rng: np.random.Generator) -> Image.Image:
    washer, tone = Image.new("RGBA", (120, 120)), int(rng.integers(170, 225))
    draw, radius = ImageDraw.Draw(washer), rng.uniform(42, 54)
    draw.circle((60, 60), radius, (tone, tone, tone + 8), (tone - 70,) * 3, 4)
    draw.circle((60, 60), 0.42 * radius, (0, 0, 0, 0), (tone - 80,) * 3, 3)
    return washer


def draw_bolt(rng: np.random.Generator) -> Image.Image:
    bolt, brass = Image.new("RGBA", (160, 160)), np.array([205, 170, 70]) * rng.uniform(0.85, 1.1)
    draw = ImageDraw.Draw(bolt)
    light, dark = (tuple((brass * share).astype(int)) for share in (1, 0.5))
    draw.rounded_rectangle((30, 66, 148, 94), 5, light, dark, 3)
    for x in range(70, 145, 9):
        draw.line((x, 66, x + 4, 94), dark, 3)
    draw.rounded_rectangle((12, 52, 40, 108), 6, light, dark, 3)
    return bolt.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC)


def draw_hardware(seed: int) -> tuple[Image.Image, dict[str, list[list[int]]]]:
    """The picture, and the box of everything in it."""
    rng = np.random.default_rng(seed)
    bench, places, boxes = draw_bench(rng), [], {"washer": [], "bolt": []}
    for name in ["bolt"] * BOLTS + ["washer"] * WASHERS:
        thing = draw_bolt(rng) if name == "bolt" else draw_washer(rng)
        while True:
            place = rng.uniform(30, (WIDTH - 30, HEIGHT - 30))
            if all(math.dist(place, other) > 0.26 * thing.width + 8 for other in places):
                break
        places.append(place)
        corner = (place * SMOOTHING - thing.width / 2).astype(int)
        shadow = thing.getchannel("A").filter(ImageFilter.GaussianBlur(4)).point(lambda a: 0.6 * a)
        bench.paste((20, 12, 8), (corner + 6).tolist(), shadow)
        bench.paste(thing, corner.tolist(), thing)
        box = (np.tile(corner, 2) + thing.getbbox()) / SMOOTHING
        boxes[name].append(box.round().astype(int).tolist())
    return bench.reduce(SMOOTHING), boxes


if __name__ == "__main__":
    picture, boxes = draw_hardware(0)
    picture.save(Path(__file__).with_name("hardware.jpg"), quality=88)
    rows = [
        f"hardware.jpg,{','.join(map(str, box))},{name}"
        for name in boxes
        for box in boxes[name][:3]
    ]
    header = "image,xmin,ymin,xmax,ymax,class"
    Path(__file__).with_name("hardware.csv").write_text("\n".join([header, *rows]) + "\n")
