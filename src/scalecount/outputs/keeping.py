"""Making way for an output, without losing a file that holds somebody's work."""

import filecmp
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from scalecount.atomic import replacing
from scalecount.errors import ScalecountWarning
from scalecount.images.sidecars import sidecars
from scalecount.written import is_as_written, remember_written

_COMPANIONS = ("-wal", "-shm", "-journal", ".ovr", ".aux.xml", ".msk")
"""Endings of the files that SQLite and GDAL keep for a file, and would apply to its successor."""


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


def _holds_others_work(old: Path, new: Path) -> bool:
    """Whether anything would be lost if `new` replaced `old`."""
    if not old.exists() or not old.stat().st_size or is_as_written(old):
        return False
    return os.path.exists(f"{old}-wal") or not filecmp.cmp(old, new, shallow=False)


def _make_way(path: Path, new: Path) -> None:
    real = Path(os.path.realpath(path)) if path.is_symlink() else path
    if _holds_others_work(real, new):
        shutil.copymode(real, new)
        cause = "is not as scalecount wrote it, or is of a live source"
        message = f"{path}: {cause}, so it is kept as {_keep(real)}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    for stale in {f"{name}{ending}" for name in (path, real) for ending in _COMPANIONS}:
        if os.path.isfile(stale):
            os.unlink(stale)


@contextmanager
def writing_output(path: Path, replaceable: bool = True) -> Iterator[Path]:
    """As `replacing`, but a file that somebody else wrote or changed is kept under another name.

    So is, by later runs, one that is not `replaceable`, because it could not be made again.
    """
    with replacing(path) as scratch:
        yield scratch
        if replaceable:
            remember_written(scratch)
        _make_way(path, scratch)
