"""A counter's examples and corrections, and the file that keeps them."""

import hashlib
import io
import json
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.errors import ModelError
from scalecount.fewshot.appearance import COLOURS
from scalecount.fewshot.outlining import OUTLINE_FIELD
from scalecount.fewshot.pooling import (
    EMBEDDED,
    FEATURES,
    GROUP_WIDTH,
    GROUPS,
    POOLS,
    SEMANTIC,
    Floats,
)
from scalecount.migrations.examples import from_version_1

FORMAT_VERSION = 2
EXAMPLES_FILE = "examples.npz"

FIXED_POINT = np.dtype(
    [
        ("image", "S32"),  # the digest of its pixels
        ("centre", "<f8", 2),  # (x, y)
        ("size", "<f4"),  # the side of a square with the object's area
        ("class_id", "<i4"),  # the exemplar's index, or REMOVED
        ("is_example", "?"),
        ("suppressed", "<f8", 3),  # (x, y, radius) of the candidates that it stands in for
        ("box", "<f8", 4),  # left, top, right, bottom
        OUTLINE_FIELD,
    ]
)
"""An example or a correction, which holds on its own image whatever the network says."""
REMOVED = -1
CORRECTION = np.dtype(
    [
        ("image", "S32"),
        ("centre", "<f8", 2),
        ("class_id", "<i4"),
        ("descriptor", "<f2", EMBEDDED),
        ("semantic", "<f2", SEMANTIC),
        ("logit", "<f4"),  # before any correction
        ("is_object", "?"),
    ]
)
"""A candidate that a correction has judged, which bears on its look-alikes in every image."""
ADDED_EXEMPLAR = np.dtype(
    [
        ("image", "S32"),
        ("centre", "<f8", 2),
        ("class_id", "<i4"),
        ("features", "<f4", (POOLS, FEATURES)),
        ("sides", "<f4", 2),
        ("semantics", "<f4", SEMANTIC),
        ("colours", "<f4", COLOURS),
    ]
)
"""One more example: an added point where the network saw no candidate, or a clear find."""
MOST_ADDED = 24
_SAME_PLACE = 0.05
"""In pixels. A program may remove a point that was found, whose last digits vary too."""


def _shapes(boxes: int) -> dict[str, tuple[int, ...]]:
    """Of an exemplar's arrays."""
    return {
        "features": (boxes, POOLS, FEATURES),
        "sides": (boxes, 2),
        "semantics": (boxes, SEMANTIC),
        "colours": (boxes, COLOURS),
        "mean": (GROUPS, GROUP_WIDTH),
        "whitening": (GROUPS, GROUP_WIDTH, GROUP_WIDTH),
        "semantic_mean": (SEMANTIC,),
    }


_ARRAYS = tuple(_shapes(1))
_TABLES = {
    "fixed_points": ("pins", FIXED_POINT),
    "corrections": ("lessons", CORRECTION),
    "added_exemplars": ("extras", ADDED_EXEMPLAR),
}
"""Each with its key in the file, and its columns."""
_STORED_COLUMNS = {"class_id": "name", "suppressed": "silenced"}


