"""Cutting an image into horizontal bands whose objects are of about one scale (§5.2.1)."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scalecount.labels.labelled import LabelledImage

COMPONENTS = 5
OBJECTS_PER_COMPONENT = 3
"""Images with few objects get fewer components, since a Gaussian needs this many to fit."""


@dataclass(frozen=True, eq=False)
class Patch:
    """Rows `top` to `bottom` of an image whose objects all have boxes."""

    image: LabelledImage
    top: int
    bottom: int

    @property
    def members(self) -> NDArray[np.bool_]:
        heights = self.image.points[:, 1]
        return (self.top <= heights) & (heights <= self.bottom)

    @property
    def scales(self) -> NDArray[np.float64]:
        """The areas of its objects' boxes."""
        return self.image.extents[self.members].prod(axis=1)


def bands(image: LabelledImage, seed: int) -> list[Patch]:
    """One for each component of a Gaussian mixture over scale and height. They may overlap."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if not len(image.points):
        return []
    scales, heights = image.extents.prod(axis=1), image.points[:, 1]
    owners = np.zeros(len(scales), np.intp)
    if (components := min(COMPONENTS, len(scales) // OBJECTS_PER_COMPONENT)) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture = GaussianMixture(components, init_params="k-means++", random_state=seed)
            owners = mixture.fit_predict(np.c_[scales / scales.max(), heights / image.size[1]])
    tops, bottoms = (
        (heights + sign * image.extents[:, 1] / 2).clip(0, image.size[1]) for sign in (-1, 1)
    )
    rows = {
        (math.floor(tops[owners == each].min()), math.ceil(bottoms[owners == each].max()))
        for each in np.unique(owners)
    }
    return [Patch(image, top, bottom) for top, bottom in sorted(rows)]


def is_usable(patch: Patch, min_height: int, max_spread: float) -> bool:
    """`max_spread` is the most that the scales' standard deviation may be, over their mean."""
    tall = patch.bottom - patch.top >= max(1, min_height)
    return tall and bool(patch.scales.std() <= max_spread * patch.scales.mean())
