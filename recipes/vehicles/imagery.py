"""Aerial pictures as other cameras would have taken them."""

import numpy as np
from PIL import Image

COARSE_LENGTHS = 8, 22
"""Of a car, in px: from about 55 to 20 cm a pixel."""


def false_colour(rng: np.random.Generator, picture: Image.Image) -> Image.Image:
    """Near infrared, red and green. The infrared is a guess, in which plants are bright."""
    red, green, blue = np.asarray(picture, np.float32).transpose(2, 0, 1)
    plants = 1 - np.exp(-(2 * green - red - blue).clip(0) / 35)
    infrared = rng.uniform(0.85, 1.1) * red + rng.uniform(60, 160) * plants
    return Image.fromarray(np.dstack([infrared, red, green]).clip(0, 255).astype(np.uint8))


def as_other_camera(
    rng: np.random.Generator,
    picture: Image.Image,
    boxes: np.ndarray,
    length: float,
    coarse_share: float,
) -> tuple[Image.Image, np.ndarray]:
    """Perhaps in false colour, and perhaps coarse. A car in `picture` is `length` px long."""
    if rng.random() < 0.25:
        picture = false_colour(rng, picture)
    if rng.random() >= coarse_share:
        return picture, boxes
    zoom = rng.uniform(*COARSE_LENGTHS) / length
    small = picture.resize([round(side * zoom) for side in picture.size], Image.Resampling.BILINEAR)
    return small, boxes * np.tile(np.divide(small.size, picture.size), 2)
