"""Knowing the files that scalecount wrote, and that nobody has changed since, by their digests.

The digests are kept in the user's state folder, so a file is still known after it was moved or
copied. Without that record, every file is taken for the user's own, and none is replaced.
"""

import hashlib
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from platformdirs import user_state_path

_RECORD = "written-1.sqlite"
"""The number is the format's version."""
_UNUSABLE = (OSError, RuntimeError, sqlite3.Error)


def content_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _record() -> closing[sqlite3.Connection]:
    if not (folder := user_state_path("scalecount")).is_absolute():
        raise OSError("there is no home folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(folder / _RECORD, isolation_level=None)
    database.executescript(
        "PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS files (size, digest, PRIMARY KEY (size, digest)) WITHOUT ROWID"
    )
    return closing(database)


def remember_written(path: Path) -> None:
    """Note what the file holds now as scalecount's own work."""
    with suppress(*_UNUSABLE), _record() as record:
        entry = os.path.getsize(path), content_digest(path)
        record.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", entry)


def is_as_written(path: Path) -> bool:
    """Whether scalecount wrote exactly this content. Only a file of a known size is read."""
    with suppress(*_UNUSABLE), _record() as record:
        # Changes that wait in a GeoPackage's log are another program's.
        if os.path.isfile(log := f"{path}-wal") and os.path.getsize(log):
            return False
        known = record.execute("SELECT digest FROM files WHERE size = ?", [os.path.getsize(path)])
        digests = known.fetchall()
        return bool(digests) and (content_digest(path),) in digests
    return False
