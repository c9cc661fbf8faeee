"""Reading and saving the labels of the served images."""

import itertools
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from scalecount.atomic import replacing
from scalecount.errors import ScalecountError
from scalecount.images.opening import page_count
from scalecount.labels.saved import (
    ImageChangedError,
    ImageDigest,
    SavedLabels,
    check_image,
    digest_of,
    read_saved,
    saved_path,
)
from scalecount.migrations.saved_labels import is_earlier_digest
from scalecount.review.decoded import require_one_page, size_of
from scalecount.review.results import doubts_of
from scalecount.review.workspace import OWN_FILES, Workspace
from scalecount.versions import Version, version_of

Edit = Callable[[SavedLabels], SavedLabels]
Versions = tuple[Version, Version]
_MOST_KEPT = 4


def _versions(image: Path) -> Versions:
    return version_of(image), version_of(saved_path(image))


def _state(saved: SavedLabels) -> str:
    counted = [each for each in saved.objects if each.is_counted]
    if not counted:
        return "uncounted"
    if all(each.checked for each in counted):
        return "checked"
    if any(each.has_checks for each in counted):
        return "partly checked"
    is_corrected = any(
        each.removed or any(point.score is None for point in each.points) for each in counted
    )
    return "corrected" if is_corrected else "counted"


def _row(saved: SavedLabels) -> dict[str, Any]:
    counted = [each for each in saved.objects if each.is_counted]
    return {
        "count": sum(len(each.points) for each in counted) if counted else None,
        "state": _state(saved),
        "objects": {each.object: len(each.points) for each in counted},
        "doubts": list(dict.fromkeys(doubt for each in counted for doubt in doubts_of(each))),
        "error": None,
    }


class LabelStore:
    """The latest few labels stay in memory, since parsing 50,000 points takes a while."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._writing, self._keeping = threading.Lock(), threading.Lock()
        self._kept = LRUCache[Path, tuple[Versions, SavedLabels]](_MOST_KEPT)
        self._rows: dict[Path, tuple[Versions, dict[str, Any]]] = {}
        self._digests = lru_cache(1000)(self._digest)

    def read(self, name: str) -> SavedLabels:
        """Blank labels if the image has none yet."""
        image = self._workspace.image(name)
        with self._keeping:
            versions, kept = _versions(image), self._kept.get(image)
        if kept and kept[0] == versions:
            return kept[1]
        if not os.path.exists(saved_path(image)):
            require_one_page(image)
            return SavedLabels()
        saved = read_saved(saved_path(image))
        check_image(image, saved, self._workspace.decoded.open)
        self._keep(image, versions, saved)
        return saved

    def row(self, name: str) -> dict[str, Any]:
        """An image's line in the list."""
        image = self._workspace.root / name
        versions, known = _versions(image), self._rows.get(image)
        if not known or known[0] != versions:
            try:
                row = _row(self.read(name))
                page_count(image)  # The quickest way to learn that it is no image.
            except (ScalecountError, OSError) as error:
                state = "replaced" if isinstance(error, ImageChangedError) else "unreadable"
                row = _row(SavedLabels()) | {"state": state}
                row["error"] = self._workspace.explain(error)
            known = self._rows[image] = versions, row
        return {"name": name} | known[1]

    def change(self, name: str, edit: Edit, by_count: bool = False) -> SavedLabels:
        """Save `edit` of the latest labels as the next revision."""
        image = self._workspace.image(name)
        # Outside the lock, since a first digest may have to decode the image.
        digest = self.read(name).image_digest
        if not digest or is_earlier_digest(digest.pixels):
            digest = self.digest(image)
        with self._writing:
            current = self.read(name)
            counts = current.counts_since_edit + 1 if by_count else 0
            changed = edit(current).model_copy(update={"counts_since_edit": counts})
            return self._write(image, changed, current, digest)

    def adopt(self, name: str) -> None:
        """Keep the labels, although another image of the same size has taken their image's name."""
        image = self._workspace.image(name)
        digest = self.digest(image)
        with self._writing:
            saved = read_saved(saved_path(image))
            check_image(image, saved.model_copy(update={"image_digest": None}))
            self._write(image, saved.model_copy(update={"counts_since_edit": 0}), saved, digest)

    def set_aside(self, image: Path) -> str | None:
        """Move an image's labels out of use. Returns where they are, if there were any."""
        path = saved_path(image)
        with self._writing:
            if not os.path.lexists(path):
                return None
            names = (f"{OWN_FILES}/set-aside/{n}/{path.name}" for n in itertools.count(1))
            new = next(each for each in names if not os.path.lexists(self._workspace.place(each)))
            self._workspace.place(new).parent.mkdir(parents=True, exist_ok=True)
            path.rename(self._workspace.place(new))
        return new

    def digest(self, image: Path) -> ImageDigest:
        return self._digests(image, version_of(image))

    def _digest(self, image: Path, version: Version) -> ImageDigest:
        with self._workspace.decoded.open(image) as source:
            return digest_of(image, source)

    def _write(
        self, image: Path, changed: SavedLabels, current: SavedLabels, digest: ImageDigest
    ) -> SavedLabels:
        ours = {
            "revision": current.revision + 1,
            "image_size": current.image_size or size_of(image),
            "image_digest": digest,
        }
        saved = changed.model_copy(update=ours)
        with replacing(saved_path(image)) as scratch:
            scratch.write_text(saved.model_dump_json(), "utf-8")
        self._keep(image, _versions(image), saved)
        return saved

    def _keep(self, image: Path, versions: Versions, saved: SavedLabels) -> None:
        with self._keeping:
            self._kept[image] = versions, saved
