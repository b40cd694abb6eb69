"""Any transformers or timm image classifier or bare encoder. Its structure is observed, since it declares none."""

import copy
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from transformers import AutoModelForImageClassification, PreTrainedModel, TimmWrapperConfig

from ...artifacts.folder import locate
from ...artifacts.preprocessing import Preprocessing
from ...errors import MimicError, first_line
from ...options import STRICT
from ..loading import load_backbone, require_whole_body, stored_preprocessing
from ..saving import published_config, reading_rgb, save_with_config
from ..spec import ModelSpec, Weights
from ..tracing import observe
from ..transplanting import classes_of, inherit_classes, label_entries, transplant_body
from .family import Family, with_one_mean_for_grey

_USUAL_SIZE, _LARGEST_DEFAULT = 224, 384  # DINOv2 states 518 pixels, which no face needs
logger = logging.getLogger(__name__)


@dataclass(config=STRICT, kw_only=True)
class Auto(Family):
    """Any transformers or timm image classifier or bare encoder."""

    name: Literal["auto"]
    image_size: Annotated[int, Field(ge=8, le=1024)] | None = None
    """The input's side; by default the checkpoint's own, or 224 where that is over 384."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Options of the checkpoint's config or, for timm, of its constructor."""

    def __post_init__(self) -> None:
        if self.start is None:
            raise MimicError("auto needs model.start, a Hub id or folder")

    def build(self, classes: list[str], grey: bool) -> tuple[PreTrainedModel, ModelSpec]:
        folder = locate(str(self.start))
        source, new = load_backbone(folder)
        own = stored_preprocessing(folder) or Preprocessing(_stated_size(source.config) or _USUAL_SIZE)
        preprocessing = replace(own, size=self.image_size or _sensible(own.size))
        built = self._in_grey(source, classes, preprocessing) if grey else None
        model, spec = built or self._adapted(source, classes, preprocessing, channels=3)
        require_whole_body(folder, spec, new)
        trained = {name: value for name, value in source.state_dict().items() if name not in new}
        for head in spec.heads:  # a random head's first gradients would only disturb the trained layers
            torch.nn.init.normal_(model.get_parameter(f"{head}.weight"), std=0.001)
        inherit_classes(model, spec, trained, folder)
        return model, spec

    def _in_grey(
        self, source: Any, classes: list[str], preprocessing: Preprocessing
    ) -> tuple[PreTrainedModel, ModelSpec] | None:
        """Return the model on one channel, if its stem can be widened to RGB again without changing its function."""
        try:
            model, spec = self._adapted(source, classes, preprocessing, channels=1)
        except MimicError:
            return None
        return (model, spec) if spec.channels == 1 and _has_linear_stem(model, spec) else None

    def _adapted(
        self, source: Any, classes: list[str], preprocessing: Preprocessing, channels: int
    ) -> tuple[PreTrainedModel, ModelSpec]:
        config = copy.deepcopy(source.config)
        config.num_labels = len(classes)  # some configs, such as PVT's, keep the count apart from the names
        config.update(label_entries(classes))
        _set_input(config, preprocessing, channels)
        _apply(config, self.settings)
        try:
            model = AutoModelForImageClassification.from_config(config, dtype=torch.float32)
        except Exception as error:  # a constructor refuses with an assertion, a ValueError or a TypeError
            raise MimicError(
                f"cannot build {self.start} for {preprocessing.size}x{preprocessing.size} images: {first_line(error)}"
            ) from error
        spec = with_one_mean_for_grey(self.declare(model, preprocessing))
        transplant_body(model, spec, source.state_dict(), str(self.start), resized=True)
        return model, spec

    @classmethod
    def describe(cls, model: Any, preprocessing: Preprocessing | None = None) -> ModelSpec:
        """Take the processor's size, or a sensible one. A model that refuses it gets its own."""
        stated = _stated_size(model.config)
        if preprocessing is None:
            own = cls.own_preprocessing(model) or Preprocessing(stated or _USUAL_SIZE)
            preprocessing = replace(own, size=_sensible(own.size))
        try:
            spec = cls.declare(model, preprocessing)
        except MimicError:
            if stated in (None, preprocessing.size):
                raise
            spec = cls.declare(model, replace(preprocessing, size=stated))
            logger.warning("the model takes %d-pixel images, not %d", stated, preprocessing.size)
        if spec.channels == 1 and not _has_linear_stem(model, spec):
            raise MimicError(f"{type(model).__name__} cannot be saved to read RGB as grey; give it three channels")
        return with_one_mean_for_grey(spec)

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        observed = observe(model, preprocessing.size)
        return ModelSpec(preprocessing=preprocessing, faster_in_cpu_bf16=True, publish=publish_stock, **observed)


