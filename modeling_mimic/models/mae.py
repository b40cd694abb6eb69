"""A stock `ViTMAEForPreTraining`, new or continued from a checkpoint at any input size."""

import torch
from torch import Tensor
from transformers import AutoModelForPreTraining, ViTMAEConfig, ViTMAEForPreTraining

from ..artifacts.folder import locate
from ..errors import MimicError
from .configuration_mimic import require_whole_patches, vit_dimensions
from .saving import load_classifier
from .vit_weights import resize_positions

_POSITIONS = ("vit.embeddings.position_embeddings", "decoder.decoder_pos_embed")


def require_maskable(image_size: int, patch_size: int, mask_ratio: float) -> None:
    require_whole_patches(image_size, patch_size)
    patches = (image_size // patch_size) ** 2
    if not 0 < int(patches * (1 - mask_ratio)) < patches:
        raise MimicError(
            f"mask_ratio must be above 0 and at most {1 - 1 / patches:.3f} for {patches} patches, not {mask_ratio}"
        )


def sine_positions(side: int, width: int) -> Tensor:
    """Return MAE's fixed [1, 1 + side^2, width] embeddings: columns in the first half, rows in the second."""
    angles = torch.arange(side)[:, None] * 10000 ** -(torch.arange(width // 4) / (width // 4))
    waves = torch.cat([angles.sin(), angles.cos()], dim=1)
    patches = torch.cat([waves.repeat(side, 1), waves.repeat_interleave(side, dim=0)], dim=1)
    return torch.cat([torch.zeros(1, width), patches])[None]


def build_mae(
    start: str | None,
    size: str,
    image_size: int,
    mask_ratio: float,
    decoder_hidden_size: int,
    decoder_num_hidden_layers: int,
) -> ViTMAEForPreTraining:
    if start is None:
        config = ViTMAEConfig(
            **vit_dimensions(size),
            decoder_hidden_size=decoder_hidden_size,
            decoder_intermediate_size=4 * decoder_hidden_size,
            decoder_num_attention_heads=decoder_hidden_size // 32,
            decoder_num_hidden_layers=decoder_num_hidden_layers,
            layer_norm_eps=1e-6,
        )
        weights = {}
    else:
        loaded = load_classifier(locate(start), AutoModelForPreTraining)
        if not isinstance(loaded, ViTMAEForPreTraining):
            raise MimicError(f"{start} is not a ViTMAE checkpoint with its decoder")
        config, weights = loaded.config, loaded.state_dict()
    require_maskable(image_size, config.patch_size, mask_ratio)
    config.image_size, config.mask_ratio = image_size, mask_ratio
    model = ViTMAEForPreTraining(config)
    side = image_size // config.patch_size
    # transformers leaves a new model's frozen position embeddings at zero.
    for name in _POSITIONS:
        _, tokens, width = model.get_parameter(name).shape
        weights[name] = resize_positions(weights[name], tokens) if start else sine_positions(side, width)
    model.load_state_dict(weights, strict=start is not None)
    return model.train()
