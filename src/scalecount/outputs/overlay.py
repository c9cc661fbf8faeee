"""The image with its points or outlines drawn on it."""

import io
from collections.abc import Mapping
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageDraw, ImageFont
from scipy.spatial import KDTree

from scalecount.images.signature import SIGNATURE
from scalecount.images.source import read_whole
from scalecount.outputs.sink import PictureSink
from scalecount.tally import Tally

LONGEST = 4096
SHORTEST = 800
NAME_COLOURS = (
    "#ffe600",
    "#ff5a3c",
    "#4da3ff",
    "#5dff6e",
    "#ffffff",
    "#c58bff",
    "#ff9f1c",
    "#00b8a0",
)
TRUTH, ZONE, LINE, EDGE = "#ff2bd6", "#19e6ff", "#ff6a3d", "#000000"
_MOST_NUMBERED, _MOST_TOTALS = 60, 8
_HAIRS = np.array([-1e-3, 1e-3])
_ROOM = 14
"""Pixels between close neighbours that keep their marks apart."""
_SMOOTHING = 2


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu, since Pillow's own font has no accented letters."""
    (package,) = find_spec("matplotlib").submodule_search_locations  # type: ignore[union-attr, misc]
    return ImageFont.truetype(Path(package, "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)


def _short(name: str) -> str:
    return " ".join(name.split())[:40]


def _gaps(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each point's distance to its nearest neighbour; infinite for a lone point."""
    return np.asarray(KDTree(points).query(points, k=2)[0]).reshape(-1, 2)[:, 1]


def _zoom(tally: Tally, longest: int) -> float:
    """The image's own size where that is legible: small or packed images are enlarged."""
    side = max(tally.shape)
    packed = np.quantile(_gaps(tally.points), 0.25) if tally.count > 50 else _ROOM
    wanted = max(1, SHORTEST / side, min(_ROOM / max(packed, 1), 3))
    return float(min(wanted, longest / side))


def count_text(tally: Tally) -> str:
    low, high = tally.interval
    text = f"{' '.join(tally.object.split())}: {tally.count:,}"
    text += f" ({low:,} to {high:,})" if low < high else ""
    return f"{text}, with a doubt" if tally.doubts else text


def _draw_key(image: Image.Image, counts: list[str], totals: list[str]) -> None:
    """The counts, in the top left corner. Several names each get their colour."""
    lines = counts + totals
    draw = ImageDraw.Draw(image, "RGBA")
    size = max(13, round(max(image.size) / 55))
    font, step = _font(size), 1.35 * size
    left = size / 2 + (size if len(counts) > 1 else 0)
    right = left + max(draw.textlength(line, font) for line in lines) + size / 2
    draw.rectangle((0, 0, right, len(lines) * step + size / 2), fill=(0, 0, 0, 185))
    for row, (line, colour) in enumerate(zip(lines, cycle(NAME_COLOURS))):
        middle = size / 4 + (row + 0.5) * step
        draw.text((left, middle), line, "white", font, "lm")
        if len(counts) > 1 and row < len(counts):
            draw.circle((0.8 * size, middle), 0.35 * size, colour)


def _draw_outlines(
    draw: ImageDraw.ImageDraw, tally: Tally, colours: list[str], zoom: float, stroke: int
) -> NDArray[np.bool_]:
    """Returns which objects have one that is large enough to see. Those that are cut are faint."""
    if (outlines := tally.outlines) is None or (cut := tally.cut) is None:
        return np.zeros(len(colours), bool)
    import shapely

    low, high = np.split(shapely.bounds(outlines) * zoom, 2, axis=1)
    spans = (high - low).max(axis=1)
    drawn, rings = spans > 3 * stroke, []
    parts, owners = shapely.get_parts(outlines[drawn], return_index=True)
    borders, of_part = shapely.get_rings(parts, return_index=True)
    for border, at in zip(borders, np.flatnonzero(drawn)[owners[of_part]], strict=True):
        corners = (shapely.get_coordinates(border) * zoom).ravel().tolist()
        width = int(np.clip(spans[at] / 12, 2, stroke))
        rings.append((corners, colours[at], "80" if cut[at] else "ff", width))
    # All the dark edges come first, so that none covers the line of a neighbour.
    for corners, _, opacity, width in rings:
        draw.line(corners, EDGE + opacity, width + 2)
    for corners, colour, opacity, width in rings:
        draw.line(corners, colour + opacity, width)
    return drawn


def _draw_zones(draw: ImageDraw.ImageDraw, tally: Tally, zoom: float, stroke: int) -> None:
    import shapely

    font = _font(11 * stroke)
    for name, zone in tally.zones.items():
        if zone.outline.area and zone.count is not None:
            for ring in shapely.get_rings(shapely.get_parts(zone.outline)):
                draw.line((shapely.get_coordinates(ring) * zoom).ravel().tolist(), ZONE, stroke)
            x, y = shapely.get_coordinates(zone.outline.representative_point())[0] * zoom
            text = f"{_short(name)}: {zone.count:,}"
            draw.text((x, y), text, ZONE, font, "mm", stroke_width=stroke, stroke_fill=EDGE)


def _draw_lines(draw: ImageDraw.ImageDraw, tally: Tally, zoom: float, stroke: int) -> None:
    """Each with its name, and an arrow that points in."""
    import shapely

    frame = shapely.box(0, 0, *tally.shape[::-1])
    for name, corners in tally.tracked.lines.items() if tally.tracked else ():
        line = shapely.LineString(corners)
        for part in shapely.get_parts(shown := line.intersection(frame)):
            draw.line((shapely.get_coordinates(part) * zoom).ravel().tolist(), LINE, stroke)
        if not shown.length:
            continue
        middle = line.project(shown.interpolate(0.5, normalized=True))
        ends = shapely.get_coordinates(shapely.line_interpolate_point(line, middle + _HAIRS))
        along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0]) * stroke
        start, inward = ends.mean(axis=0) * zoom, along[::-1] * (-1, 1)
        neck, tip = start + 10 * inward, start + 16 * inward
        draw.line([*start, *neck], LINE, stroke)
        draw.polygon([*tip, *(neck + 3 * along), *(neck - 3 * along)], LINE)
        place, anchor = start - 3 * inward, "rm" if inward[0] > 0 else "lm"
        font = _font(8 * stroke)
        draw.text(
            place.tolist(), _short(name), LINE, font, anchor, stroke_width=3, stroke_fill=EDGE
        )


def _draw_trails(
    draw: ImageDraw.ImageDraw, trails: Mapping[int, NDArray[np.float64]], zoom: float, stroke: int
) -> None:
    """Each in a colour of its own and, where there is room, with its id."""
    font = _font(6 * stroke)
    for own, points in trails.items():
        colour = f"hsv({own * 137 % 360},70%,100%)"
        draw.line((points * zoom).ravel().tolist(), colour, stroke, "curve")
        if len(trails) <= _MOST_NUMBERED:
            place = (points[-1] * zoom + (5 * stroke, -5 * stroke)).tolist()
            draw.text(place, str(own), colour, font, "lm", stroke_width=3, stroke_fill=EDGE)


def _running_totals(tally: Tally) -> list[str]:
    if tally.unique is None:
        return []
    lines = [f"{_short(name)}: {i:,} in, {o:,} out" for name, (i, o) in tally.crossings.items()]
    lines += [
        f"{_short(name)}: {z.entries:,} entered" for name, z in tally.zones.items() if z.dwell
    ]
    return [f"{tally.unique:,} different so far", *lines[:_MOST_TOTALS]]


def draw_overlay(
    tally: Tally,
    longest: int = LONGEST,
    truth: NDArray[np.float64] | None = None,
    zoom: float | None = None,
    trails: Mapping[int, NDArray[np.float64]] | None = None,
) -> Image.Image:
    """Each object's outline, or else a ring if it has room for one, or else a dot.

    `truth` adds labelled points as crosses. `zoom` fixes the size, as a video needs. `trails` are
    the ways that things have come, by id.
    """
    zoom = zoom or _zoom(tally, longest)
    image = Image.fromarray(read_whole(tally.view.open(), zoom))
    # Marks are drawn larger on a clear sheet and shrunk, which smooths their edges.
    sheet = Image.new("RGBA", (image.width * _SMOOTHING, image.height * _SMOOTHING))
    draw, zoom = ImageDraw.Draw(sheet), zoom * _SMOOTHING
    stroke = max(4, round(max(sheet.size) / 600))
    if trails:
        _draw_trails(draw, trails, zoom, stroke)
    gaps = _gaps(tally.points) * zoom
    rings = np.minimum(0.6 * tally.sizes * zoom, 0.6 * gaps)
    dots = (0.25 * gaps).clip(1.5, 1.8 * stroke)
    parts, centres = tally.by_object.values(), (tally.points * zoom).tolist()
    colours = [NAME_COLOURS[at % len(NAME_COLOURS)] for at in tally.detections.class_ids]
    for at in np.flatnonzero(~_draw_outlines(draw, tally, colours, zoom, stroke)):
        centre, ring, dot, colour = centres[at], rings[at], dots[at], colours[at]
        if ring > 3 * stroke:
            draw.circle(centre, ring + 1, outline=EDGE, width=stroke + 3)
            draw.circle(centre, ring, outline=colour, width=stroke)
        else:
            draw.circle(centre, dot + 1, colour, EDGE, 2 if dot > 3 else 0)
    for x, y in [] if truth is None else (truth * zoom).tolist():
        draw.line((x - 2 * stroke, y, x + 2 * stroke, y), TRUTH, stroke)
        draw.line((x, y - 2 * stroke, x, y + 2 * stroke), TRUTH, stroke)
    if tally.zones:
        _draw_zones(draw, tally, zoom, stroke)
    if tally.crossings:
        _draw_lines(draw, tally, zoom, stroke)
    sheet = sheet.reduce(_SMOOTHING)
    image.paste(sheet, mask=sheet)
    lines = [count_text(part) for part in parts]
    if tally.page:
        lines[0] += f", page {tally.page}"
    if truth is not None:
        lines[0] += f"; labelled (crosses): {len(truth):,}"
    _draw_key(image, lines, _running_totals(tally))
    return image


def save_signed(image: Image.Image, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = SIGNATURE
    # Pillow does not report every write that a full disk cuts short, so it writes to memory.
    content, kind = io.BytesIO(), Image.registered_extensions()[path.suffix.lower()]
    image.save(content, kind, quality=90, compress_level=3, exif=exif)
    path.write_bytes(content.getbuffer())


class Overlay(PictureSink):
    def draw(self, tally: Tally, target: Path) -> None:
        save_signed(draw_overlay(tally), target)
