"""The command's tables, with what only a reviewed folder knows: states, models, zones' fields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from scalecount.outputs.features import GeoPackage
from scalecount.outputs.table import CountsTable, PointsTable, Row
from scalecount.tally import Tally

_OURS = {*CountsTable.COLUMNS, *PointsTable.COLUMNS, "state", "model", "size_px", "size_m"}
_OURS |= {"id", "fid", "geom", "area", "diameter", "length", "width"}
_OURS |= {"area_m2", "diameter_m", "length_m", "width_m"}


@dataclass
class ExportFacts:
    of_counts: dict[tuple[str, str], Row] = field(default_factory=dict)
    """The `state` and `model` of each image and object."""
    of_zones: dict[str, Row] = field(default_factory=dict)

    def add_zones(self, fields: Mapping[str, Row]) -> None:
        """A field that has the name of one of our columns gets `zone_` before it."""
        for name, row in fields.items():
            self.of_zones[name] = {f"zone_{k}" if k in _OURS else k: x for k, x in row.items()}

    def zone_types(self) -> dict[str, type]:
        kinds: dict[str, set[type]] = {}
        for row in self.of_zones.values():
            for key, value in row.items():
                kinds.setdefault(key, set()).add(type(value))
        return {
            key: int if some <= {int, bool} else float if some <= {int, float} else object
            for key, some in kinds.items()
        }

    def on_points(self, tally: Tally) -> Tally:
        """Each point gets its count's doubts and its zone's fields, as columns."""
        table, columns = tally.detections, dict(tally.detections.columns)
        if tally.doubts:
            doubts = np.array([" ".join(each.doubts) for each in tally.classes], object)
            columns["doubts"] = doubts[table.class_ids]
        rows = [self.of_zones.get(name, {}) for name in columns.get("zone", ())]
        for key in dict.fromkeys(key for row in rows for key in row):
            columns[key] = np.array([row.get(key) for row in rows], object)
        share = tally.share and self.on_points(tally.share)
        return replace(tally, detections=replace(table, columns=columns), share=share)


class ReviewedCounts(CountsTable):
    def __init__(self, path: Path, facts: ExportFacts) -> None:
        super().__init__(path)
        self._facts = facts

    def _add(self, columns: Iterable[str], rows: Iterable[Row]) -> None:
        for row in rows:
            more = self._facts.of_counts.get((row.get("input", ""), row.get("object", "")), {})
            more = more | self._facts.of_zones.get(row.get("zone", ""), {})
            super()._add([*columns, *more], [row | more])


class ReviewedGeoPackage(GeoPackage):
    def __init__(self, path: Path, facts: ExportFacts) -> None:
        super().__init__(path)
        self._facts = facts

    def _zone_rows(self) -> Iterator[Row]:
        return (row | self._facts.of_zones.get(row["zone"], {}) for row in super()._zone_rows())

    def _add(
        self,
        target: Path,
        layer: str,
        shapes: Any,
        rows: Sequence[Row],
        types: dict[str, Any],
        **options: Any,
    ) -> None:
        super()._add(target, layer, shapes, rows, types | self._facts.zone_types(), **options)
