"""DINOv2, a third party's frozen network, whose features say what a candidate is.

Our own encoder finds where things are. DINOv2 has seen far more of the world, and knows that a
white car is like a red one. Its weights are downloaded once, and run without torch.
"""

import hashlib
import math
import os
import warnings
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from scalecount.counting.card import BUNDLED, EXAMPLES_MODEL
from scalecount.counting.predictor import Hardware, OnnxPredictor, Predictor
from scalecount.errors import ModelError, ScalecountWarning
from scalecount.fewshot.pooling import SEMANTIC, Floats
from scalecount.images.source import GREY, Pixels

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
"""Of the weights that every card was calibrated with."""
FOLDER_VARIABLE = "SCALECOUNT_DINOV2"
DINOV2_GRAPH = "dinov2.onnx"
PATCH = 14
_MOST_PATCHES = 28
"""Along a side of one pass. Attention's time grows with the square of a pass's patches."""


def _download() -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(REPOSITORY, FILE)
        return Path(cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, FILE))
    except Exception:  # The hub's errors come from whichever HTTP client it uses.
        message = (
            f"{REPOSITORY} could not be downloaded, so counting from examples is less accurate; "
            f"go online once, or set {FOLDER_VARIABLE} to a folder with its {FILE}"
        )
        warnings.warn(message, ScalecountWarning, stacklevel=2)
        return None


@lru_cache(maxsize=2)
def _open(hardware: Hardware, folder: str | None) -> Predictor | None:
    from safetensors.numpy import load

    if not (path := Path(folder, FILE) if folder else _download()):
        return None
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ModelError(f"{path}: missing, or not the weights of {REPOSITORY}")
    weights = load(content)
    del weights["embeddings.mask_token"]
    return OnnxPredictor(BUNDLED / EXAMPLES_MODEL / DINOV2_GRAPH, ["tokens"], hardware, weights)


def open_dinov2(hardware: Hardware) -> Predictor | None:
    """None if it cannot be downloaded, or if the user has turned it off."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return None if folder == "off" else _open(hardware, folder)


def semantic_features(dinov2: Predictor, pixels: Pixels) -> Floats:
    """(SEMANTIC, rows, columns), for each patch of the pixels."""
    rows, columns = (max(2, round(side / PATCH)) for side in pixels.shape[:2])
    whole = np.pad(pixels, [(0, 2 * PATCH), (0, 2 * PATCH), (0, 0)], constant_values=GREY)
    features = np.zeros((SEMANTIC, rows, columns), np.float32)

    def cuts(patches: int) -> list[tuple[int, int]]:
        parts = math.ceil(patches / _MOST_PATCHES)
        return list(pairwise(patches * at // parts for at in range(parts + 1)))

    for (top, bottom), (left, right) in product(cuts(rows), cuts(columns)):
        part = whole[top * PATCH : bottom * PATCH, left * PATCH : right * PATCH]
        tokens = dinov2(pixels=np.ascontiguousarray(part))["tokens"]
        features[:, top:bottom, left:right] = tokens.T.reshape(-1, bottom - top, right - left)
    return features
