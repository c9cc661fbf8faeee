"""All that a counter from examples has been told, and the file that keeps it."""

import hashlib
import io
import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.examples.pooling import (
    EMBEDDED,
    FEATURES,
    GROUP_WIDTH,
    GROUPS,
    POOLS,
    Floats,
)
from scalecount.errors import ModelError

FORMAT_VERSION = 1
EXAMPLES_FILE = "examples.npz"

PIN = np.dtype(
    [
        ("image", "S32"),  # the digest of its pixels
        ("centre", "<f8", 2),  # (x, y)
        ("size", "<f4"),  # the side of a square with the object's area
        ("name", "<i4"),  # the exemplar's place, or REMOVED
        ("is_example", "?"),
        ("silenced", "<f8", 3),  # (x, y, radius) of the candidates that it stands in for
    ]
)
"""An example or a correction, which holds on its own image whatever the network says."""
REMOVED = -1
LESSON = np.dtype(
    [
        ("image", "S32"),
        ("centre", "<f8", 2),
        ("name", "<i4"),
        ("descriptor", "<f2", EMBEDDED),
        ("logit", "<f4"),  # before any correction
        ("is_object", "?"),
    ]
)
"""A candidate that a correction has judged, which bears on its look-alikes in every image."""

_SHAPES = {
    "features": (POOLS, FEATURES),
    "sides": (2,),
    "mean": (GROUP_WIDTH,),
    "whitening": (GROUP_WIDTH, GROUP_WIDTH),
}
"""Of an exemplar's arrays, after their first axis."""


@dataclass(frozen=True, eq=False)
class Exemplar:
    """What the example boxes of one name have in common."""

    name: str
    features: Floats
    """(K, POOLS, FEATURES), pooled from each box."""
    sides: Floats
    """(K, 2) widths and heights of the boxes, as the network saw them."""
    mean: Floats
    whitening: Floats
    """These two describe the image around the boxes."""
    size_px: float
    """The side of a square with the boxes' usual area, in their image."""
    size_m: float | None
    own_logit: float = 0
    """How sure the network is of the examples themselves."""

    @cached_property
    def key(self) -> tuple[bytes, float]:
        """Tells it from other exemplars."""
        arrays = b"".join(getattr(self, name).tobytes() for name in _SHAPES)
        return hashlib.sha256(arrays).digest(), self.own_logit


@dataclass(frozen=True, eq=False)
class Examples:
    exemplars: tuple[Exemplar, ...]
    pins: NDArray[Any]
    lessons: NDArray[Any] = field(default_factory=lambda: np.zeros(0, LESSON))

    @property
    def names(self) -> list[str]:
        return [exemplar.name for exemplar in self.exemplars]

    def to_bytes(self) -> bytes:
        """A NumPy archive without pickles. The same examples give the same bytes."""
        facts = [
            {key: getattr(each, key) for key in ("name", "size_px", "size_m", "own_logit")}
            for each in self.exemplars
        ]
        header = json.dumps({"format_version": FORMAT_VERSION, "exemplars": facts})
        arrays: dict[str, Any] = {
            f"{key}-{at}": getattr(each, key)
            for at, each in enumerate(self.exemplars)
            for key in _SHAPES
        }
        archive = io.BytesIO()
        np.savez(archive, header=np.array(header), pins=self.pins, lessons=self.lessons, **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> "Examples":
        try:
            archive = np.load(io.BytesIO(content), allow_pickle=False)
            header = json.loads(str(archive["header"]))
            if header["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{source}: written by a later release; upgrade scalecount")
            exemplars = tuple(
                Exemplar(**facts, **{key: archive[f"{key}-{at}"] for key in _SHAPES})
                for at, facts in enumerate(header["exemplars"])
            )
            examples = cls(exemplars, archive["pins"], archive["lessons"])
            if examples._is_sound():
                return examples
        except (BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError):
            pass
        raise ModelError(f"{source}: damaged; make the model from its examples again")

    def _is_sound(self) -> bool:
        for each in self.exemplars:
            lengths = len(each.features), len(each.features), GROUPS, GROUPS
            for (key, shape), length in zip(_SHAPES.items(), lengths, strict=True):
                array = getattr(each, key)
                if not length or (array.shape, array.dtype) != ((length, *shape), np.float32):
                    return False
            if not (isinstance(each.name, str) and 0 < each.size_px < math.inf):
                return False
        return bool(self.exemplars) and (self.pins.dtype, self.lessons.dtype) == (PIN, LESSON)
