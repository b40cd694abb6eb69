"""One ONNX file with a variable batch, checked against torch as it is written."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from ..errors import MimicError, first_line
from ..images import LUMA, decode
from ..inference.inputs import sample_photo
from ..models.torch_backend import TorchBackend
from ..onnx_runtime import open_session

TOLERANCE = 1e-3  # on probabilities
_MOST_BYTES = 2**31  # protobuf's limit


class _Logits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor) -> Tensor:
        return self.model(pixel_values).logits


def write_onnx(backend: TorchBackend, path: Path) -> float:
    """Write `pixel_values -> logits`, and return the largest difference from torch's probabilities."""
    if sum(weight.nbytes for weight in backend.model.parameters()) >= _MOST_BYTES:
        raise MimicError("the model is over the 2 GB that one ONNX file can hold")
    photo = decode(sample_photo())
    examples = backend.pixel_values([photo[top : top + 260, 130:390] for top in (0, 90, 200)])
    model = _Logits(backend.model).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                model,
                (examples[:2].contiguous(),),
                input_names=["pixel_values"],
                output_names=["logits"],
                dynamic_shapes=({0: "batch"},),
                opset_version=18,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise MimicError(f"the model cannot be exported to ONNX: {first_line(error.__cause__ or error)}") from error
    assert program is not None
    onnx.save(_without_notes(_with_grey_stem(program.model_proto)), path)
    session = open_session(path, threads=0)
    difference = 0.0
    for batch in (examples[:1], examples):
        with torch.no_grad():
            expected = model(batch).softmax(dim=1)
        got = torch.from_numpy(session.run(None, {"pixel_values": batch.numpy()})[0]).softmax(dim=1)
        difference = float(np.maximum(difference, (got - expected).abs().max().item()))
    if not difference <= TOLERANCE:
        raise MimicError(f"the ONNX model's probabilities differ from torch's by {difference:.2g}")
    return difference


def _with_grey_stem(model: onnx.ModelProto) -> onnx.ModelProto:
    """If the first convolution reads RGB as grey, make the grey first: the convolution then costs a third."""
    graph, luma = model.graph, np.array(LUMA, np.float32).reshape(1, 3, 1, 1)
    stem = next((node for node in graph.node if node.op_type == "Conv" and node.input[0] == "pixel_values"), None)
    stored = next((weight for weight in graph.initializer if stem and weight.name == stem.input[1]), None)
    if stem is None or stored is None:
        return model
    kernel = numpy_helper.to_array(stored)
    grey_kernel = kernel.sum(axis=1, keepdims=True)
    if kernel.shape[1] == 3 and np.allclose(grey_kernel * luma, kernel, atol=1e-6):
        graph.initializer.remove(stored)
        graph.initializer.extend(map(numpy_helper.from_array, (grey_kernel, luma), ("grey_kernel", "luma")))
        stem.input[:2] = ["grey", "grey_kernel"]
        graph.node.insert(0, onnx.helper.make_node("Conv", ["pixel_values", "luma"], ["grey"]))
    return model


def _without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drop the exporter's stack traces, which hold local paths."""
    graph = model.graph
    part: Any
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
        part.doc_string = ""
    return model
