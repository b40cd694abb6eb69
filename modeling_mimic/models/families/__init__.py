"""The model families. Each file declares one, as its `FAMILY`; a recipe's `model.name` chooses it."""

from importlib import import_module
from typing import Any

from ...artifacts.preprocessing import Preprocessing
from ..spec import ModelSpec
from .auto import Auto
from .family import Family

_FILES = (
    "auto",
    "lbp_cnn",
    "mimic",
    "multi_granularity",
    "resnet",
    "vit_mae",
)
FAMILIES: tuple[type[Family], ...] = tuple(import_module(f"{__name__}.{name}").FAMILY for name in _FILES)


def family_of(model: Any) -> type[Family]:
    return next((family for family in FAMILIES if isinstance(model, family.model_classes)), Auto)


def spec_of(model: Any, preprocessing: Preprocessing | None = None) -> ModelSpec:
    """Describe a model that no recipe built. Without `preprocessing`, that of its checkpoint is used."""
    return family_of(model).describe(model, preprocessing)
