"""MIMIC's plain ViT. It is published as the stock BEiT that computes the same function."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic.dataclasses import dataclass
from safetensors.torch import save_file
from transformers import (
    BeitConfig,
    PreTrainedModel,
)

from ...artifacts.folder import locate
from ...artifacts.preprocessing import Preprocessing
from ...options import STRICT
from ..configuration_mimic import MimicConfig
from ..loading import read_weights
from ..modeling_mimic import MimicForImageClassification
from ..saving import published_config, reading_rgb
from ..spec import ModelSpec, Weights
from ..transplanting import inherit_classes, label_entries
from ..vit_weights import to_beit
from .family import Family

_SHARED_WITH_BEIT = (
    "image_size patch_size hidden_size num_hidden_layers num_attention_heads intermediate_size layer_norm_eps "
    "drop_path_rate id2label label2id problem_type"
).split()


@dataclass(config=STRICT, kw_only=True)
class Mimic(Family):
    """MIMIC's plain ViT."""

    model_classes: ClassVar = (MimicForImageClassification,)

    name: Literal["mimic"]
    size: str = "base"
    """tiny, small, base or large. It counts without `start` only; a checkpoint brings its own."""
    image_size: int = 224
    """The input's side, in pixels."""
    drop_path_rate: float = 0.1
    """The chance that the top layer is skipped; it falls to 0 at the bottom."""
    pooling: str = "mean"
    """`mean` of the patches, or `class_token`."""

    def __post_init__(self) -> None:
        MimicConfig.of_size(self.size, **self.config_options("size"), patch_size=1 if self.start else 16)

    def build(self, classes: list[str], grey: bool) -> tuple[PreTrainedModel, ModelSpec]:
        options = self.config_options("size") | label_entries(classes) | {"num_channels": 1 if grey else 3}
        if self.start is None:
            model = MimicForImageClassification(MimicConfig.of_size(self.size, **options))
            return model, self.describe(model)
        model = MimicForImageClassification.from_encoder(self.start, **options)
        spec, folder = self.describe(model), locate(self.start)
        inherit_classes(model, spec, read_weights(folder), folder)
        return model, spec

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        blocks = tuple(f"encoder.blocks.{index}" for index in range(model.config.num_hidden_layers))
        embeddings = ("encoder.patch_embed", "encoder.cls_token", "encoder.pos_embed")
        return ModelSpec(
            preprocessing=preprocessing,
            channels=model.config.num_channels,
            stem="encoder.patch_embed",
            heads=("classifier",),
            layers=(embeddings, *((block,) for block in blocks)),
            blocks=blocks,
            faster_in_cpu_bf16=True,
            publish=_publish_as_beit,
        )


def _publish_as_beit(model: Any, spec: ModelSpec, weights: Weights, folder: Path) -> None:
    config = published_config(model)
    save_file(to_beit(reading_rgb(spec, weights), config.pooling), folder / "model.safetensors", {"format": "pt"})
    BeitConfig(
        **{name: getattr(config, name) for name in _SHARED_WITH_BEIT},
        architectures=["BeitForImageClassification"],
        use_absolute_position_embeddings=True,
        use_mean_pooling=config.pooling == "mean",
        layer_scale_init_value=0.0,
    ).save_pretrained(folder)


FAMILY = Mimic
