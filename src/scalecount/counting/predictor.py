"""What counting needs from a network, and its implementation on ONNX Runtime."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ModelError
from scalecount.images.source import Pixels

CELL = 4
BLOCK = 16

Grid = NDArray[np.float32]


class Prediction(NamedTuple):
    """A network's view of one window at one zoom."""

    density: Grid
    """Objects in each cell of `CELL` px."""
    log_size: Grid
    """Log of the object size, in the window's pixels, for each cell."""
    trust: Grid
    """For each block of `BLOCK` px, a logit that competes with those of other zooms."""
    variance: Grid
    """Each block's share of the squared error of a count."""


class Predictor(Protocol):
    def __call__(self, pixels: Pixels) -> Prediction:
        """`pixels` is (H, W, 3) RGB, with H and W multiples of `BLOCK`."""


class OnnxPredictor:
    def __init__(self, graph: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Windows come in many shapes, and a memory plan would be kept for each.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            # From bytes, so that a graph cannot pull in other files.
            self._session = onnxruntime.InferenceSession(
                graph.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{graph}: the graph is missing or damaged") from error
        if {output.name for output in self._session.get_outputs()} != set(Prediction._fields):
            raise ModelError(f"{graph}: not a graph that scalecount exported")

    def __call__(self, pixels: Pixels) -> Prediction:
        outputs = self._session.run(Prediction._fields, {"pixels": pixels[None]})
        return Prediction(*(output[0, 0] for output in outputs))
