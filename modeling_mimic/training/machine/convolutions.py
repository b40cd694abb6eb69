"""Getting around the kinds of convolution that oneDNN handles badly on a CPU. The functions stay the same."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_VECTOR_WIDTH = 16  # float32 values in an AVX-512 register
_PLAIN_3X3 = ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros")
_TINY_SIDE = 2


def tune_convolutions(model: nn.Module, device: torch.device, channels_last: bool) -> None:
    for layer in model.modules():
        if not isinstance(layer, nn.Conv2d):
            continue
        if channels_last:
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
        if device.type != "cpu":
            continue
        strided = layer.stride != (1, 1)
        plain_pointwise = type(layer) is nn.Conv2d and layer.kernel_size == (1, 1) and layer.padding == (0, 0)
        if layer.groups > 1 and (strided or max(layer.kernel_size) > 3):
            layer.forward = partial(_in_float32, layer)  # type: ignore[method-assign]
        elif plain_pointwise and strided and layer.in_channels % _VECTOR_WIDTH:
            layer.forward = partial(_subsampling_first, layer)  # type: ignore[method-assign]
        elif type(layer) is nn.Conv2d and _form_of(layer) == _PLAIN_3X3:
            layer.forward = partial(_tiny_maps_as_product, layer)  # type: ignore[method-assign]


def _form_of(layer: nn.Conv2d) -> tuple[object, ...]:
    return layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode


def _in_float32(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """In bf16, a wide or strided depthwise convolution's gradient takes up to 50 times as long."""
    if not torch.is_autocast_enabled("cpu") or layer.weight.dtype != torch.float32:
        return type(layer).forward(layer, maps)
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, maps.float()).to(maps.dtype)


def _subsampling_first(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """With AVX-512, a strided 1x1 convolution's gradient overruns its buffer when the channels fill no register."""
    subsampled = F.avg_pool2d(maps, 1, layer.stride)  # a slice's gradient would lose the channels-last layout
    return F.conv2d(subsampled, layer.weight, layer.bias, groups=layer.groups)


def _tiny_maps_as_product(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """In bf16, on maps smaller than the kernel, one matrix product takes half the convolution's time."""
    height, width = maps.shape[-2:]
    if max(height, width) > _TINY_SIDE or not torch.is_autocast_enabled("cpu"):
        return type(layer).forward(layer, maps)
    padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    patches = torch.cat([padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)], dim=3)
    return F.linear(patches, layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias).permute(0, 3, 1, 2)
