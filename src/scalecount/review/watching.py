"""Which images have changed, come or gone, so that an open page can follow the folder."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scalecount.labels.saved import saved_path
from scalecount.versions import Version, version_of

Versions = tuple[Version, Version]
_REST = 20
"""After a look at the folder, so many times as long passes before the next."""


def versions_of(image: Path) -> Versions:
    return version_of(image), version_of(saved_path(image))


class News(NamedTuple):
    cursor: int
    changed: list[str]
    listing: int
    """Changes when an image comes or goes."""


class FolderWatch:
    def __init__(self, root: Path, list_images: Callable[[], list[str]]) -> None:
        self._root, self._list_images = root, list_images
        self._lock, self._looking = threading.Lock(), threading.Lock()
        # From the clock, so that a cursor of an earlier server lies before all of this one's.
        self._cursor = self._listing = time.time_ns() // 1000
        self._touched: dict[str, int] = {}
        self._seen: dict[str, Versions] = {}
        self._next_look = 0.0

    def touch(self, image: str) -> None:
        with self._lock:
            self._cursor += 1
            self._touched[image] = self._cursor

    def since(self, cursor: int | None) -> News:
        with self._looking:
            if (started := time.monotonic()) >= self._next_look:
                self._look()
                self._next_look = started + _REST * (time.monotonic() - started)
        with self._lock:
            after = self._cursor if cursor is None else cursor
            changed = [image for image, tick in self._touched.items() if tick > after]
            return News(self._cursor, changed, self._listing)

    def _look(self) -> None:
        seen = {name: versions_of(self._root / name) for name in self._list_images()}
        self._listing += seen.keys() != self._seen.keys()
        for name, versions in seen.items():
            if self._seen.get(name, versions) != versions:
                self.touch(name)
        self._seen = seen
