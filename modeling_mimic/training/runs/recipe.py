"""Recipes: YAML files read into dataclasses. A recipe may extend another and be overridden key by key."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

import yaml
from pydantic import Field, TypeAdapter, ValidationError, model_validator
from pydantic.dataclasses import dataclass

from ...artifacts.record import FORMAT, require_known_format
from ...data.cropping import CropMode
from ...data.reading import Edition
from ...errors import MimicError
from ...models.families import FAMILIES
from ...options import STRICT, Count, NotNegative, Positive, Share
from .. import format_1
from ..format_1 import Sections
from ..inputs.augmentation import Augmentation
from ..objectives import MSCL, CrossEntropy, Distillation, MaskedReconstruction, MirrorConsistency
from ..optim.optimization import Optimization

RECIPES = Path(__file__).parents[1] / "recipes"
_TYPED_SECTIONS = ("model", "objective")  # their `name` decides which keys they have
logger = logging.getLogger(__name__)

AnyObjective = MSCL | CrossEntropy | MirrorConsistency | Distillation | MaskedReconstruction
if TYPE_CHECKING:
    AnyFamily = Any
else:
    AnyFamily = Annotated[Union[FAMILIES], Field(discriminator="name")]  # noqa: UP007


@dataclass(config=STRICT)
class Data:
    labels: Literal["votes", "majority"] = "votes"
    """Train on the shares of the votes, where there are any, or on the majority's label alone."""
    class_balance: Share = 0.0
    """0 keeps the data's frequencies; 1 draws every class equally often, as AffectNet needs."""
    crop: CropMode = "auto"
    """Whether to find and crop the faces first; `auto` does where they have room around them."""
    edition: Edition = 2
    """1 reads, crops and splits the data as release 0.1.0 did."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Divide the training and validation images into this many folds, by subject."""
    fold: Annotated[int, Field(ge=0)] = 0
    """The fold that is tested, from 0."""
    reshuffles: Count = 1
    """Train this many times, each on another split of training and validation, and keep the best."""
    max_train_images: Count | None = None
    """Train on a random sample of this size, for trial runs."""
    max_eval_images: Count | None = None
    """The same, of each held-out split."""
    stream: bool = False
    """Stream the images for pre-training, and cache none. It needs `max_steps`."""


@dataclass(config=STRICT)
class Optimizer(Optimization):
    learning_rate: Positive = 5e-4
    """The highest rate, at the top layer."""
    weight_decay: NotNegative = 0.05
    """Of matrices and kernels only."""
    beta2: Share = 0.999
    """AdamW's second momentum."""
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of the steps over which the rate rises."""
    schedule: Literal["cosine", "linear", "constant_with_warmup"] = "cosine"
    """How the rate falls after that."""
    clip: NotNegative = 0.0
    """The largest norm of the gradient; 0 clips nothing."""


@dataclass(config=STRICT)
class Training:
    epochs: Positive = 30
    """Passes over the training images."""
    min_steps: Annotated[int, Field(ge=0)] = 0
    """So that a small data set still gets enough steps. Setting `epochs` resets it."""
    max_steps: Count | None = None
    """Train for this many steps, whatever `epochs` says."""
    batch_size: Count = 128
    """Images in a step, on each device."""
    accumulation: Count = 1
    """Batches whose gradients make one step."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Of the initial weights, the order and the augmentation."""
    keep: Literal["last", "best"] = "last"
    """The last weights, or those that did best on validation."""
    checkpoint_steps: Count | None = None
    """Steps between checkpoints; by default each epoch, but at least 100."""
    compile: bool | Literal["reduce-overhead", "max-autotune"] | None = None
    """Whether and how to use `torch.compile`; by default, on a GPU."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` is the launcher's, or else the fastest."""
    views_per_pass: Annotated[int, Field(ge=3)] | None = None
    """Pass a batch in pieces of this size; by default, as many as fit the memory."""
    report_to: list[str] = Field(default_factory=list)
    """The Trainer's loggers, such as `tensorboard`. Their files end up in the run's `logs`."""


@dataclass(config=STRICT)
class Calibrating:
    enabled: bool = True
    """Calibrate on the validation split, if that has 100 images."""
    per_class: bool = False
    """Fit an offset for each class."""
    recall_weight: NotNegative = 0.0
    """Lift rare classes as far as that raises accuracy + this x mean recall."""
    lift: dict[str, Annotated[float, Field(ge=-20, le=20)]] = Field(default_factory=dict)
    """What to add to these classes' logits."""
    temperature: Positive | None = None
    """By default it is fitted."""


