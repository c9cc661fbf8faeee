"""A model's graphs, and the way of finding objects that suits what they put out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scalecount.counting.card import DECODER, GRAPH, Card
from scalecount.counting.field import Field
from scalecount.counting.one_level import density_peaks, mask_peaks, number_peak, sized_peaks
from scalecount.counting.peaks import Peaks
from scalecount.counting.points import FAINTEST, join_peaks, of_one_size
from scalecount.counting.predictor import Grid, Hardware, OnnxPredictor, Prediction, Predictor
from scalecount.counting.pyramid import Pyramid
from scalecount.counting.walk import Walk
from scalecount.images.source import Source

_OUTPUTS = {"density": ["density"], "field": ["latent"], "mask": ["mask"], "number": ["count"]}
COSTLY_ZOOM = 1.2
"""From here on, a known size enlarges only the ground where objects show."""
SMALL_IMAGE = 500_000
"""Up to so many pixels, a search is quick anyway, and keeps its full detail."""


@dataclass
class Model:
    card: Card
    predictor: Predictor
    decoder: Predictor | None = None
    """Of a field."""
    overlap: bool = False
    """Whether it may use more than one core, and so work on two tiles at once."""

    @classmethod
    def open(cls, folder: Path, card: Card, hardware: Hardware | None = None) -> "Model":
        outputs = Prediction._fields if card.trust else _OUTPUTS[card.output]
        model = cls(card, OnnxPredictor(folder / GRAPH, outputs, hardware))
        model.overlap = not hardware or hardware.threads != 1
        if card.output == "field":
            model.decoder = OnnxPredictor(folder / DECODER, ["density"], hardware)
        return model

    def _field(self, walk: Walk, zoom: float | None) -> Field:
        assert self.decoder
        scale = zoom or self.card.usual_zoom(walk.source.width, walk.source.height)
        return Field(walk, self.predictor, self.decoder, scale)

    def parts(self, walk: Walk, zoom: float | None) -> Peaks:
        """The peaks of each tile. `zoom` is the one that suits a known object size."""
        card, size = self.card, self.card.object_size_px
        # Seen from above, all objects need the same zoom, and they may be anywhere.
        if card.trust and zoom and zoom >= COSTLY_ZOOM and not card.overhead:
            return Pyramid(walk, self.predictor, card.aimed_size, zoom).peaks()
        if card.trust and zoom:
            return sized_peaks(replace(walk, overlap=self.overlap), self.predictor, zoom)
        if card.trust:
            small = walk.source.width * walk.source.height <= SMALL_IMAGE
            return Pyramid(walk, self.predictor, size if small else card.aimed_size).peaks()
        if card.output == "field":
            return self._field(walk, zoom).peaks(card.grid, size)
        if card.output == "mask":
            return mask_peaks(walk, self.predictor, zoom or 1)
        if card.output == "number":
            return number_peak(walk, self.predictor, card.side or walk.tile)
        return density_peaks(walk, self.predictor, zoom or 1, size)

    def joined(self, parts: Peaks) -> Peaks:
        """One peak for each object. Only a pyramid's haze is dropped; other sums stay whole."""
        # In an order that does not depend on which process found them.
        peaks = join_peaks(parts[np.lexsort((parts["mass"], *parts["centre"].T))])
        if self.card.trust:
            peaks = peaks[peaks["mass"] >= FAINTEST]
            return of_one_size(peaks) if self.card.overhead else peaks
        if self.card.output != "mask":
            peaks["size"] = np.nan
        return peaks

    def sampler(
        self, zoom_of: Callable[[Source], float | None]
    ) -> Callable[[Source, tuple[int, int]], Grid] | None:
        """What gives an image's density on any grid, if the model has a continuous one."""
        if not self.decoder:
            return None
        return lambda source, shape: self._field(Walk(source), zoom_of(source)).on_grid(shape)
