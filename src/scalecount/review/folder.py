"""A folder under review: all that a front end asks of it."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from scalecount.counting.request import CountRequest
from scalecount.errors import ModelError, ScalecountError
from scalecount.images.opening import open_image
from scalecount.labels.saved import SavedLabels
from scalecount.result import Result
from scalecount.review.corrections import outdated_models
from scalecount.review.counting_queue import CountingQueue, CountOrder
from scalecount.review.errors import ConflictError
from scalecount.review.label_store import LabelStore
from scalecount.review.merging import with_newer_counts
from scalecount.review.patches import LabelsPatch
from scalecount.review.recounting import Recounter, needs_count
from scalecount.review.trainer import Trainer
from scalecount.review.uploads import received, require_upload
from scalecount.review.workspace import Workspace

_CHANGED = "these labels were changed elsewhere since they were read"


class ReviewFolder:
    def __init__(self, root: Path, models: Sequence[str] = (), threads: int | None = None) -> None:
        """`models` are further ones to offer. `threads` holds for counting and for training."""
        self.workspace = Workspace(root, models, threads)
        self.labels = LabelStore(self.workspace)
        self.recounter = Recounter(self.workspace, self.labels)
        self.counting = CountingQueue(self.recounter.count, self.workspace.explain)
        self.trainer = Trainer(self.workspace, self.labels)
        self.turns = threading.Semaphore(2)
        """Only two callers at a time work on a whole image; the rest wait."""

    def row(self, image: str) -> dict[str, Any]:
        """An image's line in the list."""
        row = self.labels.row(image)
        return row | {
            "error": row["error"] or self.counting.failures.get(image),
            "uploaded": image in self.workspace.preferences.current.uploads,
        }

    def save(self, image: str, patch: LabelsPatch) -> SavedLabels:
        """Save a person's change. Whatever learns from corrections then counts again."""

        def edit(current: SavedLabels) -> SavedLabels:
            if patch.revision != current.revision:
                raise ConflictError(_CHANGED)
            return patch.applied(current)

        saved = self.labels.change(image, edit)
        self.counting.failures.pop(image, None)
        if models := outdated_models(saved):
            self.counting.add([CountOrder(image, each, True) for each in models], first=True)
        return saved

    def caught_up(self, image: str, edited: SavedLabels) -> SavedLabels:
        """Unsaved labels, with the counts made since their revision."""
        saved = self.labels.read(image)
        if not saved.revision - saved.counts_since_edit <= edited.revision <= saved.revision:
            raise ConflictError(_CHANGED)
        return with_newer_counts(edited, saved)

    def count(self, model: str | None, image: str | None) -> int:
        """Start to count an image, or all that need it. Returns how many."""
        model = self.workspace.model_name(model)
        if image is not None:
            self.workspace.image(image)
            self.counting.add([CountOrder(image, model)], first=True)
            return 1
        names, orders = self.workspace.counter(model).decoder.names, []
        running = self.counting.status()["running"]
        busy = {each["image"] for each in running if each["model"] == model}
        for each in self.workspace.images():
            with suppress(ScalecountError, OSError):  # Its row says what is wrong with it.
                if each not in busy and needs_count(self.labels.read(each), model, names):
                    orders.append(CountOrder(each, model))
        self.counting.add(orders)
        return len(orders)

    def count_upload(
        self, file: BinaryIO, name: str, model: str | None, resolution: str | None
    ) -> Result:
        """Nothing is stored, and nothing of the folder is used but the model."""
        try:
            counter = self.workspace.counter(model)
        except (ModelError, OSError) as error:  # Its message may quote the model's files.
            cause = "cannot be loaded; `scalecount count -m` says why"
            raise ModelError(f"{self.workspace.model_name(model)}: {cause}") from error
        request = counter.suited(CountRequest.of(resolution=resolution))
        with self.turns, received(file, name, self.workspace.decoded) as path:
            return counter.run(request.on(open_image(path, request.bands), Path(name)))

    def remove_upload(self, image: str) -> str | None:
        """Returns where its labels now are. If the image cannot go, they stay with it."""
        path = require_upload(self.workspace, image)
        self.counting.forget(image)
        self.workspace.decoded.forget(path)
        path.unlink()
        self.workspace.preferences.note_upload(image, None)
        return self.labels.set_aside(path)
