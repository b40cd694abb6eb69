"""Recipes: YAML files read into dataclasses. A recipe may extend another and be overridden key by key."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, TypeAdapter, ValidationError, model_validator
from pydantic.dataclasses import dataclass

from ...data.cropping import CropMode
from ...errors import MimicError
from ..architectures import Architecture
from ..inputs.augmentation import Augmentation
from ..objectives import MSCL, CrossEntropy, Distillation, MaskedReconstruction
from ..optim.optimization import Optimization
from ...options import STRICT, Count, NotNegative, Positive, Share

RECIPES = Path(__file__).parents[1] / "recipes"
_TYPED_SECTIONS = ("model", "objective")  # their `name` decides which keys they have


@dataclass(config=STRICT)
class Data:
    labels: Literal["votes", "majority"] = "votes"
    class_balance: Share = 0.0
    crop: CropMode = "auto"
    folds: Annotated[int, Field(ge=2)] | None = None
    fold: Annotated[int, Field(ge=0)] = 0
    reshuffles: Count = 1
    max_train_images: Count | None = None
    max_eval_images: Count | None = None  # of each held-out split, for trial runs
    stream: bool = False


@dataclass(config=STRICT)
class Optimizer(Optimization):
    learning_rate: Positive = 5e-4
    weight_decay: NotNegative = 0.05
    beta2: Share = 0.999
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.1
    schedule: Literal["cosine", "linear", "constant_with_warmup"] = "cosine"
    clip: NotNegative = 0.0


@dataclass(config=STRICT)
class Training:
    epochs: Positive = 30
    min_steps: Annotated[int, Field(ge=0)] = 0  # so that a small data set still gets enough updates
    max_steps: Count | None = None
    batch_size: Count = 128  # on each device
    accumulation: Count = 1
    seed: Annotated[int, Field(ge=0)] = 0
    keep: Literal["last", "best"] = "last"
    checkpoint_steps: Count | None = None  # None: after each epoch, but not more often than each 100 steps
    compile: bool | Literal["reduce-overhead", "max-autotune"] | None = None  # None: on a GPU
    report_to: list[str] = Field(default_factory=list)


@dataclass(config=STRICT)
class Calibrating:
    enabled: bool = True
    per_class: bool = False
    recall_weight: NotNegative = 0.0


@dataclass(config=STRICT)
class Recipe:
    model: Architecture
    objective: Annotated[MSCL | CrossEntropy | Distillation | MaskedReconstruction, Field(discriminator="name")]
    data: Data = Field(default_factory=Data)
    augmentation: Augmentation = Field(default_factory=Augmentation)
    optimizer: Optimizer = Field(default_factory=Optimizer)
    training: Training = Field(default_factory=Training)
    calibration: Calibrating = Field(default_factory=Calibrating)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.objective.needs_labels == (self.model.name == "vit_mae"):
            raise ValueError("the vit_mae model and the masked_reconstruction objective go only with each other")
        if self.data.stream and (self.objective.needs_labels or not self.training.max_steps):
            raise ValueError("data.stream is for pre-training, and needs --max-steps")
        if self.data.fold >= (self.data.folds or 1):
            raise ValueError("data.fold must be below data.folds")
        if not self.objective.needs_labels and (self.data.reshuffles > 1 or self.data.folds):
            raise ValueError("data.reshuffles and data.folds need labels")
        return self

    def as_dict(self) -> dict[str, Any]:
        return TypeAdapter(Recipe).dump_python(self, mode="json")


def load_recipe(recipe: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Read a shipped recipe by name, or a file, then apply overrides such as `optimizer.learning_rate=1e-3`."""
    sections = _read(str(recipe), Path(), ())
    # A change of `name` empties its section, so it goes first.
    for override in sorted(overrides, key=lambda override: not override.partition("=")[0].endswith(".name")):
        key, equals, text = override.partition("=")
        section, dot, option = key.strip().partition(".")
        if not (equals and dot):
            raise MimicError(f"write an override as section.key=value, not {override!r}")
        sections = _merged(sections, {section: {option: parse_yaml(text, override)}})
    try:
        return TypeAdapter(Recipe).validate_python(sections)
    except ValidationError as error:
        raise MimicError(_explain(error.errors()[0])) from error


def _read(recipe: str, beside: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    shipped = sorted(path.stem for path in RECIPES.glob("*.yaml"))
    file = (RECIPES / f"{recipe}.yaml" if recipe in shipped else beside / recipe).resolve()
    if not file.is_file():
        raise MimicError(f"recipe {recipe} is neither a file nor one of {', '.join(shipped)}")
    if file in children:
        raise MimicError(f"recipe {recipe} extends itself")
    sections = parse_yaml(file.read_bytes(), recipe)
    if not isinstance(sections, dict):
        raise MimicError(f"recipe {recipe} must be a mapping of sections")
    parent = sections.pop("extends", None)
    return _merged(_read(str(parent), file.parent, (*children, file)) if parent else {}, sections)


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise MimicError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, section in changes.items():
        if not isinstance(section, dict):
            raise MimicError(f"the recipe's {name} is not a section of keys and values")
        old = base.get(name, {})
        retyped = name in _TYPED_SECTIONS and section.get("name", old.get("name")) != old.get("name")
        merged[name] = section if retyped else old | section
    return merged


def _explain(error: Any) -> str:
    place = list(map(str, error["loc"]))
    if len(place) > 1 and place[0] in _TYPED_SECTIONS:
        del place[1]  # pydantic puts the section's `name` here
    key = ".".join(place)
    if error["type"] == "unexpected_keyword_argument":
        sections = ", ".join(field.name for field in dataclasses.fields(Recipe))
        return f"unknown recipe key {key}" + (f"; the sections are {sections}" if len(place) == 1 else "")
    if error["type"] == "value_error":
        return f"recipe{' ' * bool(key)}{key}: {error['ctx']['error']}"
    return f"recipe key {key}: {error['msg']}" + (
        "" if isinstance(error["input"], dict) else f", not {error['input']!r}"
    )
