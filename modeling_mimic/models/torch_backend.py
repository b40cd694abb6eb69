"""Running any transformers image classifier with its own image processor, as `pipeline` would."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ..artifacts.preprocessing import Preprocessing
from ..errors import MimicError
from .families import spec_of
from .loading import load_model, load_processor
from .spec import FeatureTap
from .transplanting import classes_of


class TorchBackend:
    batch_size = 32

    def __init__(self, folder: Path, device: str | None = None, threads: int | None = None) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise MimicError("no CUDA device is available")
        if threads:
            torch.set_num_threads(threads)
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.model = load_model(folder).to(self.device)
        self.processor = load_processor(folder)
        self.classes = classes_of(self.model)
        self.size: int = self.pixel_values([np.zeros((64, 64, 3), np.uint8)]).shape[-1]

    def pixel_values(self, faces: Sequence[np.ndarray]) -> torch.Tensor:
        return self.processor([Image.fromarray(face) for face in faces], return_tensors="pt")["pixel_values"]

    @torch.inference_mode()
    def __call__(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        return self.model(self.pixel_values(faces).to(self.device)).logits.float().cpu().numpy()

    def features(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        tap = self._tap
        with torch.inference_mode():
            return tap(self.model, self.pixel_values(faces).to(self.device))[1].cpu().numpy()

    @cached_property
    def _tap(self) -> FeatureTap:
        return FeatureTap(self.model, spec_of(self.model, Preprocessing(self.size)))
