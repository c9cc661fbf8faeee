"""SAFECount's folders with `patches.npz` of format 1.

That file held the examples' pixels, and one graph took them with the image. Such a folder counts
with that graph: its patches, packed with their sides, pass for kernels. To be saved, the graph is
cut in two where it has pooled them, which gives the present folder.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ModelError

Array = NDArray[Any]
Predictor = Callable[..., dict[str, Array]]

_PATCH = 96, 96, 3


def _packed(patches: Array, sides: Array) -> Array:
    return np.c_[patches.reshape(len(sides), np.prod(_PATCH)), sides][..., None, None]


def unpacked(kernels: Array) -> dict[str, Array]:
    """The inputs `patches` and `sides`."""
    patches = kernels[:, :-2].astype(np.uint8).reshape(-1, *_PATCH)
    return {"patches": patches, "sides": kernels[:, -2:, 0, 0]}


def stored_kernels(stored: Mapping[str, Array]) -> Array:
    """Of an archive of any format."""
    if stored["format_version"] > 1:
        return stored["kernels"]
    return _packed(stored["pixels"].astype(np.uint8), stored["sides"].reshape(-1, 2))


def holds_pixels(folder: Path) -> bool:
    try:
        with np.load(folder / "patches.npz", allow_pickle=False) as stored:
            return "pixels" in stored
    except Exception:  # Whatever is wrong with the file is reported when it is read.
        return False


def as_two_graphs(graph: Predictor) -> dict[str, Predictor]:
    return {
        "model.onnx": lambda pixels, kernels: graph(pixels=pixels, **unpacked(kernels)),
        "kernels.onnx": lambda patches, sides: {"kernels": _packed(patches, sides)},
    }


def write_two_graphs(old: Path, new: Path) -> None:
    """From one folder into another. It needs the package onnx."""
    import onnx
    from onnx.helper import make_node, make_tensor_value_info
    from onnx.utils import Extractor

    model = onnx.load_model_from_string((old / "model.onnx").read_bytes())
    graph = model.graph
    sampled = {node.output[0] for node in graph.node if node.op_type == "GridSample"}
    pools = [at for at, node in enumerate(graph.node) if sampled.intersection(node.input)]
    if len(pools) != 1:
        raise ModelError(f"{old / 'model.onnx'}: not the graph that its card describes")
    pool = graph.node[pools[0]]
    pooled, pool.output[0] = pool.output[0], "pooled_boxes"
    graph.initializer.append(onnx.numpy_helper.from_array(np.array([0], np.int64), "batch_axis"))
    graph.node.insert(
        pools[0] + 1, make_node("Unsqueeze", ["pooled_boxes", "batch_axis"], ["kernels"])
    )
    graph.node.insert(pools[0] + 2, make_node("Squeeze", ["kernels", "batch_axis"], [pooled]))
    shape: list[int | str] = [1, "examples", "width", 3, 3]
    graph.value_info.append(make_tensor_value_info("kernels", onnx.TensorProto.FLOAT, shape))
    parts = {"kernels.onnx": Extractor(model).extract_model(["patches", "sides"], ["kernels"])}

    # The rest of the graph asks those inputs only for the number of examples, on the same axis.
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] in ("patches", "sides"):
            node.input[0] = "kernels"
    parts["model.onnx"] = Extractor(model).extract_model(["pixels", "kernels"], ["density"])
    for name, part in parts.items():
        (new / name).write_bytes(part.SerializeToString())
