"""Objectives: `(model, batch) -> named loss terms`. The trainer minimises the sum of the terms."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, ClassVar, Literal, NamedTuple

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import Tensor, nn
from torch.nn import functional as F

from ..options import STRICT, Count, NotNegative, Positive, Share
from .losses import across_ranks, disagreement_loss, distillation_loss, feature_loss, mscl_loss
from .teacher import Teacher


class Batch(NamedTuple):
    pixel_values: Tensor  # what the model reads
    images: Tensor  # the same, in 0..1
    targets: Tensor  # [views, classes] label distributions
    progress: float = 0.0  # the share of the training's steps that are done


class Setting(NamedTuple):
    """What an objective is told before training."""

    classes: list[str]
    device: torch.device
    # Runs a frozen model on images, in the training's precision and in pieces that fit the memory.
    run_frozen: Callable[[Callable[[Tensor], tuple[Tensor, ...]], Tensor], list[Tensor]]


class Objective:
    needs_labels: ClassVar[bool] = True

    def check(self) -> None:
        """Refuse what cannot work. A run calls this before it prepares the data."""

    def projection_head(self, width: int) -> nn.Module | None:
        """Return a module that reads the model's [views, width] pooled features, and trains with it.

        Its result is the `projections` of the model's output. Checkpoints keep it; the saved model does not.
        """
        return None

    def most_views(self, batch_views: int) -> int:
        """Return how many views the model may be given at once, for a batch of this many."""
        return batch_views

    def prepare(self, setting: Setting) -> None:
        """Run once, before training."""

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError


@dataclass(config=STRICT)
class CrossEntropy(Objective):
    """Cross-entropy against the labels or votes."""

    name: Literal["cross_entropy"] = "cross_entropy"

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": F.cross_entropy(model(batch.pixel_values).logits.float(), batch.targets)}


@dataclass(config=STRICT)
class MirrorConsistency(Objective):
    """Cross-entropy, and a penalty where a view and its mirror image get different scores."""

    weight: NotNegative = 2.0
    """Of the symmetric KL divergence between a pair's scores."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Of a batch's views that also pass mirrored."""
    after: Share = 0.0
    """The share of the training until which no view is mirrored, which is quicker."""
    name: Literal["mirror_consistency"] = "mirror_consistency"

    def most_views(self, batch_views: int) -> int:
        return batch_views + math.ceil(self.share * batch_views)

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        views = len(batch.targets)
        pairs = self.most_views(views) - views if batch.progress >= self.after else 0
        logits = model(torch.cat([batch.pixel_values, batch.pixel_values[:pairs].flip(-1)])).logits.float()
        return {
            "cross_entropy": F.cross_entropy(logits, torch.cat([batch.targets, batch.targets[:pairs]])),
            "mirror": self.weight * disagreement_loss(logits[:pairs], logits[views:]),
        }


@dataclass(config=STRICT)
class MSCL(Objective):
    """Cross-entropy plus the weighted contrastive term, whose set spans all ranks."""

    weight: NotNegative = 0.1
    """Of the contrastive term."""
    temperature: Positive = 0.07
    """Of the contrastive term."""
    threshold: Share = 0.5
    """The largest distance between two views' labels at which they are a positive pair."""
    name: Literal["mscl"] = "mscl"
    head: Literal["dense", "linear", "none"] = "dense"
    """The projection head: two layers, one, or the pooled features as they are."""
    projection_size: Count = 512
    """The head's output width."""

    def projection_head(self, width: int) -> nn.Module:
        if self.head == "dense":
            return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, self.projection_size))
        return nn.Linear(width, self.projection_size) if self.head == "linear" else nn.Identity()

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        output = model(batch.pixel_values)
        projections, targets = across_ranks(output.projections.float()), across_ranks(batch.targets)
        return {
            "cross_entropy": F.cross_entropy(output.logits.float(), batch.targets),
            "contrastive": self.weight * mscl_loss(projections, targets, self.temperature, self.threshold),
        }


@dataclass(config=STRICT)
class Distillation(Objective):
    """Learn from a teacher's scores on the same augmented images; the labels get the remaining weight.

    With `feature_weight`, a linear map of the student's features also learns the teacher's.
    """

    teacher: str
    """A model's folder or Hub id."""
    weight: Share = 0.5
    """The share of the loss that the teacher's scores get; 0 for a bare encoder."""
    temperature: Positive = 2.0
    """Softens both models' scores."""
    name: Literal["distillation"] = "distillation"
    feature_weight: NotNegative = 0.0
    """Of the distance to the teacher's features."""

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self.teacher, needs_scores=self.weight > 0)

    def check(self) -> None:
        self._teacher  # noqa: B018 (loading it is the check)

    def projection_head(self, width: int) -> nn.Module | None:
        return nn.Linear(width, self._teacher.width) if self.feature_weight else None

    def prepare(self, setting: Setting) -> None:
        self._teacher.teach(setting.classes if self.weight else [], setting.device)
        self._run_frozen = setting.run_frozen

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        output = model(batch.pixel_values)
        logits, (taught, features) = output.logits.float(), self._run_frozen(self._teacher, batch.images)
        terms = {"cross_entropy": (1 - self.weight) * F.cross_entropy(logits, batch.targets)}
        if self.weight:
            terms["distillation"] = self.weight * distillation_loss(logits, taught, self.temperature)
        if self.feature_weight:
            terms["features"] = self.feature_weight * feature_loss(output.projections, features)
        return terms


@dataclass(config=STRICT)
class MaskedReconstruction(Objective):
    """The squared error on hidden patches, as `ViTMAEForPreTraining` computes it."""

    needs_labels: ClassVar[bool] = False
    name: Literal["masked_reconstruction"] = "masked_reconstruction"

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"reconstruction": model(batch.pixel_values).loss}
