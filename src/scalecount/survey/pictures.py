"""The pictures of a survey, as their headers describe them, and the overlaps between them."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scalecount.counting.request import pages_of
from scalecount.georeference import Georeference, Points
from scalecount.images.finding import is_video
from scalecount.images.opening import image_size, open_georeference, open_image, pages_are_sequence
from scalecount.survey.camera import Camera, read_camera
from scalecount.survey.geometry import Matrix, Size

Key = tuple[str | None, int | None]
"""A result's `input` and `page`."""


@dataclass(frozen=True, eq=False)
class Still:
    """An image or a page that may be part of a total."""

    path: Path
    page: int | None
    size: Size
    georeference: Georeference | None
    camera: Camera | None

    @property
    def key(self) -> Key:
        return str(self.path), self.page

    @property
    def name(self) -> str:
        return f"{self.path}, page {self.page}" if self.page else str(self.path)


@dataclass(frozen=True, eq=False)
class Overlap:
    """How one picture's pixels lie in another."""

    matrix: Matrix
    matches: Points = field(default_factory=lambda: np.zeros((0, 2, 2)))
    """(M, 2, 2) places that were recognised, in the one and in the other. Tall things shift, so
    these say more than the matrix about their surroundings."""

    def reversed(self) -> "Overlap":
        return Overlap(np.linalg.inv(self.matrix), self.matches[:, ::-1])


def _stills_in(path: Path) -> list[Still]:
    if (pages := pages_of(path)) == [None]:
        place = open_georeference(path)
        return [Still(path, None, image_size(path), place, None if place else read_camera(path))]
    if pages_are_sequence(path):
        return []
    sources = ((page, open_image(path, page=(page or 1) - 1)) for page in pages)
    return [Still(path, page, (s.width, s.height), s.georeference, None) for page, s in sources]


def read_stills(paths: Iterable[Path]) -> Iterator[Still]:
    """What is wrong with a file is left for its count to report."""
    for path in paths:
        try:
            with warnings.catch_warnings(action="ignore"):
                found = [] if is_video(path) else _stills_in(path)
        except Exception:  # Whatever a library makes of an odd file.
            continue
        yield from found
