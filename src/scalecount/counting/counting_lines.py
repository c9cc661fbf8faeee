"""Named lines whose crossings are counted, as users give them."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.errors import UsageError

LinesLike = Mapping[str, ArrayLike]
Lines = Mapping[str, NDArray[np.float64]]
"""The (N, 2) corners of each, in pixels."""


def _corners(name: str, given: object) -> NDArray[np.float64]:
    try:
        corners = np.array(getattr(given, "coords", given), np.float64)
        corners = corners.reshape(-1, 2) if corners.ndim == 1 or corners.size == 4 else corners
    except (ValueError, TypeError, NotImplementedError):
        corners = np.zeros(0)
    if corners.ndim != 2 or corners.shape[1] != 2 or not (np.abs(corners) < 1e9).all():
        raise UsageError(f"the line '{name}' needs the x and y of each of its ends")
    corners = corners[np.diff(corners, axis=0, prepend=np.nan).any(axis=1)]
    if len(corners) < 2:
        raise UsageError(f"the line '{name}' needs two different ends")
    return corners


def line_items(lines: LinesLike | None) -> Iterable[tuple[str, ArrayLike]]:
    if not isinstance(lines, Mapping | None):
        raise UsageError("lines must be a dict, such as {'door': ((400, 576), (400, 0))}")
    return (lines or {}).items()


def checked_lines(named: Iterable[tuple[object, object]]) -> Lines:
    """Each is two or more (x, y), their numbers in one row, or a Shapely line."""
    lines = {}
    for name, given in named:
        if str(name) in lines:
            raise UsageError(f"two lines are named '{name}'; give each a name of its own")
        lines[str(name)] = _corners(str(name), given)
    return lines


def check_on_frame(lines: Lines, width: int, height: int, name: str) -> None:
    for title, corners in lines.items():
        import shapely

        if not shapely.box(0, 0, width, height).intersects(shapely.LineString(corners)):
            raise UsageError(
                f"{name}: the line '{title}' misses its frames, of {width} by {height} pixels"
            )
