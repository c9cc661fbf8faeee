"""Drawing batches of training crops, with the labels that they show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.card import fitting_zoom
from scalecount.errors import LabelError
from scalecount.fewshot.patches import Patches
from scalecount.images.source import GREY, Pixels
from scalecount.networks.network import Objects
from scalecount.training.augment import HARSH_LIGHT, USUAL_LIGHT, coarsen, mirrored, relight
from scalecount.training.samples import Crop, Sample
from scalecount.training.settings import Settings

FINE_OCTAVES = 0.45
"""How far above the working size a fine crop's objects usually are: the size seen best."""
WIDE_SHARE = 0.17
"""Share of pairs drawn far outside the working size, from which trust learns its limits."""
FOCUS_OCTAVES = 0.15
"""How far from the size seen best the objects of a focused crop usually are."""
HARSH_DETAILS, HARSH_QUALITIES = (0.35, 1.2), (40, 95)
"""A poor camera's resolution, as a share of the image's, and the quality of its JPEG."""
HARSH_TILT = math.radians(10)
"""The standard deviation of a poor camera's roll."""
MOST_ENLARGEMENT = 4.0
"""Counting enlarges no image more than this."""


class Crops(NamedTuple):
    pixels: Pixels
    objects: list[Objects]
    paired: bool
    """Whether fine crops come first, then their partners from twice as far."""
    examples: Patches | None = None
    """For a network that takes some: of the objects in the crops' images."""


