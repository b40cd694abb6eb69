"""Getting YuNet's weights from the Hub, and freeing the published graph from its fixed 640x640 input."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from ..errors import MimicError
from ..files import cache_folder, staged

REPOSITORY, FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_PATIENCE = 3  # seconds
_RETRY_AFTER = 3600  # seconds; until then an unreachable Hub costs no time
_HEADS = ("cls", "obj", "bbox", "kps")


def fetch_yunet() -> Path | None:
    """Return the cached file, downloading it first if need be; None if the Hub does not give the right bytes."""
    file, failure = cache_folder() / FILE, cache_folder() / "yunet-unreachable"
    if file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == SHA256:
        return file
    if failure.exists() and time.time() - failure.stat().st_mtime < _RETRY_AFTER:
        return None
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    with suppress(Exception):  # whatever went wrong, the caller falls back and says so
        downloaded = try_to_load_from_cache(REPOSITORY, FILE)
        if not isinstance(downloaded, str):
            get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE), timeout=_PATIENCE)  # a download would retry for long
            downloaded = hf_hub_download(REPOSITORY, FILE)
        content = Path(downloaded).read_bytes()
        if hashlib.sha256(content).hexdigest() == SHA256:
            _keep(file, content)
            return Path(downloaded)
    _keep(failure, b"")
    return None


def with_free_input_size(file: Path) -> bytes:
    """Return the graph with any input size and one output [1, cells, 16]. Cached, as `onnx` is slow to import."""
    try:
        published = file.read_bytes()
    except OSError as error:
        raise MimicError(f"cannot read the detector {file}: {error.strerror}") from error
    cached = cache_folder() / f"yunet-{hashlib.sha256(published).hexdigest()[:16]}-1.onnx"
    if cached.is_file():
        return cached.read_bytes()
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_from_string(published)
    except DecodeError as error:
        raise MimicError(f"the detector {file} is not an ONNX file") from error
    graph = model.graph
    outputs = {head: [f"{head}_{stride}" for stride in (8, 16, 32)] for head in _HEADS}
    if {output.name for output in graph.output} != {name for names in outputs.values() for name in names}:
        raise MimicError(f"the detector {file} is not YuNet ({FILE})")
    for dimension, name in zip(graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
        dimension.dim_param = name
    graph.node.extend(onnx.helper.make_node("Concat", names, [head], axis=1) for head, names in outputs.items())
    graph.node.append(onnx.helper.make_node("Concat", _HEADS, ["rows"], axis=2))
    del graph.value_info[:], graph.output[:]
    graph.output.append(onnx.helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, [1, "cells", 16]))
    content = model.SerializeToString()
    _keep(cached, content)
    return content


def _keep(file: Path, content: bytes) -> None:
    with suppress(OSError), staged(file) as draft:  # a read-only home costs time, nothing more
        draft.write_bytes(content)
