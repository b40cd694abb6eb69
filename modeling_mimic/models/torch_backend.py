"""Running any transformers image classifier with its own image processor, as `pipeline` would."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor

from ..errors import MimicError, first_line
from .saving import last_linear, load_classifier


class TorchBackend:
    batch_size = 32

    def __init__(self, folder: Path, device: str | None = None, threads: int | None = None) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise MimicError("no CUDA device is available")
        if threads:
            torch.set_num_threads(threads)
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.model = load_classifier(folder).to(self.device)
        try:
            self.processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise MimicError(f"cannot load the image processor in {folder}: {first_line(error)}") from error
        self.size: int = self.pixel_values([np.zeros((64, 64, 3), np.uint8)]).shape[-1]

    def pixel_values(self, faces: Sequence[np.ndarray]) -> torch.Tensor:
        return self.processor([Image.fromarray(face) for face in faces], return_tensors="pt")["pixel_values"]

    @torch.inference_mode()
    def __call__(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        return self.model(self.pixel_values(faces).to(self.device)).logits.float().cpu().numpy()

    def features(self, faces: Sequence[np.ndarray]) -> np.ndarray:
        read: list[torch.Tensor] = []
        with last_linear(self.model)[1].register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].cpu())):
            self(faces)
        return read[-1].flatten(1).numpy()
