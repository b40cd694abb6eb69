"""Saving a model in the form that `pipeline` loads without this package."""

import copy
import shutil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..artifacts.folder import ONNX_FILE, RECORD_FILE, WEB_ONNX_FILE
from ..artifacts.membership import FORMAT_1_FILE, MEMBERSHIP_FILE
from ..artifacts.record import Calibration
from ..files import writing
from ..images import LUMA
from .spec import ModelSpec, Weights


def save_published(
    model: Any, spec: ModelSpec, weights: Weights, folder: Path, calibration: Calibration | None = None
) -> None:
    """Write weights, config and processor. The calibration is folded into the head, so that it travels with them."""
    weights = {name: value.detach().cpu().contiguous() for name, value in weights.items()}
    if calibration:
        for head in spec.heads:
            lifted = weights[f"{head}.bias"] + torch.tensor(calibration.offsets)
            weights[f"{head}.bias"] = lifted / calibration.temperature
            weights[f"{head}.weight"] = weights[f"{head}.weight"] / calibration.temperature
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # They would be taken for this model's.
        for outdated in (ONNX_FILE, WEB_ONNX_FILE, RECORD_FILE, MEMBERSHIP_FILE, FORMAT_1_FILE):
            (folder / outdated).unlink(missing_ok=True)
        spec.publish(model, spec, weights, folder)
        spec.preprocessing.save(folder)
        share_weights(folder)


def share_weights(folder: Path) -> None:
    """safetensors writes files that only their owner may read."""
    for file in folder.glob("*.safetensors"):
        shutil.copymode(folder / "config.json", file)


def published_config(model: Any) -> Any:
    config = copy.deepcopy(model.config)
    config.problem_type = "single_label_classification"  # anything else makes `pipeline` apply a sigmoid
    return config


def save_with_config(model: Any, config: Any, weights: Weights, folder: Path) -> None:
    """Save under the model's own class, without building it anew."""
    own, model.config = model.config, config
    try:
        model.save_pretrained(folder, state_dict=weights, max_shard_size="50GB")
    finally:
        model.config = own


def publish_unchanged(model: Any, spec: ModelSpec, weights: Weights, folder: Path) -> None:
    save_with_config(model, published_config(model), weights, folder)


def reading_rgb(spec: ModelSpec, weights: Weights) -> Weights:
    """Widen a grey stem, so that the model sees a colour photo exactly as it would see its grey version."""
    if spec.channels == 3:
        return weights
    kernel: Tensor = weights[f"{spec.stem}.weight"]
    return weights | {f"{spec.stem}.weight": (kernel * torch.tensor(LUMA).view(1, 3, 1, 1)).contiguous()}
