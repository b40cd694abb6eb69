"""Feng et al.'s network: circular local binary patterns, five convolution blocks, three dense layers."""

import math
from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_lbp_cnn import LbpCnnConfig
from .grey_model import GreyClassifier

_TIE = 1e-4  # grey levels: more than float32's error in a sample, so that true ties always count as "not darker"


class CircularLbp(nn.Module):
    """Bit p is set where the bilinear sample at angle 2 pi p / P is not darker than the centre. Outside is black."""

    def __init__(self, points: int, radius: float) -> None:
        super().__init__()
        self.margin = math.ceil(radius)
        self.taps = [self._bilinear_taps(2 * math.pi * point / points, radius) for point in range(points)]

    @staticmethod
    def _bilinear_taps(angle: float, radius: float) -> list[tuple[int, int, float]]:
        y, x = round(-radius * math.sin(angle), 5), round(radius * math.cos(angle), 5)
        rows, columns = sorted({math.floor(y), math.ceil(y)}), sorted({math.floor(x), math.ceil(x)})
        return [(row, column, (1 - abs(y - row)) * (1 - abs(x - column))) for row in rows for column in columns]

    def bits(self, grey: Tensor) -> Iterator[Tensor]:
        """Yield one image of zeros and ones for each sample."""
        height, width = grey.shape[-2:]
        padded = F.pad(grey, [self.margin] * 4)
        for taps in self.taps:
            excess = _TIE - grey
            for row, column, weight in taps:
                shifted = padded.narrow(-2, self.margin + row, height).narrow(-1, self.margin + column, width)
                excess.add_(shifted, alpha=weight)
            yield excess.ge_(0)

    def forward(self, grey: Tensor) -> Tensor:
        codes = torch.zeros_like(grey)
        for place, bit in enumerate(self.bits(grey)):
            codes.add_(bit, alpha=2**place)
        return codes


class LbpCnnForImageClassification(GreyClassifier):
    """The LBP CNN. It reads grey or RGB pixels in 0..1."""

    config_class = LbpCnnConfig

    def __init__(self, config: LbpCnnConfig) -> None:
        super().__init__(config)
        self.lbp = CircularLbp(config.points, config.radius)
        planes = config.points if config.use_lbp and config.bit_planes else 1
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(after), nn.MaxPool2d(2))
                for before, after in pairwise([planes, *config.channels])
            )
        )
        side = config.image_size // 2 ** len(config.channels)
        self.dense = nn.Sequential(
            nn.Flatten(),
            nn.Linear(config.channels[-1] * side**2, config.hidden_size),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.hidden_size, config.hidden_size),
            nn.ReLU(),
        )
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def texture(self, grey: Tensor) -> Tensor:
        """Return what the convolutions read: [batch, 1 or P, 44, 44] in -1..1."""
        if not self.config.use_lbp:
            return grey * (2 / 255) - 1
        if self.config.bit_planes:
            return torch.cat(list(self.lbp.bits(grey)), dim=1) * 2 - 1
        return self.lbp(grey) * (2 / (2**self.config.points - 1)) - 1

    def features(self, grey: Tensor) -> Tensor:
        return self.dense(self.blocks(self.texture(grey)))
