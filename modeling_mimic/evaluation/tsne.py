"""Exact t-SNE (van der Maaten and Hinton, 2008). For a few hundred points it is done before a library would load."""

import numpy as np

_EARLY_STEPS, _STEPS, _EXAGGERATION = 100, 300, 12


def tsne(features: np.ndarray, perplexity: float = 30) -> np.ndarray:
    """Return [points, 2] places, in which neighbours in [points, width] features stay neighbours."""
    count = len(features)
    wanted = _affinities(_squared_distances(features.astype(np.float64)), min(perplexity, (count - 1) / 3))
    places = 1e-4 * np.random.default_rng(0).standard_normal((count, 2), np.float32)
    velocity, rate = np.zeros_like(places), max(count / 2, 50)
    for step in range(_STEPS):
        early = step < _EARLY_STEPS
        closeness = 1 / (1 + _squared_distances(places))
        np.fill_diagonal(closeness, 0)
        pull = (wanted * (_EXAGGERATION if early else 1) - closeness / closeness.sum()) * closeness
        gradient = 4 * (pull.sum(axis=1, keepdims=True) * places - pull @ places)
        velocity = (0.5 if early else 0.9) * velocity - rate / (_EXAGGERATION if early else 1) * gradient
        places += velocity
    return places


def _squared_distances(points: np.ndarray) -> np.ndarray:
    lengths = (points**2).sum(axis=1)
    return np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0)


def _affinities(distances: np.ndarray, perplexity: float) -> np.ndarray:
    """Bisect, for each point, the width of the Gaussian whose entropy is that of `perplexity` equal neighbours."""
    others = ~np.eye(len(distances), dtype=bool)
    distances = distances - distances.min(axis=1, keepdims=True, where=others, initial=np.inf)
    distances = np.where(others, distances / (distances.mean(where=others) + 1e-12), 0).astype(np.float32)
    log_sharpness = np.zeros((len(distances), 1), np.float32)
    for halving in range(14):
        scaled = np.minimum(np.exp(log_sharpness) * distances, 40)  # smaller weights would be slow denormals
        weights = np.exp(-scaled) * others
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * scaled).sum(axis=1, keepdims=True) / total
        log_sharpness += np.where(entropy > np.log(perplexity), 8, -8).astype(np.float32) / 2**halving
    shares = weights / total
    return (shares + shares.T) / (2 * len(shares))
