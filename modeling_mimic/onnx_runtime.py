"""ONNX Runtime sessions."""

from pathlib import Path

import onnxruntime

from .errors import MimicError, first_line

CUDA = "CUDAExecutionProvider"

onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable that the package sets


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


def open_session(model: Path | bytes, threads: int, cuda: bool = False) -> onnxruntime.InferenceSession:
    """`threads=0` uses every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a plan for every input shape that it has met
    try:
        return onnxruntime.InferenceSession(model, options, providers=[CUDA] * cuda + ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base
        name = model if isinstance(model, Path) else "the ONNX model"
        raise MimicError(f"cannot load {name}: {first_line(error)}") from error
