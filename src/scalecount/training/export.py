"""From a trained network to ONNX graphs: int8 for zoomnet, float for the papers' networks."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.export import Dim

from scalecount.counting.card import DECODER, GRAPH, Card
from scalecount.counting.predictor import BLOCK
from scalecount.images.source import Pixels
from scalecount.networks.network import Network
from scalecount.networks.si_inr import SiInr
from scalecount.networks.zoomnet import ZoomNet
from scalecount.training.packing import pack_stem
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


def _float_graph(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], shapes: Sequence[Any]
) -> onnx.ModelProto:
    """`inputs` are examples. `shapes` names the axes of each whose length may change."""
    program = torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=tuple(shapes),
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


def _pixels(height: int, width: int) -> Tensor:
    return torch.zeros(1, height, width, 3, dtype=torch.uint8)


def _image_graph(network: Network, multiple: int = BLOCK) -> onnx.ModelProto:
    """For images whose sides are any multiples of `multiple`."""
    sides = {1: multiple * Dim("rows"), 2: multiple * Dim("columns")}
    return _float_graph(network, {"pixels": _pixels(128, 160)}, network.OUTPUTS, [sides])


def _export_int8(network: ZoomNet, crops: Pixels, path: Path) -> None:
    """Write the graph in int8, fitted to (N, H, W, 3) `crops`. The output layers stay float."""
    crops = crops.copy()
    crops[0, 0, :2] = [[0], [255]]  # The input's range is all of a byte's, however dim the crops.
    with tempfile.TemporaryDirectory() as folder:
        model = _image_graph(with_rounded_filters(network, crops))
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
            Path(folder, "int8.onnx"),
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
        model = onnx.load(Path(folder, "int8.onnx"))
    pack_stem(model.graph, *network.MEAN, *network.SPREAD)
    onnx.save(model, path)


def _export_field(network: SiInr, folder: Path) -> None:
    free = Dim.DYNAMIC
    inputs = {"pixels": _pixels(99, 123), "frame": _pixels(128, 160)[..., 0]}
    shapes = [{1: free, 2: free}, {1: BLOCK * Dim("rows"), 2: BLOCK * Dim("columns")}]
    onnx.save(_float_graph(network, inputs, network.OUTPUTS, shapes), folder / GRAPH)
    inputs = {
        "latent": torch.zeros(1, network.latent_width, 6, 7),
        "places": torch.zeros(1, 8, 9, 2),
    }
    shapes = [{2: free, 3: free}, {1: free, 2: free}]
    onnx.save(_float_graph(network.decoder, inputs, ["density"], shapes), folder / DECODER)


def export_graphs(network: Network, card: Card, crops: Callable[[], Pixels], folder: Path) -> None:
    """`crops` gives (N, H, W, 3) examples, to which an int8 graph is fitted."""
    with _quiet():
        if isinstance(network, ZoomNet):
            _export_int8(network, crops(), folder / GRAPH)
        elif isinstance(network, SiInr):
            _export_field(network, folder)
        elif card.side:
            inputs = {"pixels": _pixels(card.side, card.side)}
            onnx.save(_float_graph(network, inputs, network.OUTPUTS, [None]), folder / GRAPH)
        else:
            onnx.save(_image_graph(network, 32 if card.output == "mask" else BLOCK), folder / GRAPH)
