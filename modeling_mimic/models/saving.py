"""Loading any image classifier strictly, and saving ours in the form that stock transformers loads."""

import copy
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoModelForImageClassification, BeitConfig, PreTrainedModel

from ..artifacts.folder import DIGESTS_FILE, ONNX_FILE, RECORD_FILE
from ..artifacts.preprocessing import Preprocessing
from ..errors import MimicError, first_line
from ..images import LUMA
from .configuration_mimic import MimicConfig
from .vit_weights import Weights, read_weights, to_beit

_SHARED_WITH_BEIT = (
    "image_size patch_size num_channels hidden_size num_hidden_layers num_attention_heads "
    "intermediate_size layer_norm_eps drop_path_rate id2label label2id problem_type"
).split()


def load_classifier(folder: Path, auto_class: Any = AutoModelForImageClassification) -> PreTrainedModel:
    """Load from safetensors, running no code from the folder. A weight that is missing is an error, not a warning."""
    try:
        model, report = auto_class.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True, dtype=torch.float32
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise MimicError(f"cannot load the model in {folder}: {first_line(error)}") from error
    if missing := sorted(report["missing_keys"]):
        raise MimicError(f"the model in {folder} is incomplete: it lacks {missing[0]} ({len(missing)} in all)")
    return model.eval()


def last_linear(model: nn.Module) -> tuple[str, nn.Linear]:
    """Return the layer that gives the logits, with its name."""
    return [(name, layer) for name, layer in model.named_modules() if isinstance(layer, nn.Linear)][-1]


def first_convolution(model: nn.Module) -> str:
    """Return the name of the weight that reads the pixels."""
    return next(f"{name}.weight" for name, layer in model.named_modules() if isinstance(layer, nn.Conv2d))


def save_published(model: PreTrainedModel, weights: Weights, preprocessing: Preprocessing, folder: Path) -> None:
    """Write weights, config and processor that `pipeline` loads without this package."""
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in (ONNX_FILE, RECORD_FILE, DIGESTS_FILE):  # they would be taken for this model's
        (folder / outdated).unlink(missing_ok=True)
    weights = {name: value.detach().cpu().contiguous() for name, value in weights.items()}
    config = copy.deepcopy(model.config)
    config.problem_type = "single_label_classification"  # anything else makes `pipeline` apply a sigmoid
    if getattr(config, "num_channels", 3) == 1:
        stem = first_convolution(model)
        weights[stem], config.num_channels = _reading_rgb(weights[stem]), 3
    if isinstance(config, MimicConfig):
        save_file(to_beit(weights, config.pooling), folder / "model.safetensors", {"format": "pt"})
        _beit_config(config).save_pretrained(folder)
    else:
        with torch.device("meta"):
            shell = type(model)(config)
        shell.save_pretrained(folder, state_dict=weights)
    preprocessing.save(folder)


def rescale_logits(folder: Path, offsets: list[float], temperature: float) -> None:
    """Make a saved model give `(logits + offsets) / temperature`, so that calibration travels with its weights."""
    weights = {name: value.clone() for name, value in read_weights(folder).items()}
    head = next(name for name in weights if re.fullmatch(r"classifier\.(\d+\.)?bias", name)).removesuffix("bias")
    weights[f"{head}bias"].add_(torch.tensor(offsets)).div_(temperature)
    weights[f"{head}weight"].div_(temperature)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def _reading_rgb(grey_kernel: Tensor) -> Tensor:
    """A model trained on grey then sees a colour photo exactly as it would see its grey version."""
    return (grey_kernel * torch.tensor(LUMA).view(1, 3, 1, 1)).contiguous()


def _beit_config(config: MimicConfig) -> BeitConfig:
    return BeitConfig(
        **{name: getattr(config, name) for name in _SHARED_WITH_BEIT},
        architectures=["BeitForImageClassification"],
        use_absolute_position_embeddings=True,
        use_mean_pooling=config.pooling == "mean",
        layer_scale_init_value=0.0,
    )
