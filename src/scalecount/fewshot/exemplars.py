"""All that a counter from examples has been told, and the file that keeps it."""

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

from scalecount.errors import ModelError
from scalecount.fewshot.pooling import (
    EMBEDDED,
    FEATURES,
    GROUP_WIDTH,
    GROUPS,
    POOLS,
    SEMANTIC,
    Floats,
)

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
        ("semantic", "<f2", SEMANTIC),
        ("logit", "<f4"),  # before any correction
        ("is_object", "?"),
    ]
)
"""A candidate that a correction has judged, which bears on its look-alikes in every image."""
EXTRA = np.dtype(
    [
        ("image", "S32"),
        ("centre", "<f8", 2),
        ("name", "<i4"),
        ("features", "<f4", (POOLS, FEATURES)),
        ("sides", "<f4", 2),
        ("semantics", "<f4", SEMANTIC),
    ]
)
"""One more example: an added point where the network saw no candidate, or a clear find."""
MOST_EXTRAS = 24


def _shapes(boxes: int) -> dict[str, tuple[int, ...]]:
    """Of an exemplar's arrays."""
    return {
        "features": (boxes, POOLS, FEATURES),
        "sides": (boxes, 2),
        "semantics": (boxes, SEMANTIC),
        "mean": (GROUPS, GROUP_WIDTH),
        "whitening": (GROUPS, GROUP_WIDTH, GROUP_WIDTH),
        "semantic_mean": (SEMANTIC,),
    }


_ARRAYS = tuple(_shapes(1))
_TABLES = {"pins": PIN, "lessons": LESSON, "extras": EXTRA}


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
    mean: Floats
    whitening: Floats
    semantic_mean: Floats
    """These three describe the image around the boxes."""
    size_px: float
    """The side of a square with the boxes' usual area, in their image."""
    size_m: float | None

    @cached_property
    def key(self) -> bytes:
        """Tells it from other exemplars."""
        arrays = b"".join(getattr(self, name).tobytes() for name in _ARRAYS)
        return hashlib.sha256(arrays).digest()

    @property
    def elongation(self) -> float:
        """A box's longer side, over the side of a square with its area."""
        return float(np.exp(np.abs(np.diff(np.log(self.sides))).mean() / 2))

    def with_extras(self, extras: NDArray[Any]) -> "Exemplar":
        more: dict[str, Any] = {
            key: np.concatenate([getattr(self, key), extras[key][-MOST_EXTRAS:]])
            for key in ("features", "sides", "semantics")
        }
        return replace(self, **more) if len(extras) else self


@dataclass(frozen=True, eq=False)
class Examples:
    exemplars: tuple[Exemplar, ...]
    pins: NDArray[Any]
    lessons: NDArray[Any] = field(default_factory=lambda: np.zeros(0, LESSON))
    extras: NDArray[Any] = field(default_factory=lambda: np.zeros(0, EXTRA))

    @property
    def names(self) -> list[str]:
        return [exemplar.name for exemplar in self.exemplars]

    def to_bytes(self) -> bytes:
        """A NumPy archive without pickles. The same examples give the same bytes."""
        facts = [
            {key: getattr(each, key) for key in ("name", "size_px", "size_m")}
            for each in self.exemplars
        ]
        header = json.dumps({"format_version": FORMAT_VERSION, "exemplars": facts})
        arrays: dict[str, Any] = {
            f"{key}-{at}": getattr(each, key)
            for at, each in enumerate(self.exemplars)
            for key in _ARRAYS
        }
        arrays |= {key: getattr(self, key) for key in _TABLES}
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
            exemplars = tuple(
                Exemplar(**facts, **{key: archive[f"{key}-{at}"] for key in _ARRAYS})
                for at, facts in enumerate(header["exemplars"])
            )
            examples = cls(exemplars, **{key: archive[key] for key in _TABLES})
            if examples._is_sound():
                return examples
        except (BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError):
            pass
        raise ModelError(f"{source}: damaged; make the model from its examples again")

    def _is_sound(self) -> bool:
        for each in self.exemplars:
            for key, shape in _shapes(max(1, each.sides.size // 2)).items():
                if (getattr(each, key).shape, getattr(each, key).dtype) != (shape, np.float32):
                    return False
            if not (isinstance(each.name, str) and 0 < each.size_px < math.inf):
                return False
        tables = (getattr(self, key).dtype == dtype for key, dtype in _TABLES.items())
        return bool(self.exemplars) and all(tables)