def publish_stock(model: Any, spec: ModelSpec, weights: Weights, folder: Path) -> None:
    config = published_config(model)
    if isinstance(config, TimmWrapperConfig):
        _set_input(config, spec.preprocessing, channels=3)
        config.label_names, config.num_classes = classes_of(model), config.num_labels  # the start's would be kept
    else:
        _vision_part(config).num_channels = 3
    save_with_config(model, config, reading_rgb(spec, weights), folder)


def _sensible(size: int) -> int:
    return size if size <= _LARGEST_DEFAULT else _USUAL_SIZE


def _vision_part(config: Any) -> Any:
    return getattr(config, "vision_config", config)


def _stated_size(config: Any) -> int | None:
    if isinstance(config, TimmWrapperConfig):
        size = (config.model_args or {}).get("img_size") or getattr(config, "pretrained_cfg", {}).get("input_size")
    else:
        size = getattr(_vision_part(config), "image_size", None)
    return size[-1] if isinstance(size, list | tuple) else size


def _set_input(config: Any, preprocessing: Preprocessing, channels: int) -> None:
    size = preprocessing.size
    if not isinstance(config, TimmWrapperConfig):
        vision = _vision_part(config)
        as_pair = isinstance(getattr(vision, "image_size", None), list | tuple)
        vision.image_size, vision.num_channels = [size, size] if as_pair else size, channels
        return
    config.pretrained_cfg = getattr(config, "pretrained_cfg", {}) | {
        "input_size": [channels, size, size],
        "mean": preprocessing.mean,
        "std": preprocessing.std,
        "interpolation": "bilinear",
        "crop_pct": 1.0,
        "crop_mode": "squash",
    }
    for imagenet_only in ("test_input_size", "test_crop_pct", "label_names"):
        config.pretrained_cfg.pop(imagenet_only, None)
    config.model_args = (config.model_args or {}) | {"in_chans": channels}
    if config.pretrained_cfg.get("fixed_input_size"):
        config.model_args["img_size"] = size


def _apply(config: Any, settings: dict[str, Any]) -> None:
    if isinstance(config, TimmWrapperConfig):
        config.model_args |= settings
        return
    for name, value in settings.items():
        if not hasattr(_vision_part(config), name):
            raise MimicError(f"model.settings: a {config.model_type} model has no setting {name}")
        setattr(_vision_part(config), name, value)


@torch.no_grad()
def _has_linear_stem(model: Any, spec: ModelSpec) -> bool:
    """Some stems, such as BiT's, standardise their weights, so sharing them among channels changes the result."""
    if spec.stem is None:
        return False
    stem = model.get_submodule(spec.stem)
    patch = torch.ones(1, 1, 64, 64).to(stem.weight)
    kernel = torch.linspace(0, 1, stem.weight.numel()).view(stem.weight.shape).to(stem.weight)
    none, once, twice = (torch.func.functional_call(stem, {"weight": kernel * by}, (patch,)) for by in (0, 1, 2))
    return torch.allclose(twice - once, once - none, rtol=1e-2, atol=1e-2)


FAMILY = Auto