def _as_stored(columns: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([(_STORED_COLUMNS.get(key, key), columns[key]) for key in columns.names or ()])


@dataclass(frozen=True, eq=False)
class Exemplar:
    """What the example boxes of one name have in common."""

    name: str
    features: Floats
    """(K, POOLS, FEATURES), pooled from each box."""
    sides: Floats
    """(K, 2) widths and heights of the boxes, as the network saw them."""
    semantics: Floats
    """(K, SEMANTIC) DINOv2's features at their centres; zeros if it was not at hand."""
    colours: Floats
    """(K, COLOURS) of their outlines; zeros from a model without an outliner."""
    mean: Floats
    whitening: Floats
    semantic_mean: Floats
    """These three describe the image around the boxes."""
    size_px: float
    """The side of a square with the boxes' usual area, in their image."""
    size_m: float | None
    enlargement: float = 1
    """Thin things are seen this much larger than the working size."""

    @cached_property
    def key(self) -> bytes:
        """Tells it from other exemplars."""
        arrays = b"".join(getattr(self, name).tobytes() for name in _ARRAYS)
        return hashlib.sha256(arrays).digest()

    @property
    def elongation(self) -> float:
        """A box's longer side, over the side of a square with its area."""
        return float(np.exp(np.abs(np.diff(np.log(self.sides))).mean() / 2))

    @property
    def shape(self) -> NDArray[np.float64]:
        """The width and height of a usual box, if its area were 1."""
        logs = np.log(self.sides, dtype=np.float64).mean(axis=0)
        return np.exp(logs - logs.mean())

    def supersedes(self, old: "Exemplar") -> bool:
        """Whether it has boxes of the same shapes, and DINOv2's features if `old` has them."""
        sizes = [np.r_[each.size_px, each.size_m or 0, each.sides.ravel()] for each in (self, old)]
        is_alike = self.sides.shape == old.sides.shape and np.allclose(sizes[0], sizes[1])
        return is_alike and bool(self.semantics.any() or not old.semantics.any())

    def with_added(self, added: NDArray[Any]) -> "Exemplar":
        more: dict[str, Any] = {
            key: np.concatenate([getattr(self, key), added[key][-MOST_ADDED:]])
            for key in ("features", "sides", "semantics", "colours")
        }
        return replace(self, **more) if len(added) else self


@dataclass(frozen=True, eq=False)
class Examples:
    exemplars: tuple[Exemplar, ...]
    fixed_points: NDArray[Any]
    corrections: NDArray[Any] = field(default_factory=lambda: np.zeros(0, CORRECTION))
    added_exemplars: NDArray[Any] = field(default_factory=lambda: np.zeros(0, ADDED_EXEMPLAR))
    ancestors: frozenset[bytes] = frozenset()
    """The `key` of each earlier state from which corrections led here. They are not stored."""

    @property
    def names(self) -> list[str]:
        return [exemplar.name for exemplar in self.exemplars]

    @property
    def key(self) -> bytes:
        """Tells these boxes and corrections from others."""
        return hashlib.sha256(self.fixed_points.tobytes()).digest()

    def supersedes(self, old: "Examples") -> bool:
        """Whether these have `old`'s boxes, and each of its corrections that was not taken back.

        Features are not compared, since their last digits vary with the hardware.
        """
        if self.names != old.names or not all(
            map(Exemplar.supersedes, self.exemplars, old.exemplars)
        ):
            return False
        if old.key in self.ancestors:
            return True
        near = KDTree(self.fixed_points["centre"]).query_ball_point(
            old.fixed_points["centre"], _SAME_PLACE
        )
        own, olds = (each.fixed_points[["image", "class_id", "is_example"]] for each in (self, old))
        return all((own[some] == point).any() for some, point in zip(near, olds, strict=True))

    def to_bytes(self) -> bytes:
        """A NumPy archive without pickles. The same examples give the same bytes."""
        facts = [
            {key: getattr(each, key) for key in ("name", "size_px", "size_m", "enlargement")}
            for each in self.exemplars
        ]
        header = json.dumps({"format_version": FORMAT_VERSION, "exemplars": facts})
        arrays: dict[str, Any] = {
            f"{key}-{at}": getattr(each, key)
            for at, each in enumerate(self.exemplars)
            for key in _ARRAYS
        }
        for table, (key, columns) in _TABLES.items():
            arrays[key] = getattr(self, table).view(_as_stored(columns))
        archive = io.BytesIO()
        np.savez(archive, header=np.array(header), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> "Examples":
        try:
            archive = np.load(io.BytesIO(content), allow_pickle=False)
            header = json.loads(str(archive["header"]))
            if header["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{source}: written by a later release; upgrade scalecount")
            if header["format_version"] == 1:
                archive = from_version_1(archive, len(header["exemplars"]))
            exemplars = tuple(
                Exemplar(**facts, **{key: archive[f"{key}-{at}"] for key in _ARRAYS})
                for at, facts in enumerate(header["exemplars"])
            )
            tables = {
                table: archive[key].astype(_as_stored(columns), casting="no").view(columns)
                for table, (key, columns) in _TABLES.items()
            }
            examples = cls(exemplars, **tables)
            if examples._is_sound():
                return examples
        except (BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError):
            pass
        raise ModelError(f"{source}: damaged; give the examples again, and save them anew")

    def _is_sound(self) -> bool:
        for each in self.exemplars:
            for key, shape in _shapes(max(1, each.sides.size // 2)).items():
                if (getattr(each, key).shape, getattr(each, key).dtype) != (shape, np.float32):
                    return False
            if not (isinstance(each.name, str) and 0 < each.size_px < math.inf):
                return False
            if not 1 <= each.enlargement < math.inf:
                return False
        return bool(self.exemplars)