class Sampler:
    """Draws from datasets, and from groups of images without objects.

    With `squash`, a crop is a whole image, squashed to a square. `focus` is the share of the zoom
    augmentation's batches that are not pairs, but crops near the size seen best.
    """

    def __init__(
        self,
        datasets: Sequence[Sequence[Sample]],
        negatives: Sequence[Sequence[Sample]],
        settings: Settings,
        squash: bool = False,
        focus: float = 0,
    ) -> None:
        self._settings, self._squash, self._focus = settings, squash, focus
        self._paired = settings.augmentation == "zoom"
        self._samples = [sample for group in (*datasets, *negatives) for sample in group]
        # Fuller datasets and images are drawn more often, but far less than in proportion.
        counts = [np.array([len(sample.points) for sample in group]) for group in datasets]
        shares = np.cbrt([count.sum() + 1 for count in counts])
        shares *= (1 - settings.negative_share) / shares.sum()
        weights = [np.sqrt(count + 10) ** self._paired for count in counts]
        chances = [share * each / each.sum() for share, each in zip(shares, weights, strict=True)]
        chances += [
            np.full(len(group), settings.negative_share / len(negatives) / len(group))
            for group in negatives
        ]
        self._chances = np.concatenate(chances) / np.concatenate(chances).sum()
        self._examples: int = settings.network_options.get("examples", 0)
        self._dataset_of = np.repeat(np.arange(len(chances)), [len(each) for each in chances])
        self._datasets = len(datasets)
        self._has_objects = np.array([len(sample.points) > 0 for sample in self._samples])

    def batch(self, step: int, stream: int = 0) -> Crops:
        """The batch for `step`: the same whenever it is asked for, so a run resumes exactly.

        Each process and domain has a `stream` of its own.
        """
        rng = np.random.default_rng([self._settings.seed, stream, step])
        # Evenly spaced, and alike in all streams, since algorithms join their batches.
        paired = self._paired and int(step * self._focus) == int((step + 1) * self._focus)
        draws = self._settings.batch // (2 if paired else 1)
        chances, first = self._chances, None
        if self._examples:
            first = self._draw(1, chances * self._has_objects, rng)[0]
            chances = chances * self._like(first)
        samples = self._draw(draws, chances, rng)
        if paired:
            pairs = [self._pair(sample, rng) for sample in samples]
            crops = [crop for level in zip(*pairs, strict=True) for crop in level]
        else:
            draw = self._focused if self._paired else self._plain
            crops = [draw(sample, rng) for sample in samples]
        examples = self._patches([*samples, first], rng) if first else None
        pixels, objects = np.stack([c.pixels for c in crops]), [c.objects for c in crops]
        return Crops(pixels, objects, paired, examples)

    def examples(self) -> Patches:
        """Those of the first batch, for the model to keep."""
        examples = self.batch(0).examples
        assert examples
        return examples

    def _draw(
        self, count: int, chances: NDArray[np.float64], rng: np.random.Generator
    ) -> list[Sample]:
        if not chances.any():
            raise LabelError("a dataset has no labelled objects to take examples from")
        return [
            self._samples[at] for at in rng.choice(len(chances), count, p=chances / chances.sum())
        ]

    def _like(self, sample: Sample) -> NDArray[np.bool_]:
        """Which samples may share its examples: those of its dataset, and those without objects."""
        own = self._dataset_of[self._samples.index(sample)]
        return np.asarray((self._dataset_of == own) | (self._dataset_of >= self._datasets))

    def _patches(self, samples: Sequence[Sample], rng: np.random.Generator) -> Patches:
        full = [sample for sample in samples if len(sample.points)]
        chosen = [full[at % len(full)] for at in range(self._examples)]
        return Patches.cut([(each.open(), each.usual_box(rng), 1) for each in chosen])

    def usual_zoom(self, sample: Sample) -> float:
        """Of plain crops, before they are rescaled at random."""
        return fitting_zoom(self._settings.network_options.get("side", 0), *sample.size)

    def _within(
        self, sample: Sample, centre: NDArray[np.float64], zoom: float
    ) -> NDArray[np.float64]:
        """The nearest centre whose crop shows as much of the image as it can."""
        extent = np.array(sample.size)
        margin = np.minimum(0.5 * self._settings.crop / zoom, extent / 2)
        return centre.clip(margin, extent - margin)

    def _tile_at(
        self, sample: Sample, place: NDArray[np.float64], zoom: float
    ) -> NDArray[np.float64]:
        """The centre of the crop at `place`, among the fewest that cover the image.

        Crops at random places show an image's middle up to four times as often as its sides, and
        a density that is fitted to them is wrong in sum wherever the sides look different.
        """
        extent = np.array(sample.size)
        side = np.minimum(self._settings.crop / zoom, extent)
        tiles = np.ceil((extent / side).round(2))
        index = np.floor(place / extent * tiles).clip(0, tiles - 1)
        return np.asarray(side / 2 + index * (extent - side) / np.maximum(tiles - 1, 1))

    def _angle(self, rng: np.random.Generator) -> float:
        return rng.uniform(0, 2 * math.pi) if self._settings.overhead else 0

    def _plain(self, sample: Sample, rng: np.random.Generator) -> Crop:
        """The papers' augmentation: a rescaling, if any, and a flip."""
        side, rescale = self._settings.crop, self._settings.rescale
        if self._squash:
            crop = sample.squashed(side)
        else:
            zoom = self.usual_zoom(sample) * rng.uniform(min(rescale), max(rescale))
            place = self._tile_at if self._settings.placement == "tiles" else self._within
            x, y = (round(v * zoom) for v in place(sample, sample.random_place(rng), zoom))
            crop = sample.crop(zoom, x, y, side, GREY, self._angle(rng))
        return mirrored(crop) if rng.random() < 0.5 else crop

    def _view(
        self,
        sample: Sample,
        rng: np.random.Generator,
        focused: bool = False,
        closest: float = math.inf,
    ) -> tuple[NDArray[np.float64], float]:
        """Choose a centre, and the zoom of a focused crop or of a pair's fine one."""
        crop = self._settings.crop
        centre = sample.random_place(rng)
        if not len(sample.points):
            zoom = 2 ** rng.uniform(-1, 2)
        else:
            anchored = rng.random() < 0.6
            nearest = np.square(sample.points - centre).sum(axis=1).argmin()
            anchor = rng.integers(len(sample.points)) if anchored else nearest
            if focused:
                octaves, most = rng.normal(FINE_OCTAVES, FOCUS_OCTAVES), MOST_ENLARGEMENT
            elif rng.random() < WIDE_SHARE:
                octaves, most = rng.uniform(-2.1, 3.4), 10.0
            else:
                octaves, most = rng.normal(FINE_OCTAVES, 0.55), rng.uniform(1.8, 3.6)
            suited = self._settings.working_size * 2**octaves / sample.sizes[anchor]
            zoom = min(suited, most, closest)
            if anchored:
                centre = sample.points[anchor] + rng.uniform(-0.4, 0.4, 2) * crop / zoom
        zoom = max(zoom, 0.8 * crop / max(sample.size))
        return self._within(sample, centre, zoom), float(zoom)

    def _focused(self, sample: Sample, rng: np.random.Generator) -> Crop:
        """Upright and often in its own colours, so that shadows and hues stay a clue."""
        centre, zoom = self._view(sample, rng, focused=True)
        x, y = (round(value * zoom) for value in centre)
        crop = sample.crop(zoom, x, y, self._settings.crop, GREY)
        if rng.random() < 0.3:
            crop = Crop(relight(crop.pixels, rng), crop.objects)
        return mirrored(crop) if rng.random() < 0.5 else crop

    def _pair(self, sample: Sample, rng: np.random.Generator) -> list[Crop]:
        side, harsh_share = self._settings.crop, self._settings.harsh_share
        # Nothing is drawn where there is no share, so that earlier runs resume with the same crops.
        harsh = harsh_share > 0 and rng.random() < harsh_share
        detail = rng.uniform(*HARSH_DETAILS) if harsh else math.inf
        centre, fine_zoom = self._view(sample, rng, closest=MOST_ENLARGEMENT * detail)
        x, y = (round(value * fine_zoom / 2) for value in centre)
        fill = GREY if rng.random() < 0.6 else int(rng.choice([0, 255, int(rng.integers(256))]))
        if not harsh and rng.random() < self._settings.coarse_share:
            detail = rng.uniform(0.35, 0.9)
        angle, flip, quality = self._angle(rng), rng.random() < 0.5, None
        if harsh:
            angle, quality = angle + rng.normal(0, HARSH_TILT), int(rng.uniform(*HARSH_QUALITIES))
        crops = []
        for factor in (2, 1):
            zoom = fine_zoom * factor / 2
            pixels, objects = sample.crop(zoom, x * factor, y * factor, side, fill, angle)
            crop = Crop(coarsen(pixels, detail / zoom, quality), objects)
            crops.append(mirrored(crop) if flip else crop)
        light = HARSH_LIGHT if harsh else USUAL_LIGHT
        lit = relight(np.stack([crop.pixels for crop in crops]), rng, light)
        return [Crop(pixels, crop.objects) for pixels, crop in zip(lit, crops, strict=True)]
