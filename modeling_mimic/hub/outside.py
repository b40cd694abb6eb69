"""Scores on data that a model did not train on, for its record and card."""

from collections.abc import Sequence
from pathlib import Path

from ..artifacts.record import RunRecord
from ..errors import MimicError
from ..evaluation.evaluator import evaluate_model

_KEPT = (
    "images",
    "accuracy",
    "accuracy_interval",
    "mean_recall",
    "macro_f1",
    "ece",
    "leaked_images",
    "accuracy_without_leaks",
)


def with_outside_scores(record: RunRecord | None, model: Path, data: Sequence[str | Path]) -> RunRecord | None:
    """Each set is named by the last part of its path. No name of a file or a person is kept."""
    if not data:
        return record
    if record is None:
        raise MimicError(f"{model} has no record of its training, so it is not known which data is outside it")
    names = [Path(each).resolve().name for each in data]
    if len(set(names)) < len(names):
        raise MimicError("two of the outside data sets have the same name")
    scores = dict(record.outside or {})
    for name, path in zip(names, data, strict=True):
        results = evaluate_model(model, path)
        recall = {label: row["recall"] for label, row in results["per_class"].items() if row["images"]}
        scores[name] = {key: results[key] for key in _KEPT} | {"recall": recall}
    return record.model_copy(update={"outside": scores})
