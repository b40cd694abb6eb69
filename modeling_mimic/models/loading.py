"""Reading checkpoints strictly: safetensors only, no code from the folder, and no weight missing in silence."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import (
    MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING,
    AutoConfig,
    AutoImageProcessor,
    AutoModelForImageClassification,
    PreTrainedModel,
)

from ..artifacts.preprocessing import PROCESSOR_FILE, Preprocessing
from ..errors import MimicError, first_line
from ..files import read_json
from .spec import ModelSpec, Weights

# Bare encoders whose weights fit another type's classifier, and whether they are its vision tower.
_TWINS = {"vit_mae": ("vit", False), "clip_vision_model": ("clip", True), "siglip_vision_model": ("siglip", True)}


def load_model(folder: Path, auto_class: Any = AutoModelForImageClassification) -> PreTrainedModel:
    """Load a whole model, in evaluation mode."""
    model, missing = _from_pretrained(folder, auto_class)
    _refuse_missing(folder, missing)
    return model


def load_backbone(folder: Path) -> tuple[PreTrainedModel, list[str]]:
    """Load a classifier or a bare encoder as a classifier. Return it with the names of the weights that are new."""
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # each configuration class checks its values in its own way
        raise MimicError(f"cannot load the model in {folder}: {first_line(error)}") from error
    if config.model_type in _TWINS:
        twin, is_tower = _TWINS[config.model_type]
        stated = {key: value for key, value in config.to_dict().items() if key not in ("model_type", "architectures")}
        config = AutoConfig.for_model(twin, **({"vision_config": stated} if is_tower else stated))
    if type(config) not in MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING:
        raise MimicError(f"transformers has no image classifier for {config.model_type} models")
    config.num_labels = config.num_labels or 2  # timm's bare encoders have none
    return _from_pretrained(folder, AutoModelForImageClassification, config=config)


def require_whole_body(folder: Path, spec: ModelSpec, new: list[str]) -> None:
    """A bare encoder may lack what lies on top of its layers, and nothing else."""
    _refuse_missing(folder, [name for name in new if spec.depth(name)])


def _from_pretrained(folder: Path, auto_class: Any, **options: Any) -> tuple[PreTrainedModel, list[str]]:
    options |= {"use_safetensors": True, "trust_remote_code": False, "dtype": torch.float32}
    try:
        model, report = auto_class.from_pretrained(folder, output_loading_info=True, **options)
    except (OSError, ValueError, TypeError, RuntimeError, ImportError, SafetensorError) as error:
        raise MimicError(f"cannot load the model in {folder}: {first_line(error)}") from error
    return model.eval(), sorted(report["missing_keys"])


def _refuse_missing(folder: Path, missing: list[str]) -> None:
    if missing:
        raise MimicError(f"the model in {folder} is incomplete: it lacks {missing[0]} ({len(missing)} in all)")


def read_weights(folder: Path) -> Weights:
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise MimicError(f"{folder} has no model.safetensors; pickled weights are not loaded")
    try:
        return {name: tensor for file in files for name, tensor in load_file(file).items()}
    except SafetensorError as error:
        raise MimicError(f"the weights in {folder} are damaged: {first_line(error)}") from error


def load_processor(folder: Path) -> Any:
    try:
        return AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise MimicError(f"cannot load the image processor in {folder}: {first_line(error)}") from error


def stored_preprocessing(folder: Path) -> Preprocessing | None:
    """Return the size, mean and deviation that a checkpoint was trained with. timm keeps them in config.json."""
    stated = (folder / PROCESSOR_FILE).is_file() or "pretrained_cfg" in read_json(folder / "config.json")
    return measured_preprocessing(load_processor(folder)) if stated else None


def measured_preprocessing(processor: Any) -> Preprocessing:
    """Read a stock processor's size, mean and deviation from what it makes of black and white. Its crop is dropped."""
    plain = [Image.new("RGB", (256, 256), shade) for shade in ("black", "white")]
    try:
        pixel_values = np.asarray(processor(images=plain, return_tensors="pt")["pixel_values"], np.float64)
        size = pixel_values.shape[-1]
        black, white = np.broadcast_to(pixel_values[:, :, size // 2, size // 2], (2, 3))
    except (TypeError, ValueError, KeyError, IndexError) as error:
        raise MimicError(f"{type(processor).__name__} does not turn images into square pixel_values") from error
    std = 1 / (white - black)
    mean, std = (tuple((values.round(5) + 0.0).tolist()) for values in (-black * std, std))
    return Preprocessing(size, mean, std)
