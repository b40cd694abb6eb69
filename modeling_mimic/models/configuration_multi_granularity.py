"""Configuration of the multi-granularity model. It is published with the weights, so it imports nothing of ours."""

from typing import Any

from transformers import PreTrainedConfig

# Row and column borders of the N regions, as shares of a FER2013-framed face: the eyes lie at height 0.375 and
# widths 0.31 and 0.68, the nose at height 0.58, the mouth at 0.75.
_HALVES, _THIRDS = (0.5,), (0.4, 0.6)
_BANDS = (0.27, 0.48, 0.66)  # forehead, eyes, nose, mouth
REGION_BORDERS: dict[int, tuple[tuple[float, ...], tuple[float, ...]]] = {
    1: ((), ()),
    4: ((0.48,), _HALVES),
    6: ((0.48, 0.66), _HALVES),
    8: (_BANDS, _HALVES),
    12: (_BANDS, _THIRDS),
    16: (_BANDS, (0.22, 0.5, 0.78)),
}


class MultiGranularityConfig(PreTrainedConfig):
    """`use_detail`, `use_regions` and `hidden_size=0` switch the paper's modules off one by one.

    `normalise_features=True` batch-normalises the pooled features. Without it, SGD hardly trains the network.
    """

    model_type = "multi_granularity"

    def __init__(
        self,
        image_size: int = 112,
        use_detail: bool = True,
        sigmas: tuple[float, ...] = (1.0, 2.0, 4.0),
        detail_weights: tuple[float, ...] = (0.5, 0.5, 0.25),
        use_regions: bool = True,
        regions: int = 12,
        region_channels: int = 32,
        channels: tuple[int, ...] = (16, 32, 64, 128),
        hidden_size: int = 512,
        normalise_features: bool = False,
        **kwargs: Any,
    ) -> None:
        if regions not in REGION_BORDERS:
            raise ValueError(f"regions (N) must be one of {', '.join(map(str, REGION_BORDERS))}, not {regions}")
        if not sigmas or sigmas[0] <= 0 or list(sigmas) != sorted(set(sigmas)):
            raise ValueError(f"sigmas must be above 0 and growing, not {sigmas}")
        if len(detail_weights) != len(sigmas):
            raise ValueError(f"detail_weights must have one value for each of the {len(sigmas)} sigmas")
        if image_size < 32:
            raise ValueError(f"image_size must be 32 or more, not {image_size}")
        if region_channels < 16:
            raise ValueError(f"region_channels must be 16 or more, not {region_channels}")
        self.image_size = image_size
        self.use_detail = use_detail
        self.sigmas = list(sigmas)
        self.detail_weights = list(detail_weights)
        self.use_regions = use_regions
        self.regions = regions
        self.region_channels = region_channels
        self.channels = list(channels)
        self.hidden_size = hidden_size
        self.normalise_features = normalise_features
        super().__init__(**kwargs)
