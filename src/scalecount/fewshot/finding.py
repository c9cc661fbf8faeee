"""Finding one class's candidates in one image, from all the examples that apply there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields
from numpy.typing import NDArray

from scalecount.counting.findings import Rows
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.adapting import adapted_candidates, adopted_exemplars
from scalecount.fewshot.candidates import FIND, Candidates, boxes_of
from scalecount.fewshot.corrections import Points, candidates_around, corrected_logits
from scalecount.fewshot.evidence import are_another_kind, unlike_examples
from scalecount.fewshot.exemplars import MOST_ADDED, Examples, Exemplar
from scalecount.fewshot.learning import added_exemplars_at
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.sizing import zoom_for

_FAINTEST_KEPT = -4
_PASSED_OVER_MARGIN = 2
"""In logits: how far below the threshold the finds of another kind are put."""


@dataclass(frozen=True)
class Finder:
    matcher: Matcher
    tiler: Tiler
    image: bytes
    """The image's digest."""
    examples: Examples
    class_id: int
    size: float
    """Of the class's objects in this image."""

    @property
    def zoom(self) -> float:
        return zoom_for(self.matcher, self.size, self.examples.exemplars[self.class_id].enlargement)

    def _own(self, table: NDArray[Any]) -> NDArray[Any]:
        return table[table["class_id"] == self.class_id]

    @cached_property
    def _matched(self) -> tuple[Exemplar, NDArray[Any]]:
        """The given examples, and those that are adopted from this image.

        What is adopted does not depend on this image's own corrections, so that those stay quick.
        """
        examples, image = self.examples, self.image
        added, corrections = self._own(examples.added_exemplars), self._own(examples.corrections)
        exemplar = examples.exemplars[self.class_id].with_added(added[added["image"] != image])
        adopted = added[:0]
        if not self._has_boxes:
            elsewhere = corrections[corrections["image"] != image]
            adopted = adopted_exemplars(self.matcher, self.tiler, self.zoom, exemplar, elsewhere)
        return exemplar.with_added(added[added["image"] == image]), adopted

    @cached_property
    def _has_boxes(self) -> bool:
        fixed = self._own(self.examples.fixed_points)
        return bool((fixed["is_example"] & (fixed["image"] == self.image)).any())

    def _shows_another_kind(self, found: Candidates) -> bool:
        """An example or an added point on this image says that it does not."""
        if (self._own(self.examples.fixed_points)["image"] == self.image).any():
            return False
        return are_another_kind(found, self._matched[0], self.matcher.constants.least_resemblance)

    def in_tile(self, tile: Window) -> Candidates:
        """Before any correction."""
        found = adapted_candidates(self.matcher, self.tiler, self.zoom, *self._matched, tile)
        found["class_id"] = self.class_id
        # Once a user has removed points, a gain would bring their look-alikes back.
        if len(self._matched[1]) and self._own(self.examples.corrections)["is_object"].all():
            found["logit"] += self.matcher.constants.adopted_gain
        if self._shows_another_kind(found):
            threshold = self.matcher.constants.threshold
            found["is_passed_over"] = found["logit"] > threshold
            found["logit"] = found["logit"].clip(max=threshold - _PASSED_OVER_MARGIN)
        return found

    def finds(self, tile: Window) -> Rows:
        """What a count keeps of a tile's candidates, after the corrections."""
        found, corrections = self.in_tile(tile), self._own(self.examples.corrections)
        logits = corrected_logits(corrections, found, self.matcher.constants)
        # Where corrections speak for a candidate, it matters less that the examples do not.
        found["is_unlike"] &= logits < found["logit"] + 1
        found["logit"] = logits
        found = found[found["logit"] > _FAINTEST_KEPT]
        if not self._has_boxes:
            found["is_unlike"] |= unlike_examples(found, self._matched[0], corrections)
        counted = found["logit"] > self.matcher.constants.threshold
        self.matcher.fill_outlines(self.tiler.source, found, boxes_of(found), counted)
        return repack_fields(found[list(FIND.names or ())])

    def around(self, points: Points) -> Candidates:
        return candidates_around(self.in_tile, self.tiler, self.zoom, self.size, points)

    def with_unseen(self, points: Points) -> Examples:
        """Points where the network saw nothing become examples, if it then sees objects there."""
        matcher, size, points = self.matcher, self.size, points[-MOST_ADDED:]
        boxes = np.c_[points - size / 2, points + size / 2]
        rows = np.concatenate(
            [added_exemplars_at(matcher, self.tiler, self.zoom, box[None]) for box in boxes]
        )
        rows["image"], rows["centre"], rows["class_id"] = self.image, points, self.class_id

        def with_rows(chosen: NDArray[Any]) -> Examples:
            return replace(
                self.examples, added_exemplars=np.r_[self.examples.added_exemplars, chosen]
            )

        found = replace(self, examples=with_rows(rows)).around(points)
        gaps = np.linalg.norm(found["centre"] - points[:, None], axis=2)
        return with_rows(rows[(gaps < matcher.constants.link_reach * size).any(axis=1)])
