"""Adding up one video's results for each person. A frame weighs as much as the time for which it is shown."""

import math
import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...errors import MimicError
from ..results import Face, Result
from .episodes import Episodes

BIN_SECONDS, SHORTEST_EPISODE = 10.0, 0.3
_SHORTEST_BIN, _LONGEST_FRAME = 0.1, 86_400
_PLOTTED_BINS = 1200
_USUAL_RATE = 25  # for a video of one frame


class Tally:
    """Seconds: seen, then weighed by each class's score, then under each class's label."""

    def __init__(self, values: np.ndarray) -> None:
        self.seen = float(values[0])
        self.scored, self.labelled = values[1:].reshape(2, -1)
        self.readable = float(self.labelled.sum())


class Bins:
    """Sums over time, in bins that count from 0. An empty bin takes no room."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.sums: dict[int, np.ndarray] = {}

    def add(self, values: np.ndarray, start: float, end: float) -> None:
        for index in range(math.floor(start / self.seconds), math.ceil(end / self.seconds)):
            if (inside := min(end, (index + 1) * self.seconds) - max(start, index * self.seconds)) > 1e-9:
                self._add_to(index, values * inside)

    def double(self) -> None:
        self.seconds, sums, self.sums = 2 * self.seconds, self.sums, {}
        for index, values in sums.items():
            self._add_to(index // 2, values)

    def tallies(self, class_count: int) -> Iterator[tuple[float, float, Tally]]:
        for index, values in self.sums.items():
            yield index * self.seconds, (index + 1) * self.seconds, Tally(_padded(values, 1 + 2 * class_count))

    def total(self, class_count: int) -> Tally:
        return Tally(np.sum([_padded(values, 1 + 2 * class_count) for values in self.sums.values()], axis=0))

    def _add_to(self, index: int, values: np.ndarray) -> None:
        earlier = self.sums.get(index, values[:0])
        length = max(len(earlier), len(values))
        self.sums[index] = _padded(earlier, length) + _padded(values, length)


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    """The classes are not known before the first readable face."""
    return values if len(values) == length else np.pad(values, (0, length - len(values)))


@dataclass
class Person:
    first: float
    bins: Bins
    plotted: Bins
    episodes: Episodes
    last: float = 0.0
    portrait: tuple[float, float, list[int]] = field(default=(-math.inf, 0.0, []))  # its merit, time and box


class VideoTotals:
    def __init__(self, source: str, bin_seconds: float = BIN_SECONDS, shortest: float = SHORTEST_EPISODE) -> None:
        require_sensible(bin_seconds, shortest)
        self.source, self._bin_seconds, self._shortest = source, bin_seconds, shortest
        self.classes: list[str] = []
        self.people: dict[int, Person] = {}
        self.start = self.end = 0.0
        self._shown: Result | None = None  # the frame whose end is not yet known
        self._latest = -math.inf
        self._usual: tuple[float, int] | None = None  # seconds and frames from one result to the next
        self._lengths: deque[float] = deque(maxlen=25)  # of recent frames; the last one is taken to be like them
        self._plotted_seconds = 0.02

    def goes_on_with(self, result: Result) -> bool:
        later = result.time is None or result.time >= self._latest - (result.frame is None)
        return result.source == self.source and later

    def add(self, result: Result) -> None:
        if result.time is None:
            return
        if self._latest == -math.inf:
            self.start = self.end = result.time
        if self._shown:
            self._count(self._shown, self._end_of(self._shown, result))
        self._shown, self._latest = None if result.error else result, max(result.time, self._latest)

    def finished(self) -> Self:
        if self._shown:
            self._count(self._shown, (self._shown.time or 0) + statistics.median(self._lengths or [1 / _USUAL_RATE]))
        self._shown = None
        self.people = {track: self.people[track] for track in sorted(self.people) if self.people[track].bins.sums}
        return self

    def _end_of(self, shown: Result, following: Result) -> float:
        """A frame lasts until the next, unless the rows between them have been taken out of the file."""
        start, end = shown.time or 0.0, following.time or 0.0
        if following.frame is None or shown.frame is None:
            return max(start, end)
        step = end - start, following.frame - shown.frame
        if self._usual and step[0] > 1.9 * self._usual[0] and step[1] >= 2 * self._usual[1] + (self._usual[1] > 1):
            return start + self._usual[0]
        if step[0] > 0:
            self._usual = step
            self._lengths.append(step[0])
        return end

    def _count(self, frame: Result, end: float) -> None:
        start, self.end = frame.time or 0.0, end
        if end - start > _LONGEST_FRAME:
            raise MimicError(f"{self.source} has no row for over a day after {start:g} s; are its times in seconds?")
        while end - self.start > _PLOTTED_BINS * self._plotted_seconds:
            self._plotted_seconds *= 2
            for each in self.people.values():
                each.plotted.double()
        for face in frame.faces:
            if (person := self.people.get(face.track or 0)) is None:
                bins = Bins(self._bin_seconds), Bins(self._plotted_seconds)
                person = self.people[face.track or 0] = Person(start, *bins, Episodes(self._shortest))
            values, person.last = self._values(face), end
            person.bins.add(values, start, end)
            person.plotted.add(values, start, end)
            if face.label and end > start:
                person.episodes.add(face.label, start, end)
            if (merit := _merit(face)) > person.portrait[0]:
                person.portrait = merit, start, face.box

    def _values(self, face: Face) -> np.ndarray:
        if not (face.label and face.scores):
            return np.ones(1)
        self.classes = self.classes or list(face.scores)
        if face.scores.keys() != set(self.classes) or face.label not in face.scores:
            raise MimicError(f"the results for {self.source} do not all have the same classes")
        return np.array([1, *map(face.scores.get, self.classes), *(name == face.label for name in self.classes)], float)


def require_sensible(bin_seconds: float, shortest: float) -> None:
    if not _SHORTEST_BIN <= bin_seconds < math.inf:
        raise MimicError(f"a bin must last {_SHORTEST_BIN} s or more, not {bin_seconds:g}")
    if not 0 <= shortest < math.inf:
        raise MimicError(f"the shortest episode must last 0 s or more, not {shortest:g}")


def _merit(face: Face) -> float:
    """A good thumbnail is readable, sure and frontal."""
    return bool(face.label) + (face.confidence or 0) - abs(face.yaw or 0) / 180
