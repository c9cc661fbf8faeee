"""Signs, in the peaks of one image, that its count may be far off."""

import numpy as np

from scalecount.counting.card import Card
from scalecount.counting.decoders.peaks import Peaks
from scalecount.counting.decoders.pyramid.constants import PyramidConstants


def doubts_about(
    peaks: Peaks, clutter: Peaks, card: Card, constants: PyramidConstants
) -> tuple[str, ...]:
    """`peaks` were counted, and `clutter` was dropped. Each sign is a share of the counted mass."""
    mass, name, doubts = peaks["mass"], card.object, []
    # One stray peak in an empty scene is not a large share of anything.
    total = mass.sum() + 1
    smallest = constants.smallest_clear_size * card.object_size_px
    if mass[peaks["size"] < smallest].sum() > constants.most_tiny * total:
        doubts.append(
            f"Many of the {name} are under {smallest:.0f} px, too small to tell apart, so there "
            "may be far more; use a sharper image if there is one."
        )
    elif peaks["variance"].sum() > constants.most_variance * total:
        doubts.append(
            f"The {name} are too blurred, packed or unusual to be seen one by one, so the count "
            "is rough; check a part of the overlay."
        )
    if np.abs(peaks["drift"]).sum() > constants.most_drift * total:
        doubts.append(
            f"The zooms disagree about the {name}; look at the overlay, and give the object size "
            "if you know it."
        )
    if mass[mass < constants.clear_peak].sum() > constants.most_faint * total:
        doubts.append(
            f"Much of the count rests on faint traces, so these may not be {name} as the model "
            "knows them; look at the overlay, or count from a few example boxes."
        )
    clear_clutter = clutter["mass"][clutter["mass"] > constants.clear_peak]
    if clear_clutter.sum() > constants.most_clutter * total:
        doubts.append(
            f"Many things look like {name} but differ in size from those that were counted; "
            "give the object size or the resolution."
        )
    return tuple(doubts)
