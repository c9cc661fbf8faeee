"""The one table of objects, which counters make, stages refine and writers save."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Detections:
    """A row for each object, in its picture's pixels. It is indexed like an array."""

    points: NDArray[np.float64]
    """(N, 2) centres, as (x, y)."""
    sizes: NDArray[np.float64]
    """(N,) longer sides, as the model judges them; NaN where it cannot tell."""
    boxes: NDArray[np.float64]
    """(N, 4) left, top, right, bottom."""
    scores: NDArray[np.float64]
    """(N,) chances that each is a real object."""
    class_ids: NDArray[np.intp]
    """(N,) each one's place in the list of the names that were counted."""
    ids: NDArray[np.int64] | None = None
    """(N,) equal for the same thing in other photos or frames; None if nothing linked them."""
    outlines: NDArray[np.object_] | None = None
    """(N,) Shapely polygons; None if the model draws none. Joined rows may be None singly."""
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further (N,) values, by name."""
    cut: NDArray[np.bool_] | None = None
    """(N,) whether the border or nodata cuts each outline; None leaves it to the border alone."""

    @classmethod
    def at(
        cls, points: ArrayLike, sizes: ArrayLike, scores: ArrayLike, sides: ArrayLike | None = None
    ) -> "Detections":
        """Objects of one class, in boxes of (N, 2) `sides`, or else in squares of their size.

        The box of an object without a size is its point.
        """
        points = np.asarray(points, np.float64).reshape(-1, 2)
        sizes, scores = np.asarray(sizes, np.float64), np.asarray(scores, np.float64)
        half = np.nan_to_num(sizes[:, None] if sides is None else np.asarray(sides, np.float64)) / 2
        boxes = np.hstack([points - half, points + half])
        return cls(points, sizes, boxes, scores, np.zeros(len(points), np.intp))

    @classmethod
    def joined(cls, tables: Sequence["Detections"]) -> "Detections":
        """The rows of one or more tables. A column that any of them lacks is left out.

        Outlines are kept if any table has them, with None for the rows of the others.
        """
        if any(table.outlines is not None for table in tables):
            tables = [_with_outlines(table) for table in tables]
        arrays = _stacked([_arrays(table) for table in tables])
        return cls(**arrays, columns=_stacked([table.columns for table in tables]))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: int | slice | Sequence[int] | NDArray[Any]) -> "Detections":
        """The table of those rows: a number, a slice, several numbers, or a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return Detections(
            **{name: values[chosen] for name, values in _arrays(self).items()},
            columns={name: values[chosen] for name, values in self.columns.items()},
        )


def _with_outlines(table: Detections) -> Detections:
    if table.outlines is not None:
        return table
    return replace(table, outlines=np.full(len(table), None), cut=np.zeros(len(table), bool))


def _arrays(table: Detections) -> dict[str, Any]:
    values = {each.name: getattr(table, each.name) for each in fields(table)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _stacked(tables: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, Any]:
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: np.concatenate([table[name] for table in tables]) for name in shared}
