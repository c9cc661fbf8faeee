"""A plan of a site: the outline of each picture, and a dot for each thing."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scalecount.tally import Tally

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PICTURES, _MOST_NAMED, _MOST_DOTS, _MOST_PLANES = 5000, 40, 50_000, 4


class SitePlan:
    """Pictures that were not joined lie on planes of their own. The fullest few are drawn."""

    def __init__(self) -> None:
        self._planes: dict[object, list[tuple[str, Any, Any]]] = defaultdict(list)
        self._pictures = self._dots = 0

    def add(self, tally: Tally) -> None:
        footprint, own = tally.view.footprint, tally.once
        if not footprint or tally.view.in_sequence or self._pictures == _MOST_PICTURES:
            return
        points = own.detections.points[: _MOST_DOTS - self._dots] / tally.shape[::-1]
        origin, right, _, down = footprint.corners
        dots = origin + points @ np.array([right - origin, down - origin])
        name = Path(tally.input or "").name + (f", page {tally.page}" if tally.page else "")
        self._planes[footprint.plane].append((name, footprint.corners, dots))
        self._pictures, self._dots = self._pictures + 1, self._dots + len(dots)

    def figure(self) -> "Figure | None":
        """None unless some pictures lie on one plane."""
        from matplotlib.collections import PolyCollection
        from matplotlib.figure import Figure

        fullest = sorted(self._planes.items(), key=lambda each: -len(each[1]))[:_MOST_PLANES]
        if not (planes := [each for each in fullest if len(each[1]) > 1]):
            return None
        figure = Figure(figsize=(10, 6 if len(planes) == 1 else 4), layout="constrained")
        for at, (plane, pictures) in enumerate(planes, 1):
            axes = figure.add_subplot(1, len(planes), at, aspect="equal")
            names, corners, dots = zip(*pictures, strict=True)
            axes.add_collection(PolyCollection(corners, fc="#14457f14", ec="#14457f", lw=0.7))
            if self._dots < _MOST_DOTS:
                axes.plot(*np.concatenate(dots).T, ".", color="#d9480f", markersize=3)
            for name, ring in zip(names, corners, strict=True) if len(names) <= _MOST_NAMED else ():
                name = name.encode(errors="replace").decode()
                x, y = ring.mean(axis=0)
                axes.text(x, y, name, size=7, ha="center", parse_math=False)
            axes.autoscale()
            axes.ticklabel_format(useOffset=False, style="plain")
            if isinstance(plane, str):
                axes.set_title(plane[:60], size=9, parse_math=False)
                axes.tick_params(labelsize=7)
            else:
                axes.set_axis_off()
        return figure
