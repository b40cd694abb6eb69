"""A frozen model that scores a student's images, at its own size, mean and deviation."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..artifacts.folder import locate
from ..artifacts.record import lift_in_logits
from ..errors import MimicError
from ..labels import positions
from ..models.families import spec_of
from ..models.loading import load_backbone, require_whole_body
from ..models.spec import FeatureTap
from ..models.transplanting import classes_of
from .inputs.pixels import standardise


class Teacher:
    """Any classifier or, for its features alone, any bare encoder."""

    def __init__(self, name: str, needs_scores: bool) -> None:
        folder = locate(name)
        self.model, new = load_backbone(folder)
        self.spec = spec_of(self.model)
        require_whole_body(folder, self.spec, new)
        if new and needs_scores:
            raise MimicError(f"the teacher {name} has no classifier; to learn its features alone, set its weight to 0")
        self.width = self.spec.feature_width(self.model)
        self._tap = FeatureTap(self.model.requires_grad_(False), self.spec)
        self._lift = torch.tensor(lift_in_logits(folder) or [0.0] * self.model.config.num_labels)
        self._places = torch.zeros(0, dtype=torch.long)

    def teach(self, classes: list[str], device: torch.device) -> None:
        """Give scores for these classes, in their order, on this device."""
        places = positions(classes, classes_of(self.model))
        if -1 in places:
            raise MimicError(f"the teacher has no class {classes[places.index(-1)]!r}")
        self.model.to(device)
        self._lift, self._places = self._lift.to(device), torch.tensor(places, dtype=torch.long, device=device)

    @torch.no_grad()
    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and pooled features of grey or RGB images in 0..1."""
        preprocessing = self.spec.preprocessing
        images = F.interpolate(images, preprocessing.size, mode="bilinear", antialias=True)
        output, features = self._tap(self.model, standardise(images, preprocessing, self.spec.channels))
        return (output.logits.float() - self._lift)[:, self._places], features.float()
