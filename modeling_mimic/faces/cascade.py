"""Viola and Jones's detector, from OpenCV's wheel. It finds frontal, nearly upright faces, and no landmarks."""

import cmath
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from .crop import cut_square, shrink
from .geometry import Detection, covers_any, distinct

_FILE = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
_LONGEST_SIDE = 640
_PATCH, _SPAN = 56, 1.75  # when following: pixels, and the face heights that they span
_TILTS = (0, 0.3, -0.3, 0.6, -0.6)  # radians
_CLEAR = 8  # windows that agree on a face


class Cascade:
    name = source = "cascade"

    def __init__(self) -> None:
        self._cascade = cv2.CascadeClassifier(str(_FILE))
        self._in_use = threading.Lock()

    def __call__(self, image: np.ndarray) -> list[Detection]:
        reduced = shrink(image, _LONGEST_SIDE)
        return distinct(self._detect(reduced, max(image.shape[:2]) / max(reduced.shape[:2]), step=1.15, votes=4))

    def search(self, image: np.ndarray, known: Sequence[Detection] = (), quick: bool = False) -> list[Detection]:
        return [face for face in self(image) if not covers_any(face, known)]

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        return distinct(filter(None, (self._find_again(image, face) for face in faces)))

    def second_opinion(self, image: np.ndarray, face: Detection, followed: bool) -> Detection:
        # Following looks only at a known face, with fewer windows.
        clear = face.score >= _confidence(_CLEAR / 2 if followed else _CLEAR)
        return face if clear else replace(face, unreadable="unclear")

    def _find_again(self, image: np.ndarray, face: Detection) -> Detection | None:
        """Turn the surroundings until the face is upright, so that a tilting head is not lost."""
        extent = _SPAN * face.side
        for tilt in sorted(_TILTS, key=lambda tilt: abs(tilt - face.roll)):
            for found in self._detect(cut_square(image, face.centre, extent, tilt, _PATCH), extent / _PATCH, 1.1, 2):
                centre = complex(*face.centre) + (complex(*found.centre) - extent * (0.5 + 0.5j)) * cmath.rect(1, tilt)
                box = (centre.real - found.side / 2, centre.imag - found.side / 2, found.side, found.side)
                if 0 <= centre.real < image.shape[1] and 0 <= centre.imag < image.shape[0]:
                    return Detection(box, found.score, found.side, tilt)
        return None

    def _detect(self, image: np.ndarray, scale: float, step: float, votes: int) -> list[Detection]:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        with self._in_use:
            boxes, counts = self._cascade.detectMultiScale2(grey, step, votes, minSize=(24, 24))
        scaled = (np.reshape(boxes, (-1, 4)) * scale).tolist()
        return [Detection(tuple(box), _confidence(count), box[3]) for box, count in zip(scaled, counts, strict=True)]


def _confidence(windows: float) -> float:
    return float(windows / (windows + _CLEAR))
