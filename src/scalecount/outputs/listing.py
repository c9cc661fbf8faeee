"""Counts as people read them: the rows that the terminal's table and the report share."""

from collections.abc import Mapping
from typing import Any

from scalecount.figures import ZoneCount
from scalecount.outputs.sizes import sizes_entry
from scalecount.series import Series, Total
from scalecount.tally import Tally
from scalecount.units import Density

Entry = dict[str, Any]
"""A `title`, `object`, `count`, `interval`, `density`, `sizes`, `doubts` and `zones`."""


def _entry(title: str, name: str, counted: Tally | Total | ZoneCount, hectares: float) -> Entry:
    density = Density.of(counted.count, hectares)
    figures = {"count": counted.count, "interval": counted.interval}
    return {"title": title, "object": name, **figures, "density": str(density or "")}


def _zone_entries(zones: Mapping[str, ZoneCount], name: str) -> list[Entry]:
    return [
        _entry(zone_name + zone.shortfall(), name, zone, zone.hectares)
        for zone_name, zone in zones.items()
        if zone.count is not None
    ]


def image_entry(tally: Tally) -> Entry:
    title = tally.input or "Image"
    if tally.time is not None:
        title += f" at {tally.time:.2f} s"
    elif tally.page:
        title += f", page {tally.page}"
    entry = _entry(title, tally.object, tally, tally.view.hectares)
    entry["sizes"] = sizes_entry(tally.size_distribution)
    return entry | {"zones": _zone_entries(tally.zones, tally.object), "doubts": tally.doubts}


def total_entry(total: Total) -> Entry:
    title = f"{'Sum' if total.is_sum else 'Total'} of {total.images} images"
    title += ", each thing once" if total.merged else ""
    entry = _entry(title, total.object, total, 0) | {"is_sum": total.is_sum}
    entry["sizes"] = sizes_entry(total.size_distribution)
    return entry | {"zones": _zone_entries(total.zones, total.object), "doubts": total.doubts}


def tracking_entry(last: Tally) -> Entry | None:
    """From a video's last frame, what tracking found in all of it."""
    if not last.tracked:
        return None
    lines = [{"title": name, "in": i, "out": o} for name, (i, o) in last.crossings.items()]
    zones = [{"title": name} | zone.summary() for name, zone in last.zones.items() if zone.dwell]
    return {"unique": last.unique, "lines": lines, "zones": zones}


def series_doubts(series: Series) -> list[str]:
    """Those of any of its frames, each with how many have it."""
    if series.length == 1:
        return list(series.doubts)
    return [f"{doubt} (In {n} of {series.length} frames.)" for doubt, n in series.doubts.items()]
