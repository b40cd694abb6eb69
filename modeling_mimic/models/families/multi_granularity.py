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
    """Su et al.'s Mini-Xception with a detail image and region attention."""

    model_classes: ClassVar = (MultiGranularityForImageClassification,)
    code_files: ClassVar = ("grey_model.py", "configuration_multi_granularity.py", "modeling_multi_granularity.py")

    name: Literal["multi_granularity"]
    image_size: int = 112
    """The input's side, in pixels."""
    use_detail: bool = True
    """Sharpen with the detail image."""
    sigmas: tuple[float, ...] = (1.0, 2.0, 4.0)
    """Of its three blurs, in pixels."""
    detail_weights: tuple[float, ...] = (0.5, 0.5, 0.25)
    """Of the differences between neighbouring blurs."""
    use_regions: bool = True
    """Weight regions by attention."""
    regions: int = 12
    """The paper's N: 1, 4, 6, 8, 12 or 16."""
    normalise_features: bool = False
    """Batch-normalise the pooled features. Without it, SGD hardly trains the network."""
    hidden_size: Annotated[int, Field(ge=0)] = 512
    """The dense layer's width; 0 removes it."""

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
            faster_in_cpu_bf16=True,
            fewest_bf16_weights=0,  # its time goes into large maps, which bf16 halves
        )


FAMILY = MultiGranularity
