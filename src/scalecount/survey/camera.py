"""Where a photo was taken from, by its GPS tags and DJI's XMP, and the ground that it shows."""

import cmath
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from PIL import ExifTags, Image

from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, Points, reproject
from scalecount.images.picture import FORMATS
from scalecount.survey.geometry import Size, as_complex

_FILM_DIAGONAL = math.hypot(36, 24)
"""In mm, of the film that equivalent focal lengths refer to."""
_MOST_TILT = 25
"""Degrees from straight down. Beyond it, one scale no longer fits the whole photo."""
_LEAST_HEIGHT = 2


class Pose(NamedTuple):
    height: float
    """Metres above the place of take-off."""
    yaw: float
    """Degrees clockwise from north, of the photo's top."""
    tilt: float
    """Degrees from straight down, towards the photo's top."""
    focal_length: float
    """In diagonals of the photo."""

    @property
    def looks_down(self) -> bool:
        return abs(self.tilt) <= _MOST_TILT

    @property
    def up(self) -> complex:
        """The direction of the photo's top on the ground, as east + i · south."""
        return -1j * cmath.exp(1j * math.radians(self.yaw))

    @property
    def ahead(self) -> complex:
        """Metres from below the camera to the ground at the photo's centre."""
        return self.up * self.height * math.tan(math.radians(min(self.tilt, 70)))

    def turn_and_zoom(self, size: Size) -> complex:
        """Multiplies a step in pixels, x + i · y, to give metres at the photo's centre."""
        distance = self.height / math.cos(math.radians(self.tilt))
        return 1j * self.up * distance / (self.focal_length * math.hypot(*size))


class Camera(NamedTuple):
    longitude: float
    latitude: float
    pose: Pose | None


def _degrees(gps: dict[int, Any], tag: int) -> float:
    """Each coordinate's tag follows that of its hemisphere."""
    parts = np.atleast_1d(np.array(gps[tag], float))
    value = float(parts @ 60.0 ** -np.arange(len(parts)))
    return -abs(value) if str(gps.get(tag - 1)).upper().startswith(("S", "W")) else value


def _pose(xmp: bytes, focal_length: float) -> Pose | None:
    found = re.findall(rb'drone-dji:(\w+)(?:="|>)([-+]?\d+\.?\d*)', xmp)
    tags = {name.decode(): float(value) for name, value in found}
    needed = {"RelativeAltitude", "GimbalYawDegree", "GimbalPitchDegree"}
    if (
        not needed <= tags.keys()
        or tags["RelativeAltitude"] < _LEAST_HEIGHT
        or not focal_length > 0
    ):
        return None
    # Looking straight down, a roll turns the photo as a yaw does. Some gimbals report 180°.
    yaw = tags["GimbalYawDegree"] + tags.get("GimbalRollDegree", 0)
    tilt = tags["GimbalPitchDegree"] + 90
    return Pose(tags["RelativeAltitude"], yaw, tilt, focal_length / _FILM_DIAGONAL)


def read_camera(path: Path) -> Camera | None:
    """None without usable GPS tags. A receiver that has no fix writes zeros."""
    try:
        with Image.open(path, formats=[each for each in FORMATS if each in Image.OPEN]) as image:
            # A PNG would be decoded whole in search of tags, unless they came before its pixels.
            if image.format == "PNG" and "exif" not in image.info:
                return None
            tags, xmp = image.getexif(), image.info.get("xmp", b"")
            gps, lens = tags.get_ifd(ExifTags.IFD.GPSInfo), tags.get_ifd(ExifTags.IFD.Exif)
        longitude = _degrees(gps, ExifTags.GPS.GPSLongitude)
        latitude = _degrees(gps, ExifTags.GPS.GPSLatitude)
        pose = _pose(xmp, float(lens.get(ExifTags.Base.FocalLengthIn35mmFilm, 0)))
    except (OSError, KeyError, ValueError, TypeError, SyntaxError, ZeroDivisionError):
        return None
    is_fix = abs(longitude) <= 180 and abs(latitude) <= 90 and bool(longitude or latitude)
    return Camera(longitude, latitude, pose) if is_fix else None


def on_globe(cameras: list[Camera]) -> Points:
    """(N, 3) metres from the Earth's centre, for distances between cameras anywhere."""
    east, north = np.radians([each[:2] for each in cameras]).T
    return (
        6.371e6 * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def utm_zone(camera: Camera) -> str:
    return (
        f"EPSG:{(32601 if camera.latitude >= 0 else 32701) + int(camera.longitude + 180) // 6 % 60}"
    )


def aimed_at(cameras: list[Camera], crs: str) -> Any:
    """(N,) the ground at each photo's centre, as east + i · south, which turns as pixels do."""
    places = reproject(np.array([each[:2] for each in cameras]), LONGITUDE_LATITUDE, crs)
    return as_complex(places).conj() + [each.pose.ahead if each.pose else 0 for each in cameras]


def on_map(turn_and_zoom: complex, centre: complex, size: Size, crs: str) -> Georeference:
    """The place of a photo whose centre is at `centre`, given as east + i · south."""
    from rasterio.crs import CRS

    a, b = turn_and_zoom, centre - turn_and_zoom * complex(*size) / 2
    transform = Affine(a.real, -a.imag, b.real, -a.imag, -a.real, -b.imag)
    return Georeference(CRS.from_user_input(crs), transform, (size[0] / 2, size[1] / 2))
