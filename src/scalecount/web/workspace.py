"""The served folder: its images, their saved labels, and the models that may be used."""

import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from starlette.exceptions import HTTPException

from scalecount.atomic import replacing
from scalecount.counting.card import CARD, bundled_names, model_folder
from scalecount.counting.counter import Counter
from scalecount.counting.loading import load
from scalecount.errors import InputError, OutputError, ScalecountError
from scalecount.images.finding import IMAGE_SUFFIXES, files_under
from scalecount.images.opening import image_size, open_image
from scalecount.images.picture import MOST_PIXELS
from scalecount.images.source import Source, read_whole
from scalecount.labels.saved import SavedLabels, read_saved, saved_labels, saved_path

MODELS = "scalecount-models"
SERVED_SUFFIXES = IMAGE_SUFFIXES - {".vrt", ".img"}
"""Those two can point at other files."""


@lru_cache(4)
def _load(folder: Path, written: int) -> Counter:
    return load(folder)


@lru_cache(100_000)
def _tally(path: Path, written: int) -> tuple[int, bool]:
    labels = read_saved(path)
    return len(labels.points), labels.checked


@contextmanager
def opened_upload(file: BinaryIO, name: str) -> Iterator[Source]:
    """An upload, alone in a folder and with no suffix: only its content says what it is."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            source = open_image(path)
            if source.width * source.height > MOST_PIXELS:
                limit = f"the limit of {MOST_PIXELS // 10**6} megapixels for an upload"
                raise InputError(f"{name}: larger than {limit}; put it in the served folder")
            yield source
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error


class Workspace:
    def __init__(self, root: Path, models: Sequence[str] = ()) -> None:
        self.root = root.resolve()
        self._given = {model_folder(name).resolve().name: model_folder(name) for name in models}
        self._writing = threading.Lock()

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _is_served(self, path: Path) -> bool:
        parts = path.relative_to(self.root).parts
        shown = parts[0] != MODELS and not any(part.startswith(".") for part in parts)
        is_image = path.suffix.lower() in SERVED_SUFFIXES and os.path.isfile(path)
        return shown and is_image and self._is_inside(path) and self._is_inside(saved_path(path))

    def images(self) -> list[str]:
        served = filter(self._is_served, files_under(self.root, follow_links=False))
        names = (path.relative_to(self.root).as_posix() for path in served)
        return [name for name in names if name.encode(errors="replace").decode() == name]

    def image(self, name: str) -> Path:
        path = self.root / name
        if self.root not in path.parents or not self._is_served(path):
            raise HTTPException(404, f"{name}: no such image in the served folder")
        return path

    def add(self, file: BinaryIO, given_name: str) -> str:
        """Copy an upload into the folder, under a name that is not taken."""
        wanted = PureWindowsPath(given_name)
        stem = "".join(c for c in wanted.stem if c.isprintable() and c != ":").lstrip(".")[:50]
        if wanted.suffix.lower() not in SERVED_SUFFIXES:
            raise InputError(f"{wanted.name}: not the name of a picture or a GeoTIFF")
        with opened_upload(file, wanted.name) as source:
            read_whole(source, 64 / max(source.width, source.height))
        file.seek(0)
        with self._writing:
            marks = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
            paths = (self.root / f"{stem or 'image'}{mark}{wanted.suffix}" for mark in marks)
            path = next(p for p in paths if not any(map(os.path.lexists, (p, saved_path(p)))))
            with replacing(path) as scratch, scratch.open("wb") as copy:
                shutil.copyfileobj(file, copy)
        return path.name

    def labels(self, name: str) -> SavedLabels:
        return saved_labels(self.image(name))

    def row(self, name: str) -> dict[str, object]:
        """An image's line in the list. If its labels are damaged, opening it will say why."""
        path, count, checked = saved_path(self.root / name), None, False
        with suppress(ScalecountError, OSError):
            count, checked = _tally(path, path.stat().st_mtime_ns)
        return {"name": name, "count": count, "checked": checked}

    def change(self, name: str, edit: Callable[[SavedLabels], SavedLabels]) -> SavedLabels:
        """Save `edit` of the latest labels as the next revision."""
        with self._writing:
            current = self.labels(name)
            ours = {
                "format_version": current.format_version,
                "revision": current.revision + 1,
                "image_size": current.image_size or image_size(self.image(name)),
            }
            changed = edit(current).model_copy(update=ours)
            with replacing(saved_path(self.image(name))) as scratch:
                scratch.write_text(changed.model_dump_json(), "utf-8")
        return changed

    def models(self) -> dict[str, Path]:
        """By name: those given to the command, the bundled ones, and those trained here."""
        cards = filter(self._is_inside, sorted((self.root / MODELS).glob(f"*/{CARD}")))
        bundled = {name: model_folder(name) for name in bundled_names() if name not in self._given}
        return (
            self._given | bundled | {f"{MODELS}/{card.parent.name}": card.parent for card in cards}
        )

    def model(self, name: str | None) -> Path:
        """By default the first."""
        models = self.models()
        if name and name not in models:
            raise HTTPException(404, f"no model '{name}'; choose from {', '.join(models)}")
        return models[name or next(iter(models))]

    def counter(self, name: str | None) -> Counter:
        folder = self.model(name)
        return _load(folder, (folder / CARD).stat().st_mtime_ns)

    def new_model_folder(self, thing: str) -> Path:
        stem = "-".join("".join(c if c.isalnum() else " " for c in thing).split())[:40] or "model"
        if not self._is_inside(self.root / MODELS):
            raise OutputError(f"{MODELS}: is a link out of the served folder")
        folders = (self.root / MODELS / f"{stem}-{number}" for number in itertools.count(1))
        return next(folder for folder in folders if not os.path.lexists(folder))
