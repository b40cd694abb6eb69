"""Augmentation of whole batches on the training device. Nothing here waits for the device."""

import math
from typing import Literal

import torch
from pydantic.dataclasses import dataclass
from torch import Tensor
from torch.nn import functional as F

from ...options import STRICT, NotNegative, Positive, Share
from .degradation import blur, compress, turn_hue
from .pixels import to_grey


@dataclass(config=STRICT)
class Augmentation:
    """How the training images are varied."""

    views: Literal[1, 2] = 1
    """Views of each image in a batch."""
    area: tuple[Positive, Positive] = (0.7, 1.1)
    """The least and the most of the image that a view covers."""
    aspect: Positive = 1.0
    """The largest stretch."""
    rotation: NotNegative = 15
    """The largest turn, in degrees."""
    shift: Share = 0.04
    """The largest shift, as a share of the side, beyond the room that a smaller area leaves."""
    flip: Share = 0.5
    """The chance of a mirror image."""
    jitter: Share = 1.0
    """The chance that brightness, contrast, saturation and hue are changed."""
    brightness: Share = 0.4
    """The largest change of brightness."""
    contrast: Share = 0.4
    """The largest change of contrast."""
    saturation: Share = 0.0
    """The largest change of saturation."""
    hue: Share = 0.0
    """The largest turn of the hue, as a share of the circle."""
    grey: Share = 0.0
    """The chance that colour is dropped."""
    dim: Share = 0.0
    """The chance of poor light: dark and noisy."""
    blur: Share = 0.0
    """The chance of a blur."""
    jpeg: Share = 0.0
    """The chance of JPEG's loss."""
    erase: Share = 0.25
    """The chance that a square is painted over."""
    mix: Share = 0.25
    """The chance of Mixup or CutMix."""
    mix_alpha: Positive = 2.0
    """The mixing share is drawn from Beta(alpha, alpha)."""
    cutmix: Share = 0.5
    """The share of the mixed samples that get CutMix."""

    def __call__(self, stored: Tensor, targets: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """Turn [batch, side, side, channels] uint8 into [views x batch, channels, size, size] in 0..1, with labels."""
        images = stored.permute(0, 3, 1, 2).repeat(self.views, 1, 1, 1) / 255
        # Light and degradation come first: stored images are never larger than views, and often far smaller.
        images = self._warp(self._degrade(self._relight(images)), size)
        if self.erase:
            hole = _boxes(_uniform(images, 0.02, 0.2), size) & _chance(images, self.erase)
            images = torch.where(hole, _uniform(images, 0, 1), images)
        if self.mix:
            images, targets = self._mix(images, targets)
        return images, targets.repeat(self.views, 1)

    def _relight(self, images: Tensor) -> Tensor:
        active = _chance(images, self.jitter)

        def change(strength: float) -> Tensor:
            return _uniform(images, -strength, strength) * active

        images = torch.lerp(images, to_grey(images).mean(dim=(2, 3), keepdim=True), change(self.contrast))
        images = images * (1 + change(self.brightness))
        if images.shape[1] == 3 and (self.saturation or self.hue or self.grey):
            greyness = torch.where(_chance(images, self.grey), 1, change(self.saturation))
            images = turn_hue(images, change(self.hue))
            images = torch.lerp(images, to_grey(images), greyness)
        return images.clamp(0, 1)

    def _degrade(self, images: Tensor) -> Tensor:
        if self.blur:
            blurred = blur(images, _uniform(images, 0.008, 0.028) * images.shape[-1])
            images = torch.where(_chance(images, self.blur), blurred, images)
        if self.dim:
            dark = images * _uniform(images, 0.2, 0.6) + torch.randn_like(images) * _uniform(images, 0, 0.015)
            images = torch.where(_chance(images, self.dim), dark, images)
        if self.jpeg:
            images = torch.where(_chance(images, self.jpeg), compress(images, _uniform(images, 0.02, 0.12)), images)
        return images.clamp(0, 1)

    def _warp(self, images: Tensor, size: int) -> Tensor:
        """Crop, stretch, rotate, shift, flip and resize in one resampling."""
        zoom = _uniform(images, *self.area).sqrt()
        stretch = self.aspect ** _uniform(images, -0.5, 0.5)
        width, height = zoom * stretch, zoom / stretch
        x, y = (_uniform(images, -1, 1) * ((1 - extent).clamp(min=0) + 2 * self.shift) for extent in (width, height))
        width = torch.where(_chance(images, self.flip), -width, width)
        angle = _uniform(images, -1, 1) * math.radians(self.rotation)
        cos, sin = angle.cos(), angle.sin()
        across = ((torch.arange(size, device=images.device) + 0.5) * (2 / size) - 1).view(1, 1, size, 1)
        down = across.transpose(1, 2)
        along_x, along_y = torch.cat([width * cos, width * sin], 3), torch.cat([-height * sin, height * cos], 3)
        grid = (across * along_x + torch.cat([x, y], 3)) + down * along_y  # [batch, size, size, 2]
        return F.grid_sample(images, grid, padding_mode="border", align_corners=False)

    def _mix(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Blend each sample with its neighbour. Both views get the same blend, so they keep one label."""
        alpha = torch.full((len(targets), 1, 1, 1), self.mix_alpha, device=targets.device)
        drawn = torch.distributions.Beta(alpha, alpha, validate_args=False).sample() * _chance(targets, self.mix)
        foreign = torch.where(_chance(targets, self.cutmix), _boxes(drawn, images.shape[-1]).float(), drawn)
        views = images.unflatten(0, (self.views, -1))
        mixed = torch.lerp(views, views.roll(1, dims=1), foreign).flatten(0, 1)
        return mixed, torch.lerp(targets, targets.roll(1, dims=0), foreign.mean(dim=(2, 3)))


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return torch.rand(len(batch), 1, 1, 1, device=batch.device) * (high - low) + low


def _chance(batch: Tensor, probability: float) -> Tensor:
    return _uniform(batch, 0, 1) < probability


def _boxes(areas: Tensor, size: int) -> Tensor:
    """Return [batch, 1, size, size] masks of squares that lie inside the image and cover `areas` of it."""
    places = (torch.arange(size, device=areas.device) + 0.5) / size
    extent = areas.sqrt()
    offsets = (places - _uniform(areas, 0, 1) * (1 - extent) for _ in range(2))
    rows, columns = ((offset >= 0) & (offset < extent) for offset in offsets)
    return rows.mT & columns
