"""Measurements as people read them: in a unit that suits, as percentiles and as a histogram."""

from typing import TYPE_CHECKING, Any

import numpy as np

from scalecount.measurements import PERCENTILES, SizeDistribution, Values, percentiles
from scalecount.tally import Tally
from scalecount.units import LengthUnit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BINS = 40
_WIDE_RANGE = 20
"""Diameters that differ by more than this factor get a logarithmic axis."""
_BLUE, _ORANGE = "#14457f", "#c2570c"


def _in_suitable_unit(sizes: SizeDistribution) -> tuple[Values, LengthUnit] | None:
    """The diameters and their unit; None if there are none."""
    if sizes.diameters_m is not None and len(sizes.diameters_m):
        unit = LengthUnit.suiting(float(np.median(sizes.diameters_m)))
        return sizes.diameters_m * unit.per_metre, unit
    if sizes.diameters is not None and len(sizes.diameters):
        return sizes.diameters, LengthUnit("px", np.nan)
    return None


def _figure(value: float) -> str:
    """At least three digits, and never an exponent."""
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def _percentile_texts(values: Values, unit: str) -> list[str]:
    return [f"{_figure(each)} {unit}" for each in percentiles(values) or ()]


def sizes_entry(sizes: SizeDistribution | None) -> dict[str, Any] | None:
    """The `percentiles` as three texts, or none; and how many were `measured` and `cut`."""
    if sizes is None:
        return None
    shown = _in_suitable_unit(sizes)
    texts = _percentile_texts(shown[0], shown[1].name) if shown else []
    return {"percentiles": texts, "measured": sizes.measured, "cut": sizes.cut}


def measurement_rows(tally: Tally) -> list[tuple[str, list[str]]]:
    """Each measurement's name and percentiles, over the objects that are whole."""
    sizes, measured, cut = tally.size_distribution, tally.measurements, tally.cut
    if not sizes or not measured or cut is None or not (shown := _in_suitable_unit(sizes)):
        return []
    unit, metres = shown[1], tally.view.metres_per_pixel
    side = metres * unit.per_metre if metres else 1
    rows = (
        ("Equivalent diameter", measured.diameter * side, unit.name),
        ("Length", measured.length * side, unit.name),
        ("Width", measured.width * side, unit.name),
        ("Area", measured.area * side**2, f"{unit.name}²"),
    )
    return [(name, _percentile_texts(values[~cut], symbol)) for name, values, symbol in rows]


def histogram(sizes: SizeDistribution | None) -> "Figure | None":
    """Of the diameters, with a line at each percentile; None if there are none."""
    if sizes is None or not (shown := _in_suitable_unit(sizes)):
        return None
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    diameters, unit = shown
    figure = Figure((9, 2.8), layout="constrained")
    axes = figure.add_subplot()
    low, high = 0.98 * diameters.min(), 1.02 * diameters.max()
    bins = int(np.clip(2 * len(diameters) ** 0.5, 8, _MOST_BINS))
    is_wide = high > _WIDE_RANGE * low
    edges = (np.geomspace if is_wide else np.linspace)(low, high, bins + 1)
    axes.hist(diameters, edges.tolist(), color=_BLUE, edgecolor="white", linewidth=0.5)
    if is_wide:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    marks = zip(PERCENTILES, np.percentile(diameters, PERCENTILES), (":", "-", "--"), strict=True)
    for share, value, style in marks:
        label = f"D{share}: {_figure(value)} {unit.name}"
        axes.axvline(value, color=_ORANGE, linestyle=style, label=label)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set(xlabel=f"Equivalent diameter, {unit.name}", ylabel="Objects")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    return figure
