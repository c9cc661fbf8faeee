"""Signs, in the peaks of one image, that its count may be far off."""

import numpy as np

from scalecount.counting.card import Card
from scalecount.counting.decoders.peaks import Peaks
from scalecount.counting.decoders.pyramid.constants import PyramidConstants
from scalecount.counting.findings import Signs


def _counted_mass(peaks: Peaks) -> float:
    """One more than there is: a stray peak in an empty scene is not a large share of anything."""
    return float(peaks["mass"].sum()) + 1


def signs_in(peaks: Peaks, clutter: Peaks, constants: PyramidConstants) -> Signs:
    """`peaks` were counted, and `clutter` was dropped."""
    mass, dropped, total = peaks["mass"], clutter["mass"], _counted_mass(peaks)
    return Signs(
        drift=float(np.abs(peaks["drift"]).sum()) / total,
        faint=float(mass[mass < constants.clear_peak].sum()) / total,
        clutter=float(dropped[dropped > constants.clear_peak].sum()) / total,
    )


def doubts_about(
    peaks: Peaks, clutter: Peaks, card: Card, constants: PyramidConstants
) -> tuple[str, ...]:
    """A sentence for each sign that passes its limit."""
    mass, name, doubts = peaks["mass"], card.object, []
    total, signs = _counted_mass(peaks), signs_in(peaks, clutter, constants)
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
    if signs.drift > constants.most_drift:
        doubts.append(
            f"The zooms disagree about the {name}; look at the overlay, and give the object size "
            "if you know it."
        )
    if signs.faint > constants.most_faint:
        doubts.append(
            f"Much of the count rests on faint traces, so these may not be {name} as the model "
            "knows them; look at the overlay, or count from a few example boxes."
        )
    if signs.clutter > constants.most_clutter:
        doubts.append(
            f"Many things look like {name} but differ in size from those that were counted; "
            "give the object size or the resolution."
        )
    return tuple(doubts)
