"""How a player shows a stream's frames: turned, mirrored, and with pixels that need not be square."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import cv2
import numpy as np


@dataclass(frozen=True)
class Display:
    transposed: bool = False
    flips_across: bool = False
    flips_down: bool = False
    pixel_shape: Fraction = Fraction(1)  # width over height, once upright

    @classmethod
    def of(cls, frame: av.VideoFrame, shape: Fraction) -> Self:
        """`shape` is that of the stored pixels."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls(pixel_shape=shape)
        x_to_x, x_to_y, _, y_to_x, y_to_y = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(x_to_y) > abs(x_to_x):
            return cls(True, y_to_x < 0, x_to_y < 0, 1 / shape)
        return cls(False, x_to_x < 0, y_to_y < 0, shape)

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        pixels = cv2.transpose(pixels) if self.transposed else pixels
        pixels = cv2.flip(pixels, 1) if self.flips_across else pixels
        return cv2.flip(pixels, 0) if self.flips_down else pixels
