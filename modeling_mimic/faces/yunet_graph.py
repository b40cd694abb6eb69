"""Rewriting YuNet's published graph for speed: any input size, and one head for each stride in place of four."""

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from ..errors import MimicError

_HEADS = ("cls", "obj", "bbox", "kps")
_WIDTH = 16  # 1 + 1 + 4 + 10 values


def rewrite(published: bytes) -> bytes:
    """Return a graph with one output, [1, cells, 16]. A row is two logits, a box and five landmarks."""
    try:
        model = onnx.load_from_string(published)
        nodes = [node for stride in (8, 16, 32) for node in _joined_head(model.graph, stride)]
    except (DecodeError, KeyError, IndexError, ValueError) as error:
        raise MimicError("it is not YuNet's ONNX file") from error
    graph = model.graph
    graph.node.extend([*nodes, helper.make_node("Concat", ["rows_8", "rows_16", "rows_32"], ["rows"], axis=1)])
    graph.initializer.append(numpy_helper.from_array(np.array([1, -1, _WIDTH]), "row_shape"))
    for dimension, name in zip(graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
        dimension.dim_param = name
    del graph.value_info[:], graph.output[:]
    graph.output.append(helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, [1, "cells", _WIDTH]))
    return onnx.utils.Extractor(model).extract_model(["input"], ["rows"]).SerializeToString()  # drops the old heads


def _joined_head(graph: onnx.GraphProto, stride: int) -> list[onnx.NodeProto]:
    """Each head is a 1x1 and a depthwise 3x3 convolution of the same features, so their channels can be stacked."""
    maker = {node.output[0]: node for node in graph.node}
    weights = {weight.name: weight for weight in graph.initializer}
    depthwise = []
    for head in _HEADS:
        node = maker[f"{head}_{stride}"]
        while node.op_type != "Conv":
            node = maker[node.input[0]]
        depthwise.append(node)
    pointwise = [maker[node.input[0]] for node in depthwise]
    for layer, parts in (("point", pointwise), ("depth", depthwise)):
        for place, kind in ((1, "weight"), (2, "bias")):
            stacked = np.concatenate([numpy_helper.to_array(weights[part.input[place]]) for part in parts])
            graph.initializer.append(numpy_helper.from_array(stacked, f"{layer}_{kind}_{stride}"))

    def named(*names: str) -> list[str]:
        return [f"{name}_{stride}" for name in names]

    return [
        helper.make_node("Conv", [pointwise[0].input[0], *named("point_weight", "point_bias")], named("point")),
        helper.make_node(
            "Conv", named("point", "depth_weight", "depth_bias"), named("depth"), group=_WIDTH, pads=[1] * 4
        ),
        helper.make_node("Transpose", named("depth"), named("cells"), perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", [*named("cells"), "row_shape"], named("rows")),
    ]
