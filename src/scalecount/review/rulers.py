"""A line that a person drew over something whose length they know."""

import math
from contextlib import suppress
from typing import Self

from pydantic import Field, model_validator

from scalecount.counting.object_size import ObjectSize
from scalecount.errors import UsageError
from scalecount.labels.saved import Coordinate, StoredPart

_FEWEST_PIXELS = 2


def metres_in(text: str) -> float:
    """From a number with a unit, such as `10 mm` or `2,5 cm`."""
    with suppress(UsageError):
        if (length := ObjectSize.parse(text)).in_metres:
            return length.value
    raise UsageError("Type a length with its unit, such as 10 mm, 50 µm, 2.5 cm or 1 m.")


class Ruler(StoredPart):
    line: tuple[tuple[Coordinate, Coordinate], tuple[Coordinate, Coordinate]]
    metres: float = Field(gt=0, le=1e12)
    label: str = Field("", max_length=100)
    """The length as it was typed."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if math.dist(*self.line) < _FEWEST_PIXELS:
            raise ValueError(f"a ruler must be at least {_FEWEST_PIXELS} px long")
        return self

    def metres_per_pixel(self, pixel_aspect: float = 1) -> float:
        """The side of a square with a pixel's true area."""
        (x0, y0), (x1, y1) = self.line
        stretch = math.sqrt(pixel_aspect)
        return self.metres / math.hypot((x1 - x0) * stretch, (y1 - y0) / stretch)
