"""Starting a model from a checkpoint that has other classes, channels or input size."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..artifacts.folder import model_classes
from ..artifacts.record import lift_in_logits
from ..errors import MimicError
from ..files import read_json
from ..labels import positions
from .spec import ModelSpec, Weights, is_within

_MOST_EXTRA_TOKENS = 8  # class, distillation and register tokens beside a grid of positions


def transplant_body(model: Any, spec: ModelSpec, weights: Weights, source: str, resized: bool = False) -> None:
    """Fill all but the heads. With `resized`, tables of positions are resampled to the model's grid."""
    fitted = {}
    for name, own in model.state_dict().items():
        if is_within(name, spec.heads):
            continue
        given = weights.get(name)
        if given is not None and name == f"{spec.stem}.weight" and own.shape[1] == 1:
            given = given.sum(dim=1, keepdim=True)
        elif given is not None and resized and given.shape != own.shape:
            given = resample_positions(given, own.shape, extras_last="relative" in name)
        if given is None or given.shape != own.shape:
            raise MimicError(f"{source} does not fit this recipe's model: {name} is missing or differs")
        fitted[name] = given
    model.load_state_dict(fitted, strict=False)


@torch.no_grad()
def inherit_classes(model: Any, spec: ModelSpec, weights: Weights, start: Path) -> None:
    """Classes that the start has too keep its weights, without its lift for rare classes."""
    places = positions(classes_of(model), model_classes(read_json(start / "config.json")))
    lift = lift_in_logits(start)
    for head in (head for head in spec.heads if f"{head}.weight" in weights):
        for row, place in enumerate(places):
            if place >= 0:
                model.get_parameter(f"{head}.weight")[row] = weights[f"{head}.weight"][place]
                model.get_parameter(f"{head}.bias")[row] = weights[f"{head}.bias"][place] - (lift[place] if lift else 0)


def classes_of(model: Any) -> list[str]:
    return model_classes({"id2label": model.config.id2label})


def label_entries(classes: list[str]) -> dict[str, Any]:
    """Return the config's entries for these classes."""
    return {"id2label": dict(enumerate(classes)), "label2id": {name: index for index, name in enumerate(classes)}}


def resample_positions(table: Tensor, shape: torch.Size, extras_last: bool = False) -> Tensor:
    """Resample a table over a square grid, which lies on two axes or, with some extra tokens, on one.

    A table of any other kind comes back as it is.
    """
    axes = [axis for axis, (old, new) in enumerate(zip(table.shape, shape, strict=False)) if old != new]
    if table.ndim != len(shape) or len(axes) not in (1, 2) or not table.is_floating_point():
        return table
    if len(axes) == 2:
        return _resample_grid(table.movedim(axes, (-2, -1)), [shape[axis] for axis in axes]).movedim((-2, -1), axes)
    tokens, wanted = table.movedim(axes[0], -1), shape[axes[0]]
    for extras in range(min(_MOST_EXTRA_TOKENS, wanted, tokens.shape[-1])):
        old, new = math.isqrt(tokens.shape[-1] - extras), math.isqrt(wanted - extras)
        if (old**2 + extras, new**2 + extras) == (tokens.shape[-1], wanted):
            extra, grid = tokens.roll(extras if extras_last else 0, -1).split([extras, old**2], dim=-1)
            grid = _resample_grid(grid.unflatten(-1, (old, old)), [new, new]).flatten(-2)
            return torch.cat([grid, extra] if extras_last else [extra, grid], dim=-1).movedim(-1, axes[0])
    return table


def _resample_grid(grid: Tensor, size: list[int]) -> Tensor:
    planes = F.interpolate(grid.reshape(1, -1, *grid.shape[-2:]).float(), size, mode="bicubic", antialias=True)
    return planes.reshape(*grid.shape[:-2], *size)
