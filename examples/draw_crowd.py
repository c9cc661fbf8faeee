"""Draw `crowd.jpg`: a made-up square with a known number of people, smaller towards the back."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

PEOPLE = 100
WIDTH, HEIGHT = 1000, 700
SKIN = [(232, 190, 160), (214, 165, 130), (170, 120, 88), (120, 82, 60)]
HAIR = [(22, 18, 16), (40, 28, 22), (66, 46, 32), (30, 30, 34)]
FINER = 3


def head_size(y: float) -> float:
    return 7 + 20 * y / HEIGHT


def draw_person(draw: ImageDraw.ImageDraw, x: float, y: float, rng: np.random.Generator) -> None:
    def at(*places: float) -> list[float]:
        """From head widths around the head's centre to the sheet's pixels."""
        return ((np.reshape(places, (-1, 2)) * head_size(y) + (x, y)) * FINER).ravel().tolist()

    skin, hair = SKIN[rng.integers(4)], HAIR[rng.integers(4)]
    shirt = tuple((rng.integers(30, 210) + rng.integers(-30, 45, 3)).tolist())
    sleeves = tuple(round(0.8 * value) for value in shirt)
    trousers = tuple((rng.integers(25, 70) + np.array([0, 5, 20])).tolist())
    limb = round(head_size(y) * FINER * 0.42)
    draw.ellipse(at(-1.1, 5.7, 1.4, 6.4), (128, 125, 120))
    for side in (-1, 1):
        stride = rng.uniform(-0.3, 0.3)
        draw.line(at(0.38 * side, 3, 0.4 * side + stride / 2, 6 + stride), trousers, limb * 3 // 2)
        draw.line(at(1.1 * side, 2.2, 1.05 * side + stride, 3.3), skin, limb * 3 // 4)
        draw.line(at(0.8 * side, 0.9, 1.1 * side, 2.3), sleeves, limb)
    draw.rounded_rectangle(at(-0.85, 0.7, 0.85, 3.3), limb, shirt)
    draw.ellipse(at(-0.24, 0.2, 0.24, 0.95), skin)
    draw.ellipse(at(-0.5, -0.6, 0.5, 0.45), hair)
    if rng.random() < 0.65:
        turn = rng.uniform(-0.1, 0.1)
        draw.ellipse(at(turn - 0.39, -0.25, turn + 0.39, 0.62), skin)
        for eye in (2 * turn - 0.17, 2 * turn + 0.17):
            draw.ellipse(at(eye - 0.07, 0.03, eye + 0.07, 0.11), hair)
        draw.ellipse(at(2 * turn - 0.1, 0.37, 2 * turn + 0.1, 0.42), (140, 80, 70))


def draw_crowd(people: int = PEOPLE, seed: int = 0) -> tuple[Image.Image, np.ndarray]:
    """The picture, and the (x, y) of each head."""
    rng = np.random.default_rng(seed)
    heads = np.zeros((0, 2))
    while len(heads) < people:
        head = np.array([rng.uniform(30, WIDTH - 30), 25 + rng.random() ** 1.4 * (HEIGHT - 130)])
        if (np.linalg.norm(heads - head, axis=1) > 2.6 * head_size(head[1])).all():
            heads = np.vstack([heads, head])
    sheet = Image.new("RGB", (WIDTH * FINER, HEIGHT * FINER), (168, 164, 156))
    for x, y in heads[heads[:, 1].argsort()]:
        draw_person(ImageDraw.Draw(sheet), x, y, rng)
    picture = sheet.filter(ImageFilter.GaussianBlur(1.5)).reduce(FINER)
    noisy = np.asarray(picture) + rng.normal(0, 2.5, (HEIGHT, WIDTH, 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), heads


if __name__ == "__main__":
    crowd, _ = draw_crowd()
    label = f"A drawing, not a photo: {PEOPLE} people"
    ImageDraw.Draw(crowd).text((10, HEIGHT - 22), label, "black", ImageFont.load_default(14))
    crowd.save(Path(__file__).with_name("crowd.jpg"), quality=88)
