"""DINOv2, a third party's frozen network, whose features say what a candidate is.

Our own encoder finds where things are. DINOv2 has seen far more of the world, and knows that a
white car is like a red one. Its weights are downloaded once, and run without torch.
"""

import hashlib
import logging
import math
import os
import threading
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise, product
from pathlib import Path
from typing import Self

import numpy as np
from cachetools import TTLCache, cached
from PIL import Image

from scalecount.counting.card import BUNDLED, EXAMPLES_MODEL
from scalecount.counting.predictor import Hardware, OnnxPredictor, Predictor
from scalecount.errors import ModelError, ScalecountWarning
from scalecount.fewshot.pooling import SEMANTIC, Floats
from scalecount.images.source import GREY, Pixels

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
"""Of the weights that every card was calibrated with."""
FOLDER_VARIABLE = "SCALECOUNT_DINOV2"
NOT_DOWNLOADED = f"{REPOSITORY} could not be downloaded"
ADVICE = f"go online once, or set {FOLDER_VARIABLE} to a folder with its {FILE}"
ANSWER_SECONDS, RETRY_SECONDS = 4, 60
DINOV2_GRAPH = "dinov2.onnx"
PATCH = 14
_MOST_PATCHES = 28
"""Along a side of one pass. Attention's time grows with the square of a pass's patches."""


def _hub_answers() -> bool:
    """One quick request for a small file, since a download would retry for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    answered = threading.Event()

    def ask() -> None:
        url = hf_hub_url(REPOSITORY, "config.json", revision=REVISION)
        try:
            get_hf_file_metadata(url, token=False, timeout=ANSWER_SECONDS)
        except Exception as error:  # They come from whichever HTTP client the hub uses.
            # A mirror may have the weights alone.
            if getattr(getattr(error, "response", None), "status_code", None) != 404:
                return
        answered.set()

    # The client's timeout is for each of a host's addresses, and does not cover looking them up.
    (thread := threading.Thread(target=ask, daemon=True)).start()
    thread.join(ANSWER_SECONDS)
    return answered.is_set()


@cached(TTLCache(1, RETRY_SECONDS), lock=threading.Lock())
def _download() -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(path := try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(path)
    # It logs each retry, and advice to send a token.
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
    with suppress(Exception):
        if _hub_answers():
            return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False))
    return None


@lru_cache(maxsize=2)
def _open(path: Path, hardware: Hardware) -> Predictor:
    from safetensors.numpy import load

    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ModelError(f"{path}: missing, or not the weights of {REPOSITORY}")
    weights = load(content)
    del weights["embeddings.mask_token"]
    return OnnxPredictor(BUNDLED / EXAMPLES_MODEL / DINOV2_GRAPH, ["tokens"], hardware, weights)


@cache
def _warn_once() -> None:
    message = f"{NOT_DOWNLOADED}, so counting from examples is less accurate; {ADVICE}"
    warnings.warn(message, ScalecountWarning, stacklevel=2)


class Dinov2:
    """The network, from where the environment says. While it is missing, `load` tries again."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware, self._folder = hardware, os.environ.get(FOLDER_VARIABLE)
        self._predictor: Predictor | None = None

    @property
    def is_loaded(self) -> bool:
        return self._predictor is not None

    @property
    def is_missing(self) -> bool:
        """Not loaded, though the user has not turned it off."""
        return not self.is_loaded and self._folder != "off"

    def load(self, warn: bool = True) -> Self:
        if self.is_missing:
            if path := Path(self._folder, FILE).absolute() if self._folder else _download():
                self._predictor = _open(path, self._hardware)
            elif warn:
                _warn_once()
        return self

    def features(self, pixels: Pixels, zoom: float = 1) -> Floats:
        """(SEMANTIC, rows, columns), for each patch of the pixels at that zoom."""
        assert self._predictor
        size = round(pixels.shape[1] * zoom), round(pixels.shape[0] * zoom)
        pixels = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
        rows, columns = (max(2, round(side / PATCH)) for side in pixels.shape[:2])
        whole = np.pad(pixels, [(0, 2 * PATCH), (0, 2 * PATCH), (0, 0)], constant_values=GREY)
        features = np.zeros((SEMANTIC, rows, columns), np.float32)

        def cuts(patches: int) -> list[tuple[int, int]]:
            parts = math.ceil(patches / _MOST_PATCHES)
            return list(pairwise(patches * at // parts for at in range(parts + 1)))

        for (top, bottom), (left, right) in product(cuts(rows), cuts(columns)):
            part = whole[top * PATCH : bottom * PATCH, left * PATCH : right * PATCH]
            tokens = self._predictor(pixels=np.ascontiguousarray(part))["tokens"]
            features[:, top:bottom, left:right] = tokens.T.reshape(-1, bottom - top, right - left)
        return features
