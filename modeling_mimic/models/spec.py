"""What the rest of the package may know about a model. Its family declares it once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from ..artifacts.preprocessing import Preprocessing

Weights = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """Modules and weights are given by name, so a spec outlasts wrapping and sharding."""

    preprocessing: Preprocessing
    channels: int  # 1 or 3, of the `pixel_values` that it trains on
    stem: str | None  # the convolution that reads them
    heads: tuple[str, ...]  # the layers whose mean output is the logits; the first reads the pooled features
    publish: Callable[[Any, "ModelSpec", Weights, Path], None]  # writes config and weights for stock transformers
    layers: tuple[tuple[str, ...], ...] = ()  # from the pixels up, for layer decay; all else lies on top
    blocks: tuple[str, ...] = ()  # the repeated modules, which FSDP shards one by one
    unused: tuple[str, ...] = ()  # weights that the output does not depend on
    faster_in_cpu_bf16: bool = False
    fewest_bf16_weights: int = 500_000  # in a smaller model, the casts cost more than bf16 saves

    def depth(self, weight: str) -> int:
        """Return how many layers below the top a weight lies."""
        for index, layer in enumerate(self.layers):
            if is_within(weight, layer):
                return len(self.layers) - index
        return 0

    def feature_width(self, model: nn.Module) -> int:
        return model.get_parameter(f"{self.heads[0]}.weight").shape[1]


def is_within(name: str, owners: tuple[str | None, ...]) -> bool:
    return any(name == owner or name.startswith(f"{owner}.") for owner in owners)


class FeatureTap:
    """Reads a model's pooled features as they enter its head."""

    def __init__(self, model: nn.Module, spec: ModelSpec) -> None:
        self._read: list[Tensor] | None = None
        self.hook = model.get_submodule(spec.heads[0]).register_forward_pre_hook(self._keep)

    def __call__(self, forward: Callable[[Tensor], Any], pixel_values: Tensor) -> tuple[Any, Tensor]:
        """Return the model's output and its [batch, width] features."""
        read = self._read = []
        try:
            output = forward(pixel_values)
        finally:
            self._read = None
        features = read[0]
        if features.ndim == 4:  # a convolution as the head
            features = features.mean(dim=(2, 3))
        return output, features.mean(dim=1) if features.ndim == 3 else features

    def _keep(self, head: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if self._read is not None:
            self._read.append(inputs[0])
