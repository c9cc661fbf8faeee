"""From a model's name or folder to a counter."""

import warnings
from collections.abc import Sequence

from scalecount.counting.card import model_folder, read_card
from scalecount.counting.counter import Counter
from scalecount.counting.decoders.registry import decoder_for
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import PathLike
from scalecount.errors import ScalecountWarning
from scalecount.images.opening import ImageLike
from scalecount.result import Result


def load(model: PathLike = "people", *, threads: int | None = None, device: str = "cpu") -> Counter:
    """Load a bundled model by name, or a model folder.

    `threads` is one for each core by default. `device` names an ONNX Runtime provider.
    """
    hardware, folder = Hardware(threads, device), model_folder(model)
    card = read_card(folder)
    if not card.calibration.images:
        message = f"{model}: had too few validation images to calibrate, so intervals are a guess"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    return Counter(decoder_for(card).open(folder, card, hardware))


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
