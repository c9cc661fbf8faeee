"""What counting needs from a network, and its implementation on ONNX Runtime."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ModelError, UsageError

Grid = NDArray[np.float32]


class Predictor(Protocol):
    def __call__(self, **inputs: NDArray[Any]) -> dict[str, Grid]:
        """Run a graph on one item. `pixels` is (H, W, 3) RGB, and a map is (C, rows, columns)."""


def _device_name(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


def allowed_cores() -> int | None:
    """How many, if the process is confined to some. ONNX Runtime would start a thread on all."""
    if not hasattr(os, "sched_getaffinity"):
        return None
    allowed = len(os.sched_getaffinity(0))
    return allowed if allowed < (os.cpu_count() or 0) else None


@dataclass(frozen=True)
class Hardware:
    threads: int | None = None
    """None for one on each physical core that this process may use."""
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise UsageError("the number of threads must be from 1 to 1024")

    def provider(self) -> str:
        import onnxruntime

        # Azure's provider only sends requests to a remote service.
        found = {_device_name(name): name for name in onnxruntime.get_available_providers()}
        found.pop("azure", None)
        if _device_name(self.device) not in found:
            raise UsageError(
                f"the installed ONNX Runtime has no device '{self.device}', only: "
                f"{', '.join(found)}; others come with builds such as onnxruntime-gpu"
            )
        return str(found[_device_name(self.device)])


class OnnxPredictor:
    def __init__(
        self,
        graph: Path,
        outputs: Sequence[str],
        hardware: Hardware | None = None,
        weights: Mapping[str, Grid] | None = None,
    ) -> None:
        """`weights` are those that the graph leaves outside itself."""
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        hardware = hardware or Hardware()
        provider, self._outputs = hardware.provider(), outputs
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = hardware.threads or allowed_cores() or 0
        # Windows come in many shapes, and a memory plan would be kept for each.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        supplied = [onnxruntime.OrtValue.ortvalue_from_numpy(w) for w in (weights or {}).values()]
        if weights:
            options.add_external_initializers(list(weights), supplied)
        try:
            # From bytes, so that a graph cannot pull in other files.
            self._session = onnxruntime.InferenceSession(graph.read_bytes(), options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{graph}: the graph is missing or damaged") from error
        if provider not in self._session.get_providers():
            raise UsageError(f"the device '{hardware.device}' is installed, but did not start")
        if not {output.name for output in self._session.get_outputs()}.issuperset(outputs):
            raise ModelError(f"{graph}: not the graph that its card describes")

    def __call__(self, **inputs: NDArray[Any]) -> dict[str, Grid]:
        values = self._session.run(self._outputs, {name: x[None] for name, x in inputs.items()})
        return {name: value[0] for name, value in zip(self._outputs, values, strict=True)}
