"""From face crops to class probabilities: through ONNX Runtime where a model has an ONNX file, else through torch."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from onnxruntime import InferenceSession

from ..artifacts.folder import ONNX_FILE, locate, model_classes
from ..artifacts.preprocessing import Preprocessing
from ..errors import MimicError
from ..files import read_json
from ..labels import canonical
from ..onnx_runtime import has_cuda, open_session
from .workers import default_workers

_SMALL_MODEL = 20_000_000  # bytes; more threads or a GPU would only slow such a model down


class Backend(Protocol):
    size: int  # the side at which to cut faces
    batch_size: int
    classes: list[str]  # as the model spells them

    def __call__(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        """Return the logits of RGB uint8 faces."""

    def features(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        """Return the pooled features that the head reads."""


class OnnxBackend:
    batch_size = 16

    def __init__(self, folder: Path, threads: int | None, cuda: bool) -> None:
        self.preprocessing = Preprocessing.load(folder)
        self.size = self.preprocessing.size
        self.classes = model_classes(read_json(folder / "config.json")) or ["LABEL_0", "LABEL_1"]
        self._file, self._options = folder / ONNX_FILE, (threads or int(_is_small(folder)), cuda)
        self._session = open_session(self._file, *self._options)

    def __call__(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        return self._session.run(["logits"], {"pixel_values": self.preprocessing(faces)})[0]

    def features(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        return self._feature_session.run(None, {"pixel_values": self.preprocessing(faces)})[-1].reshape(len(faces), -1)

    @cached_property
    def _feature_session(self) -> InferenceSession:
        import onnx

        model = onnx.load(self._file)
        head = [node for node in model.graph.node if node.op_type in ("Gemm", "MatMul", "Conv")][-1]
        model.graph.output.append(onnx.ValueInfoProto(name=head.input[0]))
        return open_session(model.SerializeToString(), *self._options)


class Classifier:
    """`device` is `cpu`, `cuda` or None, which takes a GPU where one helps."""

    def __init__(self, model: str | Path = "nano", device: str | None = None, threads: int | None = None) -> None:
        self.folder = locate(model, weights=(ONNX_FILE,))
        self.backend: Backend
        self._workers = 1
        if _runs_in_onnx(self.folder, device):
            cuda = has_cuda() and (device == "cuda" or (device is None and not _is_small(self.folder)))
            self.backend = OnnxBackend(self.folder, threads, cuda)
            self._weight_files = [self.folder / ONNX_FILE]
            # A small model's session has one thread, so its batches share the cores.
            if _is_small(self.folder) and not threads and not cuda:
                self._workers = default_workers()
        else:
            from ..models.torch_backend import TorchBackend

            self.backend = TorchBackend(checkpoint := locate(model), device, threads)
            self._weight_files = sorted(checkpoint.glob("model*.safetensors"))
        names = [canonical(name) for name in self.backend.classes]
        # ImageNet, for one, has two classes with one name.
        self.classes = [name if names.index(name) == index else f"{name} ({index})" for index, name in enumerate(names)]

    @cached_property
    def digest(self) -> str:
        """The start of the SHA-256 of the weights' file, or of its shards joined."""
        digest = hashlib.sha256()
        for file in self._weight_files:
            with open(file, "rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        return digest.hexdigest()[:12]

    def __call__(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        """Return [faces, classes] probabilities."""
        parts = self._in_batches(self.backend, faces)
        logits = np.concatenate(parts, dtype=np.float64) if parts else np.zeros((0, len(self.classes)))
        if logits.shape[1:] != (len(self.classes),) or not np.isfinite(logits).all():
            raise MimicError(f"the model in {self.folder} does not give a finite score for each of its classes")
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)

    def features(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(self._in_batches(self.backend.features, faces))

    def _in_batches(
        self, run: Callable[[Sequence[np.ndarray]], np.ndarray], faces: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        step = self.backend.batch_size
        batches = [faces[start : start + step] for start in range(0, len(faces), step)]
        if self._workers == 1 or len(batches) < 3:
            return list(map(run, batches))
        first = run(batches[0])  # alone, since it may load a session
        with ThreadPoolExecutor(self._workers) as pool:
            return [first, *pool.map(run, batches[1:])]


def _is_small(folder: Path) -> bool:
    return (folder / ONNX_FILE).stat().st_size < _SMALL_MODEL


def _runs_in_onnx(folder: Path, device: str | None) -> bool:
    if not (folder / ONNX_FILE).is_file():
        return False
    try:
        Preprocessing.load(folder)
    except MimicError:
        return False
    gpu_would_help = device is None and not _is_small(folder) and shutil.which("nvidia-smi") and find_spec("torch")
    return has_cuda() or not (device == "cuda" or gpu_would_help)
