"""Drawing training crops, in pairs one octave apart, with their target densities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from scalecount.counting.predictor import CELL
from scalecount.images.source import GREY, Pixels, read_zoomed
from scalecount.training.augment import coarsen, relight
from scalecount.training.scenes import Scene
from scalecount.training.settings import Settings

FINE_OCTAVES = 0.45
"""How far above the working size a fine crop's objects usually are: the size seen best."""
WIDE_SHARE = 0.17
"""Share of pairs drawn far outside the working size, from which trust learns its limits."""


class Batch(NamedTuple):
    """Fine crops first, then their coarse partners."""

    pixels: Pixels
    density: NDArray[np.float32]
    log_size: NDArray[np.float32]


def _cell_masses(
    centres: NDArray[np.float64], sigmas: NDArray[np.float64], start: int, side: int, limit: float
) -> NDArray[np.float32]:
    """(N, cells) masses of Gaussians along one axis, each of unit mass inside the image."""
    edges = np.r_[0, np.arange(start, start + side + 1, CELL).clip(0, limit), limit]
    below = ndtr((edges - centres[:, None]) / sigmas[:, None])
    masses = np.diff(below[:, 1:-1]) / (below[:, -1:] - below[:, :1])
    return np.where(masses > 1e-5, masses, 0).astype(np.float32)


def targets(
    scene: Scene, zoom: float, left: int, top: int, side: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Density and log size on the cells of a square of the zoomed scene."""
    points, sizes = scene.points * zoom, scene.sizes * zoom
    sigmas = (0.15 * sizes).clip(1.8, 12)
    offset = np.abs(points - (left + side / 2, top + side / 2)).max(axis=1)
    near = offset < side / 2 + 3 * sigmas
    points, sizes, sigmas = points[near], sizes[near], sigmas[near]
    across = _cell_masses(points[:, 0], sigmas, left, side, scene.size[0] * zoom)
    down = _cell_masses(points[:, 1], sigmas, top, side, scene.size[1] * zoom)
    density = np.einsum("ny,nx->yx", down, across)
    log_size = np.einsum("ny,nx->yx", down * np.log(sizes, dtype=np.float32)[:, None], across)
    return density, log_size / np.maximum(density, np.float32(1e-9))


class Sampler:
    """Draws batches from datasets and from groups of images without objects."""

    def __init__(
        self,
        datasets: Sequence[Sequence[Scene]],
        negatives: Sequence[Sequence[Scene]],
        settings: Settings,
    ) -> None:
        self._settings = settings
        self._scenes = [scene for group in (*datasets, *negatives) for scene in group]
        # Fuller datasets and images are drawn more often, but far less than in proportion.
        counts = [np.array([len(scene.points) for scene in group]) for group in datasets]
        shares = np.cbrt([count.sum() + 1 for count in counts])
        shares *= (1 - settings.negative_share) / shares.sum()
        chances = [
            share * np.sqrt(count + 10) / np.sqrt(count + 10).sum()
            for share, count in zip(shares, counts, strict=True)
        ]
        chances += [
            np.full(len(group), settings.negative_share / len(negatives) / len(group))
            for group in negatives
        ]
        self._chances = np.concatenate(chances) / np.concatenate(chances).sum()

    def batch(self, step: int, rank: int = 0) -> Batch:
        """The batch for `step`: the same whenever it is asked for, so a run resumes exactly."""
        rng = np.random.default_rng([self._settings.seed, rank, step])
        chosen = rng.choice(len(self._scenes), self._settings.pairs, p=self._chances)
        pairs = [self._pair(self._scenes[index], rng) for index in chosen]
        pixels, density, log_size = (
            np.concatenate(np.stack(part, axis=1)) for part in zip(*pairs, strict=True)
        )
        return Batch(pixels, density[:, None], log_size[:, None])

    def _view(self, scene: Scene, rng: np.random.Generator) -> tuple[NDArray[np.float64], float]:
        """Choose a centre and the fine crop's zoom."""
        crop = self._settings.crop
        extent = np.array(scene.size)
        centre = scene.random_place(rng)
        if not len(scene.points):
            zoom = 2 ** rng.uniform(-1, 2)
        else:
            anchored = rng.random() < 0.6
            nearest = np.square(scene.points - centre).sum(axis=1).argmin()
            anchor = rng.integers(len(scene.points)) if anchored else nearest
            if rng.random() < WIDE_SHARE:
                octaves, most = rng.uniform(-2.1, 3.4), 10.0
            else:
                octaves, most = rng.normal(FINE_OCTAVES, 0.55), rng.uniform(1.8, 3.6)
            zoom = min(self._settings.working_size * 2**octaves / scene.sizes[anchor], most)
            if anchored:
                centre = scene.points[anchor] + rng.uniform(-0.4, 0.4, 2) * crop / zoom
        zoom = max(zoom, 0.8 * crop / extent.max())
        margin = np.minimum(0.5 * crop / zoom, extent / 2)
        return centre.clip(margin, extent - margin), float(zoom)

    def _pair(self, scene: Scene, rng: np.random.Generator) -> Batch:
        side = self._settings.crop
        centre, fine_zoom = self._view(scene, rng)
        x, y = (round(value * fine_zoom / 2) for value in centre)
        fill = GREY if rng.random() < 0.6 else int(rng.choice([0, 255, int(rng.integers(256))]))
        detail = rng.uniform(0.35, 0.9) if rng.random() < 0.2 else np.inf
        crops = []
        for factor in (2, 1):
            zoom = fine_zoom * factor / 2
            left, top = x * factor - side // 2, y * factor - side // 2
            pixels = read_zoomed(scene.open(), zoom, (left, top, left + side, top + side), fill)
            scene.hide_unlabelled(pixels, zoom, left, top, fill)
            crops.append((coarsen(pixels, detail / zoom), *targets(scene, zoom, left, top, side)))
        parts = [np.stack(part) for part in zip(*crops, strict=True)]
        if rng.random() < 0.5:
            parts = [part[:, :, ::-1] for part in parts]
        return Batch(relight(parts[0], rng), parts[1], parts[2])
