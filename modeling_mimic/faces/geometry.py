"""Where a face is."""

from collections.abc import Iterable
from dataclasses import dataclass

Box = tuple[float, float, float, float]  # x, y, width, height
_SAME_FACE = 0.5  # overlap


@dataclass(slots=True)
class Detection:
    box: Box
    score: float
    side: float  # of the square, on the box's centre, that frames the face as FER2013 does
    roll: float = 0.0  # radians, clockwise

    @property
    def centre(self) -> tuple[float, float]:
        x, y, width, height = self.box
        return x + width / 2, y + height / 2


def overlap(first: Box, second: Box) -> float:
    """Return the share of the smaller box that lies in the other."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0) * max(height, 0) / max(min(first[2] * first[3], second[2] * second[3]), 1e-9)


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """Keep the surest of each set of boxes on one face, and list them from left to right."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if all(overlap(detection.box, other.box) < _SAME_FACE for other in kept):
            kept.append(detection)
    return sorted(kept, key=lambda detection: detection.box)


def whole_pixels(box: Box, width: int, height: int) -> list[int]:
    """Round a box and cut it to the image."""
    left, top = max(round(box[0]), 0), max(round(box[1]), 0)
    return [left, top, min(round(box[0] + box[2]), width) - left, min(round(box[1] + box[3]), height) - top]
