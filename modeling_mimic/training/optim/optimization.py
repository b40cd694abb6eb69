"""Optimisers and their groups: layer-wise decay of the learning rate, and weight decay on matrices only."""

import re
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import nn

from ...models.spec import ModelSpec, is_within
from ...options import STRICT, Share
from .muon import Muon

_WRAPPERS = re.compile(r"(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_HOLDERS_OF_MATRICES = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.MultiheadAttention)  # not tokens or tables of positions

Group = dict[str, Any]  # an optimiser's group, whose `params` are names


@dataclass(config=STRICT)
class Optimization:
    """The optimiser of an `MSCLTrainer`, whose rate and decay come from its arguments."""

    name: Literal["adamw", "muon", "sgd"] = "adamw"
    """The optimiser."""
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The rate's factor for each layer below the top, where the family has layers."""
    momentum: Share = 0.9
    """Of SGD."""

    def groups(self, model: nn.Module, spec: ModelSpec, learning_rate: float, weight_decay: float) -> list[Group]:
        """The first group has the full rate, because its rate is the one that is logged."""
        members: dict[tuple[int, bool, bool], list[str]] = {}
        for name, weight in model.named_parameters():
            if weight.requires_grad:
                owner = model.get_submodule(name.rpartition(".")[0])
                is_matrix = weight.ndim > 1 and isinstance(owner, _HOLDERS_OF_MATRICES)
                # Muon is not for the layers that read pixels or give logits, nor for depthwise kernels.
                is_hidden = is_matrix and not is_within(name, (spec.stem, *spec.heads)) and min(weight.shape[:2]) > 1
                members.setdefault((spec.depth(name), is_matrix, is_hidden and self.name == "muon"), []).append(name)
        return [
            {
                "params": names,
                "lr": learning_rate * self.layer_decay**depth,
                "weight_decay": weight_decay * is_matrix,
                "orthogonal": orthogonal,
            }
            for (depth, is_matrix, orthogonal), names in sorted(members.items())
        ]

    def build(self, model: nn.Module, named_groups: list[Group], args: Any) -> torch.optim.Optimizer:
        weights = {unwrapped(name): weight for name, weight in model.named_parameters()}
        groups = [group | {"params": [weights[name] for name in group["params"]]} for group in named_groups]
        if self.name == "sgd":
            # The fused kernel refuses sharded weights, and FSDP shards them only after this.
            fused = args.device.type == "cpu" and args.world_size == 1
            return torch.optim.SGD(
                groups, args.learning_rate, self.momentum, fused=fused or None
            )  # None: torch chooses
        optimizer = Muon if self.name == "muon" else torch.optim.AdamW
        # fp16's loss scaler leaves unscaling to a fused optimiser, which Muon's own update would miss.
        fused = args.device.type in ("cpu", "cuda") and not (args.mixed_precision == "fp16" and self.name == "muon")
        return optimizer(groups, args.learning_rate, (args.adam_beta1, args.adam_beta2), args.adam_epsilon, fused=fused)


def unwrapped(name: str) -> str:
    """Return a weight's name without the parts that compiling and sharding add."""
    return _WRAPPERS.sub("", name)
