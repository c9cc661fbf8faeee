"""A file of zones, such as parcels, which is laid on every image of the folder."""

import shutil
import threading
import uuid
import warnings
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from shapely import Geometry, Polygon

from scalecount.counting.zone_reading import read_zones
from scalecount.counting.zones import Zone
from scalecount.errors import LabelError, ScalecountError, ZonesMissedError
from scalecount.images.source import Source
from scalecount.review.objects import ZoneSource
from scalecount.review.workspace import OWN_FILES, Workspace

_STARTS = {".gpkg": b"SQLite", ".shp": b"\0\0'\n", ".geojson": b"{", ".json": b"{", ".kml": b"<"}
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_POINTERS = (b"<ogrvrtdatasource", b"gdal_streamed_alg", b"<ogrwfsdatasource", b"wfs_capabilities")
"""GDAL goes by content, and would follow these to other files or hosts."""


class LoadedZones:
    def __init__(self, path: Path, field: str | None) -> None:
        with warnings.catch_warnings(record=True, action="always") as notes:
            self._zones, self._lock = read_zones(path, field), threading.Lock()
        self.notes = [str(note.message).replace(str(path), path.name) for note in notes or []]
        self.name, self.field, self.layer = path.name, field, self._zones.layer

    def on(self, ground: Source) -> tuple[Geometry | None, dict[str, Zone]]:
        """In the image's pixels, the ground to count (None for all), and the zones by name."""
        try:
            with self._lock:
                area, layout = self._zones.on(ground, "the image")
        except ZonesMissedError:
            return Polygon(), {}
        return area, dict(zip(layout.places, layout.zones, strict=True)) if layout else {}

    def fields_of(self, zones: set[str]) -> dict[str, dict[str, Any]]:
        """The file's own fields, for each of these zones. Values that differ in one are listed."""
        layer = self.layer
        blank = [""] * len(layer.geometries)
        # The field that names the zones is the one whose values they have.
        for field in [self.field or "name", "zone", *layer.fields, ""]:
            texts = layer.text(field.lower()) or blank
            names = [text or f"zone {at}" for at, text in enumerate(texts, 1)]
            if zones <= set(names):
                break
        found = defaultdict[str, dict[str, Any]](dict)
        for key, column in layer.fields.items():
            values = defaultdict[str, dict[Any, None]](dict)
            for name, value in zip(names, column.tolist(), strict=True):
                if value is not None and value == value:
                    values[name][value if isinstance(value, int | float) else str(value)] = None
            for name, (first, *others) in values.items():
                found[name][key] = "; ".join(map(str, [first, *others])) if others else first
        return found


@lru_cache(2)
def _loaded(path: Path, field: str | None) -> LoadedZones:
    return LoadedZones(path, field)


def folder_zones(workspace: Workspace) -> LoadedZones | None:
    source = workspace.objects.current.zone_file
    return _loaded(workspace.place(source.path), source.field) if source else None


def _main_file(paths: list[Path]) -> Path:
    main = [path for path in paths if path.suffix.lower() not in _SHAPEFILE_PARTS]
    if len(main) != 1 or main[0].suffix.lower() not in _STARTS:
        raise LabelError(
            "choose one GeoJSON, GeoPackage or KML file, or all the files of one Shapefile"
        )
    with main[0].open("rb") as file:
        start = file.read(2**16).lstrip(b"\xef\xbb\xbf \t\r\n")
    is_pointer = any(mark in start.lower() for mark in _POINTERS)
    if is_pointer or not start.startswith(_STARTS[main[0].suffix.lower()]):
        raise LabelError(f"{main[0]}: is not the kind of file that its name says")
    parts = {path.suffix.lower() for path in paths}
    if ".shp" in parts and not parts >= {".shx", ".dbf"}:
        raise LabelError(f"{main[0]}: choose its .shx, .dbf and .prj files along with it")
    return main[0]


def load_zones(workspace: Workspace, files: Mapping[str, BinaryIO], field: str | None) -> None:
    """Copy a zone file, or the parts of a Shapefile, into the folder, and use it."""
    folder = workspace.place(OWN_FILES, "zones", uuid.uuid4().hex[:12])
    folder.mkdir(parents=True)
    try:
        paths = [folder / (PureWindowsPath(name).name.lstrip(".") or "zones") for name in files]
        for path, file in zip(paths, files.values(), strict=True):
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
        main = _main_file(paths).relative_to(workspace.root).as_posix()
        use_zones(workspace, ZoneSource(path=main, field=field))
    except (ScalecountError, OSError, ValueError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise LabelError(str(error).replace(str(folder / "_")[:-1], "")) from error


def use_zones(workspace: Workspace, source: ZoneSource | None) -> None:
    if source:
        _loaded(workspace.place(source.path), source.field)
    with workspace.objects.changing() as known:
        known.zone_file = source
