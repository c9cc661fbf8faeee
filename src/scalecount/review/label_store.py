"""Reading and saving the labels of the folder's images."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from scalecount.atomic import replacing
from scalecount.errors import ScalecountError
from scalecount.labels.saved import (
    ImageChangedError,
    ImageDigest,
    ObjectLabels,
    SavedLabels,
    check_image,
    digest_of,
    read_saved,
    saved_path,
)
from scalecount.migrations.saved_labels import is_earlier_digest
from scalecount.review.decoded import require_one_page, size_of
from scalecount.review.joining import joined
from scalecount.review.objects import FolderObject
from scalecount.review.sizes import sizes_path
from scalecount.review.states import row_of
from scalecount.review.watching import Versions, versions_of
from scalecount.review.workspace import Workspace
from scalecount.versions import Version, version_of

Edit = Callable[[SavedLabels], SavedLabels]
_MOST_KEPT = 4


class LabelStore:
    """Labels come out with the ids and names of the folder's objects.

    The latest few stay in memory, since parsing 50,000 points takes a while.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, workspace.objects.lock
        self._kept = LRUCache[Path, tuple[Version, SavedLabels]](_MOST_KEPT)
        self._rows: dict[Path, tuple[Versions, dict[str, Any]]] = {}
        self._digests = lru_cache(1000)(self._digest)
        self._check = lru_cache(10_000)(self._check_image)

    def stored(self, name: str) -> SavedLabels:
        """An image's labels, even if it has been replaced since. Blank ones if it has none."""
        path = saved_path(self._workspace.image(name))
        with self._lock:
            if not os.path.exists(path):
                return SavedLabels()
            version, kept = version_of(path), self._kept.get(path)
            if not kept or kept[0] != version:
                kept = self._kept[path] = version, read_saved(path)
            return self.resolved(kept[1])

    def read(self, name: str) -> SavedLabels:
        """As `stored`, but refuses labels that were made for another image."""
        image, saved = self._workspace.image(name), self.stored(name)
        if not os.path.exists(saved_path(image)):
            require_one_page(image)
        self.require_same(image, saved.image_size, saved.image_digest)
        return saved

    def require_same(
        self, image: Path, size: tuple[int, int] | None, digest: ImageDigest | None
    ) -> None:
        self._check(image, version_of(image), size, digest)

    def resolved(self, saved: SavedLabels) -> SavedLabels:
        groups = defaultdict[FolderObject, list[ObjectLabels]](list)
        owners = self._workspace.objects.owners(saved.objects)
        for owner, each in zip(owners, saved.objects, strict=True):
            groups[owner].append(each)
        return saved.with_objects([self.as_one(some, owner) for owner, some in groups.items()])

    @staticmethod
    def as_one(labels: Sequence[ObjectLabels], owner: FolderObject) -> ObjectLabels:
        return reduce(joined, labels).model_copy(update={"id": owner.id, "object": owner.name})

    def row(self, name: str) -> dict[str, Any]:
        """An image's line in the list."""
        image = self._workspace.root / name
        versions, known = versions_of(image), self._rows.get(image)
        if not known or known[0] != versions:
            try:
                row = row_of(self.read(name), image)
            except (ScalecountError, OSError) as error:
                state = "replaced" if isinstance(error, ImageChangedError) else "unreadable"
                row = row_of(SavedLabels(), None) | {"state": state}
                row["error"] = self._workspace.explain(error)
            known = self._rows[image] = versions, row
        return {"name": name} | known[1]

    def meet_all(self) -> None:
        """See to it that the folder's list has the objects of every image."""
        for name in self._workspace.images():
            image = self._workspace.root / name
            if self._rows.get(image, [None])[0] != versions_of(image):
                with suppress(ScalecountError, OSError):
                    self.stored(name)

    def change(self, name: str, edit: Edit, by_count: bool = False) -> SavedLabels:
        """Save `edit` of the latest labels as the next revision."""
        image = self._workspace.image(name)
        # Outside the lock, since a first digest may have to decode the image.
        digest = self.read(name).image_digest
        if not digest or is_earlier_digest(digest.pixels):
            digest = self.digest(image)
        with self._lock:
            current = self.stored(name)
            ours = {
                "revision": current.revision + 1,
                "counts_since_edit": current.counts_since_edit + 1 if by_count else 0,
                "image_size": current.image_size or size_of(image),
                "image_digest": digest,
            }
            changed = edit(current.model_copy(update={"image_digest": digest}))
            return self.rewrite(name, changed.model_copy(update=ours), is_edit=False)

    def rewrite(self, name: str, saved: SavedLabels, is_edit: bool = True) -> SavedLabels:
        """Save labels that came from `stored`, while the lock on the folder's objects is held."""
        if is_edit:
            saved = saved.model_copy(
                update={"revision": saved.revision + 1, "counts_since_edit": 0}
            )
        path, saved = saved_path(self._workspace.image(name)), self.resolved(saved)
        with replacing(path) as scratch:
            scratch.write_text(saved.model_dump_json(), "utf-8")
        self._kept[path] = version_of(path), saved
        self._workspace.watch.touch(name)
        return saved

    def adopt(self, name: str) -> None:
        """Keep the labels, although another image of the same size has taken their image's name."""
        image = self._workspace.image(name)
        digest = self.digest(image)
        with self._lock:
            saved = self.stored(name)
            check_image(image, saved.model_copy(update={"image_digest": None}))
            kept = saved.model_copy(update={"image_digest": digest})
            self._workspace.sizes.hand_over(name, saved, kept)
            self.rewrite(name, kept)

    def set_aside(self, image: Path) -> str | None:
        """Move an image's labels out of use. Returns where they are, if there were any."""
        workspace = self._workspace
        with workspace.objects.changing() as known:
            known.share_ruler(image.relative_to(workspace.root).as_posix(), None)
            workspace.set_aside(sizes_path(image))
            return workspace.set_aside(saved_path(image))

    def digest(self, image: Path) -> ImageDigest:
        return self._digests(image, version_of(image))

    def _digest(self, image: Path, version: Version) -> ImageDigest:
        with self._workspace.decoded.open(image) as source:
            return digest_of(image, source)

    def _check_image(
        self,
        image: Path,
        version: Version,
        size: tuple[int, int] | None,
        digest: ImageDigest | None,
    ) -> None:
        made_for = SavedLabels(image_size=size, image_digest=digest, objects=[])
        check_image(image, made_for, self._workspace.decoded.open)
