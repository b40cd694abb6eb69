"""Boxes that a caller found, framed as ours would be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import MimicError
from .detection import Detector
from .finding import find_faces
from .geometry import Box, Detection, intersection_over_union, overlap
from .yunet import FRAMING

_SMALLEST = 4  # pixels
_LEAST_FIT = 0.25  # intersection over union; detectors draw very different boxes around one face


def checked_boxes(boxes: Any, width: int, height: int) -> list[Box]:
    try:
        table = np.asarray(boxes, float)
    except (TypeError, ValueError):
        table = np.zeros(1)
    if table.shape[1:] != (4,) and table.shape != (0,):
        raise MimicError("boxes must be a list of [x, y, width, height], even for one face")
    checked: list[Box] = list(map(tuple, table.tolist()))
    for index, box in enumerate(checked):
        if not (np.isfinite(box).all() and min(box[2:]) >= _SMALLEST):
            raise MimicError(f"box {index} is {list(box)}; its width and height must be {_SMALLEST} pixels or more")
        if not overlap(box, (0, 0, width, height)) or max(box[2:]) > 4 * max(width, height):
            raise MimicError(f"box {index} is {list(box)}, which lies outside the {width}x{height} image")
    return checked


def framed(detector: Detector | None, image: np.ndarray, boxes: Sequence[Box]) -> list[Detection]:
    """Return our own detection of the face in each box or, where we find none, the box itself with a score of 0."""
    ours = find_faces(detector, image) if detector and boxes else []
    faces = []
    for box in boxes:
        given = Detection(box, 0.0, FRAMING * box[3])
        found = _best_fit(box, ours) or (detector and _best_fit(box, detector.follow(image, [given])))
        faces.append(replace(found or given, unreadable=None))
    return faces


def _best_fit(box: Box, faces: list[Detection]) -> Detection | None:
    def fit(face: Detection) -> float:
        return intersection_over_union(box, face.box)

    return max((face for face in faces if fit(face) >= _LEAST_FIT), key=fit, default=None)
