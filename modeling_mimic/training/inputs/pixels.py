"""From stored uint8 images to what a model reads."""

import functools

import torch
from torch import Tensor
from torch.nn import functional as F

from ...artifacts.preprocessing import Preprocessing
from ...images import LUMA


@functools.cache
def per_channel(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Cached, because making a tensor on a GPU waits for the GPU."""
    return torch.tensor(values, device=device).view(1, -1, 1, 1)


def to_grey(images: Tensor) -> Tensor:
    return images if images.shape[1] == 1 else (images * per_channel(LUMA, images.device)).sum(dim=1, keepdim=True)


def standardise(images: Tensor, preprocessing: Preprocessing, channels: int) -> Tensor:
    """Turn grey or RGB in 0..1 into `pixel_values` with `channels` channels."""
    mean, std = (per_channel(values[:channels], images.device) for values in (preprocessing.mean, preprocessing.std))
    return ((to_grey(images) if channels == 1 else images) - mean) / std


def plain_view(stored: Tensor, preprocessing: Preprocessing, device: torch.device) -> Tensor:
    """Resize [batch, side, side, channels] uint8 on the CPU, where torch rounds as the stock processors do."""
    images = stored.permute(0, 3, 1, 2)
    if images.shape[-1] != preprocessing.size:
        images = F.interpolate(images, preprocessing.size, mode="bilinear", antialias=True)
    return images.to(device) / 255
