"""Boxes for labels that are bare points."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from scalecount.counting.counter import Counter
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes


def with_boxes(image: LabelledImage, counter: Counter | None = None) -> LabelledImage:
    """Squares where boxes are missing: as large as the model's nearest object, else by spacing."""
    missing, sizes = np.isnan(image.extents), object_sizes(image)
    if counter and missing.any():
        found = counter.count(image.path)
        if found.count and np.isfinite(found.sizes).all():
            sizes = found.sizes[KDTree(found.points).query(image.points)[1]]
    return replace(image, extents=np.where(missing, sizes[:, None], image.extents))
