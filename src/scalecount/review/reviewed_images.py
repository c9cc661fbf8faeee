"""Several images' labels, with the zones that they share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scalecount.counting.zones import Zone
from scalecount.errors import ScalecountError
from scalecount.georeference import Georeference
from scalecount.images.opening import open_georeference
from scalecount.review.drawn_zones import DrawnZones, carried, with_part
from scalecount.review.label_store import LabelStore
from scalecount.review.results import Reviewed
from scalecount.review.workspace import Workspace
from scalecount.survey.layout import Layout


class ReviewedImages:
    """Images that are tallied together. A drawn zone lies on each image that shows its ground."""

    def __init__(
        self, workspace: Workspace, labels: LabelStore, names: Sequence[str], layout: Layout
    ) -> None:
        self.names, self._workspace, self._labels, self._layout = names, workspace, labels, layout
        self._drawn, self._carried = DrawnZones(), defaultdict[str, dict[str, Zone]](dict)
        with_zones = []
        for name in names:
            with suppress(ScalecountError, OSError):  # `open` gives the cause.
                if labels.row(name)["zones"]:
                    self._drawn.add(name, labels.read(name).zones, self._place(name))
                    with_zones.append(name)
        by_path = {str(workspace.root / name): name for name in names}
        for name in with_zones:
            with suppress(ScalecountError, OSError):
                self._carry(name, by_path)

    def _place(self, name: str) -> Georeference | None:
        path = self._workspace.root / name
        return open_georeference(path) or self._layout.places.get(path)

    def _carry(self, name: str, by_path: Mapping[str, str]) -> None:
        path = self._workspace.root / name
        if not (overlaps := self._layout.overlaps.get((str(path), None))):
            return
        zones = self.open(name, alone=True).drawn_zones
        for (other_path, _), overlap in overlaps.items():
            if other := by_path.get(str(other_path)):
                ends = (path, self._place(name)), (Path(str(other_path)), self._place(other))
                for title, zone in zones.items():
                    if part := carried(zone, overlap.matrix, *ends):
                        self._carried[other] = with_part(self._carried[other], title, part)

    def open(self, name: str, alone: bool = False) -> Reviewed:
        saved, place = self._labels.read(name), self._layout.places.get(self._workspace.root / name)
        from_others = {} if alone else self._carried.get(name, {})
        return Reviewed(self._workspace, name, saved, self._drawn, place, from_others)
