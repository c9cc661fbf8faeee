"""Running a model over validation images, with the network's work kept on disk."""

import hashlib
import io
from pathlib import Path

import numpy as np
from PIL import Image
from places import Place

from scalecount import __version__
from scalecount.atomic import replacing
from scalecount.counter import Counter
from scalecount.counting.card import GRAPH
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.request import CountRequest, Task
from scalecount.evaluation.metrics import Outcome
from scalecount.evaluation.scoring import outcome_of, zoomed_task
from scalecount.images.opening import open_image
from scalecount.images.picture import Picture
from scalecount.images.source import Source, read_whole
from scalecount.labels.labelled import LabelledImage

SCANS = "scans"
"""The folder, in a recipe's own, that keeps the scans. Delete it after a change to their code."""
NOT_SCANNED_WITH = {"calibration", "training", "scores", "limits"}
"""The parts of a card that may change without changing what a scan finds."""


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:20]


def _as_jpeg(source: Source, quality: int) -> Source:
    file = io.BytesIO()
    Image.fromarray(read_whole(source, 1)).save(file, "JPEG", quality=quality)
    return Picture(Image.open(file).convert("RGB"), georeference=source.georeference)


class Scanner:
    """Scans each image once for each graph and set of constants."""

    def __init__(self, counter: Counter, cache: Path) -> None:
        graph = (counter.decoder.folder / GRAPH).read_bytes()
        settings = counter.card.model_dump_json(exclude=NOT_SCANNED_WITH) + __version__
        self.counter, self._folder = counter, cache / _digest(graph, settings.encode())
        self._folder.mkdir(parents=True, exist_ok=True)

    def finding(self, labels: LabelledImage, place: Place) -> Finding:
        task, _, rows = self._scan(labels, place.zoom, place.jpeg_quality)
        return self.counter.decoder.finish(task, rows)[0]

    def outcome(self, labels: LabelledImage, place: Place) -> tuple[Outcome, bool]:
        """The count against the labels, and whether it has a doubt."""
        task, scale, rows = self._scan(labels, place.zoom, place.jpeg_quality)
        result = self.counter.finish(task, rows)
        return outcome_of(result, labels, scale), bool(result.doubts)

    def _scan(
        self, labels: LabelledImage, zoom: float, jpeg_quality: int | None
    ) -> tuple[Task, tuple[float, float], Rows]:
        """The task of counting the changed image, its scale on each axis, and its rows."""
        source = open_image(labels.path)
        source = _as_jpeg(source, jpeg_quality) if jpeg_quality else source
        task, scale = zoomed_task(source, labels, zoom, CountRequest())
        changes = f"{zoom:g} {jpeg_quality} {labels.area}"
        file = self._folder / f"{_digest(labels.path.read_bytes(), changes.encode())}.npy"
        if not file.exists():
            with replacing(file) as scratch, scratch.open("wb") as stream:
                np.save(stream, self.counter.scan(task))
        return task, scale, np.load(file)
