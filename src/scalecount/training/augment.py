"""Changes of light, colour, quality and direction, made alike to crops of the same ground."""

import numpy as np
from PIL import Image

from scalecount.images.source import Pixels
from scalecount.training.samples import Crop

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def relight(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Vary tone and colour of (..., 3) pixels, sometimes to greyscale, sometimes with noise."""
    gamma, black, white = np.exp(rng.normal(0, 0.18)), rng.uniform(-8, 20), rng.uniform(200, 290)
    curve = black + (white - black) * np.linspace(0, 1, 256) ** gamma
    grey = rng.random() < 0.18
    saturation = 0.0 if grey else rng.uniform(0.6, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA[:, None]
    if not grey:
        mix *= np.exp(rng.normal(0, 0.04, 3))
    lit = curve.astype(np.float32)[pixels] @ mix.astype(np.float32)
    if rng.random() < 0.15:
        lit += rng.uniform(1, 6) * rng.standard_normal((*lit.shape[:-1], 1), np.float32)
    changed: Pixels = lit.clip(0, 255).astype(np.uint8)
    return changed


def coarsen(pixels: Pixels, factor: float) -> Pixels:
    """Lose the detail that a copy `factor` times as wide would not hold."""
    if factor >= 1:
        return pixels
    image = Image.fromarray(pixels)
    side = max(1, round(image.width * factor))
    small = image.resize((side, side), Image.Resampling.BILINEAR)
    return np.asarray(small.resize(image.size, Image.Resampling.BICUBIC))


def mirrored(crop: Crop) -> Crop:
    side, (left, top, right, bottom) = len(crop.pixels), crop.objects.frame
    points = crop.objects.points * (-1, 1) + (side, 0)
    frame = side - right, top, side - left, bottom
    return Crop(crop.pixels[:, ::-1], crop.objects._replace(points=points, frame=frame))
