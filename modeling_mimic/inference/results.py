"""What an analysis returns. Every value is plain Python, so `json.dumps(dataclasses.asdict(...))` works."""

import math
from dataclasses import dataclass, field
from typing import Self

from ..faces import pose
from ..faces.geometry import Detection, whole_pixels

LANDMARKS = ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left")  # the person's own right and left


@dataclass
class Face:
    """One face. The cascade gives no landmarks or pose, and a picture that is a crop no confidence either."""

    box: list[int]
    """x, y, width and height in the upright, full-size image."""
    track: int | None = None
    """The person's id within one video, from 1."""
    label: str | None = None
    """The likeliest class; None where the face is unreadable."""
    scores: dict[str, float] | None = None
    """Each class's probability; None where the face is unreadable."""
    unreadable: str | None = None
    """Why it has no label: too_small, outside_frame, not_upright, turned_away or unclear."""
    confidence: float | None = None
    """The detector's, 0 to 1. The cascade's is n / (n + 8), for the n windows that agree."""
    landmarks: list[list[float]] | None = None
    """x and y of the person's right eye, left eye, nose, and right and left corner of the mouth."""
    yaw: float | None = None
    """Degrees, roughly; positive when the nose points to the right of the upright face's picture."""
    roll: float | None = None
    """Degrees, clockwise."""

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
    """The file as it was named. An image in memory is named by its place, as `<image 0>`."""
    frame: int | None = None
    """The frame's number in its video, from 0."""
    time: float | None = None
    """The frame's own time, in seconds from the first. For damage in a video, where it begins."""
    status: str = "no_face"
    """`ok` (it has a face, readable or not), `no_face` or `error`."""
    error: str | None = None
    """What went wrong."""
    faces: list[Face] = field(default_factory=list)
    """From left to right."""
    detector: str | None = None
    """`yunet` or `cascade`; None for crops."""
    model: str | None = None
    """The model as it was named."""
    model_digest: str | None = None
    """The first 12 digits of the SHA-256 of the weights' file. Scores change between releases, so keep it."""
