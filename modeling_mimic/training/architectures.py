"""A recipe's `model` section: for each architecture, its options and how to build it."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from transformers import PreTrainedModel, ResNetConfig, ResNetForImageClassification

from ..artifacts.folder import locate, model_classes
from ..errors import MimicError
from ..files import read_json
from ..labels import positions
from ..models import (
    LbpCnnConfig,
    LbpCnnForImageClassification,
    MimicConfig,
    MimicForImageClassification,
    MultiGranularityConfig,
    MultiGranularityForImageClassification,
)
from ..models.configuration_mimic import vit_dimensions
from ..models.mae import build_mae, require_maskable
from ..models.saving import first_convolution, last_linear, load_classifier
from ..models.vit_weights import read_weights
from ..options import STRICT, Count


@dataclass(config=STRICT, kw_only=True)
class _Options:
    start: str | None = None  # initial weights: a Hub id, a folder, or `nano`

    def _config_options(self, *left_out: str) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in ("name", "start", *left_out)}

    def _started(self, model: PreTrainedModel) -> PreTrainedModel:
        """Copy the weights of `start`, a model of the same shape; classes that both have keep theirs."""
        if self.start is not None:
            weights, own = load_classifier(locate(self.start)).state_dict(), model.state_dict()
            stem, head = first_convolution(model), last_linear(model)[0]
            if stem in weights and own[stem].shape[1] == 1:
                weights[stem] = weights[stem].sum(dim=1, keepdim=True)
            body = [name for name in own if not name.startswith(f"{head}.")]
            if odd := [name for name in body if name not in weights or weights[name].shape != own[name].shape]:
                raise MimicError(f"{self.start} does not fit this recipe's model: {odd[0]} is missing or differs")
            model.load_state_dict({name: weights[name] for name in body}, strict=False)
            _inherit_classifier(model, self.start, weights)
        return model


def _labelled(classes: list[str]) -> dict[str, Any]:
    return {"id2label": dict(enumerate(classes)), "label2id": {name: index for index, name in enumerate(classes)}}


@torch.no_grad()
def _inherit_classifier(model: PreTrainedModel, start: str, weights: dict[str, torch.Tensor]) -> None:
    head, layer = last_linear(model)
    known = model_classes(read_json(locate(start) / "config.json"))
    for row, place in enumerate(positions(model_classes(vars(model.config)), known)):
        if place >= 0 and f"{head}.weight" in weights:
            layer.weight[row], layer.bias[row] = weights[f"{head}.weight"][place], weights[f"{head}.bias"][place]


@dataclass(config=STRICT, kw_only=True)
class Mimic(_Options):
    name: Literal["mimic"]
    size: str = "base"  # without `start` only; a checkpoint brings its own
    image_size: int = 224
    drop_path_rate: float = 0.1
    pooling: str = "mean"
    projection_head: str = "dense"
    projection_size: Count = 512

    def __post_init__(self) -> None:
        MimicConfig.of_size(self.size, **self._config_options("size"), patch_size=1 if self.start else 16)

    def build(self, classes: list[str], grey: bool) -> PreTrainedModel:
        options = self._config_options("size") | _labelled(classes) | {"num_channels": 1 if grey else 3}
        if self.start is None:
            return MimicForImageClassification(MimicConfig.of_size(self.size, **options))
        model = MimicForImageClassification.from_encoder(self.start, **options)
        _inherit_classifier(model, self.start, read_weights(locate(self.start)))
        return model


@dataclass(config=STRICT, kw_only=True)
class VitMae(_Options):
    name: Literal["vit_mae"]
    size: str = "base"  # this and the decoder's: without `start` only
    decoder_hidden_size: Annotated[int, Field(ge=32, multiple_of=32)] = 512
    decoder_num_hidden_layers: Count = 8
    image_size: int = 224
    mask_ratio: float = 0.75

    def __post_init__(self) -> None:
        vit_dimensions(self.size)
        require_maskable(self.image_size, 16, self.mask_ratio)

    def build(self, classes: list[str], grey: bool) -> PreTrainedModel:
        return build_mae(self.start, **self._config_options())


@dataclass(config=STRICT, kw_only=True)
class ResNet(_Options):
    """A stock ResNet of basic blocks. It reads grey, and is saved to read RGB as grey."""

    name: Literal["resnet"]
    image_size: Annotated[int, Field(ge=16)] = 64
    embedding_size: Count = 32
    hidden_sizes: tuple[Count, ...] = (32, 64, 128, 160)
    depths: tuple[Count, ...] = (2, 2, 1, 1)

    def __post_init__(self) -> None:
        if not self.depths or len(self.depths) != len(self.hidden_sizes):
            raise MimicError("depths must have one value for each of hidden_sizes")

    def build(self, classes: list[str], grey: bool) -> PreTrainedModel:
        config = ResNetConfig(**self._config_options(), **_labelled(classes), layer_type="basic", num_channels=1)
        return self._started(ResNetForImageClassification(config))


@dataclass(config=STRICT, kw_only=True)
class LbpCnn(_Options):
    name: Literal["lbp_cnn"]
    image_size: int = 44
    use_lbp: bool = True
    points: int = 6
    radius: float = 1.0
    channels: tuple[Count, ...] = (64, 128, 256, 512, 512)
    hidden_size: Count = 512

    def __post_init__(self) -> None:
        LbpCnnConfig(**self._config_options())

    def build(self, classes: list[str], grey: bool) -> PreTrainedModel:
        return self._started(LbpCnnForImageClassification(LbpCnnConfig(**self._config_options(), **_labelled(classes))))


@dataclass(config=STRICT, kw_only=True)
class MultiGranularity(_Options):
    name: Literal["multi_granularity"]
    image_size: int = 112
    use_detail: bool = True
    sigmas: tuple[float, ...] = (1.0, 2.0, 4.0)
    detail_weights: tuple[float, ...] = (0.5, 0.5, 0.25)
    use_regions: bool = True
    regions: int = 12
    hidden_size: Annotated[int, Field(ge=0)] = 512

    def __post_init__(self) -> None:
        MultiGranularityConfig(**self._config_options())

    def build(self, classes: list[str], grey: bool) -> PreTrainedModel:
        config = MultiGranularityConfig(**self._config_options(), **_labelled(classes))
        return self._started(MultiGranularityForImageClassification(config))


Architecture = Annotated[Mimic | VitMae | ResNet | LbpCnn | MultiGranularity, Field(discriminator="name")]
