"""Where a face is."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Box = tuple[float, float, float, float]  # x, y, width, height
Reason = Literal["too_small", "outside_frame", "not_upright", "turned_away", "unclear"]
_SAME_FACE = 0.5  # overlap


@dataclass(slots=True)
class Detection:
    box: Box
    score: float  # 0 to 1
    side: float  # of the square, on the box's centre, that frames the face as FER2013 does
    roll: float = 0.0  # radians, clockwise
    landmarks: tuple[complex, ...] = ()  # x + yj of the right eye, left eye, nose, right and left corner of the mouth
    unreadable: Reason | None = None
    quarter_turns: int = 0  # anticlockwise, that would set a face that is not upright on its feet

    @property
    def centre(self) -> tuple[float, float]:
        x, y, width, height = self.box
        return x + width / 2, y + height / 2

    def mirrored(self, image_width: int) -> "Detection":
        """Return this face as it lies in the picture's mirror image."""
        x, y, width, height = self.box
        points = [image_width - point.conjugate() for point in self.landmarks]
        landmarks = tuple(points[index] for index in (1, 0, 2, 4, 3)) if points else ()
        box = (image_width - x - width, y, width, height)
        return replace(self, box=box, roll=-self.roll, landmarks=landmarks, quarter_turns=-self.quarter_turns % 4)

    def enlarged(self, scale: float) -> "Detection":
        x, y, width, height = (value * scale for value in self.box)
        landmarks = tuple(point * scale for point in self.landmarks)
        return replace(self, box=(x, y, width, height), side=self.side * scale, landmarks=landmarks)

    def moved(self, shift: complex) -> "Detection":
        x, y, width, height = self.box
        box, landmarks = (x + shift.real, y + shift.imag, width, height), tuple(at + shift for at in self.landmarks)
        return Detection(box, self.score, self.side, self.roll, landmarks, self.unreadable, self.quarter_turns)

    def widened(self, scale: float) -> "Detection":
        """Stretch the box and landmarks across. The roll stays that of the face in its true shape."""
        x, y, width, height = self.box
        landmarks = tuple(complex(point.real * scale, point.imag) for point in self.landmarks)
        return replace(self, box=(x * scale, y, width * scale, height), landmarks=landmarks)

    def turned_clockwise(self, image_height: int) -> "Detection":
        """Return this face as it lies once the picture is given a quarter turn."""
        x, y, width, height = self.box
        landmarks = tuple(image_height + 1j * point for point in self.landmarks)
        roll = math.remainder(self.roll + math.pi / 2, math.tau)
        return replace(self, box=(image_height - y - height, x, height, width), roll=roll, landmarks=landmarks)


def _shared_area(first: Sequence[float], second: Sequence[float]) -> float:
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0) * max(height, 0)


def overlap(first: Box, second: Box) -> float:
    """Return the share of the smaller box that lies in the other."""
    return _shared_area(first, second) / max(min(first[2] * first[3], second[2] * second[3]), 1e-9)


def intersection_over_union(first: Sequence[float], second: Sequence[float]) -> float:
    shared = _shared_area(first, second)
    return shared / max(first[2] * first[3] + second[2] * second[3] - shared, 1e-9)


def covers_any(face: Detection, others: Iterable[Detection]) -> bool:
    """Tell whether a box lies on the same face as one of the others."""
    return any(overlap(face.box, other.box) >= _SAME_FACE for other in others)


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """Keep the surest of each set of boxes on one face, and list them from left to right."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if not covers_any(detection, kept):
            kept.append(detection)
    return sorted(kept, key=lambda detection: detection.box)


def whole_pixels(box: Box, width: int, height: int) -> list[int]:
    """Round a box and cut it to the image."""
    left, top = max(round(box[0]), 0), max(round(box[1]), 0)
    return [left, top, min(round(box[0] + box[2]), width) - left, min(round(box[1] + box[3]), height) - top]
