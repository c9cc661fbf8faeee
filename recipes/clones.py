"""Reading a clone's history, which needs no work tree."""

import io
import subprocess
from pathlib import Path


def git(clone: Path, *words: str) -> bytes:
    return subprocess.check_output(["git", "-C", clone, *words])


def file_at(clone: Path, commit: str, path: str) -> io.BytesIO:
    return io.BytesIO(git(clone, "show", f"{commit}:{path}"))
