"""What lies inside an outline, which features at a stride of 8 px blur with the ground around."""

import numpy as np
from numpy.typing import NDArray

from scalecount.fewshot.pooling import Floats
from scalecount.images.source import Pixels

COLOURS = 7
"""The mean RGB inside a mask, that less the mean RGB just outside it, and the spread inside."""
_RING = 4
"""Pixels of a crop."""


def colours_of(crops: Pixels, logits: Floats) -> Floats:
    """(N, COLOURS) from (N, side, side, 3) crops and the logits of their masks."""
    import cv2

    inside = (logits > 0).view(np.uint8)
    kernel, colours = np.ones((2 * _RING + 1,) * 2, np.uint8), np.zeros((len(crops), COLOURS), "f4")
    for row, crop, mask in zip(colours, crops, inside, strict=True):
        mean, spread = (each[:, 0] for each in cv2.meanStdDev(crop, mask=mask))
        outside = cv2.mean(crop, cv2.dilate(mask, kernel) - mask)[:3]
        row[:3], row[3:6], row[6] = mean, mean - outside, np.sqrt(np.mean(spread**2))
    return colours


def sharpness_of(logits: Floats) -> NDArray[np.float64]:
    """(N,) from 0 to 1: the share of each mask that is left when it is cut more strictly."""
    return np.asarray(((logits > 1).sum(axis=(1, 2)) + 1) / ((logits > -1).sum(axis=(1, 2)) + 10))


def _hues(colours: Floats) -> Floats:
    brightness = colours[:, :3].mean(axis=1, keepdims=True)
    return (colours[:, :3] - brightness) / (brightness + 30)


def _nearest(own: Floats, others: Floats) -> Floats:
    return np.asarray(np.linalg.norm(own[:, None] - others, axis=2).min(axis=1))


def _direction(contrasts: Floats) -> Floats:
    """Nearly of length 1, unless the contrast is faint."""
    return np.asarray(contrasts / (np.linalg.norm(contrasts, axis=1, keepdims=True) + 5))


def colour_scale(examples: Floats) -> float:
    """A difference in colour that would be plain to see on these examples."""
    return float(np.linalg.norm(examples[:, 3:6], axis=1).mean() + examples[:, 6].mean() + 10)


def colour_terms(colours: Floats, examples: Floats) -> dict[str, Floats]:
    """How each candidate's colours compare with those of the example that is most like it."""
    difference = _nearest(colours[:, :3], examples[:, :3]) / colour_scale(examples)
    return {
        "other_colour": np.log(0.3 + difference),
        "other_hue": np.log(0.05 + _nearest(_hues(colours), _hues(examples))),
        "same_contrast": (_direction(colours[:, 3:6]) @ _direction(examples[:, 3:6]).T).max(axis=1),
    }
