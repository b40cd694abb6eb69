"""Calibration on validation data: an offset for each class, a lift for the rare ones, then one temperature."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from ..artifacts.record import Calibration
from .metrics import summarise

MIN_IMAGES = 100  # a fit to fewer follows their noise
_TEMPERATURES = (0.2, 5.0)


def fit_calibration(
    logits: np.ndarray,
    labels: np.ndarray,
    prior: np.ndarray,
    recall_weight: float,
    per_class: bool = False,
    stated_lift: np.ndarray | float = 0.0,
    temperature: float | None = None,
) -> Calibration:
    """Add the stated lift, less the multiple of the log prior that maximises accuracy + weighted mean recall."""
    offsets = _class_offsets(logits, labels) if per_class else np.zeros(len(prior))
    rarity = np.log(prior.max()) - np.log(np.where(prior > 0, prior, prior.max()))

    def merit(strength: float) -> float:
        scores = summarise(softmax(logits + offsets + stated_lift + strength * rarity, axis=1), labels)
        return scores["accuracy"] + recall_weight * scores["mean_recall"]

    strength = max(np.linspace(0, 1, 21).tolist(), key=merit) if recall_weight else 0.0
    lift = stated_lift + strength * rarity
    temperature = temperature or _temperature(logits + offsets + lift, labels)
    return Calibration(
        temperature=temperature, prior_strength=strength, offsets=(offsets + lift).tolist(), lift=lift.tolist()
    )


def _temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(minimize_scalar(lambda by: _surprise(logits / by, labels), bounds=_TEMPERATURES, method="bounded").x)


def _class_offsets(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Some classes get more stray votes than majorities. A penalty keeps the offsets of rare classes small."""

    def cost(values: np.ndarray) -> float:
        return _surprise(logits * values[0] + values[1:], labels) + (values[1:] ** 2).sum()

    count = logits.shape[1]
    bounds = [(1 / _TEMPERATURES[1], 1 / _TEMPERATURES[0])] + [(None, None)] * count
    values = minimize(cost, np.r_[1, np.zeros(count)], bounds=bounds).x
    return values[1:] / values[0]


def _surprise(logits: np.ndarray, labels: np.ndarray) -> float:
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].sum()
