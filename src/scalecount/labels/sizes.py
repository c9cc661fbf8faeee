"""Object sizes for labels that have none."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.labels.labelled import LabelledImage

PEERS = 24
ROW_STRETCH = 4.0
LONE_OBJECT_SHARE = 1 / 16


def object_sizes(labels: LabelledImage) -> NDArray[np.float64]:
    """(N,) sizes in pixels: a box's longer side, or an estimate from the spacing of points.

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
