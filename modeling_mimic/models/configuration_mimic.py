"""Configuration of MIMIC's plain ViT."""

from typing import Any, Self

from transformers import PreTrainedConfig

from ..errors import MimicError

_SIZES = {"tiny": (192, 12, 3), "small": (384, 12, 6), "base": (768, 12, 12), "large": (1024, 24, 16)}


def vit_dimensions(size: str) -> dict[str, Any]:
    if size not in _SIZES:
        raise MimicError(f"size must be one of {', '.join(_SIZES)}, not {size!r}")
    width, layers, heads = _SIZES[size]
    return {
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "intermediate_size": 4 * width,
    }


def require_whole_patches(image_size: int, patch_size: int) -> None:
    if patch_size < 1 or image_size < patch_size or image_size % patch_size:
        raise MimicError(f"image_size must be a multiple of the patch size, {patch_size}, not {image_size}")


class MimicConfig(PreTrainedConfig):
    """A ViT-B/16 by default; `MimicConfig.of_size("tiny")` gives the other sizes."""

    model_type = "mimic"

    def __init__(
        self,
        image_size: int = 224,
        patch_size: int = 16,
        num_channels: int = 3,
        hidden_size: int = 768,
        num_hidden_layers: int = 12,
        num_attention_heads: int = 12,
        intermediate_size: int = 3072,
        layer_norm_eps: float = 1e-6,
        drop_path_rate: float = 0.1,
        pooling: str = "mean",
        **kwargs: Any,
    ) -> None:
        require_whole_patches(image_size, patch_size)
        if pooling not in ("mean", "class_token"):
            raise MimicError(f"pooling must be mean or class_token, not {pooling!r}")
        if not 0 <= drop_path_rate < 1:
            raise MimicError(f"drop_path_rate must be at least 0 and below 1, not {drop_path_rate}")
        if hidden_size % num_attention_heads:
            raise MimicError(f"num_attention_heads must divide hidden_size, {hidden_size}, not {num_attention_heads}")
        self.image_size = image_size
        self.patch_size = patch_size
        self.num_channels = num_channels
        self.hidden_size = hidden_size
        self.num_hidden_layers = num_hidden_layers
        self.num_attention_heads = num_attention_heads
        self.intermediate_size = intermediate_size
        self.layer_norm_eps = layer_norm_eps
        self.drop_path_rate = drop_path_rate
        self.pooling = pooling
        super().__init__(**kwargs)

    @classmethod
    def of_size(cls, size: str, **options: Any) -> Self:
        return cls(**(vit_dimensions(size) | options))
