"""Finished parts of a long count, kept in the user's cache so that the same command resumes."""

import hashlib
import os
import sqlite3
import time
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from scalecount import __version__
from scalecount.errors import ScalecountWarning
from scalecount.versions import version_of

SAVE_SECONDS = 2.0
"""How much work a kill can lose. A job that is over sooner never touches the disk."""


def fingerprint(*paths: Path) -> list[object]:
    """Changes when one of the files does."""
    return [(str(path.resolve()), version_of(path)) for path in paths]


def digest_of(thing: object) -> str:
    return hashlib.sha256(ascii(thing).encode()).hexdigest()[:32]


def _cache_folder() -> Path:
    """Without a home folder, this is one that cannot be made, and so nothing is kept."""
    with suppress(RuntimeError):
        if (folder := user_cache_path("scalecount")).is_absolute():
            return folder
    return Path(os.devnull, "scalecount")


class Journal:
    def __init__(self, job: object) -> None:
        """`job` tells this command from others, by its `repr`."""
        self._path = _cache_folder() / f"{digest_of((__version__, job))}.sqlite"
        self._pending: dict[str, bytes] = {}
        self._saved_at = time.monotonic()
        self._usable = True
        self.resumed = os.path.exists(self._path)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path)
        database.execute("CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, peaks BLOB)")
        return database

    def get(self, name: str) -> bytes | None:
        if self.resumed:
            with suppress(OSError, sqlite3.Error), closing(self._connect()) as database:
                for (peaks,) in database.execute("SELECT peaks FROM parts WHERE name = ?", [name]):
                    return bytes(peaks)
        return None

    def put(self, name: str, rows: bytes) -> None:
        if self._usable:
            self._pending[name] = rows
            if time.monotonic() - self._saved_at > SAVE_SECONDS:
                self._save()

    def _save(self) -> None:
        try:
            with closing(self._connect()) as database, database:
                database.executemany("REPLACE INTO parts VALUES (?, ?)", self._pending.items())
        except (OSError, sqlite3.Error):
            self._usable = False
            message = f"{self._path.parent}: cannot be written, so this job could not be resumed"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        self._pending.clear()
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def page(self, subject: object) -> "Page":
        """The tile cache of one image or frame, which `subject` tells from others by its `repr`."""
        return Page(self, digest_of(subject))


class Page(NamedTuple):
    journal: Journal
    subject: str

    def get(self, key: str) -> bytes | None:
        return self.journal.get(f"{self.subject} {key}")

    def put(self, key: str, rows: bytes) -> None:
        self.journal.put(f"{self.subject} {key}", rows)
