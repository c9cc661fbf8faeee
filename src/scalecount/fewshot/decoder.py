"""The decoder that counts whatever looks like a few example boxes."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Self

import numpy as np
from scipy.special import expit

from scalecount.counting.card import GRAPH, Card
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.predictor import Hardware, OnnxPredictor, Predictor
from scalecount.counting.request import Task, inside
from scalecount.counting.scheduling import Schedule
from scalecount.counting.tiling import Tiler
from scalecount.detections import Detections
from scalecount.errors import ModelError, UsageError
from scalecount.fewshot.candidates import FIND, Candidates, boxes_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.corrections import Corrector, Points, suppressed
from scalecount.fewshot.dinov2 import ADVICE, FOLDER_VARIABLE, NOT_DOWNLOADED, Dinov2
from scalecount.fewshot.exemplars import EXAMPLES_FILE, FIXED_POINT, REMOVED, Examples
from scalecount.fewshot.finding import Finder
from scalecount.fewshot.interface import FewShotDecoder, Marks
from scalecount.fewshot.learning import Marked, learn_examples
from scalecount.fewshot.matcher import MATCHER_GRAPH, Matcher
from scalecount.fewshot.outlining import OUTLINER_GRAPH, polygons
from scalecount.fewshot.sizing import found_size, search_size
from scalecount.fewshot.suppression import non_maximum_suppression, without_parts
from scalecount.images.digest import image_digest

Sizes = tuple[float, ...]
"""For each name, the size of its objects in one image."""


class ExamplesDecoder(FewShotDecoder[ExamplesConstants, Sizes]):
    CONSTANTS = ExamplesConstants
    GRAPHS = MappingProxyType({GRAPH: ("features", "fine"), MATCHER_GRAPH: ("maps",)})
    EXAMPLES_FILE = EXAMPLES_FILE
    ROW = FIND
    SEARCHES_ZOOM = True

    def __init__(
        self,
        card: Card,
        graphs: Mapping[str, Predictor],
        threaded: bool = False,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        super().__init__(card, graphs, threaded, files)
        self.examples, self.hardware = Examples((), np.zeros(0, FIXED_POINT)), Hardware()
        self.matcher = Matcher(graphs, Dinov2(self.hardware), self.constants, card.object_size_px)
        self.missed_dinov2 = False
        """Whether some of its boxes or corrections were learnt while DINOv2 could not be had."""

    @classmethod
    def without_examples(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        decoder = super().open(folder, card, hardware)
        decoder.hardware = hardware or Hardware()
        if decoder.constants.outlines:
            outliner = OnnxPredictor(folder / OUTLINER_GRAPH, ["masks"], hardware)
            decoder.graphs = {**decoder.graphs, OUTLINER_GRAPH: outliner}
        return decoder

    @classmethod
    def open(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        if not (path := folder / EXAMPLES_FILE).is_file():
            raise ModelError(
                f"{folder.name}: this model has no examples to count by; give some boxes with "
                "--example or --examples, or use scalecount.from_examples"
            )
        examples = Examples.from_bytes(path.read_bytes(), str(path))
        return cls.without_examples(folder, card, hardware).with_new_matcher().holding(examples)

    @property
    def names(self) -> list[str]:
        return self.examples.names

    def with_new_matcher(self) -> Self:
        """A copy that remembers no image, and whose memory goes when it does."""
        decoder = copy.copy(self)
        dinov2 = Dinov2(self.hardware).load()
        decoder.matcher = Matcher(self.graphs, dinov2, self.constants, self.card.object_size_px)
        return decoder

    def holding(self, examples: Examples) -> Self:
        """A copy with these examples."""
        decoder = copy.copy(self)
        decoder.card = self.card.model_copy(update={"object": ", ".join(examples.names)})
        decoder.examples = examples
        return decoder

    def with_examples(self, images: Marks) -> Self:
        decoder = self.with_new_matcher()
        marked = [
            Marked(decoder.tiler(task, Schedule()), boxes, task.metres_per_pixel)
            for task, boxes in images
        ]
        decoder.missed_dinov2 = decoder.matcher.dinov2.is_missing
        return decoder.holding(learn_examples(decoder.matcher, marked))

    def packed_examples(self) -> bytes:
        return self.examples.to_bytes()

    def with_packed_examples(self, packed: bytes) -> Self:
        return self.with_new_matcher().holding(Examples.from_bytes(packed, "examples"))

    def supersedes(self, packed: bytes) -> bool:
        return self.examples.supersedes(Examples.from_bytes(packed, "examples"))

    def check_destination(self, folder: Path) -> None:
        super().check_destination(folder)
        dinov2 = self.matcher.dinov2 if self.examples.exemplars else Dinov2(self.hardware)
        if self.missed_dinov2 or dinov2.load(warn=False).is_missing:
            raise ModelError(
                f"{folder}: not saved, since {NOT_DOWNLOADED} and the model would stay less "
                f"accurate; {ADVICE}, and give the examples again "
                f"({FOLDER_VARIABLE}=off saves without it)"
            )

    def prepare(self, task: Task) -> Sizes:
        self.matcher.dinov2.load()
        exemplars, source = self.examples.exemplars, task.source
        if task.request.size:
            # A user measures the longer side, of the first name. The others keep in proportion.
            first = exemplars[0]
            size = task.request.size.pixels(task.metres_per_pixel, task.name, first.name)
            size /= first.elongation
            return tuple(size * each.size_px / first.size_px for each in exemplars)
        fixed, image, sizes = self.examples.fixed_points, image_digest(source).encode(), []
        fixed = fixed[fixed["is_example"] & (fixed["image"] == image)]
        for class_id, exemplar in enumerate(exemplars):
            metres = task.metres_per_pixel
            known = exemplar.size_m / metres if exemplar.size_m and metres else None
            if len(own := fixed["size"][fixed["class_id"] == class_id]):
                sizes.append(float(np.exp(np.log(own, dtype=np.float64).mean())))
            elif known and not task.request.is_calibrated:
                sizes.append(known)
            elif task.hint and task.hint[class_id]:
                sizes.append(task.hint[class_id])
            else:
                # Under a microscope, the next sample may well be coarser or finer.
                tiler, guess = self.tiler(task, Schedule()), known or exemplar.size_px
                search = partial(search_size, self.matcher, tiler, exemplar, guess)
                sizes.append(self.matcher.remembered("sizes", (image, exemplar.key, guess), search))
        return tuple(sizes)

    def _finders(self, tiler: Tiler, sizes: Sizes) -> list[Finder]:
        finder = partial(
            Finder, self.matcher, tiler, image_digest(tiler.source).encode(), self.examples
        )
        return [finder(class_id, size) for class_id, size in enumerate(sizes)]

    def scan(self, tiler: Tiler, sizes: Sizes) -> Rows:
        levels = defaultdict(list)
        for finder in self._finders(tiler, sizes):
            levels[finder.zoom].append(finder)

        def level(zoom: float) -> Rows:
            return tiler.one_level(
                zoom,
                lambda tile, _: np.concatenate([finder.finds(tile) for finder in levels[zoom]]),
                share=1 / len(levels),
            )

        return np.concatenate([level(zoom) for zoom in levels])

    def hint(self, rows: Rows) -> list[float | None]:
        counted = rows[rows["logit"] > self.constants.threshold]
        class_ids = range(len(self.examples.exemplars))
        return [found_size(counted[counted["class_id"] == class_id]) for class_id in class_ids]

    def finish(self, task: Task, rows: Rows) -> list[Finding]:
        finds, fixed = non_maximum_suppression(rows, self.constants), self.examples.fixed_points
        fixed = fixed[fixed["image"] == image_digest(task.source).encode()]
        if self.constants.outlines:
            finds = without_parts(finds, fixed[fixed["is_example"]], task.source, self.constants)
        centres = task.clipped(finds["centre"])
        finds = finds[task.counts(centres) & ~suppressed(fixed, centres)]
        fixed = fixed[inside(task.area, fixed["centre"])]
        return [
            self._finding(task, at, finds[finds["class_id"] == at], fixed[fixed["class_id"] == at])
            for at in range(len(self.examples.exemplars))
        ]

    def _detections(self, task: Task, finds: Candidates, fixed: Candidates) -> Detections:
        boxes, outlines = np.concatenate([fixed["box"], boxes_of(finds)]), None
        if self.constants.outlines:
            import shapely

            outlines = polygons(
                np.concatenate([fixed["outline"], finds["outline"]]), boxes, task.source
            )
            boxes = shapely.bounds(outlines).reshape(-1, 4)
        return Detections(
            points=np.concatenate([fixed["centre"], task.clipped(finds["centre"])]),
            sizes=(boxes[:, 2:] - boxes[:, :2]).max(axis=1),
            boxes=boxes,
            scores=np.r_[np.ones(len(fixed)), expit(finds["logit"].astype(np.float64))],
            class_ids=np.zeros(len(boxes), np.intp),
            outlines=outlines,
        )

    def _finding(self, task: Task, class_id: int, finds: Candidates, fixed: Candidates) -> Finding:
        exemplar = self.examples.exemplars[class_id]
        chances = expit(finds["logit"].astype(np.float64))
        counted = finds["logit"] > self.constants.threshold
        detections = self._detections(task, finds[counted], fixed)
        count, variances, doubts = len(detections), chances * (1 - chances), []
        if variances.sum() > self.constants.uncertain_share * count + 1:
            doubts.append(
                f"Many possible {exemplar.name} are unclear; correct a few points, "
                "or add examples of those that were missed."
            )
        if finds["is_unlike"][counted].sum() > count / 2:
            doubts.append(
                f"Most of these {exemplar.name} look unlike the examples, and may be other things; "
                "check the overlay, and give examples from this image if they are right."
            )
        if finds["is_passed_over"].sum() > count / 10:
            doubts.append(
                f"Some things here are shaped like {exemplar.name}, but look unlike the examples "
                "and were not counted; if they should be, give examples from this image."
            )
        if exemplar.size_px < self.constants.smallest_clear_size:
            doubts.append(
                f"The examples of {exemplar.name} are only {exemplar.size_px:.0f} px wide, "
                "which shows little; use a sharper image if there is one."
            )
        # Another process, or a run that was resumed, may have scanned without it.
        if not (self.matcher.has_semantics(exemplar) and finds["semantic_length"].all()):
            doubts.append(
                "DINOv2 was off or not at hand, so the count is less accurate than its interval "
                "says; turn it on or go online once, and give the examples again."
            )
        places = task.clipped(finds["centre"])
        return Finding(exemplar.name, count, detections, variances, places, doubts=tuple(doubts))

    def corrected(
        self, task: Task, added: Sequence[tuple[str | None, Points]], removed: Points
    ) -> Self:
        names = self.examples.names
        if unknown := [name for name, _ in added if name is not None and name not in names]:
            raise UsageError(f"there are no examples of '{unknown[0]}', only of {', '.join(names)}")
        points = np.concatenate([removed, *(some for _, some in added)])
        finders = self._finders(self.tiler(task, Schedule()), sizes := self.prepare(task))
        found = np.concatenate([finder.around(points) for finder in finders])
        corrector = Corrector(self.examples, self.constants, finders[0].image, found, sizes)
        for point in removed:
            corrector.remove(point)
        unseen = defaultdict(list)
        for name, some in added:
            for point in some:
                class_id = corrector.add(point, None if name is None else names.index(name))
                if class_id is not None:
                    unseen[class_id].append(point)
        fixed = corrector.examples.fixed_points.copy()
        is_here = (fixed["image"] == finders[0].image) & (fixed["class_id"] != REMOVED)
        self.matcher.fill_outlines(task.source, fixed, fixed["box"], is_here)
        examples = replace(corrector.examples, fixed_points=fixed)
        for class_id, own in unseen.items():
            examples = replace(finders[class_id], examples=examples).with_unseen(np.array(own))
        ancestors = self.examples.ancestors | {self.examples.key}
        decoder = self.holding(replace(examples, ancestors=ancestors))
        decoder.missed_dinov2 |= self.matcher.dinov2.is_missing
        return decoder
