"""Whether a face's expression can be read and, if not, why."""

from dataclasses import replace

import cv2
import numpy as np

from .crop import cut_square
from .detection import Detector
from .geometry import Detection, overlap
from .pose import frontality

_SMALLEST = 24  # pixels of height
_LEAST_IN_FRAME = 0.7  # of the box
_MOST_LANDMARKS_OUTSIDE = 1
_EDGE, _SURE = 0.06, 0.85  # of the face's height, and a score
_TIGHT = 0.85  # of the frame, both ways
_FULL_PROFILE = 0.27  # frontality
_INNER_FACE, _PROBE = 0.75, 24  # the share of the crop's side that is face alone, and its pixels
_PLAIN, _MOST_PLAIN = 1, 0.45  # grey levels between neighbours, and the share of such pixels


def judged(detector: Detector, image: np.ndarray, face: Detection, followed: bool = False) -> Detection:
    """Return the face with the first reason against reading it, if there is one."""
    if face.box[3] < _SMALLEST:
        return replace(face, unreadable="too_small")
    if _is_cut_off(face, *image.shape[1::-1]):
        return replace(face, unreadable="outside_frame")
    face = detector.second_opinion(image, face, followed)
    if face.unreadable != "not_upright" and face.landmarks and frontality(face.landmarks) < _FULL_PROFILE:
        return replace(face, unreadable="turned_away")
    return replace(face, unreadable="unclear") if not face.unreadable and _is_blanked_out(image, face) else face


def _is_cut_off(face: Detection, width: int, height: int) -> bool:
    if overlap(face.box, (0, 0, width, height)) < _LEAST_IN_FRAME:
        return True
    # The detector squeezes a cut face's landmarks into the frame, the further the less sure it is.
    is_tight_crop = face.box[2] > _TIGHT * width and face.box[3] > _TIGHT * height
    edge = 0 if is_tight_crop else face.box[3] * (_EDGE if face.score >= _SURE else 2 * _EDGE)
    inside = [edge < point.real < width - edge and edge < point.imag < height - edge for point in face.landmarks]
    return inside.count(False) > _MOST_LANDMARKS_OUTSIDE


def _is_blanked_out(image: np.ndarray, face: Detection) -> bool:
    """Tell whether much of the face is one plain colour: painted over, behind a card, or lost in black or white."""
    green = cut_square(image, face.centre, _INNER_FACE * face.side, face.roll, _PROBE)[..., 1]
    spread = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return int(np.count_nonzero(spread <= _PLAIN)) > _MOST_PLAIN * spread.size
