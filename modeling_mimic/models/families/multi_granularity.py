"""Su et al.'s multi-granularity network. It makes its own grey, and is published with its code."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass
from transformers import PreTrainedModel

from ...artifacts.preprocessing import Preprocessing
from ...options import STRICT
from ..configuration_multi_granularity import MultiGranularityConfig
from ..modeling_multi_granularity import MultiGranularityForImageClassification
from ..saving import publish_unchanged
from ..spec import ModelSpec
from ..transplanting import label_entries
from .family import Family


@dataclass(config=STRICT, kw_only=True)
class MultiGranularity(Family):
    model_classes: ClassVar = (MultiGranularityForImageClassification,)
    code_files: ClassVar = ("grey_model.py", "configuration_multi_granularity.py", "modeling_multi_granularity.py")

    name: Literal["multi_granularity"]
    image_size: int = 112
    use_detail: bool = True
    sigmas: tuple[float, ...] = (1.0, 2.0, 4.0)
    detail_weights: tuple[float, ...] = (0.5, 0.5, 0.25)
    use_regions: bool = True
    regions: int = 12
    hidden_size: Annotated[int, Field(ge=0)] = 512

    def __post_init__(self) -> None:
        MultiGranularityConfig(**self.config_options())

    def create(self, classes: list[str], grey: bool) -> PreTrainedModel:
        return MultiGranularityForImageClassification(
            MultiGranularityConfig(**self.config_options(), **label_entries(classes))
        )

    @classmethod
    def own_preprocessing(cls, model: Any) -> Preprocessing:
        return Preprocessing.unstandardised(model.config.image_size)

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        return ModelSpec(
            preprocessing=preprocessing,
            channels=1,
            stem="xception.0.0",
            heads=("classifier",),
            publish=publish_unchanged,
        )


FAMILY = MultiGranularity
