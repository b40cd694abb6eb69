"""Feng et al.'s LBP CNN. It makes its own grey, and is published with its code."""

from typing import Any, ClassVar, Literal

from pydantic.dataclasses import dataclass
from transformers import PreTrainedModel

from ...artifacts.preprocessing import Preprocessing
from ...options import STRICT, Count
from ..configuration_lbp_cnn import LbpCnnConfig
from ..modeling_lbp_cnn import LbpCnnForImageClassification
from ..saving import publish_unchanged
from ..spec import ModelSpec
from ..transplanting import label_entries
from .family import Family


@dataclass(config=STRICT, kw_only=True)
class LbpCnn(Family):
    """Feng et al.'s CNN on local binary patterns."""

    model_classes: ClassVar = (LbpCnnForImageClassification,)
    code_files: ClassVar = ("grey_model.py", "configuration_lbp_cnn.py", "modeling_lbp_cnn.py")

    name: Literal["lbp_cnn"]
    image_size: int = 44
    """The input's side, in pixels."""
    use_lbp: bool = True
    """Without it, the network reads the grey image."""
    points: int = 6
    """The paper's P: samples around each pixel, up to 24."""
    radius: float = 1.0
    """The paper's R: their distance, in pixels."""
    bit_planes: bool = False
    """Read each of the P bits as a channel. In one image of codes, the low bits hardly show."""
    channels: tuple[Count, ...] = (64, 128, 256, 512, 512)
    """Each convolution block's channels."""
    hidden_size: Count = 512
    """The dense layers' width."""

    def __post_init__(self) -> None:
        LbpCnnConfig(**self.config_options())

    def create(self, classes: list[str], grey: bool) -> PreTrainedModel:
        return LbpCnnForImageClassification(LbpCnnConfig(**self.config_options(), **label_entries(classes)))

    @classmethod
    def own_preprocessing(cls, model: Any) -> Preprocessing:
        return Preprocessing.unstandardised(model.config.image_size)

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        return ModelSpec(
            preprocessing=preprocessing,
            channels=1,
            stem="blocks.0.0",
            heads=("classifier",),
            publish=publish_unchanged,
            faster_in_cpu_bf16=True,
        )


FAMILY = LbpCnn
