"""Records that wait on disk until a file's header can be written."""

import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_IN_MEMORY_BYTES = 2**18


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # A full disk was reported when it was written to.
        file.close()


def nameless_file(owner: object, near: Path | None) -> IO[bytes]:
    """A file that goes when its owner does, or when the process is killed.

    It lies on the disk of the output `near`, since the system's temporary folder may be memory.
    """
    folder = next(str(each) for each in near.absolute().parents if each.exists()) if near else None
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
    weakref.finalize(owner, _discard, file)
    return file


class Spool:
    """Whatever JSON can hold. It is filled first, and can then be read any number of times."""

    def __init__(self, near: Path | None = None) -> None:
        self._file, self._length = nameless_file(self, near), 0

    def append(self, record: Any) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._length += 1

    def extend(self, records: Iterable[Any]) -> None:
        for record in records:
            self.append(record)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return map(json.loads, self._file)
