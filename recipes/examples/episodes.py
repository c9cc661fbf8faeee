"""Training episodes: two crops, a few example boxes in them, and all else that matches."""

import io
from pathlib import Path

import numpy as np
from figures import pick
from kinds import ALIKE, TRAINING, box_sizes, read_boxes
from outlined import cut_outs, read_outlined
from PIL import Image, ImageFilter
from scenes import ground, scene
from shapes import Kind

from scalecount.images.source import GREY
from scalecount.networks.examples import WORKING_SIZE
from scalecount.networks.losses.matching import CROP
from scalecount.training.examples.episodes import Episode, Query

GENERATED_SHARE = 0.5
SHOTS = (1, 1, 2, 3, 3, 3, 3, 3, 4, 6, 10)
NO_BOXES = np.zeros((0, 4))


def restyle(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """Other colours, contrast and quality, so that no kind can be known by heart."""
    image = Image.fromarray(pixels)
    if rng.random() < 0.2:
        small = [round(side * factor) for factor in [rng.uniform(0.3, 0.8)] for side in image.size]
        image = image.resize(small).resize(image.size)
    elif rng.random() < 0.2:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1)))
    values, mix = np.asarray(image, np.float32) / 255, np.eye(3)
    if rng.random() < 0.5:
        mix = mix[rng.permutation(3)]
    saturation = 0 if rng.random() < 0.12 else rng.uniform(0.5, 1.3)
    mix = (saturation * mix + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.05, 3))
    values = values ** np.float32(np.exp(rng.normal(0, 0.25))) @ mix.astype(np.float32)
    if rng.random() < 0.4:  # Sun and shade, or two exposures.
        light = np.exp(rng.normal(0, 0.25, (2, 4, 1)) + rng.normal(0, 0.07, (2, 4, 3)))
        field = Image.fromarray((100 * light).clip(0, 255).astype(np.uint8))
        values *= np.asarray(field.resize(image.size, Image.Resampling.BILINEAR)) / np.float32(100)
    if rng.random() < 0.1:
        values = 1 - values
    contrast = rng.uniform(0.3, 0.8) if rng.random() < 0.25 else rng.uniform(0.85, 1.15)
    values = 255 * (values * contrast + (1 - contrast) * rng.random())
    if rng.random() < 0.3:
        values += rng.uniform(1, 7) * rng.standard_normal((*values.shape[:2], 1), np.float32)
    image = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.25:
        image.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(35, 90)))
        image = Image.open(buffer)
    return np.asarray(image)


