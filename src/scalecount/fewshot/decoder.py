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
from numpy.lib.recfunctions import repack_fields
from scipy.special import expit

from scalecount.counting.card import GRAPH, Card
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.predictor import Hardware, Predictor
from scalecount.counting.request import Task, inside
from scalecount.counting.scheduling import Schedule
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.detections import Detections
from scalecount.errors import ModelError, UsageError
from scalecount.fewshot.candidates import FIND, Candidates
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.corrections import (
    Corrector,
    Points,
    silenced,
    spread,
)
from scalecount.fewshot.dinov2 import DINOV2_GRAPH, open_dinov2
from scalecount.fewshot.exemplars import (
    EXAMPLES_FILE,
    PIN,
    Examples,
)
from scalecount.fewshot.finding import Finder
from scalecount.fewshot.interface import FewShotDecoder, Marks
from scalecount.fewshot.learning import Marked, learn_examples
from scalecount.fewshot.matcher import MATCHER_GRAPH, Matcher
from scalecount.fewshot.selection import without_doubles
from scalecount.fewshot.sizing import found_size, search_size
from scalecount.images.digest import image_digest

Sizes = tuple[float, ...]
"""For each name, the size of its objects in one image."""
_FAINTEST_KEPT = -4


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
        self.matcher = Matcher(graphs, self.constants, card.object_size_px)
        self.examples = Examples((), np.zeros(0, PIN))

    @classmethod
    def without_examples(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        own = super().open(folder, card, hardware).graphs
        dinov2 = open_dinov2(hardware or Hardware())
        decoder = cls(card, {**own, DINOV2_GRAPH: dinov2} if dinov2 else own)
        decoder.folder = folder.absolute()
        return decoder

    @classmethod
    def open(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        if not (path := folder / EXAMPLES_FILE).is_file():
            raise ModelError(
                f"{folder.name}: this model has no examples to count by; give some boxes with "
                "--example or --examples, or use scalecount.from_examples"
            )
        examples = Examples.from_bytes(path.read_bytes(), str(path))
        return cls.without_examples(folder, card, hardware).told(examples)

    @property
    def names(self) -> list[str]:
        return self.examples.names

    def afresh(self) -> Self:
        """A copy that remembers no image, and whose memory goes when it does."""
        decoder = copy.copy(self)
        decoder.matcher = Matcher(self.graphs, self.constants, self.card.object_size_px)
        return decoder

    def told(self, examples: Examples) -> Self:
        """A copy with these examples."""
        decoder = copy.copy(self)
        decoder.card = self.card.model_copy(update={"object": ", ".join(examples.names)})
        decoder.examples = examples
        return decoder

    def with_examples(self, images: Marks) -> Self:
        decoder = self.afresh()
        marked = [
            Marked(decoder.tiler(task, Schedule()), boxes, task.metres_per_pixel)
            for task, boxes in images
        ]
        return decoder.told(learn_examples(decoder.matcher, marked))

    def packed_examples(self) -> bytes:
        return self.examples.to_bytes()

    def with_packed_examples(self, packed: bytes) -> Self:
        return self.told(Examples.from_bytes(packed, "examples"))

    def prepare(self, task: Task) -> Sizes:
        exemplars, source = self.examples.exemplars, task.source
        if task.request.size:
            # A user measures the longer side, of the first name. The others keep in proportion.
            first = exemplars[0]
            size = task.request.size.pixels(task.metres_per_pixel, task.name, first.name)
            size /= first.elongation
            return tuple(size * each.size_px / first.size_px for each in exemplars)
        pins, image, sizes = self.examples.pins, image_digest(source).encode(), []
        pins = pins[pins["is_example"] & (pins["image"] == image)]
        for name, exemplar in enumerate(exemplars):
            if len(own := pins["size"][pins["name"] == name]):
                sizes.append(float(np.exp(np.log(own, dtype=np.float64).mean())))
            elif exemplar.size_m and task.metres_per_pixel:
                sizes.append(exemplar.size_m / task.metres_per_pixel)
            elif task.hint and task.hint[name]:
                sizes.append(task.hint[name])
            else:
                search = partial(search_size, self.matcher, self.tiler(task, Schedule()), exemplar)
                sizes.append(self.matcher.sizes.get((image, exemplar.key), search))
        return tuple(sizes)

    def _finders(self, tiler: Tiler, sizes: Sizes) -> list[Finder]:
        finder = partial(
            Finder, self.matcher, tiler, image_digest(tiler.source).encode(), self.examples
        )
        return [finder(name, size) for name, size in enumerate(sizes)]

    def scan(self, tiler: Tiler, sizes: Sizes) -> Rows:
        levels, lessons = defaultdict(list), self.examples.lessons
        for finder in self._finders(tiler, sizes):
            levels[finder.zoom].append(finder)

        def finds(finder: Finder, tile: Window) -> Rows:
            found = finder.in_tile(tile)
            found["logit"] = spread(lessons[lessons["name"] == finder.name], found, self.constants)
            return repack_fields(found[found["logit"] > _FAINTEST_KEPT][list(FIND.names or ())])

        def level(zoom: float) -> Rows:
            return tiler.one_level(
                zoom,
                lambda tile, _: np.concatenate([finds(finder, tile) for finder in levels[zoom]]),
                share=1 / len(levels),
            )

        return np.concatenate([level(zoom) for zoom in levels])

    def hint(self, rows: Rows) -> list[float | None]:
        counted = rows[rows["logit"] > self.constants.threshold]
        names = range(len(self.examples.exemplars))
        return [found_size(counted[counted["name"] == name]) for name in names]

    def finish(self, task: Task, rows: Rows) -> list[Finding]:
        finds, pins = without_doubles(rows, self.constants), self.examples.pins
        pins = pins[pins["image"] == image_digest(task.source).encode()]
        finds["centre"] = task.clipped(finds["centre"])
        finds = finds[task.counts(finds["centre"]) & ~silenced(pins, finds["centre"])]
        pins = pins[inside(task.area, pins["centre"])]
        return [
            self._finding(name, finds[finds["name"] == name], pins[pins["name"] == name])
            for name in range(len(self.examples.exemplars))
        ]

    def _finding(self, name: int, finds: Candidates, pins: Candidates) -> Finding:
        exemplar, chances = self.examples.exemplars[name], expit(finds["logit"].astype(np.float64))
        counted = finds["logit"] > self.constants.threshold
        fixed_sides = (pins["size"] * exemplar.elongation)[:, None].repeat(2, axis=1)
        sides = np.concatenate([fixed_sides, finds["sides"][counted]], dtype=np.float64)
        detections = Detections.at(
            np.concatenate([pins["centre"], finds["centre"][counted]]),
            sides.max(axis=1),
            np.concatenate([np.ones(len(pins)), chances[counted]]),
            sides,
        )
        count, variances, doubts = len(detections), chances * (1 - chances), []
        if variances.sum() > self.constants.uncertain_share * count + 1:
            doubts.append(
                f"Many possible {exemplar.name} are unclear; correct a few points, "
                "or add examples of those that were missed."
            )
        if exemplar.size_px < self.constants.smallest_clear_size:
            doubts.append(
                f"The examples of {exemplar.name} are only {exemplar.size_px:.0f} px wide, "
                "which shows little; use a sharper image if there is one."
            )
        if not self.matcher.has_semantics(exemplar):
            doubts.append(
                "DINOv2 was off or not at hand, so the count is less accurate than its interval "
                "says; turn it on or go online once, and give the examples again."
            )
        return Finding(
            exemplar.name, count, detections, variances, finds["centre"], doubts=tuple(doubts)
        )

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
        for label, some in added:
            for point in some:
                name = corrector.add(point, None if label is None else names.index(label))
                if name is not None:
                    unseen[name].append(point)
        examples = corrector.examples
        for name, own in unseen.items():
            examples = replace(finders[name], examples=examples).with_unseen(np.array(own))
        return self.told(examples)
