"""One self-contained HTML page: counts, overlays, densities, zones and counts over time."""

import base64
import io
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scalecount.images.source import read_whole
from scalecount.outputs.overlay import draw_overlay
from scalecount.result import Result
from scalecount.series import busiest, by_input, smoothed_counts, totals

PICTURED = 40
"""Inputs beyond this many are only listed, so that the page stays small enough to send."""
_SIDE = 1400


def _address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _jpeg(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=82)
    return _address(buffer.getvalue(), "jpeg")


def _heat(result: Result) -> Image.Image:
    from matplotlib import colormaps
    from scipy.ndimage import gaussian_filter

    backdrop = Image.fromarray(read_whole(result.open_source(), _SIDE / max(result.shape) / 1.5))
    density = gaussian_filter(result.density(backdrop.size[::-1]), _SIDE / 200)
    heat = colormaps["inferno"](np.sqrt(density / max(density.max(), 1e-12)), bytes=True)
    return Image.blend(backdrop.convert("L").convert("RGB"), Image.fromarray(heat[..., :3]), 0.72)


def _timeline(frames: Sequence[Result]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Seconds", ylabel="Count")
    times = [frame.time or 0 for frame in frames]
    low, high = np.array([frame.interval for frame in frames]).T
    axes.fill_between(times, low, high, color="#dbe7f6", label="90% interval")
    axes.plot(times, [frame.count for frame in frames], ".", color="#7b93b3", label="Frame")
    axes.plot(times, smoothed_counts(frames), color="#14457f", label="Smoothed")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return _address(buffer.getvalue(), "png")


def _section(frames: Sequence[Result], pictured: bool) -> dict[str, Any]:
    result = busiest(frames)
    section: dict[str, Any] = {"result": result, "frames": len(frames)}
    if pictured:
        section |= {"overlay": _jpeg(draw_overlay(result, _SIDE)), "heat": _jpeg(_heat(result))}
        if result.frame is not None:
            section |= {"timeline": _timeline(frames), "peak": smoothed_counts(frames).max()}
    return section


def write_report(path: Path, results: Sequence[Result]) -> None:
    from jinja2 import Template

    template = Template(
        files(__package__).joinpath("report.html").read_text("utf-8"), autoescape=True
    )
    sections = [_section(frames, at < PICTURED) for at, frames in enumerate(by_input(results))]
    page = template.render(sections=sections, totals=totals(results), pictured=PICTURED)
    path.write_text(page, "utf-8", errors="replace")
