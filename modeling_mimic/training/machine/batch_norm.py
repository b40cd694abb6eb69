"""Batch norm over few channels, made quick on a CPU. The function stays the same.

With channels last, torch's kernels loop over one pixel's channels, so a narrow layer leaves the vector registers
mostly empty. Reading several neighbouring pixels as one wide one fills them, and needs no copy.
"""

import math
from functools import partial
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

_ROW = 128  # values in a widened pixel
_MOST_CHANNELS = 16  # torch's own kernels do as well on more
_FEWEST_VALUES = 2**18  # below this, the extra calls cost more than they save


def tune_batch_norms(model: nn.Module, device: torch.device) -> None:
    for layer in model.modules():
        if device.type == "cpu" and _is_plain(layer) and layer.num_features <= _MOST_CHANNELS:
            layer.forward = partial(_widened, layer)  # type: ignore[method-assign]


def _is_plain(layer: nn.Module) -> TypeGuard[nn.BatchNorm2d]:
    return type(layer) is nn.BatchNorm2d and layer.affine and layer.track_running_stats and layer.momentum is not None


def _widened(layer: Any, maps: Tensor) -> Tensor:
    gains = layer.training and maps.numel() >= _FEWEST_VALUES and maps.is_contiguous(memory_format=torch.channels_last)
    if not gains or torch.compiler.is_compiling():
        return type(layer).forward(layer, maps)
    pixels, channels = maps.permute(0, 2, 3, 1), layer.num_features
    rows = pixels.view(-1, math.gcd(maps.numel() // channels, _ROW // channels) * channels)
    normalised = _Normalise.apply(rows, layer.weight, layer.bias, *_track_statistics(layer, rows), layer.eps)
    return normalised.view_as(pixels).permute(0, 3, 1, 2)


@torch.no_grad()
def _track_statistics(layer: Any, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return each channel's mean and variance, and move the layer's running ones towards them."""
    # The stand-ins for running statistics set the results' type, which would otherwise be the maps' bf16.
    stand_ins = layer.running_mean.new_zeros(2, rows.shape[1])
    of_columns = torch.batch_norm_update_stats(rows, stand_ins[0], stand_ins[1], 0)
    means, variances = (part.view(-1, layer.num_features) for part in of_columns)
    mean, variance = means.mean(dim=0), variances.mean(dim=0) + means.var(dim=0, correction=0)
    count = len(rows) * len(means)
    layer.running_mean.lerp_(mean, layer.momentum)
    layer.running_var.lerp_(variance * count / (count - 1), layer.momentum)
    layer.num_batches_tracked += 1
    return mean, variance


class _Normalise(torch.autograd.Function):
    """Normalises [rows, pixels x channels] by the batch's statistics, and passes the gradient through them too."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: float
    ) -> Tensor:
        ctx.pixels, ctx.eps = rows.shape[1] // len(weight), eps
        mean, variance, weight, bias = (values.repeat(ctx.pixels) for values in (mean, variance, weight, bias))
        ctx.save_for_backward(rows, mean, variance, weight)
        return F.batch_norm(rows, mean, variance, weight, bias, eps=eps)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, mean, variance, weight = ctx.saved_tensors
        # As if the statistics were constants; what flows through them is added below.
        direct, *sums = torch.ops.aten.native_batch_norm_backward(
            gradient, rows, weight, mean, variance, None, None, False, ctx.eps, [True] * 3
        )
        of_weight, of_bias = (part.view(ctx.pixels, -1).sum(dim=0) for part in sums)
        scale = -weight * (variance + ctx.eps).rsqrt() / (len(rows) * ctx.pixels)
        slope, offset = (scale * part.repeat(ctx.pixels) for part in (of_weight, of_bias))
        through_statistics = F.batch_norm(rows, mean, variance, slope, offset, eps=ctx.eps)
        return direct.add_(through_statistics), of_weight, of_bias, None, None, None
