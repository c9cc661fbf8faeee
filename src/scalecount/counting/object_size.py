"""An object size that is known before counting, in pixels or in metres."""

import re
import warnings
from typing import NamedTuple

from scalecount.errors import InputError, ScalecountWarning, UsageError
from scalecount.images.source import Source

FEWEST_PIXELS = 3


class ObjectSize(NamedTuple):
    value: float
    in_metres: bool

    @classmethod
    def parse(cls, given: str | float) -> "ObjectSize":
        """`24px`, `4.5m`, or a bare number of pixels."""
        found = re.fullmatch(r"(\d*[.]?\d+|\d+,\d\d?)\s*(px|m|cm)?", str(given).strip().lower())
        value = float(found[1].replace(",", ".")) if found else 0
        if not found or not 0 < value < 1e9:
            raise UsageError(f"object size {given!r} is not a positive size such as 24px or 4.5m")
        return cls(value / 100 if found[2] == "cm" else value, found[2] in ("m", "cm"))

    def pixels(self, source: Source, name: str, what: str) -> float:
        """The size in this image's pixels. `what` names the objects, for a warning."""
        pixels = self.value
        if self.in_metres:
            if not source.georeference:
                raise InputError(f"{name}: has no ground resolution, so give the object size in px")
            pixels /= source.georeference.metres_per_pixel
        if pixels < FEWEST_PIXELS:
            warnings.warn(
                f"{name}: too coarse for {what}: one is {pixels:.1f} px wide, "
                f"and the count is unreliable below {FEWEST_PIXELS} px",
                ScalecountWarning,
                stacklevel=2,
            )
        return pixels
