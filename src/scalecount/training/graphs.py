"""From a trained network to ONNX graphs, in float or in int8."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization

from scalecount.images.source import Pixels
from scalecount.networks.network import Graph, Network
from scalecount.training.quantisation import with_quantised_filters
from scalecount.training.space_to_depth import space_to_depth_stem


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


def float_graph(graph: Graph) -> onnx.ModelProto:
    program = torch.onnx.export(
        graph.module.eval(),
        tuple(graph.inputs.values()),
        input_names=list(graph.inputs),
        output_names=graph.outputs,
        dynamic_shapes=tuple(graph.free_axes),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    made = model.graph
    for item in (made, *made.node, *made.value_info, *made.input, *made.output):
        del item.metadata_props[:]
    return model


def _int8_graph(graph: Graph, float_heads: tuple[str, ...], crops: Pixels) -> onnx.ModelProto:
    """Fitted to (N, H, W, 3) `crops`."""
    crops = crops.copy()
    crops[0, 0, :2] = [[0], [255]]  # The input's range is all of a byte's, however dim the crops.
    with tempfile.TemporaryDirectory() as folder:
        quantised = with_quantised_filters(graph.module, crops, float_heads)
        model = float_graph(graph._replace(module=quantised))
        onnx.save(model, Path(folder, "float.onnx"))
        readers = {name: node for node in model.graph.node for name in node.input}
        heads = [readers[f"{head}.weight"] for head in float_heads]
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
        return onnx.load(Path(folder, "int8.onnx"))


def export_graphs(network: Network, crops: Callable[[], Pixels], folder: Path) -> None:
    """`crops` gives (N, H, W, 3) examples, to which an int8 graph is fitted."""
    with _quiet():
        for name, graph in network.graphs().items():
            if graph.float_heads is None:
                model = float_graph(graph)
            else:
                model = _int8_graph(graph, graph.float_heads, crops())
                space_to_depth_stem(model.graph, *network.MEAN, *network.STD)
            onnx.save(model, folder / name)
