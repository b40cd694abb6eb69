"""What an analysis returns. Every value is plain Python, so `json.dumps(dataclasses.asdict(...))` works."""

import math
from dataclasses import dataclass, field
from typing import Self

from ..faces import pose
from ..faces.geometry import Detection, whole_pixels

LANDMARKS = ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left")  # the person's own right and left


@dataclass
class Face:
    box: list[int]  # x, y, width, height in the upright, full-size image
    track: int | None = None  # the person's id within a video
    label: str | None = None  # None, as are the scores, where the face is unreadable
    scores: dict[str, float] | None = None
    unreadable: str | None = None  # why: too_small, outside_frame, not_upright, turned_away or unclear
    confidence: float | None = None  # the detector's, 0 to 1
    landmarks: list[list[float]] | None = None  # x and y of each of LANDMARKS
    yaw: float | None = None  # degrees, positive when the nose points to the right of the upright face's picture
    roll: float | None = None  # degrees, clockwise

    @classmethod
    def at(cls, found: Detection, width: int, height: int, stretch: float = 1.0) -> Self:
        """Return the face, not yet scored, as it lay before the picture was widened by `stretch`."""
        placed = found if stretch == 1 else found.widened(1 / stretch)
        box = whole_pixels(placed.box, width, height)
        face = cls(box, unreadable=found.unreadable, confidence=round(found.score, 3))
        if found.landmarks:
            face.landmarks = [[round(point.real, 1), round(point.imag, 1)] for point in placed.landmarks]
            face.yaw, face.roll = (round(math.degrees(angle), 1) for angle in (pose.yaw(found.landmarks), found.roll))
        return face

    def reading(self) -> tuple[str, str]:
        """Return the label and its score or, in brackets, why there is none, as people read them."""
        if self.label is None or self.scores is None:
            return f"({str(self.unreadable).replace('_', ' ')})", ""
        return self.label, f"{self.scores[self.label]:.0%}"


@dataclass
class Result:
    """One image or video frame."""

    source: str
    frame: int | None = None
    time: float | None = None  # seconds from the video's start
    status: str = "no_face"  # or ok, or error
    error: str | None = None
    faces: list[Face] = field(default_factory=list)
    detector: str | None = None
    model: str | None = None
    model_digest: str | None = None  # of its weights, since a name such as `nano` outlasts them
