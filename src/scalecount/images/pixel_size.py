"""The true size of a pixel, from the calibration that a microscope left in a TIFF."""

import math
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scalecount.images.opening import is_tiff
from scalecount.images.source import Source
from scalecount.units import PER_METRE, unit_spelling
from scalecount.versions import version_of

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

_PER_METRE = PER_METRE | {"å": 1e10, "angstrom": 1e10, "pm": 1e12}
"""Inches are not here: ImageJ writes them for any file that came with a nominal dpi."""
_TAG_UNITS = {3: "cm", 4: "mm", 5: "um"}
"""By the value of the tag `ResolutionUnit`."""
_COARSEST_MICROGRAPH = 10e-6
"""In metres. Resolution tags alone are believed only for smaller pixels than this."""
_NOMINAL_DPI = (
    *(72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 360, 400, 600, 720, 800, 1200),
    *(1600, 2400, 2700, 3200, 3600, 4000, 4800, 6400, 7200, 9600, 12800, 19200),
)
"""Those of screens, cameras and scanners. Converters carry them over in any unit."""
_INCH = 0.0254


class PixelSize(NamedTuple):
    """In metres."""

    width: float
    height: float

    @property
    def resolution(self) -> float:
        """The side of a square with its area."""
        return math.sqrt(self.width * self.height)

    @property
    def aspect(self) -> float:
        return self.width / self.height


class _Calibrated(NamedTuple):
    pixel: PixelSize
    columns: int
    rows: int


class Reshaped:
    """An image whose pixels have another shape than its reader knows of."""

    def __init__(self, source: Source, pixel_aspect: float) -> None:
        self.width, self.height, self.pixel_aspect = source.width, source.height, pixel_aspect
        self.holds, self.read, self.georeference = source.holds, source.read, source.georeference


def calibrated_pixel(path: Path, size: tuple[int, int], page: int = 0) -> PixelSize | None:
    """None unless the file is a calibrated TIFF. `page` is numbered from 0.

    `size` is the upright width and height at which the image is seen, resized or not.
    """
    if not os.path.isfile(path) or not is_tiff(path):
        return None
    from scalecount.images.tiff_pages import tiff_contents

    if not (calibrated := _by_directory(path, version_of(path))):
        return None
    if not (own := calibrated.get(tiff_contents(path).pages[page][0])):
        return None
    pixel, columns, rows = own
    return PixelSize(pixel.width * (columns / size[0]), pixel.height * (rows / size[1]))


@lru_cache(maxsize=16)
def _by_directory(path: Path, version: object) -> dict[int, _Calibrated | None]:
    from tifffile import TiffFile

    try:
        with TiffFile(path, _multifile=False) as file:
            if file.is_ome:
                return _of_ome(file, path)
            if file.is_imagej:
                first = file.pages.first
                pixel = _of_imagej(first, file.imagej_metadata or {})
                return dict.fromkeys(range(len(file.pages)), _upright(pixel, first))
            pages = (page.aspage() for page in file.pages)
            return {at: _upright(_of_tags(page), page) for at, page in enumerate(pages)}
    except Exception:  # Metadata can be odd in many ways, and the image can still be counted.
        return {}


def _pixel(width: float, height: float, unit: str, height_unit: str = "") -> PixelSize | None:
    """None for what is no length, or only a nominal one."""
    pixel = PixelSize(
        width / _PER_METRE.get(unit_spelling(unit), math.nan),
        height / _PER_METRE.get(unit_spelling(height_unit or unit), math.nan),
    )
    if not all(1e-13 < side < 1e6 for side in pixel):
        return None
    is_nominal = any(math.isclose(_INCH / pixel.width, dpi, rel_tol=2e-4) for dpi in _NOMINAL_DPI)
    return None if is_nominal else pixel


def _upright(pixel: PixelSize | None, page: "TiffPage") -> _Calibrated | None:
    if pixel is None:
        return None
    if page.tags.valueof("Orientation", 1) > 4:
        return _Calibrated(PixelSize(pixel.height, pixel.width), page.imagelength, page.imagewidth)
    return _Calibrated(pixel, page.imagewidth, page.imagelength)


def _of_resolution_tags(page: "TiffPage", unit: str, height_unit: str = "") -> PixelSize | None:
    across = page.tags.valueof("XResolution", (0, 1))
    down = page.tags.valueof("YResolution", across)
    if not across[0] or not down[0]:
        return None
    return _pixel(across[1] / across[0], down[1] / down[0], unit, height_unit)


def _of_imagej(page: "TiffPage", metadata: Mapping[str, Any]) -> PixelSize | None:
    # ImageJ writes what is not ASCII as Java's escapes.
    unit, height_unit = (
        str(metadata.get(key, "")).encode("raw_unicode_escape").decode("raw_unicode_escape")
        for key in ("unit", "yunit")
    )
    return _of_resolution_tags(page, unit, height_unit) if unit else _of_tags(page)


def _of_ome(file: "TiffFile", path: Path) -> dict[int, _Calibrated | None]:
    """Each of its images has a calibration of its own."""
    from scalecount.images.tiff_stacks import ome_pixels, read_stacks

    calibrated: dict[int, _Calibrated | None] = {}
    for stack, pixels in zip(read_stacks(path), ome_pixels(file), strict=False):
        width, unit = pixels.get("PhysicalSizeX", 0), pixels.get("PhysicalSizeXUnit", "um")
        pixel = _pixel(width, width, unit)
        if height := pixels.get("PhysicalSizeY"):
            pixel = _pixel(width, height, unit, pixels.get("PhysicalSizeYUnit", "um"))
        if own := stack.directories[stack.directories >= 0].tolist():
            calibrated |= dict.fromkeys(own, _upright(pixel, file.pages[own[0]].aspage()))
    return calibrated


def _of_tags(page: "TiffPage") -> PixelSize | None:
    """From an electron microscope's own tag, or else from the plain resolution tags."""
    for name in ("FEI_HELIOS", "FEI_SFEG"):
        scan = page.tags.valueof(name, {}).get("Scan", {})
        if width := scan.get("PixelWidth"):
            return _pixel(width, scan.get("PixelHeight", width), "m")
    if zeiss := page.tags.valueof("CZ_SEM", {}).get("ap_image_pixel_size"):
        _, side, unit = zeiss
        return _pixel(side, side, unit)
    pixel = _of_resolution_tags(page, _TAG_UNITS.get(page.resolutionunit, ""))
    return pixel if pixel and max(pixel) < _COARSEST_MICROGRAPH else None
