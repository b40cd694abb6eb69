"""Where a model looks: how far its score falls when each part of the face is covered. It needs no gradients."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np


def occlusion_map(image: np.ndarray, classify: Callable[[Sequence[np.ndarray]], np.ndarray], steps: int) -> np.ndarray:
    """Return [side, side]: the mean fall of the top class's probability, over `steps` x `steps` covered squares."""
    side = len(image)
    extent = 2 * side // (steps + 1)
    starts = np.linspace(0, side - extent, steps).round().astype(int)
    masks = np.zeros((steps**2, side, side), bool)
    for mask, (top, left) in zip(masks, product(starts, repeat=2), strict=True):
        mask[top : top + extent, left : left + extent] = True
    cover = image.mean(axis=(0, 1)).astype(np.uint8)
    scores = classify([image, *np.where(masks[..., None], cover, image)])
    top_class = scores[:, scores[0].argmax()]
    falls = np.maximum(top_class[0] - top_class[1:], 0)
    blur = np.exp(-0.5 * ((np.arange(side)[:, None] - np.arange(side)) / (side / 16)) ** 2)
    blur /= blur.sum(axis=1, keepdims=True)
    return blur @ (np.tensordot(falls, masks, 1) / np.maximum(masks.sum(axis=0), 1)) @ blur.T
