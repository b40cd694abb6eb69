"""Rewriting an exported graph so that it runs faster, is smaller and names no local path."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..images import LUMA


def read_grey_once(graph: onnx.GraphProto, size: int) -> None:
    """If the first convolution reads RGB as grey, make the grey first: the convolution then costs a third."""
    stem = next((node for node in graph.node if node.op_type == "Conv" and node.input[0] == "pixel_values"), None)
    stored = next((weight for weight in graph.initializer if stem and weight.name == stem.input[1]), None)
    if stem is None or stored is None:
        return
    kernel, luma = numpy_helper.to_array(stored), np.array([LUMA], np.float32)
    grey_kernel = kernel.sum(axis=1, keepdims=True)
    if kernel.shape[1] != 3 or not np.allclose(grey_kernel * luma[..., None, None], kernel, atol=1e-6):
        return
    graph.initializer.remove(stored)
    constants = {"grey_kernel": grey_kernel, "luma": luma, "as_rows": [0, 3, -1], "as_image": [0, 1, size, size]}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
    stem.input[:2] = ["grey", "grey_kernel"]
    # As a convolution, it would be padded to a whole register of channels.
    graph.node.insert(0, helper.make_node("Reshape", ["pixel_values", "as_rows"], ["colour_rows"]))
    graph.node.insert(1, helper.make_node("MatMul", ["luma", "colour_rows"], ["grey_row"]))
    graph.node.insert(2, helper.make_node("Reshape", ["grey_row", "as_image"], ["grey"]))


def store_in_float16(graph: onnx.GraphProto) -> None:
    """Halve the file. The runtime widens the weights as it loads them, and computes in float32."""
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) > 1 and weight.name != "luma":
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def drop_notes(model: onnx.ModelProto) -> None:
    """Drop the exporter's stack traces, which hold local paths."""
    graph = model.graph
    part: Any
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
        part.doc_string = ""
