"""A stock `ViTMAEForPreTraining`, new or continued from a checkpoint at any input size."""

from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import Tensor
from transformers import AutoModelForPreTraining, PreTrainedModel, ViTMAEConfig, ViTMAEForPreTraining
from transformers.models.vit_mae.modeling_vit_mae import ViTMAELayer

from ...artifacts.folder import locate
from ...artifacts.preprocessing import Preprocessing
from ...errors import MimicError
from ...options import STRICT, Count
from ..configuration_mimic import require_whole_patches, vit_dimensions
from ..loading import load_model
from ..saving import publish_unchanged
from ..spec import ModelSpec, Weights
from ..transplanting import resample_positions
from .family import Family

_POSITIONS = ("vit.embeddings.position_embeddings", "decoder.decoder_pos_embed")


@dataclass(config=STRICT, kw_only=True)
class VitMae(Family):
    """A ViT for masked pre-training."""

    model_classes: ClassVar = (ViTMAEForPreTraining,)
    classifies: ClassVar = False

    name: Literal["vit_mae"]
    size: str = "base"
    """tiny, small, base or large. It counts without `start` only; a checkpoint brings its own."""
    decoder_hidden_size: Annotated[int, Field(ge=32, multiple_of=32)] = 512
    """The decoder's width, without `start` only."""
    decoder_num_hidden_layers: Count = 8
    """The decoder's layers, without `start` only."""
    image_size: int = 224
    """The input's side, in pixels."""
    mask_ratio: float = 0.75
    """The share of the patches that is hidden."""

    def __post_init__(self) -> None:
        vit_dimensions(self.size)
        require_maskable(self.image_size, 16, self.mask_ratio)

    def build(self, classes: list[str], grey: bool) -> tuple[PreTrainedModel, ModelSpec]:
        config, weights = self._loaded(self.start) if self.start else (self._new_config(), {})
        require_maskable(self.image_size, config.patch_size, self.mask_ratio)
        config.image_size, config.mask_ratio = self.image_size, self.mask_ratio
        model = ViTMAEForPreTraining(config)
        # transformers leaves a new model's frozen position embeddings at zero.
        for name in _POSITIONS:
            shape = model.get_parameter(name).shape
            weights[name] = (
                resample_positions(weights[name], shape)
                if self.start
                else sine_positions(self.image_size // config.patch_size, shape[2])
            )
        model.load_state_dict(weights, strict=self.start is not None)
        model.name_or_path = self.start or ""
        return model, self.describe(model)

    def _new_config(self) -> ViTMAEConfig:
        return ViTMAEConfig(
            **vit_dimensions(self.size),
            decoder_hidden_size=self.decoder_hidden_size,
            decoder_intermediate_size=4 * self.decoder_hidden_size,
            decoder_num_attention_heads=self.decoder_hidden_size // 32,
            decoder_num_hidden_layers=self.decoder_num_hidden_layers,
            layer_norm_eps=1e-6,
        )

    @staticmethod
    def _loaded(start: str) -> tuple[ViTMAEConfig, Weights]:
        loaded = load_model(locate(start), AutoModelForPreTraining)
        if not isinstance(loaded, ViTMAEForPreTraining):
            raise MimicError(f"{start} is not a ViTMAE checkpoint with its decoder")
        return loaded.config, loaded.state_dict()

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        blocks = tuple(name for name, module in model.named_modules() if isinstance(module, ViTMAELayer))
        return ModelSpec(
            preprocessing=preprocessing,
            channels=model.config.num_channels,
            stem="vit.embeddings.patch_embeddings.projection",
            heads=("decoder.decoder_pred",),
            layers=(("vit.embeddings",), *((block,) for block in blocks if block.startswith("vit."))),
            blocks=blocks,
            faster_in_cpu_bf16=True,
            publish=publish_unchanged,
        )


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


FAMILY = VitMae
