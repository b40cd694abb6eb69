"""Choosing a face detector: YuNet where it can be had, else the cascade in OpenCV's wheel."""

import logging
import os
import threading
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from .crop import shrink
from .geometry import Detection, distinct
from .yunet import YuNet
from .yunet_file import REPOSITORY, fetch_yunet

logger = logging.getLogger(__name__)


class Detector(Protocol):
    name: str
    source: str  # what `load_detector` takes to load it again

    def __call__(self, image: np.ndarray) -> list[Detection]: ...

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]: ...


class Cascade:
    """Viola and Jones's detector. It finds upright, frontal faces only, and no landmarks."""

    name = source = "cascade"
    _LONGEST_SIDE = 640
    _FRAMING = 0.9

    def __init__(self) -> None:
        file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
        self._cascade = cv2.CascadeClassifier(str(file))
        self._in_use = threading.Lock()

    def __call__(self, image: np.ndarray) -> list[Detection]:
        grey = cv2.cvtColor(shrink(image, self._LONGEST_SIDE), cv2.COLOR_RGB2GRAY)
        scale = max(image.shape[:2]) / max(grey.shape)
        with self._in_use:
            boxes, neighbours = self._cascade.detectMultiScale2(
                grey, scaleFactor=1.15, minNeighbors=4, minSize=(24, 24)
            )
        scaled = (np.reshape(boxes, (-1, 4)) * scale).tolist()
        return distinct(
            Detection(tuple(box), float(count), self._FRAMING * box[3])
            for box, count in zip(scaled, neighbours, strict=True)
        )

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        return self(image)


def load_detector(detector: str | Path | None = None, threads: int = 1) -> Detector:
    """`detector` is a YuNet file or `cascade`; without it, MIMIC_FER_DETECTOR decides, and then the Hub."""
    chosen = detector or os.environ.get("MIMIC_FER_DETECTOR") or fetch_yunet()
    if chosen is None:
        logger.warning(
            "YuNet could not be had from the Hub (%s), so OpenCV's weaker cascade finds the faces; see --detector",
            REPOSITORY,
        )
    return Cascade() if chosen in (None, "cascade") else YuNet(Path(str(chosen)), threads)
