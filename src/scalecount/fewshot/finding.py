"""Finding one name's candidates in one image, from all the examples that apply there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.adapting import adapted_candidates, adopted_examples
from scalecount.fewshot.candidates import Candidates
from scalecount.fewshot.corrections import Points, candidates_around
from scalecount.fewshot.exemplars import MOST_EXTRAS, Examples, Exemplar
from scalecount.fewshot.learning import extra_examples
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.sizing import zoom_for


@dataclass(frozen=True)
class Finder:
    matcher: Matcher
    tiler: Tiler
    image: bytes
    """The image's digest."""
    examples: Examples
    name: int
    size: float
    """Of the name's objects in this image."""

    @property
    def zoom(self) -> float:
        return zoom_for(self.matcher, self.size)

    @cached_property
    def _matched(self) -> tuple[Exemplar, NDArray[Any]]:
        """The given examples, and those that are adopted from this image.

        What is adopted does not depend on this image's own corrections, so that those stay quick.
        """
        examples, image, name = self.examples, self.image, self.name
        tables = examples.pins, examples.lessons, examples.extras
        pins, lessons, extras = (rows[rows["name"] == name] for rows in tables)
        exemplar = examples.exemplars[name].with_extras(extras[extras["image"] != image])
        adopted = extras[:0]
        if not (pins["is_example"] & (pins["image"] == image)).any():
            elsewhere = lessons[lessons["image"] != image]
            adopted = adopted_examples(self.matcher, self.tiler, self.zoom, exemplar, elsewhere)
        return exemplar.with_extras(extras[extras["image"] == image]), adopted

    def in_tile(self, tile: Window) -> Candidates:
        found = adapted_candidates(self.matcher, self.tiler, self.zoom, *self._matched, tile)
        found["name"] = self.name
        return found

    def around(self, points: Points) -> Candidates:
        return candidates_around(self.in_tile, self.tiler, self.zoom, self.size, points)

    def with_unseen(self, points: Points) -> Examples:
        """Points where the network saw nothing become examples, if it then sees objects there."""
        matcher, size, points = self.matcher, self.size, points[-MOST_EXTRAS:]
        boxes = np.c_[points - size / 2, points + size / 2]
        rows = np.concatenate(
            [extra_examples(matcher, self.tiler, self.zoom, box[None]) for box in boxes]
        )
        rows["image"], rows["centre"], rows["name"] = self.image, points, self.name

        def with_rows(chosen: NDArray[Any]) -> Examples:
            return replace(self.examples, extras=np.r_[self.examples.extras, chosen])

        found = replace(self, examples=with_rows(rows)).around(points)
        gaps = np.linalg.norm(found["centre"] - points[:, None], axis=2)
        return with_rows(rows[(gaps < matcher.constants.link_reach * size).any(axis=1)])
