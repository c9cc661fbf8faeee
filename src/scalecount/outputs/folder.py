"""A folder of outputs that appears whole, and replaces only an untouched one of its kind."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from scalecount.errors import UsageError
from scalecount.written import content_digest

_DIGESTS = ".sha256"
"""The file that lists what was written, in the format of `sha256sum`."""
_UNLISTED = (_DIGESTS, ".DS_Store", "Thumbs.db", "labels.cache")
"""Nobody's work: file managers and Ultralytics leave these."""


def _files(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path for path in paths if path.name not in _UNLISTED)


def _digests(folder: Path) -> bytes:
    lines = (
        f"{content_digest(file).hex() if file.is_file() else ''}  "
        f"{file.relative_to(folder).as_posix()}\n"
        for file in _files(folder)
    )
    return os.fsencode("".join(lines))


class OutputFolder:
    """Its files gather in a hidden folder beside it, until `finish` or `discard`."""

    def __init__(self, path: Path) -> None:
        self.path, self._real = path, Path(os.path.realpath(path))
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def refuse_inputs(self, files: Iterable[Path]) -> None:
        for file in files:
            if Path(os.path.realpath(file)).is_relative_to(self._real):
                raise UsageError(f"{self.path}: holds the input {file.name}; choose another name")

    def _refuse_others_work(self) -> None:
        if not self._real.exists():
            return
        if (listed := self._real / _DIGESTS).is_file():
            is_free = listed.read_bytes() == _digests(self._real)
        else:
            is_free = self._real.is_dir() and not any(self._real.iterdir())
        if not is_free:
            raise UsageError(
                f"{self.path}: is in the way, and is not as scalecount wrote it, or is of a live "
                "source; move it, or choose another name"
            )

    def _new(self) -> Path:
        if not self._scratch:
            self._refuse_others_work()
            self._real.parent.mkdir(parents=True, exist_ok=True)
            self._scratch = tempfile.TemporaryDirectory(prefix=".", dir=self._real.parent)
            Path(self._scratch.name, "new").mkdir()
        return Path(self._scratch.name, "new")

    def file(self, folder: str, name: str) -> Path:
        """Where to write a file of one of its subfolders."""
        (parent := self._new() / folder).mkdir(exist_ok=True)
        return parent / name

    def finish(self, replaceable: bool = True) -> None:
        """Later runs leave one that is not `replaceable`, because it could not be made again."""
        new = self._new()
        if replaceable:
            (new / _DIGESTS).write_bytes(_digests(new))
        self._refuse_others_work()
        old = new.with_name("old")
        try:
            if self._real.exists():
                self._real.rename(old)
            new.rename(self._real)
        finally:
            if old.exists() and new.exists():
                old.rename(self._real)
        self.discard()

    def discard(self) -> None:
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None
