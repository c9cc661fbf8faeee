"""Writing a file or folder so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scalecount.errors import OutputError


def check_writable(folder: Path) -> None:
    """For long jobs, which should fail before their work rather than after it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise OutputError(f"{folder}: cannot be written: {existing} is not a writable folder")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes the new or empty `folder` if the block succeeds."""
    scratch = folder.resolve().with_name(f".{uuid.uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if folder.exists():
            folder.resolve().rmdir()
        scratch.rename(folder.resolve())
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
