"""A model's forward pass while it trains: in the machine's precision, in pieces that fit, with the objective's head."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.utils import ModelOutput

from ..models.spec import FeatureTap, ModelSpec
from .machine.memory import bytes_per_view, views_that_fit
from .machine.precision import cpu_bf16

PROJECTION_HEAD = "projection_head"
_TEACHER_VIEWS = 32
_FROZEN_PER_TRAINED = 4  # without gradients, a pass holds at least this many times the views


@dataclass
class Projected(ModelOutput):
    logits: Tensor | None = None
    projections: Tensor | None = None


class TrainingPass:
    """Stands in for a model's `forward`, so that it lies inside DDP's, FSDP's and the compiler's wrappers.

    The objective's head hangs on the model, so they and the checkpoints take it in. Out of training mode, the model
    behaves as its class does.
    """

    def __init__(self, model: Any, spec: ModelSpec, head: nn.Module | None) -> None:
        if earlier := getattr(model, "training_pass", None):
            earlier.tap.hook.remove()
        self.model, self.spec, self.tap = model, spec, FeatureTap(model, spec)
        self.most_views: int | None = None
        self.cpu_bf16 = False
        # timm's wrapper expects every weight below its base model.
        setattr(model.base_model, PROJECTION_HEAD, head)
        self.projects = head is not None
        model.training_pass = self
        model.forward = self.forward

    def forward(self, pixel_values: Tensor, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not self.model.training:
            return self._own_forward(pixel_values, *args, **kwargs)
        if self.most_views is None or len(pixel_values) <= self.most_views:
            output, features = self.piece(pixel_values)
        else:
            output, features = self._in_pieces(
                pixel_values.tensor_split(math.ceil(len(pixel_values) / self.most_views))
            )
        if not self.projects:
            return output
        with cpu_bf16(self.cpu_bf16):
            return Projected(output.logits, getattr(self.model.base_model, PROJECTION_HEAD)(features))

    def piece(self, pixel_values: Tensor) -> tuple[Any, Tensor | None]:
        with cpu_bf16(self.cpu_bf16):
            return (
                self.tap(self._own_forward, pixel_values) if self.projects else (self._own_forward(pixel_values), None)
            )

    def views_that_fit(self, batch_views: int, shards: int, device: torch.device) -> int:
        size = self.spec.preprocessing.size
        view = torch.zeros(1, self.spec.channels, size, size, device=device)
        self.model.to(device).eval()  # batch norm would learn from the probe
        return views_that_fit(self.model, view, bytes_per_view(self.piece, view), batch_views, shards)

    @property
    def most_frozen_views(self) -> int | None:
        return self.most_views and _FROZEN_PER_TRAINED * self.most_views

    def run_frozen(self, frozen: Callable[[Tensor], tuple[Tensor, ...]], images: Tensor) -> list[Tensor]:
        """Run a teacher. It may be far larger than the model, so its pieces are small on a CPU."""
        views = min(self.most_frozen_views or len(images), len(images) if images.is_cuda else _TEACHER_VIEWS)
        gpu_bf16 = images.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast("cuda", torch.bfloat16) if gpu_bf16 else cpu_bf16(self.cpu_bf16):
            return [torch.cat(parts) for parts in zip(*map(frozen, images.split(views)), strict=True)]

    def _own_forward(self, *args: Any, **kwargs: Any) -> Any:
        return type(self.model).forward(self.model, *args, **kwargs)

    @torch.compiler.disable(recursive=False)
    def _in_pieces(self, pieces: tuple[Tensor, ...]) -> tuple[Any, Tensor | None]:
        """Keep only the last piece's activations; the backward pass computes the others again, one at a time.

        The loss still sees the whole batch, so the contrastive set and the gradient are those of one pass.
        """
        results = [checkpoint(self.piece, piece, use_reentrant=False) for piece in pieces[:-1]]
        outputs, features = zip(*results, self.piece(pieces[-1]), strict=True)
        sizes = [len(piece) for piece in pieces]
        names = [name for name, value in outputs[0].items() if isinstance(value, Tensor)]
        joined = {name: _joined([output[name] for output in outputs], sizes) for name in names}
        return type(outputs[0])(**joined), torch.cat(features) if self.projects else None


def _joined(parts: list[Tensor], sizes: list[int]) -> Tensor:
    if parts[0].ndim:
        return torch.cat(parts)
    return torch.stack([mean * size for mean, size in zip(parts, sizes, strict=True)]).sum() / sum(sizes)


def is_projection(weight: str) -> bool:
    return PROJECTION_HEAD in weight.split(".")
