"""The decoder of a density that the network finds by comparing the image with example patches."""

import copy
from collections.abc import Mapping
from typing import Self

import numpy as np

from scalecount.counting.card import GRAPH, Card
from scalecount.counting.decoders.peaks import PeakConstants, Peaks
from scalecount.counting.predictor import Grid, Predictor
from scalecount.counting.request import Task
from scalecount.errors import UsageError
from scalecount.fewshot.interface import FewShotDecoder, Marks
from scalecount.fewshot.patches import MOST_PATCHES, PATCHES_FILE, Patches
from scalecount.images.source import Pixels
from scalecount.papers.si_inr.decoders.density import DensityDecoder

OTHER_EXAMPLES = (
    "The interval was fitted with the examples from training, so with yours it is a guess; "
    "look at the overlay."
)


class SimilarityDecoder(DensityDecoder, FewShotDecoder[PeakConstants, float]):
    """Its folder keeps examples from the training images, which a user's own can replace."""

    FILES = (PATCHES_FILE,)
    EXAMPLES_FILE = PATCHES_FILE

    def __init__(
        self,
        card: Card,
        graphs: Mapping[str, Predictor],
        threaded: bool = False,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        super().__init__(card, graphs, threaded, files)
        self.patches = Patches.from_bytes(self.files[PATCHES_FILE], PATCHES_FILE)

    def density_of(self, pixels: Pixels) -> Grid:
        patches, sides = self.patches.pixels, self.patches.sides
        return self.graphs[GRAPH](pixels=pixels, patches=patches, sides=sides)["density"]

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or self.patches.zoom

    def doubts(self, peaks: Peaks, dropped: Peaks) -> tuple[str, ...]:
        return (OTHER_EXAMPLES,) if self.patches.name else ()

    def with_examples(self, images: Marks) -> Self:
        """Each image's boxes are cut at the zoom that gives them the size that was learnt."""
        names = list(dict.fromkeys(name for _, boxes in images for name in boxes))
        if len(names) > 1:
            raise UsageError(
                f"this model counts one object at a time, not {' and '.join(names)}; "
                "without a model, examples may be of several"
            )
        cuts, zooms, metres = [], [], []
        for task, named in images:
            boxes = named[names[0]]
            size = float(np.median((boxes[:, 2:] - boxes[:, :2]).max(axis=1)))
            zooms.append(min(self.card.object_size_px / size, self.constants.most_zoom))
            cuts += [(task.source, box, zooms[-1]) for box in boxes]
            metres += [size * task.metres_per_pixel] if task.metres_per_pixel else []
        if len(cuts) > MOST_PATCHES:
            raise UsageError(f"this model takes at most {MOST_PATCHES} examples")
        zoom, size_m = float(np.median(zooms)), float(np.median(metres or [0]))
        patches = Patches.cut(cuts)._replace(zoom=zoom, size_m=size_m, name=names[0])
        return self.with_packed_examples(patches.to_bytes())

    def packed_examples(self) -> bytes:
        return self.patches.to_bytes()

    def with_packed_examples(self, packed: bytes) -> Self:
        decoder = copy.copy(self)
        decoder.patches = patches = Patches.from_bytes(packed, "examples")
        decoder.card = self.card.model_copy(
            update={"object": patches.name, "object_size_m": patches.size_m or None, "scores": []}
        )
        return decoder