def _query(rng: np.random.Generator, objects: list, sources: list[int], context: list[int]):
    """Examples from the crops `sources`: whole, mostly of usual size, and boxed by a loose hand."""
    boxes = np.concatenate([objects[at] for at in sources])
    crops = np.repeat(sources, [len(objects[at]) for at in sources])
    whole = (boxes[:, :2] > -1).all(axis=1) & (boxes[:, 2:] < CROP + 1).all(axis=1)
    octaves = np.abs(np.log2(box_sizes(boxes) / WORKING_SIZE))
    usable = np.flatnonzero(whole & (octaves < 1.6))
    if not (octaves[usable] < 1.1).any():
        return None
    chances = np.exp(-((octaves[usable] / pick(rng, [0.4, 0.4, 1, 9])) ** 2))
    shots = min(pick(rng, SHOTS), max(1, 2 * len(usable) // 3))
    chosen = rng.choice(usable, shots, replace=False, p=chances / chances.sum())
    sides = np.tile(boxes[chosen, 2:] - boxes[chosen, :2], 2)
    slack = rng.normal(0, 0.035, (shots, 4)) + pick(rng, [0, 0, 0.08]) * np.array([-1, -1, 1, 1])
    drawn = boxes[chosen] + sides * slack
    return Query([drawn[crops[chosen] == at] for at in (0, 1)], objects, context)


class Episodes:
    def __init__(self, data: Path, clones: Path) -> None:
        self._real = {name: self._load(data / name) for name in TRAINING}
        self.outlined = read_outlined(clones)
        self._photos = [Image.open(p).convert("RGB") for p in sorted(data.glob("everyday/*.avif"))]
        names = (data / "urban-trees/train.txt").read_text().split()[::9]
        aerial = [Image.open(data / f"urban-trees/images/{name}.tif") for name in names]
        self._grounds = self._photos + [each.convert("RGB") for each in aerial]
        # Real things of other kinds are the clutter that is hardest to pass over.
        self._grounds += [image for group in self._real.values() for image, _ in group[:60:2]]
        self._cut_outs = [
            [image.crop(box.tolist()) for box in boxes[:10]]
            for group in self._real.values()
            for image, classes in group[:25]
            for boxes in classes.values()
            if len(boxes) > 5
        ]
        exact = [cut_outs(each) for group in self.outlined.values() for each in group]
        self._cut_outs += 2 * [group for group in exact if len(group) > 5]

    @staticmethod
    def _load(folder: Path) -> list[tuple[Image.Image, dict]]:
        found = read_boxes(folder).items()
        full = [(path, own) for path, own in found if sum(map(len, own.values())) > 3]
        return [(Image.open(path).convert("RGB"), own) for path, own in full]

    def draw(self, rng: np.random.Generator) -> Episode:
        make = self._generated if rng.random() < GENERATED_SHARE else self._photographed
        while True:
            pixels, queries = make(rng)
            if queries := [query for query in queries if query]:
                return Episode(np.stack(np.split(pixels, 2, axis=1)), queries)

    def invented(self, rng: np.random.Generator) -> list[Kind]:
        number = pick(rng, [1, 1, 1, 1, 2, 2, 3])
        return [Kind.invent(rng, self._photos, self._cut_outs) for _ in range(number)]

    def ground(self, rng: np.random.Generator, width: int, faded: bool = True) -> np.ndarray:
        return ground(rng, self._grounds, (width, CROP), faded)

    def _generated(self, rng: np.random.Generator) -> tuple[np.ndarray, list]:
        kinds, size = self.invented(rng), WORKING_SIZE * 2 ** rng.normal(0.1, 0.12)
        pixels, boxes, _ = scene(rng, kinds, self.ground(rng, 2 * CROP), size)
        objects = [[own, own - (CROP, 0, CROP, 0)] for own in boxes]
        sources = [0, 1]
        if rng.random() < 0.2:  # The second crop is another image, from another distance.
            size *= 2 ** rng.normal(0, 0.5)
            pixels[:, CROP:], boxes, _ = scene(rng, kinds, self.ground(rng, CROP), size)
            objects, sources = [[a, b] for (a, _), b in zip(objects, boxes, strict=True)], [0]
        elif rng.random() < 0.25:  # The second crop lacks them, as most of many images does.
            pixels[:, CROP:] = canvas = self.ground(rng, CROP, faded=False)
            if rng.random() < 0.4:
                pixels[:, CROP:] = scene(rng, self.invented(rng), canvas, size).pixels
            objects, sources = [[own[own[:, 0] < CROP], NO_BOXES] for own in boxes], [0]
        return restyle(rng, pixels), [_query(rng, own, sources, sources) for own in objects[:2]]

    def _crop(self, rng, image: Image.Image, boxes: np.ndarray, zoom: np.ndarray, turn: tuple):
        """A crop that is usually near an object, and a function that moves boxes onto it."""
        extent, half = np.array(image.size), CROP / 2 / zoom
        centre = pick(rng, boxes).reshape(2, 2).mean(axis=0) + rng.uniform(-0.8, 0.8, 2) * half
        centre = rng.random(2) * extent if rng.random() < 0.35 else centre
        margin = np.minimum(0.95 * half, extent / 2)
        corner = centre.clip(margin, extent - margin) - half
        low, high = corner.clip(0), np.minimum(corner + 2 * half, extent)
        piece = image.resize(((high - low) * zoom).round().astype(int).tolist(), box=(*low, *high))
        canvas = Image.new("RGB", (CROP, CROP), (GREY,) * 3)
        canvas.paste(piece, ((low - corner) * zoom).round().astype(int).tolist())
        mirror, upend, transpose = turn
        pixels = np.asarray(canvas)[:: -1 if upend else 1, :: -1 if mirror else 1]

        def moved(boxes: np.ndarray) -> np.ndarray:
            corners = (boxes.reshape(-1, 2, 2) - corner) * zoom
            corners = np.sort(np.where((mirror, upend), CROP - corners, corners), axis=1)
            return corners[..., :: -1 if transpose else 1].reshape(-1, 4)

        return pixels.swapaxes(0, 1) if transpose else pixels, moved

    def _view(self, rng, image: Image.Image, boxes: np.ndarray, octaves: float = 0.12) -> tuple:
        zoom = WORKING_SIZE / np.median(box_sizes(boxes)) * 2 ** rng.normal(0, octaves)
        stretch = 2 ** (rng.normal(0, pick(rng, [0.05, 0.25])) * np.array([1, -1]))
        return image, boxes, zoom * stretch, tuple(rng.random(3) < (0.5, 0.3, 0.3))

    def _subject(self, rng, name: str, kind: str | None = None) -> tuple:
        """An image, the boxes of one class, and that class. Ores are mostly taken as one."""
        image, classes = pick(
            rng, [each for each in self._real[name] if kind in (None, "", *each[1])]
        )
        if kind is None:
            shares = np.array([len(boxes) for boxes in classes.values()])
            kind = str(rng.choice(list(classes), p=shares / shares.sum()))
            kind = "" if name == "kinds/ore" and rng.random() < 0.75 else kind
        return image, classes[kind] if kind else np.concatenate(list(classes.values())), kind

    def _photographed(self, rng: np.random.Generator) -> tuple[np.ndarray, list]:
        shares = np.array(list(TRAINING.values()))
        name, other = rng.choice(list(TRAINING), 2, replace=False, p=shares / shares.sum())
        image, boxes, kind = self._subject(rng, name)
        view, mode = self._view(rng, image, boxes), rng.random()
        first, moved = self._crop(rng, *view)
        if mode < 0.22 and {name, other} not in ALIKE:  # Two kinds side by side.
            image, others, _ = self._subject(rng, other)
            second, moved_too = self._crop(rng, *self._view(rng, image, others, 0.25))
            context = [0, 1] if rng.random() < 0.7 else None
            queries = [
                _query(rng, [moved(boxes), NO_BOXES], [0], context or [0]),
                _query(rng, [NO_BOXES, moved_too(others)], [1], context or [1]),
            ]
            return restyle(rng, np.hstack([first, second])), queries
        others, sources = boxes, [0, 1] if rng.random() < 0.6 else [0]
        if mode > 0.72:  # Another image of the same kind.
            image, others, _ = self._subject(rng, name, kind)
            view, sources = self._view(rng, image, others, 0.35), [0]
        elif mode > 0.62:  # The same image at another zoom, as a count looks at it too.
            view, sources = (image, boxes, view[2] * pick(rng, [0.5, 2, 2]), view[3]), [0]
        second, moved_too = self._crop(rng, *view)
        objects, context = [moved(boxes), moved_too(others)], [0] if mode > 0.62 else [0, 1]
        return restyle(rng, np.hstack([first, second])), [_query(rng, objects, sources, context)]
