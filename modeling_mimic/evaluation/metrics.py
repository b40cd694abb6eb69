"""Scores of a classifier's probabilities. Each metric is written here once, in NumPy."""

import math
from typing import Any

import numpy as np

from ..data.face_set import FaceSet
from ..errors import MimicError

CALIBRATION_BINS = 15
_Z_95 = 1.959963984540054


def wilson_interval(correct: int, total: int) -> list[float]:
    centre = (correct + _Z_95**2 / 2) / (total + _Z_95**2)
    half = _Z_95 * math.sqrt(correct * (total - correct) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return [max(centre - half, 0.0), min(centre + half, 1.0)]


def confusion_matrix(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rows are true classes, columns predicted ones."""
    count = probabilities.shape[1]
    return np.bincount(labels * count + probabilities.argmax(axis=1), minlength=count**2).reshape(count, count)


def reliability(probabilities: np.ndarray, labels: np.ndarray) -> list[dict[str, float]]:
    """Return mean confidence and accuracy in equal-width bins of confidence; empty bins are left out."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        {
            "images": int(inside.sum()),
            "confidence": float(confidence[inside].mean()),
            "accuracy": float(right[inside].mean()),
        }
        for inside in (bins == index for index in np.unique(bins))
    ]


def summarise(probabilities: np.ndarray, labels: np.ndarray, votes: np.ndarray | None = None) -> dict[str, Any]:
    """Means over classes take the classes that have images. The distance to the votes is total variation."""
    confusion = confusion_matrix(probabilities, labels)
    hits, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = actual > 0
    gaps = (row["images"] * abs(row["confidence"] - row["accuracy"]) for row in reliability(probabilities, labels))
    return {
        "images": len(labels),
        "accuracy": float(hits.sum() / len(labels)),
        "accuracy_interval": wilson_interval(int(hits.sum()), len(labels)),
        "mean_recall": float((hits[present] / actual[present]).mean()),
        "macro_f1": float((2 * hits[present] / (actual + predicted)[present]).mean()),
        "ece": sum(gaps) / len(labels),
        "vote_distance": None if votes is None else float(np.abs(probabilities - votes).sum(axis=1).mean() / 2),
    }


def score(probabilities: np.ndarray, faces: FaceSet, seen: np.ndarray, training_known: bool = True) -> dict[str, Any]:
    """Score labelled faces in full. `seen` holds the marks of the images that are known to have trained."""
    if not np.isfinite(probabilities).all():
        raise MimicError("the model gives scores that are not finite")
    has_votes = bool((faces.votes.max(axis=1) < 1).any())
    confusion = confusion_matrix(probabilities, faces.labels)
    clean = ~faces.among(seen)
    countable = training_known or not clean.all()
    right = probabilities.argmax(axis=1) == faces.labels
    per_class = {
        name: {
            "images": int(row.sum()),
            "recall": float(row[index] / row.sum()) if row.any() else None,
            "precision": float(row[index] / column.sum()) if column.any() else None,
        }
        for index, (name, row, column) in enumerate(zip(faces.classes, confusion, confusion.T, strict=True))
    }
    return summarise(probabilities, faces.labels, faces.votes if has_votes else None) | {
        "leaked_images": int((~clean).sum()) if countable else None,
        "accuracy_without_leaks": float(right[clean].mean()) if countable and clean.any() else None,
        "dataset": faces.info["dataset"],
        "label_rule": faces.info["label_rule"],
        "classes": faces.classes,
        "per_class": per_class,
        "confusion": confusion.tolist(),
        "reliability": reliability(probabilities, faces.labels),
    }


def headline(scores: dict[str, Any]) -> str:
    low, high = scores["accuracy_interval"]
    line = (
        f"accuracy {scores['accuracy']:.2%} (95% interval {low:.1%} to {high:.1%}) on {scores['images']:,} images of "
        f"{scores['dataset']} ({len(scores['classes'])} classes; {scores['label_rule']}); "
        f"mean recall {scores['mean_recall']:.1%}; ECE {scores['ece']:.3f}"
    )
    if faceless := scores.get("images_without_a_face"):
        line += f"; {faceless} more images show no face"
    if scores["leaked_images"] is None:
        line += "; copies of training images: unknown"
    elif scores["leaked_images"]:
        rest = scores["accuracy_without_leaks"]
        line += f"; {scores['leaked_images']} are copies of training images"
        line += "" if rest is None else f", accuracy without them {rest:.2%}"
    return line


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
