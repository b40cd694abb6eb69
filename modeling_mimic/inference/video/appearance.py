"""How alike two heads look. Each small part of one may shift to meet the other, as expression and pose move it."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...faces.crop import cut_square
from ...faces.geometry import Detection

SIDE, SPAN = 32, 1.4  # pixels, and the face heights that they span: with hair, and little background
_CELL, _SHIFT = 4, 3  # pixels
_CELLS = SIDE // _CELL
_LENIENCE = 0.6  # a power under 1, so that a few parts that differ wholly, as a hand would, count for less
_COLOUR = 4.0  # against brightness
# From the logarithms of red, green and blue to brightness and two colour differences.
_OPPONENTS = np.diag([1, _COLOUR, _COLOUR]) @ np.array([[1, 1, 1], [2, -1, -1], [-1, -1, 2]]) / 3


def _cell_weights() -> np.ndarray:
    """The corners are background, the mouth changes most, and the hair tells look-alikes apart best."""
    y, x = (np.indices((_CELLS, _CELLS)) + 0.5) / _CELLS - 0.5
    weights = np.clip(5 - np.hypot(x, y) / 0.12, 0, 1) * (1 - 0.7 * np.exp(-((x / 0.17) ** 2) - (y / 0.15 - 1.5) ** 2))
    weights[: 3 * _CELLS // 8] *= 2.4
    return (weights / weights.sum()).ravel().astype(np.float32)


_WEIGHTS = _cell_weights()


def cut_head(image: np.ndarray, face: Detection, margin: int = 0) -> np.ndarray:
    """Return the head in SIDE pixels, with `margin` more all round."""
    side = SIDE + 2 * margin
    return cut_square(image, face.centre, SPAN * face.box[3] * side / SIDE, 0, side, most_oversampling=2)


class Patch:
    """A head, ready to be compared as it lies, which is far quicker than by its look."""

    def __init__(self, head: np.ndarray) -> None:
        self._head = head
        self._means, spreads = (values.ravel().tolist() for values in cv2.meanStdDev(head))
        self._variance = math.hypot(*spreads) ** 2

    def correlation(self, other: "Patch") -> float:
        apart = cv2.norm(self._head, other._head, cv2.NORM_L2SQR) / SIDE**2 - math.dist(self._means, other._means) ** 2
        return 1 - apart / max(self._variance + other._variance, 1e-6)


class Look:
    """A head, ready to be compared. Neither exposure nor contrast changes its differences much."""

    def __init__(self, head: np.ndarray) -> None:
        pixels = head.astype(np.float32)
        exposure = float(pixels[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].mean()) + 1
        self._pixels = cv2.transform(cv2.log(pixels / exposure + 0.05), _OPPONENTS)
        self._cells = self._pixels.reshape(_CELLS, _CELL, _CELLS, -1).swapaxes(1, 2).reshape(_CELLS**2, -1, 1)
        means, squares = (_by_cell(values) for values in (self._pixels, self._pixels**2))
        variances = np.maximum(squares - means**2, 0)
        self.outline = means.ravel()  # for a first sifting of many heads
        self._detail = float(_WEIGHTS @ (np.sqrt(variances[:, 0]) + 1.2 * np.sqrt(variances[:, 1:].sum(axis=1)))) + 1e-3

    def difference(self, other: "Look") -> float:
        """One person's heads mostly differ by under 0.4, and two people's rarely by under 0.42."""
        return (self._misfit(other) + other._misfit(self)) / 2 / (self._detail * other._detail) ** 0.5

    def _misfit(self, other: "Look") -> float:
        windows, squares = self._windows  # [cells, shifts, values], [cells, shifts]
        nearest = (squares - 2 * (windows @ other._cells)[..., 0]).min(axis=1) + (other._cells**2).sum(axis=(1, 2))
        return float(_WEIGHTS @ np.maximum(nearest, 0) ** (_LENIENCE / 2)) ** (1 / _LENIENCE) / _CELL

    @cached_property
    def _windows(self) -> tuple[np.ndarray, np.ndarray]:
        padded = cv2.copyMakeBorder(self._pixels, _SHIFT, _SHIFT, _SHIFT, _SHIFT, cv2.BORDER_REPLICATE)
        blocks = sliding_window_view(padded, (_CELL, _CELL, 3)).reshape(-1, _CELL * _CELL * 3)
        return blocks.take(_PLACES, axis=0), np.einsum("ij,ij->i", blocks, blocks).take(_PLACES)


def _by_cell(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 3)


def _places() -> np.ndarray:
    """Return, for each cell and shift, the number of the block that lies there."""
    across = SIDE + 2 * _SHIFT - _CELL + 1
    cells, shifts = np.arange(_CELLS) * _CELL, np.arange(2 * _SHIFT + 1)
    return (cells[:, None] * across + cells).reshape(-1, 1) + (shifts[:, None] * across + shifts).ravel()


_PLACES = _places()
