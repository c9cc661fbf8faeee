"""A drone's photo of an overcast forest, as a plane would see it on a sunny day.

From a plane, a crown is a blurred patch that is lit on one side and shades its neighbours. The
heights that cast those shadows are guessed from the boxes, and roughened by the photo's own detail.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, shift

SIDE = 256
LONGEST_SHADOW = 48


def canopy_heights(grey: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In pixels. A crown is between a cone and a dome, and bright twigs stand higher."""
    y, x = np.indices(grey.shape) + gaussian_filter(rng.normal(0, 16, (2, *grey.shape)), (0, 3, 3))
    heights, tall, power = np.zeros(grey.shape), rng.uniform(2, 4), rng.uniform(1, 2.5)
    for left, top, right, bottom in boxes:
        across, down = (right - left) / 2, (bottom - top) / 2
        out = np.hypot((x - left) / across - 1, (y - top) / down - 1)
        crown = np.sqrt(across * down) * (tall * rng.uniform(0.85, 1.15) - 1.3 * out**power)
        heights = np.maximum(heights, np.where(out < 1.1, crown, 0))
    detail = gaussian_filter(grey, 0.7) - gaussian_filter(grey, 6)
    return gaussian_filter(heights, 1) + rng.uniform(1.5, 4) * detail / detail.std()


def sunlit_share(heights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    angle, rise = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.6)
    towards = np.array([np.cos(angle), np.sin(angle)])
    steps = range(1, LONGEST_SHADOW, 2)
    rays = [shift(heights, step * towards, order=0, mode="mirror") - step * rise for step in steps]
    return np.exp(-(np.max(rays, axis=0) - heights).clip(0) / rng.uniform(3, 12))


def from_a_plane(
    picture: Image.Image, boxes: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    boxes = boxes * np.tile(np.divide(SIDE, picture.size), 2)
    values = np.asarray(picture.resize((SIDE, SIDE)), float)
    grey = values.mean(axis=2)
    sunlit = sunlit_share(canopy_heights(grey, boxes, rng), rng)[..., None]
    # Most of the larches are yellow from disease, so part of each colour gives way to a green.
    green = grey[..., None] * np.exp(rng.normal((0, 0.12, -0.2), 0.06))
    values += rng.uniform(0.2, 0.8) * (green - values)
    sky = rng.uniform(0.08, 0.45) * np.exp(rng.uniform(0, 0.3) * np.array([-0.6, -0.3, 1]))
    values *= rng.uniform(0.4, 1) * (sky + (1 - sky) * sunlit)
    values += rng.uniform(0.05, 0.35) * (170 - values)
    values = gaussian_filter(values, (*[rng.uniform(0.4, 1.8)] * 2, 0))
    values += rng.normal(0, rng.uniform(0, 2), values.shape)
    return Image.fromarray(values.clip(0, 255).astype(np.uint8)), boxes
