"""Finding image and video files in folders and by pattern."""

import glob
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scalecount.errors import InputError, ScalecountWarning
from scalecount.images.address import refuse_address
from scalecount.images.signature import is_ours

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .avif .heic .heif .bmp .gif .ppm .pgm "
    ".tif .tiff .jp2 .vrt .img".split()
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .3gp .3g2 .avi .mkv .webm .wmv .asf .flv .f4v .ogv .mxf .dav .dv .y4m "
    ".mpg .mpeg .m2v .vob .ts .mts .m2t .m2ts .h264 .264 .h265 .265 .hevc .mjpeg .mjpg".split()
)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_typescript(path: Path) -> bool:
    """Source code shares `.ts` with MPEG transport streams, but holds no zero bytes."""
    if path.suffix != ".ts" or not os.path.isfile(path):
        return False
    with suppress(OSError), path.open("rb") as file:
        return b"\0" not in file.read(1024)
    return False


def natural_order(path: Path) -> list[str]:
    """A sort key that puts `img2` before `img10`."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def files_under(folder: Path, follow_links: bool = True) -> list[Path]:
    """Every file below `folder`, in order, except hidden ones and what archivers leave."""

    def skipped(error: OSError) -> None:
        message = f"{error.filename}: cannot be read, so it is left out: {error.strerror}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)

    def walk() -> Iterator[Path]:
        visited = set()
        for parent, folders, names in os.walk(folder, onerror=skipped, followlinks=follow_links):
            if (real := os.path.realpath(parent)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            yield from (Path(parent, name) for name in names if not name.startswith("."))

    return sorted(walk(), key=lambda path: (natural_order(path), path))


def find_inputs(given: str) -> list[Path]:
    """The files that a file name, a folder or a pattern stands for.

    Searches pass over scalecount's own overlays, which would count everything twice.
    """
    refuse_address(given)
    path = Path(given)
    if os.path.isdir(path):
        found = files_under(path)
    elif not os.path.lexists(path) and re.search(r"[*?[]", given):
        matches = map(Path, glob.glob(os.path.expanduser(given), recursive=True))
        found = sorted(filter(Path.is_file, matches), key=natural_order)
    else:
        return [path]
    found = [file for file in found if file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES]
    found = [file for file in found if not is_ours(file) and not is_typescript(file)]
    if not found:
        raise InputError(f"{given}: no images or videos found")
    return found
