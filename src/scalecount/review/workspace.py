"""The served folder: which images, videos and models are in it, and where new files may go."""

import itertools
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from scalecount.counter import Counter
from scalecount.counting.card import CARD, bundled_names, model_folder, read_card
from scalecount.counting.predictor import Hardware
from scalecount.errors import OutputError, ScalecountError
from scalecount.images.finding import IMAGE_SUFFIXES, files_under, is_typescript, is_video
from scalecount.images.signature import is_ours
from scalecount.labels.saved import saved_path
from scalecount.loading import load
from scalecount.review.decoded import DecodedImages
from scalecount.review.errors import (
    NotFoundError,
)
from scalecount.review.job_marks import JobMark
from scalecount.review.objects import ObjectFile
from scalecount.review.preferences import PreferenceFile
from scalecount.review.sizes import SizeFiles
from scalecount.review.watching import FolderWatch
from scalecount.versions import Version, version_of

MODELS = "scalecount-models"
OWN_FILES = ".scalecount"
SERVED_SUFFIXES = IMAGE_SUFFIXES - {".vrt", ".img"}
"""Those two can point at other files."""


@lru_cache(4)
def _load(folder: Path, version: Version, threads: int | None) -> Counter:
    return load(folder, threads=threads)


@lru_cache(100_000)
def _is_output(path: Path, version: Version) -> bool:
    return is_ours(path)


class Workspace:
    def __init__(self, root: Path, models: Sequence[str] = (), threads: int | None = None) -> None:
        self.root, self.hardware = root.resolve(), Hardware(threads)
        self._given = {model_folder(name).resolve().name: model_folder(name) for name in models}
        self.decoded = DecodedImages()
        self.preferences = PreferenceFile(lambda: self.place(OWN_FILES, "page.json"))
        self.objects = ObjectFile(lambda: self.place(OWN_FILES, "folder.json"))
        self.sizes = SizeFiles(self.place)
        self.watch = FolderWatch(self.root, self._images_and_videos)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _is_shown(self, path: Path) -> bool:
        parts = path.relative_to(self.root).parts
        is_hidden = parts[0] == MODELS or any(part.startswith(".") for part in parts)
        return not is_hidden and os.path.isfile(path) and self._is_inside(path)

    def _is_video(self, path: Path) -> bool:
        if not (is_video(path) and self._is_shown(path)) or is_typescript(path):
            return False
        return not _is_output(path, version_of(path))

    def _is_image(self, path: Path) -> bool:
        is_image = path.suffix.lower() in SERVED_SUFFIXES and self._is_shown(path)
        if not (is_image and self._is_inside(saved_path(path))):
            return False
        # An overlay would count everything twice. One that has labels is not hidden with them.
        return not _is_output(path, version_of(path)) or os.path.exists(saved_path(path))

    def place(self, *parts: str) -> Path:
        """A path in the folder that may be written to."""
        if not self._is_inside(path := self.root.joinpath(*parts)):
            raise OutputError(f"{'/'.join(parts)}: is a link out of the served folder")
        return path

    def set_aside(self, path: Path) -> str | None:
        """Move a file or a folder out of use. Returns where it is, if there was any."""
        if not os.path.lexists(path):
            return None
        names = (f"{OWN_FILES}/set-aside/{n}/{path.name}" for n in itertools.count(1))
        new = next(each for each in names if not os.path.lexists(self.place(each)))
        self.place(new).parent.mkdir(parents=True, exist_ok=True)
        path.rename(self.place(new))
        return new

    def images(self) -> list[str]:
        return self._names(self._is_image)

    def videos(self) -> list[str]:
        return self._names(self._is_video)

    def _images_and_videos(self) -> list[str]:
        return self._names(lambda path: self._is_image(path) or self._is_video(path))

    def _names(self, is_served: Callable[[Path], bool]) -> list[str]:
        served = filter(is_served, files_under(self.root, follow_links=False))
        names = (path.relative_to(self.root).as_posix() for path in served)
        return [name for name in names if name.encode(errors="replace").decode() == name]

    def image(self, name: str) -> Path:
        path = self.root / name
        if self.root not in path.parents or not self._is_image(path):
            raise NotFoundError(f"{name}: no such image in the served folder")
        return path

    def video(self, name: str) -> Path:
        """Only ever a file, so the page cannot open an address."""
        path = self.root / name
        if self.root not in path.parents or not self._is_video(path):
            raise NotFoundError(f"{name}: no such video in the served folder")
        return path

    def job_mark(self, job: str) -> JobMark:
        return JobMark(lambda: self.place(OWN_FILES, f"{job}.running"))

    def explain(self, error: Exception | str) -> str:
        """The error's message, with paths as the page shows them."""
        return str(error).replace(f"{self.root}{os.sep}", "").encode(errors="replace").decode()

    def models(self) -> dict[str, Path]:
        """By name: those given to the command, the bundled ones, and those made here."""
        cards = filter(self._is_inside, sorted((self.root / MODELS).glob(f"[!.]*/{CARD}")))
        bundled = {name: model_folder(name) for name in bundled_names() if name not in self._given}
        return (
            self._given | bundled | {f"{MODELS}/{card.parent.name}": card.parent for card in cards}
        )

    def usable_models(self) -> list[dict[str, Any]]:
        """Each one's `name` and `object`, and whether it `learns` from corrections."""
        usable = []
        for name, folder in self.models().items():
            with suppress(ScalecountError, OSError):
                card = read_card(folder)
                learns = card.decoder == "examples"
                usable.append({"name": name, "object": card.object, "learns": learns})
        return usable

    def model_name(self, name: str | None) -> str:
        """By default the first."""
        models = self.models()
        if name and name not in models:
            raise NotFoundError(f"no model '{name}'; choose from {', '.join(models)}")
        return name or next(iter(models))

    def model(self, name: str | None) -> Path:
        return self.models()[self.model_name(name)]

    def counter(self, name: str | None) -> Counter:
        folder = self.model(name)
        return _load(folder, version_of(folder / CARD), self.hardware.threads)

    def new_model_folder(self, thing: str) -> Path:
        stem = "-".join("".join(c if c.isalnum() else " " for c in thing).split())[:40] or "model"
        folders = (self.place(MODELS) / f"{stem}-{number}" for number in itertools.count(1))
        return next(folder for folder in folders if not os.path.lexists(folder))

    def choose_new_model(self, folder: Path) -> str:
        """Make a model that was just made here the one to count with. Returns its name."""
        name = f"{MODELS}/{folder.name}"
        self.preferences.choose(model=name)
        return name
