"""How large an image's pixels are, and which of several sources says so."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from scalecount.counting.object_size import parse_resolution
from scalecount.errors import UsageError
from scalecount.images.opening import open_georeference
from scalecount.images.pixel_size import calibrated_pixel
from scalecount.labels.saved import SavedLabels
from scalecount.review.decoded import size_of
from scalecount.review.rulers import Ruler
from scalecount.review.workspace import Workspace
from scalecount.versions import Version, version_of


class Scale(NamedTuple):
    source: Literal["map", "ruler", "shared ruler", "setting", "calibration"] | None
    resolution: float | None = None
    """As a `View`'s: metres a pixel, unless the image is a map."""
    pixel_aspect: float = 1
    image: str | None = None
    """That a shared ruler was drawn on."""


@lru_cache(10_000)
def _of_file(path: Path, version: Version) -> Scale:
    if place := open_georeference(path):
        return Scale("map", pixel_aspect=place.pixel_aspect)
    if pixel := calibrated_pixel(path, size_of(path)):
        return Scale("calibration", pixel.resolution, pixel.aspect)
    return Scale(None)


def scale_without_rulers(workspace: Workspace, image: str) -> Scale:
    path, setting = workspace.image(image), workspace.objects.current.settings.resolution
    own = _of_file(path, version_of(path))
    if setting and own.source != "map":
        return Scale("setting", parse_resolution(setting), own.pixel_aspect)
    return own


def scale_of(workspace: Workspace, image: str, labels: SavedLabels) -> Scale:
    path, known = workspace.image(image), workspace.objects.current
    own, ruler = _of_file(path, version_of(path)), workspace.sizes.read(image, labels).ruler
    if ruler and own.source != "map":
        return Scale("ruler", ruler.metres_per_pixel(own.pixel_aspect), own.pixel_aspect)
    if (drawn_on := known.ruled_image) and not own.source:
        return Scale("shared ruler", known.shared_rulers[drawn_on], image=drawn_on)
    return scale_without_rulers(workspace, image)


def set_ruler(
    workspace: Workspace, image: str, labels: SavedLabels, ruler: Ruler | None, is_shared: bool
) -> None:
    """None removes the image's ruler."""
    path = workspace.image(image)
    own = _of_file(path, version_of(path))
    if ruler and own.source == "map":
        raise UsageError(f"{image}: is a map, so its coordinates give its resolution")
    with workspace.objects.changing() as known:
        shared = ruler.metres_per_pixel(own.pixel_aspect) if ruler and is_shared else None
        known.share_ruler(image, shared)
        workspace.sizes.set_ruler(image, labels, ruler)
