"""Writing the examples network as the graphs and weights of a model folder."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import load_file
from torch.export import Dim

from scalecount.counting.card import GRAPH, WEIGHTS
from scalecount.fewshot.dinov2 import DINOV2_GRAPH
from scalecount.fewshot.matcher import MATCHER_GRAPH
from scalecount.fewshot.outlining import CROP_SIDE, OUTLINER_GRAPH
from scalecount.fewshot.pooling import FEATURES, GROUP_WIDTH, GROUPS, POOLS
from scalecount.networks.examples import FINE, ExamplesNetwork
from scalecount.networks.network import Graph, example_pixels, free_sides
from scalecount.networks.outliner import Outliner
from scalecount.training.examples.dinov2_graph import dinov2_graph
from scalecount.training.graphs import float_graph
from scalecount.training.weights import save_weights


def with_half_filters(model: onnx.ModelProto) -> onnx.ModelProto:
    """Half the file. The runtime turns the filters back into full floats when it loads them."""
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4 and tensor.data_type == onnx.TensorProto.FLOAT:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model


def export_examples(weights: Path, outliner_weights: Path, output: Path) -> None:
    outliner = Outliner()
    outliner.load_state_dict(load_file(outliner_weights))
    crops = {"crops": torch.zeros(1, 4, CROP_SIDE, CROP_SIDE, 3, dtype=torch.uint8)}
    model: Any = ExamplesNetwork().eval()
    model.load_state_dict(load_file(weights))
    image = {"pixels": example_pixels(128, 160)}
    inputs = {
        "features": torch.zeros(1, FEATURES, 16, 20),
        "fine": torch.zeros(1, FINE, 32, 40),
        "examples": torch.zeros(1, 3, POOLS, FEATURES),
        "mean": torch.zeros(1, GROUPS, GROUP_WIDTH),
        "whitening": torch.zeros(1, GROUPS, GROUP_WIDTH, GROUP_WIDTH),
        "shape": torch.zeros(1, 6),
    }
    rows, columns = Dim("rows"), Dim("columns")
    axes = [{2: rows, 3: columns}, {2: 2 * rows, 3: 2 * columns}, {1: Dim("shots")}]
    graphs = {
        GRAPH: Graph(model.encoder, image, ["features", "fine"], [free_sides(16)]),
        MATCHER_GRAPH: Graph(model.matcher, inputs, ["maps"], [*axes, None, None, None]),
        OUTLINER_GRAPH: Graph(outliner, crops, ["masks"], [{1: Dim("objects")}]),
    }
    output.mkdir(parents=True, exist_ok=True)
    for name, graph in graphs.items():
        onnx.save(with_half_filters(float_graph(graph)), output / name)
    onnx.save(dinov2_graph(), output / DINOV2_GRAPH)
    save_weights(model, output / WEIGHTS)
