"""Explicit conversion between our ViT's weights and the stock formats.

`from_pretrained` across architectures loads nothing, or the wrong thing, with only a warning.
"""

import re
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..artifacts.folder import locate
from ..errors import MimicError
from ..files import read_json
from .configuration_mimic import vit_dimensions
from .loading import read_weights
from .spec import Weights
from .transplanting import resample_positions

_DIMENSIONS = ("patch_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
_QKV = ("query", "key", "value")
# Ours, and the name in a stock file. Longer names come before those that they contain.
_STOCK_NAMES = (
    ("patch_embed.", "embeddings.patch_embeddings.projection."),
    ("cls_token", "embeddings.cls_token"),
    ("pos_embed", "embeddings.position_embeddings"),
    ("blocks.", "encoder.layer."),
    ("norm1.", "layernorm_before."),
    ("norm2.", "layernorm_after."),
    ("attn.proj.", "attention.output.dense."),
    ("attn.", "attention.attention."),
    ("mlp.fc1.", "intermediate.dense."),
    ("mlp.fc2.", "output.dense."),
)


def read_encoder(checkpoint: str | Path) -> tuple[dict[str, Any], Weights]:
    """Return a checkpoint's dimensions, and its encoder and final norm under our names."""
    folder = locate(checkpoint)
    config = read_json(folder / "config.json")
    kind = config.get("model_type") or config.get("architecture", "")
    if kind in ("vit", "vit_mae", "beit", "mimic"):
        if config.get("hidden_act", "gelu") != "gelu":
            raise MimicError(f"{checkpoint} uses {config['hidden_act']}; a plain ViT uses gelu")
        weights = read_weights(folder) if kind == "mimic" else _from_stock(read_weights(folder))
        return {name: config[name] for name in (*_DIMENSIONS, "image_size", "layer_norm_eps")}, weights
    if timm := re.fullmatch(r"vit_(tiny|small|base|large)_patch(\d+)_(\d+)", config.get("architecture", "")):
        dimensions = vit_dimensions(timm[1]) | {"patch_size": int(timm[2]), "image_size": int(timm[3])}
        return dimensions, _from_timm(read_weights(folder))
    raise MimicError(f"{checkpoint} is a {kind} model, not a ViTMAE, ViT, timm ViT or MIMIC checkpoint")


def load_encoder(model: nn.Module, weights: Weights, source: str) -> None:
    """Fill the encoder and the final norm. Every one of their weights must be there, and no other encoder weight."""
    wanted = {name: value for name, value in model.state_dict().items() if name.startswith(("encoder.", "norm."))}
    given = {name: value for name, value in weights.items() if name.startswith(("encoder.", "norm."))}
    if odd := sorted(wanted.keys() ^ given.keys()):
        verb = "lacks" if odd[0] in wanted else "has no place in a plain ViT for"
        raise MimicError(f"{source} {verb} the encoder weight {odd[0]} ({len(odd)} do not match)")
    given["encoder.pos_embed"] = resample_positions(given["encoder.pos_embed"], wanted["encoder.pos_embed"].shape)
    if wanted["encoder.patch_embed.weight"].shape[1] == 1:
        given["encoder.patch_embed.weight"] = given["encoder.patch_embed.weight"].sum(dim=1, keepdim=True)
    for name, value in given.items():
        if value.shape != wanted[name].shape:
            raise MimicError(f"{source}: {name} is {tuple(value.shape)}, not {tuple(wanted[name].shape)}")
    model.load_state_dict(given, strict=False)


def to_beit(weights: Weights, pooling: str) -> Weights:
    """Rename for `BeitForImageClassification`, which computes the same function."""
    stock = {}
    for name, value in weights.items():
        owner, _, rest = name.partition(".")
        if owner == "classifier":
            stock[name] = value
        elif owner == "norm":
            stock[f"beit.{'pooler.' if pooling == 'mean' else ''}layernorm.{rest}"] = value
        elif owner == "encoder":
            for ours, theirs in _STOCK_NAMES:
                rest = rest.replace(ours, theirs)
            parts = zip(_QKV, value.chunk(3), strict=True) if ".qkv." in rest else [("qkv", value)]
            stock |= {"beit." + rest.replace("qkv", part): chunk.clone() for part, chunk in parts}
    # BEiT has no key bias; it cancels in the softmax.
    return {name: value for name, value in stock.items() if not name.endswith("key.bias")}


def _from_stock(stock: Weights) -> Weights:
    weights = {}
    for name, value in stock.items():
        name = re.sub(r"^(vit|beit)\.", "", name)
        if final_norm := re.fullmatch(r"(?:pooler\.)?layernorm\.(\w+)", name):
            weights[f"norm.{final_norm[1]}"] = value
        elif name.startswith(("embeddings.", "encoder.")) and not name.endswith("mask_token"):
            for ours, theirs in _STOCK_NAMES:
                name = name.replace(theirs, ours)
            weights[f"encoder.{name}"] = value
    for name in [name for name in weights if ".query." in name]:
        if name.endswith("bias"):
            weights.setdefault(name.replace("query", "key"), torch.zeros_like(weights[name]))
        parts = [name.replace("query", part) for part in _QKV]
        if all(part in weights for part in parts):
            weights[name.replace("query", "qkv")] = torch.cat([weights.pop(part) for part in parts])
    return weights


def _from_timm(timm: Weights) -> Weights:
    weights = {}
    for name, value in timm.items():
        if name.startswith(("norm.", "fc_norm.")):
            weights[name.removeprefix("fc_")] = value
        elif not name.startswith("head."):
            weights["encoder." + name.replace("patch_embed.proj", "patch_embed")] = value
    return weights
