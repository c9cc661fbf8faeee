"""Telling the pictures and videos that scalecount wrote from a user's own."""

import os
from pathlib import Path

SIGNATURE = "Drawn by scalecount"
"""In the metadata of each, which every format keeps near the start or the end of the file."""
_NEAR = 2**14


def is_ours(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_NEAR)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _NEAR))
            return SIGNATURE.encode() in start + file.read()
    except OSError:
        return False
