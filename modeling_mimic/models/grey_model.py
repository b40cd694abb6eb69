"""What the two small models share. This file is published with their weights, so it imports nothing of ours."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import ImageClassifierOutput


def grey_levels(pixel_values: Tensor) -> Tensor:
    """Turn grey or RGB in 0..1 into whole grey levels [batch, 1, height, width], so that equal pixels stay equal."""
    if pixel_values.shape[1] == 3:
        red, green, blue = pixel_values.split(1, dim=1)
        pixel_values = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.round(pixel_values.float() * 255)


class GreyClassifier(PreTrainedModel):
    """Subclasses supply `features`, from grey levels to a vector, and `classifier`."""

    main_input_name = "pixel_values"

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Conv2d | nn.Linear) and module is not self.classifier:
            initialization.kaiming_uniform_(module.weight, a=5**0.5)  # torch's default; transformers' is for ViTs
            if module.bias is not None:
                initialization.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def forward(self, pixel_values: Tensor, labels: Tensor | None = None) -> ImageClassifierOutput:
        logits = self.classifier(self.features(grey_levels(pixel_values)))
        return ImageClassifierOutput(loss=None if labels is None else F.cross_entropy(logits, labels), logits=logits)
