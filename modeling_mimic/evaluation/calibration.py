"""Calibration on validation data: a lift for the rare classes, then one temperature."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from .metrics import summarise

MIN_IMAGES = 100  # a fit to fewer follows their noise
_TEMPERATURES = (0.2, 5.0)


@dataclass(frozen=True)
class Calibration:
    """Calibrated logits are `(logits + offsets) / temperature`."""

    temperature: float
    prior_strength: float
    offsets: list[float]


def fit_calibration(logits: np.ndarray, labels: np.ndarray, prior: np.ndarray, recall_weight: float) -> Calibration:
    """Subtract the multiple of the log prior that maximises accuracy + `recall_weight` x mean recall."""
    lift = np.log(prior.max()) - np.log(np.where(prior > 0, prior, prior.max()))

    def merit(strength: float) -> float:
        scores = summarise(softmax(logits + strength * lift, axis=1), labels)
        return scores["accuracy"] + recall_weight * scores["mean_recall"]

    strength = max(np.linspace(0, 1, 21).tolist(), key=merit) if recall_weight else 0.0
    lifted = logits + strength * lift

    def surprise(temperature: float) -> float:
        return -log_softmax(lifted / temperature, axis=1)[np.arange(len(labels)), labels].mean()

    temperature = minimize_scalar(surprise, bounds=_TEMPERATURES, method="bounded").x
    return Calibration(float(temperature), strength, (strength * lift).tolist())
