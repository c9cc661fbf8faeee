"""Which images a model was trained on, so that it is never scored or calibrated on them unasked."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scalecount.counting.card import Card
from scalecount.errors import ModelError
from scalecount.images.digest import image_digest
from scalecount.images.opening import open_image
from scalecount.labels.dataset import Dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import training_and_validation
from scalecount.progress import progress_bar
from scalecount.versions import Version, version_of

if TYPE_CHECKING:
    from shapely import Geometry

_DIGITS = 12
"""Of each digest. Two sets of 100,000 images share one by chance less than once in 25,000 times."""


@lru_cache(maxsize=2**17)
def _digest_of_version(path: Path, version: Version) -> str:
    return image_digest(open_image(path))[:_DIGITS]


def _digest(image: LabelledImage) -> str:
    return _digest_of_version(image.path, version_of(image.path))


def seed_of(card: Card) -> int:
    """The seed that chose its validation images."""
    return seed if isinstance(seed := card.training.settings.get("seed"), int) else 0


@dataclass(frozen=True)
class TrainedOn:
    areas: dict[str, "Geometry | None"] = field(default_factory=dict)
    """By the image's digest, the part that was trained on; None for all of it."""

    @classmethod
    def of(cls, card: Card | None, datasets: Iterable[Dataset]) -> "TrainedOn":
        """What the card records. Without a record, it may still be known to fit a dataset."""
        if card is None:
            return cls()
        if card.training.digests is None:
            return cls().including(_recognised(card, datasets))
        import shapely

        try:
            parts = {key: shapely.from_wkt(text) for key, text in card.training.areas.items()}
        except shapely.errors.ShapelyError as error:
            raise ModelError(f"the card's training.areas are damaged: {error}") from error
        return cls({key: parts.get(key) for key in card.training.digests.split()})

    def including(self, images: Sequence[LabelledImage]) -> "TrainedOn":
        areas = dict(self.areas)
        with progress_bar("Reading images", quiet=not images) as show:
            for done, image in enumerate(images):
                show(done / len(images))
                before = areas.get(key := _digest(image), image.area)
                areas[key] = None if before is None or image.area is None else before | image.area
        return TrainedOn(areas)

    def __bool__(self) -> bool:
        return bool(self.areas)

    def covers(self, image: LabelledImage) -> bool:
        """Whether any of the image's labelled area was trained on."""
        if not self or (key := _digest(image)) not in self.areas:
            return False
        area = self.areas[key]
        # Parts that only touch, to within a pixel, are apart.
        return area is None or image.area is None or area.buffer(-1).intersects(image.area)

    def for_card(self) -> dict[str, Any]:
        import shapely

        parts = {key: area for key, area in self.areas.items() if area is not None}
        return {
            "digests": " ".join(sorted(self.areas)),
            "areas": {key: shapely.set_precision(area, 1).wkt for key, area in parts.items()},
        }


def _recognised(card: Card, datasets: Iterable[Dataset]) -> list[LabelledImage]:
    """The training images of a dataset with the name and size of one that the card was made on."""
    scored = {str(row.get("dataset")).rpartition("/")[2]: row.get("images") for row in card.scores}
    images = []
    for dataset in datasets:
        if (name := Path(os.path.abspath(dataset.path)).name) in scored:
            training, validation = training_and_validation(dataset.images, seed_of(card))
            # Of several datasets, a card has only each one's number of validation images.
            one_of_several = len(scored) > 1 and len(validation) == scored[name]
            if one_of_several or len(training) == card.training.images:
                images += training
    return images
