"""Lengths that are known before counting: an object's size, and a pixel's on the ground."""

import re
import warnings
from typing import NamedTuple

from scalecount.errors import InputError, ScalecountWarning, UsageError
from scalecount.units import PER_METRE, unit_spelling

FEWEST_PIXELS = 3
_LEAST = 1e-13


def _length(given: str | float, least: float = _LEAST) -> tuple[float, str | None] | None:
    """A number and its unit, or None. `1,000` can be read two ways, so it is refused."""
    number = r"\d*[.]?\d+(?:e-?\d+)?|\d+,\d\d?|0,\d+"
    text = unit_spelling(str(given))
    found = re.fullmatch(rf"({number})\s*(px|{'|'.join(PER_METRE)})?", text)
    value = float(found[1].replace(",", ".")) if found else 0
    return (value, found[2]) if found and least <= value < 1e9 else None


def parse_resolution(given: str | float) -> float:
    """Metres a pixel, from `0.1m`, `10cm`, `10 cm/px`, or a bare number of metres."""
    length = _length(re.sub(r"(?i)\s*/\s*(px|pixel)\s*$", "", str(given)))
    if not length or length[1] == "px":
        raise UsageError(f"resolution {given!r} is not a pixel's side, such as 0.1m, 10cm or 50um")
    return length[0] / PER_METRE[length[1] or "m"]


class ObjectSize(NamedTuple):
    value: float
    in_metres: bool

    @classmethod
    def parse(
        cls, given: str | float, what: str = "object size", least: float = _LEAST
    ) -> "ObjectSize":
        """`24px`, `4.5m`, or a bare number of pixels. `what` names it in an error."""
        if not (length := _length(given, least)):
            raise UsageError(f"{what} {given!r} is not a positive size such as 24px or 4.5m")
        value, unit = length
        return cls(value / PER_METRE.get(unit or "px", 1), unit in PER_METRE)

    def pixels(self, metres_per_pixel: float | None, name: str, what: str) -> float:
        """The size in the pixels of the image `name`. `what` names the objects, for a warning."""
        pixels = self.value
        if self.in_metres:
            if not metres_per_pixel:
                raise InputError(
                    f"{name}: has no ground resolution, so give the object size in px, "
                    "or the resolution"
                )
            pixels /= metres_per_pixel
        if pixels < FEWEST_PIXELS:
            warnings.warn(
                f"{name}: too coarse for {what}: one is {pixels:.1f} px wide, "
                f"and the count is unreliable below {FEWEST_PIXELS} px",
                ScalecountWarning,
                stacklevel=2,
            )
        return pixels
