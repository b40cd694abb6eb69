"""Facial expression recognition for the HuggingFace ecosystem."""

import os
from importlib import import_module
from typing import Any

from .importing import after_import

__version__ = "0.4.0"

# ONNX Runtime reads this as it is imported, by us or by another library; else it stores a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

after_import("transformers.pipelines", lambda: import_module(f"{__name__}.pipeline"))

# Resolved on first use, so that importing the package loads neither torch nor transformers.
_EXPORTS = {
    "errors": ["MimicError"],
    "inference.analyzer": ["Analyzer", "Face", "Result"],
    "inference.rows": ["to_dataframe"],
    "inference.saved": ["read_results"],
    "inference.summary.saving": ["summarise"],
    "artifacts.folder": ["locate"],
    "data.builders": ["load_faces"],
    "models": [
        "LbpCnnConfig",
        "LbpCnnForImageClassification",
        "MimicConfig",
        "MimicForImageClassification",
        "MultiGranularityConfig",
        "MultiGranularityForImageClassification",
    ],
    "training.inputs.augmentation": ["Augmentation"],
    "training.config": ["MSCLConfig"],
    "training.trainer": ["MSCLTrainer"],
    "training.objectives": ["MSCL", "CrossEntropy", "Distillation", "MaskedReconstruction", "MirrorConsistency"],
    "training.optim.optimization": ["Optimization"],
    "evaluation.evaluator": ["evaluate_model"],
    "evaluation.comparison": ["compare_models"],
    "evaluation.hf_metric": ["ExpressionMetrics"],
    "hub.exporting": ["export"],
    "hub.pushing": ["push"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
