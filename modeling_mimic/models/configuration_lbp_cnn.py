"""Configuration of the LBP CNN. This file is published with the weights, so it imports nothing of ours."""

from typing import Any

from transformers import PreTrainedConfig


class LbpCnnConfig(PreTrainedConfig):
    """`points` and `radius` are the paper's P and R. `use_lbp=False` feeds the grey image to the CNN.

    `bit_planes=True` feeds it each bit of the codes as a channel, not the codes as one image.
    """

    model_type = "lbp_cnn"

    def __init__(
        self,
        image_size: int = 44,
        use_lbp: bool = True,
        points: int = 6,
        radius: float = 1.0,
        channels: tuple[int, ...] = (64, 128, 256, 512, 512),
        hidden_size: int = 512,
        dropout: float = 0.2,
        bit_planes: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(points, int) or not 1 <= points <= 24:  # longer codes are not exact in float32
            raise ValueError(f"points (P) must be a whole number from 1 to 24, not {points}")
        if not 0 < radius < image_size / 2:
            raise ValueError(f"radius (R) must be above 0 and below half the image, {image_size / 2}, not {radius}")
        if image_size < 2 ** len(channels):
            raise ValueError(f"image_size must be {2 ** len(channels)} or more for these blocks, not {image_size}")
        self.image_size = image_size
        self.use_lbp = use_lbp
        self.points = points
        self.radius = radius
        self.channels = list(channels)
        self.hidden_size = hidden_size
        self.dropout = dropout
        self.bit_planes = bit_planes
        super().__init__(**kwargs)
