"""The decoder of a density that the network finds by comparing the image with example patches."""

import copy
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Self

import numpy as np

from scalecount.counting.card import GRAPH, Card
from scalecount.counting.decoders.peaks import PeakConstants, Peaks
from scalecount.counting.predictor import Grid, Hardware, OnnxPredictor, Predictor
from scalecount.counting.request import Task
from scalecount.errors import ModelError, UsageError
from scalecount.extras import require_extra
from scalecount.fewshot.interface import FewShotDecoder, Marks
from scalecount.fewshot.patches import MOST_PATCHES, PATCHES_FILE, Patches, PatchFeatures
from scalecount.images.source import Pixels
from scalecount.migrations import patches as migration
from scalecount.papers.si_inr.decoders.density import DensityDecoder

KERNEL_GRAPH = "kernels.onnx"
OTHER_EXAMPLES = (
    "The interval was fitted with the examples from training, so with yours it is a guess; "
    "look at the overlay."
)


class SimilarityDecoder(DensityDecoder, FewShotDecoder[PeakConstants, float]):
    """Its folder keeps the features of examples from training, which a user's own can replace."""

    GRAPHS = MappingProxyType({GRAPH: ("density",), KERNEL_GRAPH: ("kernels",)})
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
        self.features = PatchFeatures.from_bytes(self.files[PATCHES_FILE], PATCHES_FILE)

    @classmethod
    def open(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> Self:
        if not migration.holds_pixels(folder):
            decoder = super().open(folder, card, hardware)
        else:
            graphs = migration.as_two_graphs(OnnxPredictor(folder / GRAPH, ["density"], hardware))
            files = {PATCHES_FILE: (folder / PATCHES_FILE).read_bytes()}
            decoder = cls(card, graphs, not hardware or hardware.threads != 1, files)
            decoder.folder = folder.absolute()
        if decoder.features.kernels.shape[1:] != decoder._kernels(Patches.blank()).shape[1:]:
            raise ModelError(f"{folder / PATCHES_FILE}: the examples are of another network")
        return decoder

    def _kernels(self, patches: Patches) -> Grid:
        return self.graphs[KERNEL_GRAPH](patches=patches.pixels, sides=patches.sides)["kernels"]

    def density_of(self, pixels: Pixels) -> Grid:
        return self.graphs[GRAPH](pixels=pixels, kernels=self.features.kernels)["density"]

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or self.features.zoom

    def doubts(self, peaks: Peaks, dropped: Peaks) -> tuple[str, ...]:
        return (OTHER_EXAMPLES,) if self.features.name else ()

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
        features = PatchFeatures(self._kernels(Patches.cut(cuts)), zoom, size_m, names[0])
        return self.with_packed_examples(features.to_bytes())

    def packed_examples(self) -> bytes:
        return self.features.to_bytes()

    def with_packed_examples(self, packed: bytes) -> Self:
        decoder = copy.copy(self)
        decoder.features = own = PatchFeatures.from_bytes(packed, "examples")
        decoder.card = self.card.model_copy(
            update={"object": own.name, "object_size_m": own.size_m or None, "scores": []}
        )
        return decoder

    def check_destination(self, folder: Path) -> None:
        super().check_destination(folder)
        if migration.holds_pixels(self.folder):
            require_extra("train")

    def save(self, folder: Path) -> None:
        if not migration.holds_pixels(self.folder):
            return super().save(folder)
        self.check_destination(folder)
        with TemporaryDirectory() as name:
            migration.write_two_graphs(self.folder, present := Path(name))
            graph = OnnxPredictor(present / KERNEL_GRAPH, ["kernels"])
            kernels = graph(**migration.unpacked(self.features.kernels))["kernels"]
            (present / PATCHES_FILE).write_bytes(self.features._replace(kernels=kernels).to_bytes())
            return self.open(present, self.card).save(folder)
