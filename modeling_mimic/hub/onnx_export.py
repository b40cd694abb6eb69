"""One ONNX file with a variable batch, checked against torch as it is written."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..errors import MimicError, first_line
from ..images import decode
from ..inference.inputs import sample_photo
from ..models.torch_backend import TorchBackend
from ..onnx_runtime import open_session
from .onnx_tuning import drop_notes, read_grey_once, store_in_float16

TOLERANCE, FP16_TOLERANCE = 1e-3, 1e-2  # on probabilities
_MOST_BYTES = 2**31  # protobuf's limit
_USE = (
    "pixel_values: float32 [batch, 3, height, width], RGB face crops, resized, rescaled and normalised as the "
    "metadata's preprocessor_config says. logits: [batch, classes], in id2label's order; a softmax gives scores."
)


class _Logits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor) -> Tensor:
        return self.model(pixel_values).logits


def write_onnx(backend: TorchBackend, path: Path, processor: dict[str, Any], fp16: bool = False) -> float:
    """Write `pixel_values -> logits`, and return the largest difference from torch's probabilities.

    The file's metadata names the classes and holds the `processor`'s settings, so that it can be used alone.
    """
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
    exported = program.model_proto
    read_grey_once(exported.graph, backend.size)
    if fp16:
        store_in_float16(exported.graph)
    drop_notes(exported)
    described = {"id2label": dict(enumerate(backend.classes)), "preprocessor_config": processor}
    onnx.helper.set_model_props(exported, {key: json.dumps(value) for key, value in described.items()})
    exported.doc_string = _USE
    onnx.save(exported, path)
    session = open_session(path, threads=0)
    difference = 0.0
    for batch in (examples[:1], examples):
        with torch.no_grad():
            expected = model(batch).softmax(dim=1)
        got = torch.from_numpy(session.run(None, {"pixel_values": batch.numpy()})[0]).softmax(dim=1)
        difference = float(np.maximum(difference, (got - expected).abs().max().item()))
    if not difference <= (FP16_TOLERANCE if fp16 else TOLERANCE):
        raise MimicError(f"the ONNX model's probabilities differ from torch's by {difference:.2g}")
    return difference
