"""Feng et al.'s network: circular local binary patterns, five convolution blocks, three dense layers."""

import math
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

    def forward(self, grey: Tensor) -> Tensor:
        height, width = grey.shape[-2:]
        padded = F.pad(grey, [self.margin] * 4)
        codes = torch.zeros_like(grey)
        for bit, taps in enumerate(self.taps):
            excess = _TIE - grey
            for row, column, weight in taps:
                shifted = padded.narrow(-2, self.margin + row, height).narrow(-1, self.margin + column, width)
                excess.add_(shifted, alpha=weight)
            codes.add_(excess.ge_(0), alpha=2**bit)
        return codes


class LbpCnnForImageClassification(GreyClassifier):
    """The LBP CNN. It reads grey or RGB pixels in 0..1."""

    config_class = LbpCnnConfig

    def __init__(self, config: LbpCnnConfig) -> None:
        super().__init__(config)
        self.lbp = CircularLbp(config.points, config.radius) if config.use_lbp else nn.Identity()
        self.top_level = 2**config.points - 1 if config.use_lbp else 255
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(after), nn.MaxPool2d(2))
                for before, after in pairwise([1, *config.channels])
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

    def features(self, grey: Tensor) -> Tensor:
        texture = self.lbp(grey) * (2 / self.top_level) - 1  # [batch, 1, 44, 44] in -1..1
        return self.dense(self.blocks(texture))
