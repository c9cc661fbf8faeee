"""Making way for an output, without losing a file that scalecount did not write."""

import os
import re
import shutil
import warnings
from itertools import count
from pathlib import Path

from scalecount.errors import ScalecountWarning
from scalecount.images.sidecars import sidecars
from scalecount.images.signature import is_ours
from scalecount.outputs.features import is_our_geopackage

_LATER_COLUMNS = rb"(,(frame|time|page|map_x|map_y|zone|per_hectare|covered|kind|count|low|high))*"
_OUR_BEGINNINGS = {
    ".csv": rb"input,(x,y,size,score,)?object" + _LATER_COLUMNS + rb"\r\n",
    ".json": rb'{"info": {"description": "Model-labelled by scalecount"}',
    ".geojson": rb'{\s*"type": ?"FeatureCollection",\s*"name": ?"points",.*?"features": ?\[\s*'
    rb'(\]|{[^}]*"input":[^\n]*"object":[^\n]*"score":[^\n]*"size_px":)',
    ".html": rb".*Counted by a model, with scalecount\.",
}
_COMPANIONS = ("-wal", "-shm", "-journal", ".ovr", ".aux.xml", ".msk")
"""Endings of the files that SQLite and GDAL keep for a file, and would apply to its successor."""


def _wrote(path: Path, suffix: str) -> bool:
    """Whether scalecount wrote this file, as an output with this suffix."""
    if suffix == ".gpkg":
        # Changes that wait in its log are another program's.
        log = Path(f"{path}-wal")
        return not (log.exists() and log.stat().st_size) and is_our_geopackage(path)
    if suffix not in _OUR_BEGINNINGS:
        return is_ours(path)
    with path.open("rb") as file:
        return bool(re.match(_OUR_BEGINNINGS[suffix], file.read(2**14), re.DOTALL))


def _keep(path: Path) -> Path:
    """Give the file, and those that belong to it, a name that is free."""
    marks = (".original" if number == 1 else f".original-{number}" for number in count(1))
    names = (path.with_stem(path.stem + mark) for mark in marks)
    kept = next(name for name in names if not os.path.lexists(name))
    # A world file or a CRS may also serve another file with the same stem.
    for shared in (file for file in sidecars(path) if file.stem == path.stem):
        shutil.copy2(shared, kept.with_suffix(shared.suffix))
    path.rename(kept)
    for ending in _COMPANIONS:
        if os.path.lexists(companion := f"{path}{ending}"):
            os.replace(companion, f"{kept}{ending}")
    return kept


def make_way(path: Path, new: Path) -> None:
    """Call this when `new` is whole, and is about to replace `path`."""
    real = Path(os.path.realpath(path)) if path.is_symlink() else path
    if real.exists() and real.stat().st_size and not _wrote(real, path.suffix.lower()):
        shutil.copymode(real, new)
        message = f"{path}: was not written by scalecount, so it is kept as {_keep(real)}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    for stale in {f"{name}{ending}" for name in (path, real) for ending in _COMPANIONS}:
        if os.path.isfile(stale):
            os.unlink(stale)
