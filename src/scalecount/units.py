"""Units of length, and densities in a unit of area that suits their scale."""

import re
from typing import Any, NamedTuple

PER_METRE = {"km": 1e-3, "m": 1, "cm": 100, "mm": 1000, "um": 1e6, "nm": 1e9}
"""How many of each unit make a metre."""
_HECTARES = {"hectare": 1, "m²": 1e-4, "cm²": 1e-8, "mm²": 1e-10, "µm²": 1e-16}
_MOST_UNITS = 100
"""An area is given in the largest unit of which it is at least one part in so many."""


def unit_spelling(text: str) -> str:
    """In lower case, and with units as `PER_METRE` spells them."""
    text = re.sub(r"[µμ]m|micro(n|metre|meter)s?", "um", text.strip().lower())
    return re.sub(r"(?:(k)ilo|(c)enti|(m)illi|(n)ano)?met(?:re|er)s?", r"\1\2\3\4m", text)


class LengthUnit(NamedTuple):
    name: str
    per_metre: float

    @classmethod
    def suiting(cls, metres: float) -> "LengthUnit":
        """The largest of m, mm, µm and nm in which that length is at least 1."""
        suitable = (unit for unit in ("m", "mm", "um") if metres * PER_METRE[unit] >= 1)
        unit = next(suitable, "nm")
        return cls(unit.replace("u", "µ"), PER_METRE[unit])


class Density(NamedTuple):
    value: float
    unit: str
    """Of area."""

    @classmethod
    def of(cls, count: int | None, hectares: float) -> "Density | None":
        """Per hectare for a plot of land, down to per µm² under a microscope."""
        if count is None or not hectares:
            return None
        suitable = (unit for unit, size in _HECTARES.items() if size <= _MOST_UNITS * hectares)
        unit = next(suitable, "µm²")
        return cls(count / hectares * _HECTARES[unit], unit)

    @classmethod
    def fields(cls, count: int | None, hectares: float) -> dict[str, Any]:
        """For a row or a JSON line, beside `per_hectare`, where a hectare is too large."""
        density = cls.of(count, hectares)
        if not density or density.unit == "hectare":
            return {}
        return {"density": density.value, "density_per": density.unit}

    def __str__(self) -> str:
        digits = ".2g" if self.value < 1 else ",.1f"
        return f"{self.value:{digits}} per {self.unit}"
