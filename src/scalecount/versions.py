"""Telling that a file has changed, for caches."""

from pathlib import Path

Version = tuple[int, ...]


def version_of(path: Path) -> Version:
    """Empty if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
