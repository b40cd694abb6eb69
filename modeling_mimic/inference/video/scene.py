"""When a frame is worth searching, judged by the clock and by a thumbnail of the picture around the known faces."""

import math
from collections.abc import Iterable
from typing import Literal

import cv2
import numpy as np

from ...faces.geometry import Detection

Search = Literal["quick", "thorough"]
THOROUGH_INTERVAL = 1.0  # seconds
_INTERVALS: dict[Search, float] = {"thorough": THOROUGH_INTERVAL, "quick": THOROUGH_INTERVAL / 3}
_SIDE = 48  # of the thumbnail
_CHANGED, _ABRUPT = 8, 24  # grey levels
_CUT = 0.3  # of the picture; such a change says nothing of how restless the next shot is
_SURGE, _FADING = 2.5, 0.97  # how far above the recent frames' changes a sudden one lies, and how those are forgotten


class Scene:
    def __init__(self) -> None:
        self._now: np.ndarray = np.zeros((_SIDE, _SIDE), np.uint8)
        self._searched: dict[Search, tuple[float, np.ndarray]] = {}
        self._unrest, self._was_cut = 0.0, False

    def search_due(self, image: np.ndarray, time: float, faces: list[Detection]) -> Search | None:
        """A sudden change, such as a cut, is searched at once. An unchanged picture needs no quick search."""
        sampled = cv2.resize(image, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_LINEAR)
        before, self._now = self._now, cv2.pyrDown(cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY))
        changes = self._changes(before, _ABRUPT, faces, image)
        sudden = changes > _SURGE * self._unrest + 1 or not self._searched
        is_cut = sudden and (changes > _CUT * _SIDE**2 or not self._searched)
        if not is_cut or self._was_cut:
            self._unrest = max(changes, _FADING * self._unrest)
        self._was_cut = is_cut and bool(self._searched)
        if sudden:
            return "thorough"
        for search, interval in _INTERVALS.items():
            searched_at, seen = self._searched[search]
            # On a fixed grid, so that a job that is resumed searches the same frames.
            late = math.floor(time / interval + 1e-3) != math.floor(searched_at / interval + 1e-3)
            if late and (search == "thorough" or self._changes(seen, _CHANGED, faces, image)):
                return search
        return "quick" if not faces and self._changes(self._searched["quick"][1], _CHANGED, (), image) else None

    def note(self, search: Search, time: float) -> None:
        self._searched[search] = self._searched["quick"] = time, self._now

    def _changes(self, earlier: np.ndarray, least: int, faces: Iterable[Detection], image: np.ndarray) -> int:
        changed = cv2.absdiff(self._now, earlier) > least
        across, down = _SIDE / image.shape[1], _SIDE / image.shape[0]
        for x, y, width, height in (face.box for face in faces):
            rows = slice(max(int(y * down), 0), math.ceil((y + height) * down))
            changed[rows, max(int(x * across), 0) : math.ceil((x + width) * across)] = 0
        return int(np.count_nonzero(changed))
