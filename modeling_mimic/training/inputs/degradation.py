"""What cameras and codecs do to a face, for whole batches [batch, channels, side, side] in 0..1."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

_BLOCK = 8


def blur(images: Tensor, sigmas: Tensor) -> Tensor:
    """Blur each image with its own sigma, in pixels."""
    places = torch.arange(images.shape[-1], device=images.device)
    # Clamped because the tails would be denormal numbers, which are slow.
    matrices = (-((places[:, None] - places) ** 2) / (2 * sigmas.view(-1, 1, 1, 1) ** 2)).clamp(min=-30).softmax(dim=-1)
    return matrices @ images @ matrices.mT


def compress(images: Tensor, steps: Tensor) -> Tensor:
    """JPEG's loss: round each 8x8 block's cosine coefficients, to `steps` at the lowest frequency and coarser above."""
    side = images.shape[-1]
    padded = F.pad(images, [0, -side % _BLOCK] * 2, mode="replicate")
    index = torch.arange(_BLOCK, device=images.device)
    cosines = F.normalize(torch.cos(math.pi / _BLOCK * index[:, None] * (index + 0.5)), dim=1)
    blocks = padded.shape[-1] // _BLOCK
    basis = torch.kron(torch.eye(blocks, device=images.device), cosines)
    quanta = steps.view(-1, 1, 1, 1) * (1 + 0.6 * (index[:, None] + index)).repeat(blocks, blocks)
    rounded = (basis @ padded @ basis.T / quanta).round() * quanta
    return (basis.T @ rounded @ basis)[..., :side, :side]


def turn_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Rotate RGB about the grey axis by a share of the full circle."""
    angle, grey = 2 * math.pi * turns, images.mean(dim=1, keepdim=True)
    across = (images.roll(1, dims=1) - images.roll(-1, dims=1)) / math.sqrt(3)
    return grey + (images - grey) * angle.cos() + across * angle.sin()
