"""Our model classes. Importing them registers them with the Auto classes."""

from transformers import AutoConfig, AutoModelForImageClassification

from .configuration_lbp_cnn import LbpCnnConfig
from .configuration_mimic import MimicConfig
from .configuration_multi_granularity import MultiGranularityConfig
from .modeling_lbp_cnn import LbpCnnForImageClassification
from .modeling_mimic import MimicForImageClassification
from .modeling_multi_granularity import MultiGranularityForImageClassification

__all__ = [
    "LbpCnnConfig",
    "LbpCnnForImageClassification",
    "MimicConfig",
    "MimicForImageClassification",
    "MultiGranularityConfig",
    "MultiGranularityForImageClassification",
]

for _model in (MimicForImageClassification, LbpCnnForImageClassification, MultiGranularityForImageClassification):
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModelForImageClassification.register(_model.config_class, _model)

# These two have no stock twin, so their code is saved beside their weights.
for _model in (LbpCnnForImageClassification, MultiGranularityForImageClassification):
    _model.config_class.register_for_auto_class()
    _model.register_for_auto_class("AutoModelForImageClassification")
