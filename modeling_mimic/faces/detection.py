"""Choosing a face detector: YuNet where it can be had, else the cascade in OpenCV's wheel."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from .cascade import Cascade
from .geometry import Detection
from .yunet import YuNet
from .yunet_file import REPOSITORY, fetch_yunet

logger = logging.getLogger(__name__)


class Detector(Protocol):
    name: str
    source: str  # what `load_detector` takes to load it again

    def __call__(self, image: np.ndarray) -> list[Detection]: ...

    def search(self, image: np.ndarray, known: Sequence[Detection] = (), quick: bool = False) -> list[Detection]:
        """A search for video, where the next frame is another chance.

        It passes over the `known` faces, and a `quick` one may miss small faces.
        """

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        """Find the last frame's faces again."""

    def second_opinion(self, image: np.ndarray, face: Detection, followed: bool) -> Detection:
        """Check a face from a search or from `follow`. Return it marked `unclear` or `not_upright`, if it is."""


def available_detector(detector: str | Path | None = None) -> str | None:
    """`detector` is a YuNet file or `cascade`; without it, MIMIC_FER_DETECTOR decides, and then the Hub, or nothing."""
    chosen = detector or os.environ.get("MIMIC_FER_DETECTOR") or fetch_yunet()
    return None if chosen is None else str(chosen)


def load_detector(detector: str | Path | None = None, threads: int = 1) -> Detector:
    if (chosen := available_detector(detector)) is None:
        logger.warning(
            "YuNet could not be had from the Hub (%s), so OpenCV's weaker cascade finds the faces; see --detector",
            REPOSITORY,
        )
    return Cascade() if chosen in (None, "cascade") else YuNet(Path(str(chosen)), threads)
