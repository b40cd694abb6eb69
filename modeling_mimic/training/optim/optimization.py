"""Optimisers and their groups: layer-wise decay of the learning rate, and no weight decay on vectors."""

import re
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import nn

from ...options import STRICT, Share
from .muon import Muon

_LAYER = re.compile(r"^(?:encoder\.blocks|\w+\.layers|\w+\.encoder\.layer)\.(\d+)\.")
_TOKENS = ("cls_token", "mask_token", "pos_embed", "position_embeddings")


@dataclass(config=STRICT)
class Optimization:
    name: Literal["adamw", "muon", "sgd"] = "adamw"
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.8  # for transformers; a CNN has one rate
    momentum: Share = 0.9  # of SGD

    def build(self, model: nn.Module, args: Any) -> torch.optim.Optimizer:
        groups = self.groups(model, args.learning_rate, args.weight_decay)
        if self.name == "sgd":
            return torch.optim.SGD(groups, args.learning_rate, self.momentum)
        optimizer = Muon if self.name == "muon" else torch.optim.AdamW
        # fp16's loss scaler leaves unscaling to a fused optimiser, which Muon's own update would miss.
        fused = args.device.type in ("cpu", "cuda") and not (args.fp16 and self.name == "muon")
        return optimizer(groups, args.learning_rate, (args.adam_beta1, args.adam_beta2), args.adam_epsilon, fused=fused)

    def groups(self, model: nn.Module, learning_rate: float, weight_decay: float) -> list[dict[str, Any]]:
        """The first group has the full rate, because its rate is the one that is logged."""
        weights = {_unwrapped(name): weight for name, weight in model.named_parameters() if weight.requires_grad}
        layers = max((int(found[1]) + 1 for name in weights if (found := _LAYER.match(name))), default=0)
        matrices = [name for name, weight in weights.items() if weight.ndim > 1 and not name.endswith(_TOKENS)]
        groups: dict[tuple[int, bool, bool], list[nn.Parameter]] = {}
        for name, weight in weights.items():
            found = _LAYER.match(name)
            is_input = layers and ("embed" in name or name.endswith("cls_token")) and "decoder" not in name
            below_top = layers - int(found[1]) if found else layers + 1 if is_input else 0
            # Muon is for hidden matrices, not for the layers that read pixels or give logits, nor depthwise kernels.
            orthogonal = self.name == "muon" and name in matrices[1:-1] and min(weight.shape[:2]) > 1
            groups.setdefault((below_top, name in matrices, orthogonal), []).append(weight)
        return [
            {
                "params": members,
                "lr": learning_rate * self.layer_decay**below_top,
                "weight_decay": weight_decay * decays,
                "orthogonal": orthogonal,
            }
            for (below_top, decays, orthogonal), members in sorted(groups.items())
        ]


def _unwrapped(name: str) -> str:
    return re.sub(r"(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.", "", name)
