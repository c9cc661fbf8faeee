"""What an audit found, as tables and reports give it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class AuditedTotal:
    object: str
    count: int
    interval: tuple[int, int] | None
    plots_checked: int
    plots: int
    seed: int
    precision: float | None
    recall: float | None
    rates_are_bounds: bool
    """Whether only counts were checked, so that a miss and a false point may have cancelled."""
    method: str

    def row(self) -> dict[str, Any]:
        """For the table of counts."""
        low, high = self.interval or (None, None)
        row = {"object": self.object, "count": self.count, "low": low, "high": high}
        row |= {"kind": "audited total", "plots_checked": self.plots_checked, "plots": self.plots}
        rates = {"precision": self.precision, "recall": self.recall}
        row |= {name: rate and round(rate, 3) for name, rate in rates.items()}
        bounds = " Precision and recall are upper bounds, from the plots' counts alone."
        return row | {"seed": self.seed, "method": self.method + bounds * self.rates_are_bounds}
