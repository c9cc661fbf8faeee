"""Writing a file so that it is either whole or untouched."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scalecount.errors import OutputError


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
