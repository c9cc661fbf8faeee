"""A loaded model, and counting with it."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.card import Calibration, model_folder, read_card
from scalecount.counting.model import Model
from scalecount.counting.object_size import ObjectSize, known_zoom
from scalecount.counting.peaks import Peaks
from scalecount.counting.points import expected, place_points
from scalecount.counting.predictor import Hardware
from scalecount.counting.refining import THOROUGH, thorough_for
from scalecount.counting.walk import Memory, Walk
from scalecount.errors import ScalecountWarning, UsageError
from scalecount.images.opening import ImageLike, open_image
from scalecount.images.source import Source
from scalecount.images.video import Frame, read_frames
from scalecount.result import Located, Result, ZoneCount

if TYPE_CHECKING:
    from shapely import Geometry

    from scalecount.counting.zones import Zone, Zones

PathLike = str | os.PathLike[str]

SEARCH_SECONDS = 2.0
"""How often a video's frame is searched afresh. Those between reuse what it says about zoom."""


@dataclass(frozen=True)
class Options:
    """A user's choices for counting, checked once for any number of images."""

    size: ObjectSize | None = None
    zones: "Zones | None" = None
    bands: tuple[int, ...] | None = None
    every: float | None = None
    area: "Geometry | None" = None
    """Without zones, the part of the image to count, in its pixels."""

    @classmethod
    def of(
        cls,
        object_size: str | float | None = None,
        zones: PathLike | None = None,
        bands: Sequence[int] | None = None,
        every: float | None = None,
    ) -> "Options":
        if bands is not None and (len(bands) not in (1, 3) or min(bands) < 1):
            raise UsageError("choose three bands (red, green, blue) or one, numbered from 1")
        if every is not None and not 0 < every < np.inf:
            raise UsageError("the time between frames must be a positive number of seconds")
        size = None if object_size is None else ObjectSize.parse(object_size)
        options = cls(size, None, tuple(bands) if bands else None, every)
        if zones is None:
            return options
        from scalecount.counting.zones import Zones

        return replace(options, zones=Zones.read(Path(zones)))

    def on(self, source: Source, name: str) -> tuple["Geometry | None", dict[str, "Zone"]]:
        """The part of an image to count, and its zones."""
        return self.zones.on(source, name) if self.zones else (self.area, {})


