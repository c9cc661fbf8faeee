"""From a trained network to an int8 ONNX graph."""

import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization

from scalecount.counting.predictor import BLOCK, Prediction
from scalecount.images.source import Pixels
from scalecount.networks.zoomnet import ZoomNet
from scalecount.training.rounding import with_rounded_filters


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, crops: Iterable[Pixels]) -> None:
        self._feeds = ({"pixels": crop[None]} for crop in crops)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that a user of scalecount cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _float_graph(network: ZoomNet) -> onnx.ModelProto:
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    program = torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 8 * BLOCK, 10 * BLOCK, 3, dtype=torch.uint8),),
        input_names=["pixels"],
        output_names=Prediction._fields,
        dynamic_shapes=({1: BLOCK * rows, 2: BLOCK * columns},),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    graph = model.graph
    for item in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del item.metadata_props[:]
    return model


def export_graph(network: ZoomNet, crops: Pixels, path: Path) -> None:
    """Write the graph in int8, fitted to (N, H, W, 3) `crops`. The output layers stay float."""
    with _quiet(), tempfile.TemporaryDirectory() as folder:
        model = _float_graph(with_rounded_filters(network, crops))
        onnx.save(model, Path(folder, "float.onnx"))
        readers = {name: node for node in model.graph.node for name in node.input}
        heads = [readers[f"{head}.weight"] for head in ("cell_head", "block_head")]
        after = {name for head in heads for name in head.output}
        floats = [head.name for head in heads]
        for node in model.graph.node:
            if after.intersection(node.input):
                after.update(node.output)
                floats.append(node.name)
        quantization.quantize_static(
            Path(folder, "float.onnx"),
            path,
            _Examples(crops),
            op_types_to_quantize=[
                *("Conv", "Relu", "Add", "MaxPool", "AveragePool", "Resize", "Concat")
            ],
            nodes_to_exclude=floats,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Seven-bit weights cannot overflow on processors without VNNI.
            reduce_range=True,
        )
