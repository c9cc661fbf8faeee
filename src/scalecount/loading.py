"""Making a counter: from a model's name or folder, or from a few example boxes."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scalecount.counter import Counter
from scalecount.counting.card import BUNDLED, EXAMPLES_MODEL, model_folder, read_card
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, PathLike, ZonesLike
from scalecount.decoders import decoder_for
from scalecount.errors import ScalecountWarning, UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.interface import FewShotDecoder
from scalecount.fewshot.marks import Named, checked_boxes
from scalecount.images.opening import ImageLike
from scalecount.result import Result

DEFAULT_MODEL, DEFAULT_NAME = "people", "objects"


def load(
    model: PathLike = DEFAULT_MODEL, *, threads: int | None = None, device: str = "cpu"
) -> Counter:
    """Load a bundled model by name, or a model folder.

    `threads` is one for each core by default. `device` names an ONNX Runtime provider.
    """
    hardware, folder = Hardware(threads, device), model_folder(model)
    card = read_card(folder)
    if not card.calibration.images:
        message = f"{model}: had too few validation images to calibrate, so intervals are a guess"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    return Counter(decoder_for(card, folder).open(folder, card, hardware))


@lru_cache(maxsize=2)
def examples_model(hardware: Hardware) -> ExamplesDecoder:
    """The bundled model, which has yet to be given examples."""
    folder = BUNDLED / EXAMPLES_MODEL
    return ExamplesDecoder.without_examples(folder, read_card(folder), hardware)


def few_shot_model(model: PathLike | None, hardware: Hardware) -> FewShotDecoder[Any, Any]:
    """The bundled model of examples, or else a trained one that takes a user's."""
    if model is None or model == EXAMPLES_MODEL:
        return examples_model(hardware)
    if not takes_examples(model):
        raise UsageError("give either a model or examples, not both; only SAFECount takes both")
    return load(model, threads=hardware.threads, device=hardware.device).few_shot


def takes_examples(model: PathLike) -> bool:
    """Whether it was trained, and yet lets a user's examples replace its own."""
    decoder = decoder_for(read_card(folder := model_folder(model)), folder)
    return issubclass(decoder, FewShotDecoder) and decoder is not ExamplesDecoder


def from_examples(
    image: ImageLike,
    boxes: Named,
    *,
    object: str = DEFAULT_NAME,
    model: PathLike | None = None,
    resolution: str | float | None = None,
    bands: Sequence[int] | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Counter:
    """A counter of whatever looks like a few boxes, each (left, top, right, bottom) in pixels.

    `object` names it. To count several things at once, give a mapping from names to boxes.
    In a video, the boxes are on the first frame. `model` may be the folder of a SAFECount.
    """
    request = CountRequest.of(bands=bands, resolution=resolution)
    decoder = few_shot_model(model, Hardware(threads, device))
    task = Counter(decoder).suited(request).first_of(image)
    return Counter(decoder.with_examples([(task, checked_boxes(boxes, object, task))]))


def count(
    image: ImageLike,
    model: PathLike | None = None,
    *,
    examples: Named | None = None,
    zones: ZonesLike | None = None,
    zone_field: str | None = None,
    object_size: str | float | None = None,
    resolution: str | float | None = None,
    min_size: str | float | None = None,
    max_size: str | float | None = None,
    bands: Sequence[int] | None = None,
) -> Result:
    """Count in one image, with `model` (by default `people`) or from the boxes `examples`.

    For many images, make the counter once, with `load` or `from_examples`.
    """
    if examples is None:
        counter = load(DEFAULT_MODEL if model is None else model)
    else:
        counter = from_examples(image, examples, model=model, resolution=resolution, bands=bands)
    return counter.count(
        image,
        zones=zones,
        zone_field=zone_field,
        object_size=object_size,
        resolution=resolution,
        min_size=min_size,
        max_size=max_size,
        bands=bands,
    )


class ModelSpec(NamedTuple):
    """All that another process needs to make the same counter."""

    model: str
    """A bundled name or a folder."""
    examples: bytes = b""
    """Those that it was given, which have no folder."""

    @property
    def folder(self) -> Path:
        """Given examples go to the bundled model, even beside a folder of its name."""
        if self.examples and self.model == EXAMPLES_MODEL:
            return BUNDLED / EXAMPLES_MODEL
        return model_folder(self.model)

    def from_anywhere(self) -> "ModelSpec":
        """For a process that works in another folder."""
        if self.folder != Path(self.model):
            return self
        return self._replace(model=str(self.folder.absolute()))

    def open(self, hardware: Hardware) -> Counter:
        if not self.examples:
            return load(self.model, threads=hardware.threads, device=hardware.device)
        return Counter(few_shot_model(self.model, hardware).with_packed_examples(self.examples))
