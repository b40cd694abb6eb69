"""Su et al.'s network: a detail image, attention over regions of the face, Mini-Xception, a dense head."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_multi_granularity import REGION_BORDERS, MultiGranularityConfig
from .grey_model import GreyClassifier


def blur_matrix(side: int, sigma: float) -> Tensor:
    """Return M such that M @ image @ M.T is a Gaussian blur, cut at four sigmas, with edge pixels repeated."""
    reach = int(4 * sigma + 0.5)
    offsets = torch.arange(-reach, reach + 1)
    kernel = torch.softmax(-(offsets**2) / (2 * sigma**2), dim=0)
    sources = (torch.arange(side)[:, None] + offsets).clamp(0, side - 1)
    return torch.zeros(side, side).scatter_add(1, sources, kernel.expand(side, -1))


class DetailLayer(nn.Module):
    """Adds weighted differences of neighbouring blur levels. Equal weights would collapse to one difference."""

    blurs: Tensor

    def __init__(self, config: MultiGranularityConfig) -> None:
        super().__init__()
        self.weights = config.detail_weights
        # Persistent: `from_pretrained` leaves other buffers uninitialised.
        self.register_buffer("blurs", torch.stack([blur_matrix(config.image_size, sigma) for sigma in config.sigmas]))

    def levels(self, image: Tensor) -> list[Tensor]:
        return [image, *(blur @ image @ blur.T for blur in self.blurs.unbind())]

    def forward(self, image: Tensor) -> Tensor:
        for weight, (fine, coarse) in zip(self.weights, pairwise(self.levels(image)), strict=True):
            image = image + weight * (fine - coarse)
        return image


def membership(borders: tuple[float, ...], side: int) -> Tensor:
    """Return [bands, side]: 1 where a row or column lies in a band."""
    edges = torch.tensor([0, *(round(border * side) for border in borders), side])
    places = torch.arange(side)
    return ((places >= edges[:-1, None]) & (places < edges[1:, None])).float()


class RegionAttention(nn.Module):
    """Scales each region by a weight in 0..1 that its own pooled features decide."""

    _STRIDE = 4
    rows: Tensor
    columns: Tensor
    row_means: Tensor
    column_means: Tensor

    def __init__(self, config: MultiGranularityConfig) -> None:
        super().__init__()
        width = config.region_channels
        self.convolution = nn.Sequential(nn.Conv2d(1, width, self._STRIDE, self._STRIDE), nn.ReLU())
        self.score = nn.Sequential(nn.Linear(width, width // 16), nn.ReLU(), nn.Linear(width // 16, 1), nn.Sigmoid())
        for axis, borders in zip(("row", "column"), REGION_BORDERS[config.regions], strict=True):
            coarse = membership(borders, config.image_size // self._STRIDE)
            self.register_buffer(f"{axis}s", membership(borders, config.image_size))
            self.register_buffer(f"{axis}_means", coarse / coarse.sum(dim=1, keepdim=True))

    def forward(self, image: Tensor) -> Tensor:
        features = self.convolution(image).permute(0, 2, 3, 1)  # channels last, as they lie in memory while training
        bands = (self.row_means @ features.flatten(2)).unflatten(2, features.shape[2:])
        weights = self.score(self.column_means @ bands).permute(0, 3, 1, 2)  # [batch, 1, rows, columns]
        return image * (self.rows.T @ weights @ self.columns)


def normalised_convolution(before: int, after: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(after))


def separable_convolution(before: int, after: int) -> nn.Sequential:
    depthwise = nn.Conv2d(before, before, 3, padding=1, groups=before, bias=False)
    return nn.Sequential(depthwise, normalised_convolution(before, after, 1))


class XceptionBlock(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.shortcut = normalised_convolution(before, after, 1, stride=2)
        self.body = nn.Sequential(
            separable_convolution(before, after), nn.ReLU(), separable_convolution(after, after), nn.MaxPool2d(3, 2, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return self.body(maps) + self.shortcut(maps)


class MultiGranularityForImageClassification(GreyClassifier):
    """The multi-granularity model. It reads grey or RGB pixels in 0..1."""

    config_class = MultiGranularityConfig

    def __init__(self, config: MultiGranularityConfig) -> None:
        super().__init__(config)
        self.detail = DetailLayer(config) if config.use_detail else nn.Identity()
        self.attention = RegionAttention(config) if config.use_regions else nn.Identity()
        self.xception = nn.Sequential(
            normalised_convolution(1, 8, 3),
            nn.ReLU(),
            normalised_convolution(8, 8, 3),
            nn.ReLU(),
            *(XceptionBlock(before, after) for before, after in pairwise([8, *config.channels])),
        )
        width, hidden = config.channels[-1], config.hidden_size
        # Pooled features are mostly a mean that all faces share, and steps along it switch the dense units off.
        self.norm = nn.BatchNorm1d(width) if config.normalise_features else nn.Identity()
        self.dense = nn.Sequential(nn.Linear(width, hidden), nn.ReLU()) if hidden else nn.Identity()
        self.classifier = nn.Linear(hidden or width, config.num_labels)
        self.post_init()
        # The true variances are far below 1. What a short run keeps of that start, the norm after pooling magnifies.
        for layer in self.modules():
            if config.normalise_features and isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                nn.init.constant_(layer.get_buffer("running_var"), 0.1)

    def features(self, grey: Tensor) -> Tensor:
        weighted = self.attention(self.detail(grey / 127.5 - 1))  # [batch, 1, 112, 112]
        maps = self.xception(weighted).relu()
        # Unlike a mean's, its gradient keeps the maps' memory layout, which every layer below needs to be quick.
        return self.dense(self.norm(F.avg_pool2d(maps, maps.shape[-2:]).flatten(1)))
