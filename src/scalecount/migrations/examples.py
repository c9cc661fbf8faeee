"""`examples.npz` of format 1, which had no boxes of fixed points, no outlines and no colours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Archive = Mapping[str, NDArray[Any]]


def _widened(table: NDArray[Any], *columns: Any) -> NDArray[Any]:
    """With more columns, of zeros."""
    wider = np.zeros(len(table), [*table.dtype.descr, *columns])
    wider[list(table.dtype.names or ())] = table
    return wider


def from_version_1(archive: Archive, names: int) -> Archive:
    """A fixed point gets a square, on the longer side of its name's usual shape.

    The models of that format have no outliner, so outlines and colours are zeros.
    """
    pins = _widened(archive["pins"], ("box", "<f8", 4), ("outline", "<f2", (48, 2)))
    new = {"pins": pins, "extras": _widened(archive["extras"], ("colours", "<f4", 7))}
    halves = pins["size"][:, None] / 2
    for at in range(names):
        sides = archive[f"sides-{at}"]
        halves[pins["name"] == at] *= np.exp(np.abs(np.diff(np.log(sides))).mean() / 2)
        new[f"colours-{at}"] = np.zeros((len(sides), 7), np.float32)
    pins["box"] = np.c_[pins["centre"] - halves, pins["centre"] + halves]
    return {**archive, **new}
