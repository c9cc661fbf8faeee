"""Boxes for labels that are bare points."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from scalecount.counter import Counter
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import box_sides, object_sizes


def with_boxes(image: LabelledImage, counter: Counter | None = None) -> LabelledImage:
    """Squares where boxes are missing: as large as the model's nearest object, else by spacing."""
    sizes = object_sizes(image)
    if counter and np.isnan(image.extents).any():
        found = counter.count(image.path)
        if found.count and np.isfinite(found.sizes).all():
            sizes = found.sizes[KDTree(found.points).query(image.points)[1]]
    return replace(image, extents=box_sides(image, sizes))
