"""Which of an image's bands are its colours."""

import re
from collections.abc import Sequence

from scalecount.errors import InputError

_COLOURS = ("red", "green", "blue")
_NO_NAME = {"b", "band", "channel", "nm", "um", "m", "sr", "toa", "surface", "reflectance"}
"""Words that stand beside a colour, as in "B4 (Red, 665 nm)". "Red edge" is another colour."""


def _colour(description: str) -> str | None:
    words = re.findall("[a-z]+", description.lower())
    for colour in _COLOURS:
        if description.strip().lower() == colour[0] or set(words) - _NO_NAME == {colour}:
            return colour
    return None


def described_colours(descriptions: Sequence[str | None]) -> list[int] | None:
    """The red, green and blue bands, from 1, if the descriptions name all three."""
    named = [_colour(description or "") for description in descriptions]
    numbers = [re.sub("^(SR_)?B0?", "B", (each or "").upper()) for each in descriptions]
    # Sentinel-2 and Landsat 8 number them so. A plain run from B1 may be any sensor's.
    if {"B2", "B3", "B4"} <= set(numbers) and ("B1" not in numbers or "B8A" in numbers):
        return [numbers.index(each) + 1 for each in ("B4", "B3", "B2")]
    return [named.index(each) + 1 for each in _COLOURS] if set(_COLOURS) <= set(named) else None


def check_bands(bands: Sequence[int] | None, count: int, name: str) -> None:
    """`bands` are numbered from 1, and the image called `name` has `count` of them."""
    if bands and max(bands) > count:
        raise InputError(f"{name}: has no band {max(bands)}, only {count}")
