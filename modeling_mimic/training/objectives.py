"""Objectives: `(model, batch) -> named loss terms`. The trainer minimises the sum of the terms."""

from typing import ClassVar, Literal, NamedTuple

import torch
from pydantic.dataclasses import dataclass
from torch import Tensor, nn
from torch.nn import functional as F

from ..artifacts.folder import locate, model_classes
from ..artifacts.preprocessing import Preprocessing
from ..errors import MimicError
from ..labels import positions
from ..models.saving import load_classifier
from ..options import STRICT, NotNegative, Positive, Share
from .inputs.pixels import standardise
from .losses import across_ranks, distillation_loss, mscl_loss


class Batch(NamedTuple):
    pixel_values: Tensor  # what the model reads
    images: Tensor  # the same, in 0..1
    targets: Tensor  # [views, classes] label distributions


class Objective:
    needs_labels: ClassVar[bool] = True

    def prepare(self, model: nn.Module, device: torch.device) -> None:
        """Run once, before the model is wrapped. DDP refuses trainable weights that get no gradient."""
        if hasattr(model, "projection_head"):
            model.get_submodule("projection_head").requires_grad_(False)

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError


@dataclass(config=STRICT)
class CrossEntropy(Objective):
    name: Literal["cross_entropy"] = "cross_entropy"

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": F.cross_entropy(model(batch.pixel_values).logits.float(), batch.targets)}


@dataclass(config=STRICT)
class MSCL(Objective):
    """Cross-entropy plus the weighted contrastive term, whose set spans all ranks."""

    weight: NotNegative = 0.1
    temperature: Positive = 0.07
    threshold: Share = 0.5
    name: Literal["mscl"] = "mscl"

    def prepare(self, model: nn.Module, device: torch.device) -> None:
        if not hasattr(model, "projection_head"):
            raise MimicError(
                f"MSCL needs a model with a projection head; train {type(model).__name__} with cross_entropy"
            )

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        output = model(batch.pixel_values)
        projections, targets = across_ranks(output.projections.float()), across_ranks(batch.targets)
        return {
            "cross_entropy": F.cross_entropy(output.logits.float(), batch.targets),
            "contrastive": self.weight * mscl_loss(projections, targets, self.temperature, self.threshold),
        }


@dataclass(config=STRICT)
class Distillation(Objective):
    """Learn from a teacher's scores on the same augmented images; the labels get the remaining weight."""

    teacher: str
    weight: Share = 0.5
    temperature: Positive = 2.0
    name: Literal["distillation"] = "distillation"

    def prepare(self, model: nn.Module, device: torch.device) -> None:
        super().prepare(model, device)
        folder = locate(self.teacher)
        self._teacher = load_classifier(folder).requires_grad_(False).to(device)
        self._preprocessing = Preprocessing.load(folder)
        classes = classes_of(model)
        places = positions(classes, classes_of(self._teacher))
        if -1 in places:
            raise MimicError(f"the teacher has no class {classes[places.index(-1)]!r}")
        self._places = torch.tensor(places, device=device)

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch.pixel_values).logits.float()
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, enabled=logits.is_cuda):
            images = F.interpolate(batch.images, self._preprocessing.size, mode="bilinear", antialias=True)
            taught = self._teacher(standardise(images, self._preprocessing, 3)).logits[:, self._places]
        return {
            "cross_entropy": (1 - self.weight) * F.cross_entropy(logits, batch.targets),
            "distillation": self.weight * distillation_loss(logits, taught, self.temperature),
        }


@dataclass(config=STRICT)
class MaskedReconstruction(Objective):
    """The squared error on hidden patches, as `ViTMAEForPreTraining` computes it."""

    needs_labels: ClassVar[bool] = False
    name: Literal["masked_reconstruction"] = "masked_reconstruction"

    def __call__(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"reconstruction": model(batch.pixel_values).loss}


def classes_of(model: nn.Module) -> list[str]:
    return model_classes(vars(model.config))
