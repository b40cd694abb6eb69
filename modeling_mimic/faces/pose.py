"""A head's pose from its five landmarks, each x + yj."""

import cmath
import math
from collections.abc import Sequence

_EYE_DISTANCE_IN_NOSES = 2.5  # how far the eyes lie apart, against how far the nose's tip stands out


def roll(landmarks: Sequence[complex]) -> float:
    """Return radians, clockwise. The line from the eyes to the mouth counts too, since it holds in profile."""
    right_eye, left_eye, _, right_lip, left_lip = landmarks
    across = left_eye - right_eye + left_lip - right_lip - 1j * (right_lip + left_lip - right_eye - left_eye)
    return math.atan2(across.imag, across.real)


def yaw(landmarks: Sequence[complex]) -> float:
    """Return radians, towards the right of the upright face's picture, from how far the nose is off centre."""
    right_eye, left_eye, nose, right_lip, left_lip = landmarks
    offset = (nose - (right_eye + left_eye + right_lip + left_lip) / 4) * cmath.rect(1, -roll(landmarks))
    return math.atan2(_EYE_DISTANCE_IN_NOSES * offset.real, abs(left_eye - right_eye))


def frontality(landmarks: Sequence[complex]) -> float:
    """Return the eye distance over the height from eyes to mouth: about 1 from the front, 0.6 in half profile."""
    right_eye, left_eye, _, right_lip, left_lip = landmarks
    return 2 * abs(left_eye - right_eye) / max(abs(right_lip + left_lip - right_eye - left_eye), 1e-9)
