"""Our metrics as an `evaluate.Metric` that needs no Hub."""

from typing import Any

import datasets
import evaluate
import numpy as np

from .metrics import summarise


class ExpressionMetrics(evaluate.Metric):
    """`compute(predictions=probabilities, references=labels, votes=None)` gives what `metrics.summarise` gives."""

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int64")}
        description = "Accuracy with its interval, mean recall, macro F1, ECE and the distance to the votes."
        return evaluate.MetricInfo(description=description, citation="", features=datasets.Features(features))

    def _compute(self, predictions: Any, references: Any, votes: Any = None) -> dict[str, Any]:
        return summarise(np.array(predictions), np.array(references), None if votes is None else np.array(votes))
