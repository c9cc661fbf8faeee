"""Writing a file or folder so that it is either whole or untouched."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scalecount.errors import OutputError


def cannot_write(path: Path, error: OSError) -> OutputError:
    return OutputError(f"{path}: cannot be written: {error.strerror or error}")


def check_writable(folder: Path) -> None:
    """For long jobs, which should fail before their work rather than after it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise OutputError(f"{folder}: cannot be written: {existing} is not a writable folder")


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM run `finally` blocks, as Ctrl-C does, unless the program handles it itself."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _copy_permissions(old: Path, new: Path) -> None:
    """As far as the file system and the user's rights allow."""
    with suppress(OSError, AttributeError):  # Windows has no chown.
        os.chown(new, -1, old.stat().st_gid)
        os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copymode(old, new)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and move it into place if the block succeeds.

    The file keeps its permissions. If `path` is a symbolic link, its target is replaced.
    """
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is a folder" if target.is_dir() else "it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with unwinding_on_sigterm():
            try:
                yield scratch
                _copy_permissions(target, scratch)
                scratch.replace(target)
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes the new or empty `folder` if the block succeeds."""
    scratch = folder.resolve().with_name(f".{uuid.uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        with unwinding_on_sigterm():
            yield scratch
        if folder.exists():
            _copy_permissions(folder, scratch)
            folder.resolve().rmdir()
        scratch.rename(folder.resolve())
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