@dataclass(config=STRICT)
class Recipe:
    model: AnyFamily
    objective: Annotated[AnyObjective, Field(discriminator="name")]
    data: Data = Field(default_factory=Data)
    augmentation: Augmentation = Field(default_factory=Augmentation)
    optimizer: Optimizer = Field(default_factory=Optimizer)
    training: Training = Field(default_factory=Training)
    calibration: Calibrating = Field(default_factory=Calibrating)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.objective.needs_labels != self.model.classifies:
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


def load_recipe(recipe: str | Path, overrides: Sequence[str] = (), run_format: int = FORMAT) -> Recipe:
    """Read a shipped recipe by name, or a file, then apply overrides such as `optimizer.learning_rate=1e-3`.

    `run_format=1` reads the request as release 0.1.0 did, to continue a run that it began.
    """
    layers, oldest = _read(str(recipe), Path(), (), run_format)
    # A change of `name` empties its section, so it goes first.
    for override in sorted(overrides, key=lambda override: not override.partition("=")[0].endswith(".name")):
        key, equals, text = override.partition("=")
        section, dot, option = key.strip().partition(".")
        if not (equals and dot):
            raise MimicError(f"write an override as section.key=value, not {override!r}")
        layer = {section: {option: parse_yaml(text, override)}}
        layers.append(format_1.with_renamed_models(layer) if oldest == 1 else layer)
    sections: Sections = {}
    for layer in layers:
        sections = _merged(sections, layer)
    if run_format == 1:
        return _validated(format_1.as_it_ran(sections))
    if _last_to_set("epochs", layers) > _last_to_set("min_steps", layers) and not _overridden("min_steps", overrides):
        sections["training"]["min_steps"] = 0
    return _validated(sections)


def stored_recipe(sections: Sections, stored_format: int) -> Recipe:
    """Read the resolved recipe in a run's identity."""
    return _validated(format_1.as_it_ran(format_1.with_renamed_models(sections)) if stored_format == 1 else sections)


def _last_to_set(key: str, layers: list[Sections]) -> int:
    return max((index for index, layer in enumerate(layers) if key in layer.get("training", {})), default=-1)


def _overridden(key: str, overrides: Sequence[str]) -> bool:
    return any(override.partition("=")[0].strip() == f"training.{key}" for override in overrides)


def _validated(sections: Sections) -> Recipe:
    try:
        return TypeAdapter(Recipe).validate_python(format_1.with_projection_in_objective(sections))
    except ValidationError as error:
        raise MimicError(_explain(error.errors()[0])) from error


def _read(recipe: str, beside: Path, children: tuple[Path, ...], asker_format: int) -> tuple[list[Sections], int]:
    """Return the sections of a recipe's ancestors and its own, and the oldest format that the request involves."""
    shipped = sorted(path.stem for path in RECIPES.glob("*.yaml"))
    if asker_format == 1:
        recipe = format_1.RENAMED_RECIPES.get(recipe, recipe)
    file = (RECIPES / f"{recipe}.yaml" if recipe in shipped else beside / recipe).resolve()
    if not file.is_file():
        raise MimicError(f"recipe {recipe} is neither a file nor one of {', '.join(shipped)}")
    if file in children:
        raise MimicError(f"recipe {recipe} extends itself")
    sections = parse_yaml(file.read_bytes(), recipe)
    if not isinstance(sections, dict):
        raise MimicError(f"recipe {recipe} must be a mapping of sections")
    parent, own_format = sections.pop("extends", None), sections.pop("format", 1)
    require_known_format(own_format, f"recipe {recipe}")
    if odd := [name for name, section in sections.items() if not isinstance(section, dict)]:
        raise MimicError(f"the recipe's {odd[0]} is not a section of keys and values")
    if own_format == 1:
        sections = _from_format_1(sections, str(parent), recipe)
    ancestors, oldest = _read(str(parent), file.parent, (*children, file), own_format) if parent else ([], FORMAT)
    return [*ancestors, sections], min(oldest, own_format, asker_format)


def _from_format_1(sections: Sections, parent: str, recipe: str) -> Sections:
    renamed = format_1.with_renamed_models(sections)
    if set(sections) == {field.name for field in dataclasses.fields(Recipe)} and "report_to" in sections["training"]:
        return format_1.as_it_ran(renamed)  # a run's own recipe.yaml
    for name in sorted(({parent} & format_1.RENAMED_RECIPES.keys()) | ({"nano"} if renamed != sections else set())):
        message = "%s has no `format: %d`, so `%s` in it means %s, as when it was written"
        logger.warning(message, recipe, FORMAT, name, format_1.RENAMED_RECIPES[name])
    return renamed


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise MimicError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, section in changes.items():
        old = base.get(name, {})
        retyped = name in _TYPED_SECTIONS and section.get("name", old.get("name")) != old.get("name")
        merged[name] = dict(section) if retyped else old | section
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
