"""A photo's faces, each judged. They are the same faces however the photo is turned or mirrored."""

from collections import Counter

import cv2
import numpy as np

from .detection import Detector
from .geometry import Detection
from .reading import judged

_TELLING = 0.88  # the score from which a face shows which way is up
_PROBES = 32  # along each side


def find_faces(detector: Detector, image: np.ndarray) -> list[Detection]:
    """Return the faces from left to right. Where most of them lie on their side, the photo is searched upright."""
    faces = _found_from_one_side(detector, image)
    votes = Counter(face.quarter_turns for face in faces if face.unreadable == "not_upright")
    for turns, _ in votes.most_common(2):
        upright = _found_after_turning(detector, image, turns)
        if _readable_area(upright) > _readable_area(faces):
            faces = upright
    return sorted(faces, key=lambda face: face.box)


def _found_after_turning(detector: Detector, image: np.ndarray, turns: int) -> list[Detection]:
    faces = _found_from_one_side(detector, np.ascontiguousarray(np.rot90(image, turns)))
    for remaining in range(turns, 0, -1):
        faces = [face.turned_clockwise(image.shape[remaining % 2]) for face in faces]
    return faces


def _found_from_one_side(detector: Detector, image: np.ndarray) -> list[Detection]:
    """No detector is symmetric, so of a photo and its mirror image it sees the one that is lighter on the right."""
    if not _is_lighter_on_the_left(image):
        return [judged(detector, image, face) for face in detector(image)]
    mirror = cv2.flip(image, 1)
    return [judged(detector, mirror, face).mirrored(image.shape[1]) for face in detector(mirror)]


def _is_lighter_on_the_left(image: np.ndarray) -> bool:
    down, across = (max(extent // _PROBES, 1) for extent in image.shape[:2])
    left, right = (int(side[::down, : image.shape[1] // 2 : across].sum()) for side in (image, image[:, ::-1]))
    return left > right


def _readable_area(faces: list[Detection]) -> float:
    return sum(face.side**2 for face in faces if not face.unreadable and face.score >= _TELLING)
