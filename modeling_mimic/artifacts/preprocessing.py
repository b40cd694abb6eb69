"""What a stock `preprocessor_config.json` asks for, without transformers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import MimicError
from ..files import read_json, write_json
from ..images import resize

PROCESSOR_FILE = "preprocessor_config.json"


@dataclass(frozen=True)
class Preprocessing:
    """Resize to a square, scale to 0..1 and standardise each channel."""

    size: int
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    resample: int = 2

    @classmethod
    def from_dict(cls, config: dict[str, Any]) -> Self:
        size = config.get("size")
        if isinstance(size, dict) and size.get("height") == size.get("width"):
            size = size.get("height")
        rescaled = config.get("do_rescale", True) and np.isclose(config.get("rescale_factor", 1 / 255), 1 / 255)
        if not isinstance(size, int) or not rescaled or config.get("do_center_crop") or config.get("crop_pct"):
            raise MimicError("the image processor does more than resize to a square and standardise")
        mean, std = (config["image_mean"], config["image_std"]) if config.get("do_normalize", True) else (0, 1)
        mean, std = (tuple(np.broadcast_to(values, 3).astype(float).tolist()) for values in (mean, std))
        return cls(size, mean, std, int(config.get("resample", 2)))

    @classmethod
    def unstandardised(cls, size: int) -> Self:
        return cls(size, (0, 0, 0), (1, 1, 1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_dict(read_json(folder / PROCESSOR_FILE))

    def save(self, folder: Path) -> None:
        config = {
            "image_processor_type": "ViTImageProcessor",
            "do_convert_rgb": True,
            "do_resize": True,
            "size": {"height": self.size, "width": self.size},
            "resample": self.resample,
            "do_rescale": True,
            "rescale_factor": 1 / 255,
            "do_normalize": True,
            "image_mean": self.mean,
            "image_std": self.std,
        }
        write_json(folder / PROCESSOR_FILE, config)

    def __call__(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Turn RGB uint8 images into `pixel_values` [batch, 3, size, size]."""
        batch = np.empty((len(images), 3, self.size, self.size), np.float32)
        for slot, image in zip(batch, images, strict=True):
            slot[:] = resize(image, self.size, self.size, self.resample).transpose(2, 0, 1)
        mean, std = np.array([self.mean, self.std], np.float32).reshape(2, 3, 1, 1) * 255
        batch -= mean
        batch /= std
        return batch
