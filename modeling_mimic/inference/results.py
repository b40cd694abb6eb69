"""What an analysis returns. Every value is plain Python, so `json.dumps(dataclasses.asdict(...))` works."""

from dataclasses import dataclass, field


@dataclass
class Face:
    box: list[int]  # x, y, width, height in the upright, full-size image
    track: int | None  # the person's id within a video
    label: str
    scores: dict[str, float]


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
