"""A stock ResNet of basic blocks, in any shape. It reads grey, and is saved to read RGB as grey."""

from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass
from transformers import PreTrainedModel, ResNetConfig, ResNetForImageClassification

from ...artifacts.preprocessing import Preprocessing
from ...errors import MimicError
from ...options import STRICT, Count
from ..spec import ModelSpec
from ..transplanting import label_entries
from .auto import publish_stock
from .family import Family


@dataclass(config=STRICT, kw_only=True)
class ResNet(Family):
    """A stock ResNet of basic blocks, on grey."""

    name: Literal["resnet"]
    image_size: Annotated[int, Field(ge=16)] = 64
    """The input's side, in pixels."""
    embedding_size: Count = 32
    """The stem's channels."""
    hidden_sizes: tuple[Count, ...] = (32, 64, 128, 160)
    """Each stage's channels."""
    depths: tuple[Count, ...] = (2, 2, 1, 1)
    """Each stage's blocks."""

    def __post_init__(self) -> None:
        if not self.depths or len(self.depths) != len(self.hidden_sizes):
            raise MimicError("depths must have one value for each of hidden_sizes")

    def create(self, classes: list[str], grey: bool) -> PreTrainedModel:
        config = ResNetConfig(**self.config_options(), **label_entries(classes), layer_type="basic", num_channels=1)
        return ResNetForImageClassification(config)

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        return ModelSpec(
            preprocessing=preprocessing,
            channels=1,
            stem="resnet.embedder.embedder.convolution",
            heads=("classifier.1",),
            faster_in_cpu_bf16=True,
            publish=publish_stock,
        )


FAMILY = ResNet
