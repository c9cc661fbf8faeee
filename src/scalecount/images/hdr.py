"""High dynamic range (HDR) video as an ordinary screen shows it.

The curves are those of ITU-R BT.2100, and white is the 203 cd/m² of BT.2408.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels

PQ, HLG = 16, 18
"""The codes of the two transfer functions, in ITU-T H.273."""
BT2020 = 9
"""The code of the wide primaries."""

_WHITE, _HLG_PEAK = 203, 1000
_KNEE = 0.7
"""Light above this share of white is compressed, so that highlights keep some detail."""
_BRIGHTEST, _LEVELS = 8, 2**16
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    """For each 16-bit signal: PQ's light in whites, or HLG's scene light from 0 to 1."""
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        share = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        return (share * 10_000 / _WHITE).astype(np.float32)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)


@cache
def _bytes() -> Pixels:
    """The sRGB value for each of `_LEVELS` steps of light, up to `_BRIGHTEST` whites."""
    light = np.linspace(0, _BRIGHTEST, _LEVELS)
    over = (light - _KNEE).clip(0)
    light = np.minimum(light, _KNEE) + (1 - _KNEE) * over / (over + 1 - _KNEE)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * encoded).round().astype(np.uint8)


def tone_mapped(signal: NDArray[np.uint16], transfer: int, primaries: int) -> Pixels:
    """(H, W, 3) sRGB bytes from 16-bit RGB."""
    light = _light(transfer)[signal]
    if transfer == HLG:
        light *= (_HLG_PEAK / _WHITE * (light @ _LUMINANCE) ** 0.2)[..., None]
    if primaries == BT2020:
        light = light @ _TO_BT709.T
    light *= (_LEVELS - 1) / _BRIGHTEST
    return _bytes()[light.clip(0, _LEVELS - 1).astype(np.uint16)]