def inside(area: "Geometry | None", points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points lie in an area; None is everywhere."""
    if area is None:
        return np.ones(len(points), bool)
    import shapely

    return np.asarray(shapely.intersects_xy(area, *points.T))


class Counter:
    """A model that is ready to count. Get one from `scalecount.load`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def count(
        self,
        image: ImageLike,
        *,
        zones: PathLike | None = None,
        object_size: str | float | None = None,
        bands: Sequence[int] | None = None,
    ) -> Result:
        """Count in a file, a PIL image or an (H, W[, C]) array.

        `zones` is a vector file of polygons. `object_size`, such as "24px" or "4.5m", skips the
        search over zooms. `bands` picks a raster's red, green and blue bands, from 1.
        """
        options = Options.of(object_size, zones, bands)
        path = Path(image) if isinstance(image, str | os.PathLike) else None
        return self._count(open_image(image, options.bands), path, options)

    def count_video(
        self,
        path: PathLike,
        *,
        zones: PathLike | None = None,
        object_size: str | float | None = None,
        every: float | None = None,
    ) -> Iterator[Result]:
        """Count in each frame of a video file, or in one frame for `every` so many seconds."""
        options = Options.of(object_size, zones, every=every)
        frames = self._frames(Path(path), options)
        return (
            self._count(picture, Path(path), options, parts, frame)
            for frame, picture, parts in frames
        )

    def _parts(self, walk: Walk, path: Path | None, options: Options) -> Peaks:
        """The peaks of the tiles of an image: the heavy work."""
        source, name = walk.source, str(path or "image")
        zoom = known_zoom(options.size, self._model.card, source, name)
        return self._model.parts(replace(walk, area=options.on(source, name)[0]), zoom)

    def _frames(
        self,
        path: Path,
        options: Options,
        memory: Callable[[int], Memory | None] = lambda number: None,
        ready: Iterable[Peaks] = (),
    ) -> Iterator[tuple[Frame, Source, Peaks]]:
        """A video's frames with their parts, of which other processes may have some `ready`."""
        found, searched, thorough = iter(ready), -math.inf, THOROUGH
        for frame in read_frames(path, options.every):
            picture, afresh = frame.picture(), abs(frame.time - searched) >= SEARCH_SECONDS
            if (parts := next(found, None)) is None:
                up_to = THOROUGH if afresh else thorough
                walk = Walk(picture, memory=memory(frame.number), thorough=up_to)
                parts = self._parts(walk, path, options)
            if afresh and self._model.card.trust:
                searched = frame.time
                thorough = thorough_for(parts, self._model.card.aimed_size)
            yield frame, picture, parts

    def _peaks(self, source: Source, parts: Peaks, area: "Geometry | None") -> Peaks:
        """The joined peaks on valid pixels inside `area`, before calibration."""
        peaks = self._model.joined(parts)
        peaks["centre"] = peaks["centre"].clip(0, _far_corner(source))
        return peaks[source.holds(peaks["centre"]) & inside(area, peaks["centre"])]

    def _count(
        self,
        source: Source,
        path: Path | None,
        options: Options,
        parts: Peaks | None = None,
        frame: Frame | None = None,
    ) -> Result:
        """`parts` spares the heavy work, if that is done."""
        name, card = str(path or "image"), self._model.card
        calibration, locates = card.calibration, card.output != "number"
        area, zones = options.on(source, name)
        if area is not None and not locates:
            raise UsageError("this model gives only a number, so it cannot count part of an image")
        if parts is None:
            parts = self._parts(Walk(source), path, options)
        peaks = self._peaks(source, parts, area)
        mass = float(expected(peaks, calibration).sum())
        placed = place_points(peaks, round(mass), calibration.threshold)
        points = placed.points.clip(0, _far_corner(source))
        kept = inside(area, points)
        points = points[kept]
        scores = (
            placed.confidences if card.output == "mask" else calibration.scores(placed.evidence)
        )
        count = len(points) if locates else round(mass)

        files = path, options.zones.layer.path if options.zones else None
        # A file can be read again, so its result need not keep its pixels in memory.
        again = partial(open_image, path.absolute(), options.bands) if path and not frame else None
        return Result(
            count=count,
            _located=Located(points, placed.sizes[kept], scores[kept]) if locates else None,
            _unrounded=None if card.trust else mass,
            _sample=self._model.sampler(partial(known_zoom, options.size, card, name=name)),
            shape=(source.height, source.width),
            object=card.object,
            zones=_count_zones(zones, source, points, peaks, calibration) if zones else {},
            input=name if path else None,
            frame=frame.number if frame else None,
            time=frame.time if frame else None,
            _margin=calibration.margin(count, float(peaks["variance"].sum())),
            _open=again or partial(_same, source),
            _georeference=source.georeference,
            _files=tuple(file.absolute() for file in files if file),
        )


def _count_zones(
    zones: dict[str, "Zone"],
    source: Source,
    points: NDArray[np.float64],
    peaks: Peaks,
    calibration: Calibration,
) -> dict[str, ZoneCount]:
    from scalecount.counting.zones import valid_shares

    counted, shares = {}, valid_shares(zones.values(), source)
    for (name, zone), valid in zip(zones.items(), shares, strict=True):
        count = int(inside(zone.outline, points).sum())
        variance = float(peaks["variance"][inside(zone.outline, peaks["centre"])].sum())
        margin = calibration.margin(count, variance)
        counted[name] = zone.counted(count, margin, source.georeference, valid)
    return counted


def _same(source: Source) -> Source:
    return source


def _far_corner(source: Source) -> tuple[float, float]:
    return source.width - 0.01, source.height - 0.01


def load(model: PathLike = "people", *, threads: int | None = None, device: str = "cpu") -> Counter:
    """Load a bundled model by name, or a model folder.

    `threads` is one for each core by default. `device` names an ONNX Runtime provider.
    """
    hardware, folder = Hardware(threads, device), model_folder(model)
    card = read_card(folder)
    if not card.calibration.images:
        message = f"{model}: had too few validation images to calibrate, so intervals are a guess"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    return Counter(Model.open(folder, card, hardware))


def count(
    image: ImageLike,
    model: PathLike = "people",
    *,
    zones: PathLike | None = None,
    object_size: str | float | None = None,
    bands: Sequence[int] | None = None,
) -> Result:
    """Load `model` and count in one image. For many images, `load` the model once."""
    return load(model).count(image, zones=zones, object_size=object_size, bands=bands)
