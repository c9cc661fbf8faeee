"""Paint out the red crosses that the publisher of `park-trees` drew on nearly every tree."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter

LEAST_REDNESS = 7
"""How much redder than its surroundings the middle of a cross is, in levels of a channel."""
HALF = 7
"""Half the side of the square that is mended, in px. A cross is about 7 px wide, and bleeds."""
DECOYS = 250


def crosses_in(values: np.ndarray) -> np.ndarray:
    """Their rows and columns. Other small red things are found too, which does no harm."""
    redness = values[..., 0] - values[..., 1]
    spots = gaussian_filter(redness, 1.5) - gaussian_filter(redness, 4)
    return np.argwhere((spots > LEAST_REDNESS) & (spots == maximum_filter(spots, 5)))


def without_crosses(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Other places are mended alike, or a model would learn to count the patches."""
    values = np.asarray(picture, np.float32)
    places = np.r_[crosses_in(values), rng.integers(values.shape[:2], size=(DECOYS, 2))]
    margin = 3 * HALF
    values = np.pad(values, [(margin, margin), (margin, margin), (0, 0)], "reflect")
    distance = np.hypot(*np.mgrid[-HALF : HALF + 1, -HALF : HALF + 1])
    cover = ((HALF - distance) / 2).clip(0, 1)[..., None]
    rim = (distance > HALF - 2) & (distance < HALF + 1)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    shifts = (1.7 * HALF * np.c_[np.cos(angles), np.sin(angles)]).round().astype(int)

    def square(row: int, column: int) -> np.ndarray:
        return values[row - HALF : row + HALF + 1, column - HALF : column + HALF + 1]

    def misfit(patch: np.ndarray, hole: np.ndarray) -> float:
        redness = patch[..., 0] - patch[..., 1]
        return np.abs(patch - hole)[rim].mean() + 0.5 * (redness.max() - np.median(redness))

    for place in places + margin:
        hole = square(*place)
        patch = min((square(*place + shift) for shift in shifts), key=lambda p: misfit(p, hole))
        hole += cover * (patch + (hole - patch)[rim].mean(axis=0) - hole)
    return Image.fromarray(values[margin:-margin, margin:-margin].clip(0, 255).astype(np.uint8))
