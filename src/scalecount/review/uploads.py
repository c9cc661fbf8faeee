"""Images that are sent to the server: checking them, naming them, and taking them back."""

import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from scalecount.atomic import replacing
from scalecount.errors import InputError
from scalecount.images.finding import is_video
from scalecount.images.opening import is_raster, open_image
from scalecount.images.picture import MOST_PIXELS
from scalecount.images.signature import is_ours
from scalecount.images.source import Source, read_whole
from scalecount.labels.saved import file_digest, saved_path
from scalecount.review.decoded import DecodedImages, decoded_pixels, require_one_page, size_of
from scalecount.review.errors import (
    NotUploadedError,
)
from scalecount.review.workspace import MODELS, SERVED_SUFFIXES, Workspace

_MOST_NAME_BYTES = 220
"""File systems allow 255, and the labels' name is longer than the image's."""
_MOST_FOLDERS = 16
_BAND_PIXELS = 4_000_000
_naming = threading.Lock()


def _read_through(raster: Source) -> None:
    """A cloud-optimised GeoTIFF has its overviews first, so they read well when it is cut short."""
    read_whole(raster, 64 / max(raster.width, raster.height))
    rows = max(1, _BAND_PIXELS // raster.width)
    for top in range(0, raster.height, rows):
        bottom = min(top + rows, raster.height)
        raster.read((0, top, raster.width, bottom), (raster.width, bottom - top))


@contextmanager
def received(file: BinaryIO, name: str, decoded: DecodedImages) -> Iterator[Path]:
    """An upload, alone in a folder and with no suffix: only its content says what it is.

    There is room to decode it during the block.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            width, height = size_of(path)
            if width * height > MOST_PIXELS:
                limit = f"the limit of {MOST_PIXELS // 10**6} megapixels for an upload"
                raise InputError(f"{name}: larger than {limit}; put it in the served folder")
            require_one_page(path)
            if is_raster(path):
                _read_through(open_image(path))
            with decoded.room_for(decoded_pixels(path)):
                yield path
        except InputError as error:
            raise type(error)(str(error).replace(str(path), name)) from error


def _safe(name: str) -> str:
    """A name too long for a file loses its middle, since frame numbers come at the end."""
    kept = "".join(c for c in name if c.isprintable() and c not in ':*?"<>|').lstrip(". ").encode()
    if len(kept) > _MOST_NAME_BYTES:
        half = _MOST_NAME_BYTES // 2
        kept = kept[: half - 1] + b"~" + kept[-half:]
    return kept.decode(errors="ignore")


def add_upload(workspace: Workspace, file: BinaryIO, given_name: str, folder: str) -> str:
    """Copy an upload into `folder` of the served one, under a name that is not taken."""
    wanted = PureWindowsPath(given_name)
    folders = [safe for part in folder.replace("\\", "/").split("/") if (safe := _safe(part))]
    if is_video(Path(wanted.name)):
        raise InputError(f"{wanted.name}: is a video; copy it into the served folder yourself")
    if wanted.suffix.lower() not in SERVED_SUFFIXES:
        raise InputError(f"{wanted.name}: not the name of a picture or a GeoTIFF")
    if folders[:1] == [MODELS] or "__MACOSX" in folders or len(folders) > _MOST_FOLDERS:
        raise InputError(f"{wanted.name}: images in {folder} would not be shown")
    with received(file, wanted.name, workspace.decoded) as upload:
        if is_ours(upload):
            raise InputError(f"{wanted.name}: is a picture of a count, not a photo to count")
        open_image(upload)
        with _naming:
            stem = _safe(wanted.stem) or "image"
            marks = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
            paths = (workspace.place(*folders) / f"{stem}{mark}{wanted.suffix}" for mark in marks)
            path = next(p for p in paths if not any(map(os.path.lexists, (p, saved_path(p)))))
            with replacing(path) as scratch:
                shutil.copyfile(upload, scratch)
    name = path.relative_to(workspace.root).as_posix()
    workspace.preferences.note_upload(name, file_digest(path))
    return name


def require_upload(workspace: Workspace, name: str) -> Path:
    """The image, if it is still the copy that the page made. Others may be the only copy."""
    path = workspace.image(name)
    if workspace.preferences.current.uploads.get(name) != file_digest(path):
        raise NotUploadedError(f"{name}: was not added through this page, so it is not removed")
    return path
