"""The layers of DINOv2-small (Oquab et al., 2023) as an ONNX graph without its weights.

Each weight is left outside under its published name, and is supplied when the graph is loaded.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS, BLOCKS, PATCH, GRID = 384, 6, 12, 14, 37
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> str:
        name = f"constant{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def weight(self, name: str, *shape: int) -> str:
        tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="supplied")
        self.tensors.append(tensor)
        return name

    def part(self, x: str, start: int, stop: int) -> str:
        """Along the second axis."""
        return self.op("Slice", x, *(self.constant([each]) for each in (start, stop, 1)))

    def linear(self, x: str, name: str, inputs: int = WIDTH, outputs: int = WIDTH) -> str:
        weight = self.op("Transpose", self.weight(f"{name}.weight", outputs, inputs))
        return self.op("Add", self.op("MatMul", x, weight), self.weight(f"{name}.bias", outputs))

    def norm(self, x: str, name: str) -> str:
        weights = (self.weight(f"{name}.{part}", WIDTH) for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, *weights, epsilon=1e-6)

    def residual(self, x: str, change: str, name: str) -> str:
        return self.op("Add", x, self.op("Mul", change, self.weight(f"{name}.lambda1", WIDTH)))


def _block(g: _Builder, x: str, name: str) -> str:
    seen = g.norm(x, f"{name}.norm1")
    qkv = [g.linear(seen, f"{name}.attention.attention.{n}") for n in ("query", "key", "value")]
    attended = g.op("MultiHeadAttention", *qkv, num_heads=HEADS, domain="com.microsoft")
    x = g.residual(x, g.linear(attended, f"{name}.attention.output.dense"), f"{name}.layer_scale1")
    hidden = g.linear(g.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1", outputs=4 * WIDTH)
    change = g.linear(g.op("Gelu", hidden), f"{name}.mlp.fc2", inputs=4 * WIDTH)
    return g.residual(x, change, f"{name}.layer_scale2")


def dinov2_graph() -> onnx.ModelProto:
    """From (1, H, W, 3) `pixels`, in multiples of 14, to (1, patches, 384) `tokens`."""
    g = _Builder()
    x = g.op("Sub", g.op("Cast", "pixels", to=TensorProto.FLOAT), g.constant(MEAN, np.float32))
    x = g.op("Transpose", g.op("Div", x, g.constant(STD, np.float32)), perm=[0, 3, 1, 2])
    name = "embeddings.patch_embeddings.projection"
    filters = g.weight(f"{name}.weight", WIDTH, 3, PATCH, PATCH), g.weight(f"{name}.bias", WIDTH)
    x = g.op("Conv", x, *filters, strides=[PATCH, PATCH])

    positions = g.weight("embeddings.position_embeddings", 1, 1 + GRID**2, WIDTH)
    grid = g.op("Transpose", g.part(positions, 1, 1 + GRID**2), perm=[0, 2, 1])
    grid = g.op("Reshape", grid, g.constant([1, WIDTH, GRID, GRID]))
    x = g.op("Add", x, g.op("Resize", grid, "", "", g.op("Shape", x), mode="cubic"))
    x = g.op("Transpose", g.op("Reshape", x, g.constant([1, WIDTH, -1])), perm=[0, 2, 1])
    summary = g.op("Add", g.weight("embeddings.cls_token", 1, 1, WIDTH), g.part(positions, 0, 1))
    x = g.op("Concat", summary, x, axis=1)
    for block in range(BLOCKS):
        x = _block(g, x, f"encoder.layer.{block}")
    g.nodes.append(
        helper.make_node("Identity", [g.part(g.norm(x, "layernorm"), 1, 2**30)], ["tokens"])
    )

    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "height", "width", 3])
    tokens = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "patches", WIDTH])
    graph = helper.make_graph(g.nodes, "dinov2", [pixels], [tokens], g.tensors)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)
