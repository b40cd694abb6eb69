"""What a family declares. An instance is a recipe's `model` section."""

import json
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np
from pydantic.dataclasses import dataclass
from transformers import PreTrainedModel

from ...artifacts.folder import locate
from ...artifacts.preprocessing import Preprocessing
from ...errors import MimicError
from ...options import STRICT
from ..loading import load_model, stored_preprocessing
from ..spec import ModelSpec
from ..transplanting import inherit_classes, transplant_body


@dataclass(config=STRICT, kw_only=True)
class Family:
    """A subclass adds `name: Literal[...]`, `image_size` and its other recipe options, `create` and `declare`."""

    model_classes: ClassVar[tuple[type, ...]] = ()  # a script's model of one of these belongs to the family
    classifies: ClassVar[bool] = True
    code_files: ClassVar[tuple[str, ...]] = ()  # published beside the weights, where transformers has no such model

    start: str | None = None
    """The initial weights: a Hub id, a folder or an embedded model's name; by default, random ones."""

    def create(self, classes: list[str], grey: bool) -> PreTrainedModel:
        """Return a model with random weights. `grey` tells that the data has no colour."""
        raise NotImplementedError

    @classmethod
    def declare(cls, model: Any, preprocessing: Preprocessing) -> ModelSpec:
        raise NotImplementedError

    def build(self, classes: list[str], grey: bool) -> tuple[PreTrainedModel, ModelSpec]:
        """Return the model to train, with the weights of `start`: by default, a model of the same shape."""
        model = self.create(classes, grey)
        model.name_or_path = self.start or ""
        spec = self.describe(model)
        if self.start is not None:
            start = load_model(locate(self.start))
            weights = start.state_dict()
            try:
                transplant_body(model, spec, weights, self.start)
            except MimicError as error:
                raise MimicError(f"{error}{self._settings_to_match(start.config, model.config)}") from error
            inherit_classes(model, spec, weights, locate(self.start))
        return model, spec

    def _settings_to_match(self, start: Any, own: Any) -> str:
        if type(start) is not type(own):
            return ""
        stated = ((key, getattr(start, key, None), getattr(own, key, None)) for key in self.config_options())
        words = [f"model.{key}={json.dumps(theirs).replace(' ', '')}" for key, theirs, ours in stated if theirs != ours]
        return f"; it has {' '.join(words)}" * bool(words)

    @classmethod
    def describe(cls, model: Any, preprocessing: Preprocessing | None = None) -> ModelSpec:
        """Declare a model at its own size, with the given mean and deviation, or else its checkpoint's."""
        size = model.config.image_size
        return with_one_mean_for_grey(
            cls.declare(model, replace(preprocessing or cls.own_preprocessing(model) or Preprocessing(size), size=size))
        )

    @classmethod
    def own_preprocessing(cls, model: Any) -> Preprocessing | None:
        return stored_preprocessing(locate(model.name_or_path)) if model.name_or_path else None

    def config_options(self, *left_out: str) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in ("name", "start", *left_out)}


def with_one_mean_for_grey(spec: ModelSpec) -> ModelSpec:
    """With one mean and deviation for all channels, standardising and making grey can come in either order."""
    if spec.channels == 3:
        return spec
    mean, std = ((float(np.mean(values)),) * 3 for values in (spec.preprocessing.mean, spec.preprocessing.std))
    return replace(spec, preprocessing=replace(spec.preprocessing, mean=mean, std=std))
