"""Changes of light, colour, quality and direction, made alike to crops of the same ground."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from scalecount.images.source import Pixels
from scalecount.training.samples import Crop

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Light(NamedTuple):
    """How far tone and colour vary. A pair is a range; a number is the deviation of a log."""

    gamma: float
    black: tuple[float, float]
    white: tuple[float, float]
    saturation: tuple[float, float]
    tint: float


USUAL_LIGHT = Light(gamma=0.18, black=(-8, 20), white=(200, 290), saturation=(0.6, 1.3), tint=0.04)
HARSH_LIGHT = Light(gamma=0.35, black=(-40, 45), white=(150, 340), saturation=(0.3, 1.6), tint=0.09)


def relight(pixels: Pixels, rng: np.random.Generator, light: Light = USUAL_LIGHT) -> Pixels:
    """Vary tone and colour of (..., 3) pixels, sometimes to greyscale, sometimes with noise."""
    gamma = np.exp(rng.normal(0, light.gamma))
    black, white = rng.uniform(*light.black), rng.uniform(*light.white)
    curve = black + (white - black) * np.linspace(0, 1, 256) ** gamma
    grey = rng.random() < 0.18
    saturation = 0.0 if grey else rng.uniform(*light.saturation)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA[:, None]
    if not grey:
        mix *= np.exp(rng.normal(0, light.tint, 3))
    lit = curve.astype(np.float32)[pixels] @ mix.astype(np.float32)
    if rng.random() < 0.15:
        lit += rng.uniform(1, 6) * rng.standard_normal((*lit.shape[:-1], 1), np.float32)
    changed: Pixels = lit.clip(0, 255).astype(np.uint8)
    return changed


def coarsen(pixels: Pixels, factor: float, quality: int | None = None) -> Pixels:
    """Lose the detail that a copy `factor` times as wide would not hold, as a JPEG if need be."""
    if factor >= 1:
        return pixels
    image = Image.fromarray(pixels)
    side = max(1, round(image.width * factor))
    small = image.resize((side, side), Image.Resampling.BILINEAR)
    if quality:
        small.save(stored := io.BytesIO(), "JPEG", quality=quality)
        small = Image.open(stored)
    return np.asarray(small.resize(image.size, Image.Resampling.BICUBIC))


def mirrored(crop: Crop) -> Crop:
    side, (left, top, right, bottom) = len(crop.pixels), crop.objects.frame
    points = crop.objects.points * (-1, 1) + (side, 0)
    frame = side - right, top, side - left, bottom
    return Crop(crop.pixels[:, ::-1], crop.objects._replace(points=points, frame=frame))
