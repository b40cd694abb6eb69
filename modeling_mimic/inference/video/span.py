"""Which frames of a video are wanted."""

import math
from dataclasses import dataclass

from ...errors import MimicError

SLACK = 1e-3  # seconds; some containers round their times to this


@dataclass(frozen=True)
class Span:
    """From `start` up to `end`, in seconds, and at most `fps` frames of each second."""

    start: float = 0.0
    end: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise MimicError(f"start must be 0 or more seconds, not {self.start}")
        if self.end is not None and not self.end > self.start:
            raise MimicError(f"end ({self.end:g} s) must be after start ({self.start:g} s)")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise MimicError(f"fps must be above 0, not {self.fps:g}")

    def is_over(self, time: float) -> bool:
        return self.end is not None and time >= self.end - SLACK

    def takes(self, time: float, last_taken: float | None) -> bool:
        """With `fps`, the first frame of each 1 / fps seconds is taken."""
        if time < self.start - SLACK:
            return False
        return self.fps is None or last_taken is None or self._slot(time, self.fps) > self._slot(last_taken, self.fps)

    def frames_in(self, seconds: float, rate: float) -> int:
        """Return about how many frames are taken from a video of this length and rate."""
        length = max(min(seconds, self.end or math.inf) - self.start, 0)
        return min(round(length * rate), math.ceil(length * (self.fps or rate) - SLACK))

    def _slot(self, time: float, fps: float) -> int:
        return math.floor((time - self.start + SLACK) * fps)
