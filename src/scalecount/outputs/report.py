"""One self-contained HTML page: counts, overlays, densities, sizes, zones and counts over time."""

import base64
import io
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scalecount.images.source import read_whole
from scalecount.measurements import SizeDistribution
from scalecount.outputs.audited import AuditedTotal
from scalecount.outputs.footprints import SitePlan
from scalecount.outputs.listing import image_entry, series_doubts, total_entry, tracking_entry
from scalecount.outputs.overlay import draw_overlay
from scalecount.outputs.sink import FileSink
from scalecount.outputs.sizes import histogram, measurement_rows
from scalecount.outputs.spool import Spool
from scalecount.outputs.timeline import Timeline
from scalecount.series import Series, SeriesByName, Totals, UncoveredZones
from scalecount.tally import Tally

PICTURED = 40
"""Inputs beyond this many are only listed, so that the page stays small enough to send."""
_SIDE = 1400


def _address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _jpeg(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=82)
    return _address(buffer.getvalue(), "jpeg")


def _png(figure: Any) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return _address(buffer.getvalue(), "png")


def _histogram(sizes: SizeDistribution | None) -> dict[str, str]:
    return {"histogram": _png(figure)} if (figure := histogram(sizes)) else {}


def _heat(tally: Tally, sightings: NDArray[np.float64] | None = None) -> Image.Image:
    """Of the picture's objects, or of a grid of the `sightings` in a whole video."""
    from matplotlib import colormaps
    from scipy.ndimage import gaussian_filter

    backdrop = Image.fromarray(read_whole(tally.view.open(), _SIDE / max(tally.shape) / 1.5))
    if sightings is None:
        density = tally.density(backdrop.size[::-1])
    else:
        grid = Image.fromarray(sightings.astype(np.float32))
        density = np.asarray(grid.resize(backdrop.size, Image.Resampling.BILINEAR))
    density = gaussian_filter(density, _SIDE / 200)
    heat = colormaps["inferno"](np.sqrt(density / max(density.max(), 1e-12)), bytes=True)
    return Image.blend(backdrop.convert("L").convert("RGB"), Image.fromarray(heat[..., :3]), 0.72)


def _period(last: Tally) -> str:
    length = timedelta(seconds=last.time or 0)
    if last.clock is None:
        return f"{last.time:,.1f} s"
    return f"{last.clock - length:%Y-%m-%d %H:%M:%S} to {last.clock:%Y-%m-%d %H:%M:%S %Z}"


def _curves(timeline: Timeline) -> dict[str, Any]:
    return {
        "timeline": _png(timeline.plot()),
        "line_curves": [(name, _png(figure)) for name, figure in timeline.line_plots()],
        "zone_curves": [(name, _png(figure)) for name, figure in timeline.zone_plots()],
    }


class Report(FileSink):
    """It has a section for each input, page and name."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._sections, self._left_out = Spool(path), Spool(path)
        self._series, self._timelines = SeriesByName(), defaultdict[Series, Timeline](Timeline)
        self._totals, self._uncovered = Totals(), UncoveredZones()
        self._plan, self._audits = SitePlan(), list[AuditedTotal]()
        self._has_sizes = False

    def write(self, tally: Tally) -> None:
        self._sections.extend(map(self._section, self._series.ended_by(tally)))
        for part, series in self._series.parts(tally):
            self._timelines[series].extend(series.add(part))
        self._totals.add(tally)
        self._plan.add(tally)
        self._uncovered.add(tally)

    def leave_out(self, name: str, cause: str) -> None:
        self._left_out.append(cause)

    def add_audit(self, audited: AuditedTotal) -> None:
        self._audits.append(audited)

    def _section(self, series: Series) -> dict[str, Any]:
        timeline = self._timelines.pop(series)
        timeline.extend(series.finish())
        tally, peak = series.peak
        section = image_entry(tally) | {"doubts": series_doubts(series)}
        self._has_sizes |= bool(section["sizes"])
        if tally.time is not None:
            section |= {"frames": series.length, "peak": peak}
            section |= {"tracking": tracking_entry(series.last), "period": _period(series.last)}
        if len(self._sections) < PICTURED:
            tally = replace(tally, view=replace(tally.view, held=tally.view.open()))
            heat = _heat(tally, None if tally.time is None else timeline.heat)
            section |= {"overlay": _jpeg(draw_overlay(tally, _SIDE)), "heat": _jpeg(heat)}
            section |= {"measurements": measurement_rows(tally)}
            section |= _histogram(tally.size_distribution)
            if tally.time is not None:
                section |= _curves(timeline)
        return section

    def render(self, target: Path) -> None:
        from jinja2 import Template

        self._sections.extend(map(self._section, self._series.ended_by(None)))
        text = files(__package__).joinpath("report.html").read_text("utf-8")
        page = Template(text, autoescape=True).generate(
            sections=self._sections,
            totals=[total_entry(x) | _histogram(x.size_distribution) for x in self._totals],
            has_sizes=self._has_sizes,
            uncovered=list(dict.fromkeys(zone for _, zone in self._uncovered)),
            left_out=self._left_out,
            pictured=PICTURED,
            audits=self._audits,
            plan=_png(figure) if (figure := self._plan.figure()) else None,
        )
        with target.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page)
