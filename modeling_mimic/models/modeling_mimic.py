"""MIMIC's network: a plain ViT, pooling and a classifier. The projection head belongs to the MSCL objective."""

from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import ImageClassifierOutput

from ..errors import MimicError
from .configuration_mimic import MimicConfig
from .vit_weights import load_encoder, read_encoder


class Attention(nn.Module):
    def __init__(self, config: MimicConfig) -> None:
        super().__init__()
        self.heads = config.num_attention_heads
        self.qkv = nn.Linear(config.hidden_size, 3 * config.hidden_size)
        self.proj = nn.Linear(config.hidden_size, config.hidden_size)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)  # [batch, heads, tokens, width]
        return self.proj(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self, config: MimicConfig) -> None:
        super().__init__()
        self.fc1 = nn.Linear(config.hidden_size, config.intermediate_size)
        self.fc2 = nn.Linear(config.intermediate_size, config.hidden_size)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(tokens)))


class MimicBlock(nn.Module):
    def __init__(self, config: MimicConfig, drop_path_rate: float) -> None:
        super().__init__()
        self.keep = 1 - drop_path_rate
        self.norm1 = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.attn = Attention(config)
        self.norm2 = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.mlp = Mlp(config)

    def add_branch(self, tokens: Tensor, branch: Tensor) -> Tensor:
        if not self.training or self.keep == 1:
            return tokens + branch
        kept = torch.rand(len(tokens), 1, 1, device=tokens.device) < self.keep
        return torch.addcmul(tokens, branch, kept.to(tokens.dtype) / self.keep)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.add_branch(tokens, self.attn(self.norm1(tokens)))
        return self.add_branch(tokens, self.mlp(self.norm2(tokens)))


class MimicEncoder(nn.Module):
    def __init__(self, config: MimicConfig) -> None:
        super().__init__()
        width, layers = config.hidden_size, config.num_hidden_layers
        self.patch_embed = nn.Conv2d(config.num_channels, width, config.patch_size, config.patch_size)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.pos_embed = nn.Parameter(torch.zeros(1, 1 + (config.image_size // config.patch_size) ** 2, width))
        self.blocks = nn.ModuleList(
            MimicBlock(config, config.drop_path_rate * layer / max(layers - 1, 1)) for layer in range(layers)
        )

    def forward(self, pixel_values: Tensor) -> Tensor:
        patches = self.patch_embed(pixel_values).flatten(2).transpose(1, 2)  # [batch, patches, width]
        tokens = torch.cat([self.cls_token.expand(patches.shape[0], -1, -1), patches], dim=1) + self.pos_embed
        for block in self.blocks:
            tokens = block(tokens)
        return tokens


class MimicForImageClassification(PreTrainedModel):
    """A plain ViT with a pooled head, which is published as a stock BEiT."""

    config_class = MimicConfig
    main_input_name = "pixel_values"

    def __init__(self, config: MimicConfig) -> None:
        super().__init__(config)
        self.encoder = MimicEncoder(config)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, MimicEncoder):
            initialization.normal_(module.cls_token, std=0.02)
            initialization.normal_(module.pos_embed, std=0.02)

    @classmethod
    def from_encoder(cls, checkpoint: str | Path, **options: Any) -> Self:
        """Start from a ViTMAE, ViT, timm ViT or published MIMIC checkpoint. `options` go to `MimicConfig`."""
        dimensions, weights = read_encoder(checkpoint)
        model = cls(MimicConfig(**(dimensions | options)))
        load_encoder(model, weights, str(checkpoint))
        model.name_or_path = str(checkpoint)  # the trainer finds the checkpoint's preprocessing by it
        return model

    @classmethod
    def from_pretrained(cls, checkpoint: str | Path, *args: Any, **kwargs: Any) -> Any:
        """Refuse other architectures' files, of which transformers would load nothing and only warn."""
        kind = getattr(kwargs.get("config"), "model_type", None)
        if kind is None:
            stored, _ = MimicConfig.get_config_dict(checkpoint, **kwargs)
            kind = stored.get("model_type")
        if kind != MimicConfig.model_type:
            raise MimicError(f"{checkpoint} is saved as {kind}; load it with the Auto class, or use from_encoder")
        return super().from_pretrained(checkpoint, *args, **kwargs)

    def forward(self, pixel_values: Tensor, labels: Tensor | None = None) -> ImageClassifierOutput:
        tokens = self.encoder(pixel_values)  # [batch, 1 + patches, width]
        features = self.norm(tokens[:, 1:].mean(dim=1) if self.config.pooling == "mean" else tokens[:, 0])
        logits = self.classifier(features)
        loss = None if labels is None else F.cross_entropy(logits, labels)
        return ImageClassifierOutput(loss=loss, logits=logits)
