"""Object sizes: for labels that have none, and tallied over a dataset."""

import math
from collections import Counter
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.labels.labelled import LabelledImage

PEERS = 24
ROW_STRETCH = 4.0
LONE_OBJECT_SHARE = 1 / 16

SIZE_BINS, COUNT_BINS = 24, 8
SIZE_EDGES = 2 ** (np.arange(SIZE_BINS + 1) / 2)
"""Half octaves, from 1 to 4,096 px."""

_KNOWN_SIZES: WeakKeyDictionary[LabelledImage, NDArray[np.float64]] = WeakKeyDictionary()


def object_sizes(labels: LabelledImage) -> NDArray[np.float64]:
    """(N,) sizes in pixels, worked out once for each image. The array is read-only."""
    if labels not in _KNOWN_SIZES:
        _KNOWN_SIZES[labels] = sizes = _estimated_sizes(labels)
        sizes.flags.writeable = False
    return _KNOWN_SIZES[labels]


def box_sides(labels: LabelledImage, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """(N, 2) sides of the boxes, with squares of these `sizes` for bare points."""
    return np.where(np.isnan(labels.extents), sizes[:, None], labels.extents)


def _estimated_sizes(labels: LabelledImage) -> NDArray[np.float64]:
    """A box's longer side, or an estimate from the spacing of points.

    An object's own gap to its neighbour says little, since it may stand alone. Its peers at
    the same height in the picture are about as large as it is, and the closest of them
    nearly touch, so a low quantile of their gaps follows perspective and ignores loners.
    """
    sizes: NDArray[np.float64] = labels.extents.max(axis=1)
    unknown = np.isnan(sizes)
    if not unknown.all():
        return np.where(unknown, np.nanmedian(sizes), sizes)
    points, shorter_side = labels.points, min(labels.size)
    if len(points) < 4:
        return np.full(len(points), shorter_side * LONE_OBJECT_SHARE)
    gaps = KDTree(points).query(points, k=2)[0][:, 1]
    stretched = points * (1, ROW_STRETCH)
    peers = KDTree(stretched).query(stretched, k=min(PEERS, len(points) // 2))[1]
    estimate: NDArray[np.float64] = np.quantile(gaps[peers], 0.3, axis=1)
    return estimate.clip(2, max(2, shorter_side / 6))


def size_bins(sizes: NDArray[np.float64]) -> NDArray[np.intp]:
    return SIZE_EDGES[1:-1].searchsorted(sizes, "right")


def size_histogram(images: Iterable[LabelledImage]) -> dict[str, int]:
    """Objects by "size bin,count bin". The second is the power of four of their image's count."""
    tally: Counter[tuple[int, int]] = Counter()
    for image in images:
        crowding = min(int(math.log2(max(1, len(image.points))) / 2), COUNT_BINS - 1)
        tally.update((size, crowding) for size in size_bins(object_sizes(image)).tolist())
    return {f"{size},{crowding}": count for (size, crowding), count in sorted(tally.items())}
