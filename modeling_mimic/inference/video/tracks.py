"""A track is one unbroken sight of a face. Nearness alone never continues one, since a cut may change the person."""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...faces.pose import yaw
from .appearance import Look, Patch
from .following import Sighting

CLEAR = (None, "turned_away")  # the values of `unreadable` at which a head shows enough to know a person by
MEMORY = 1.5  # seconds for which a track may be out of sight
_REACH = 1.5  # face heights between where a track was expected and where it may be found
_UNCHANGED = 0.96  # correlation of two heads, above any two people's
# A track breaks at a difference of _SAME, or up to _MOST_CHANGE if it is lively, fast, or its frames are far apart.
_SAME, _LIVELY, _FOR_SPEED, _DRIFT, _MOST_CHANGE = 0.39, 1.8, 0.08, 0.08, 0.62
_AT_THE_EDGE = 0.7  # face heights of misplacement, within which a face that the frame cuts goes by its place alone
# In a dissolve, a head that keeps its pose becomes another without any jump.
_GLANCE_INTERVAL, _GLANCES, _DISSOLVED, _SAME_POSE = 0.25, 7, 0.64, math.radians(12)


class Seen:
    """A sighting, placed in frame heights, so that a change of the frame's size moves no one."""

    def __init__(self, sighting: Sighting, time: float, frame_height: int) -> None:
        self.face, self.head, self.time = sighting.face, sighting.head, time
        self.centre, self.height = complex(*self.face.centre) / frame_height, self.face.box[3] / frame_height
        self.is_clear = self.face.unreadable in CLEAR
        self.is_cut_off = self.face.unreadable == "outside_frame"

    @cached_property
    def look(self) -> Look:
        return Look(self.head)

    @cached_property
    def patch(self) -> Patch:
        return Patch(self.head)

    def is_like(self, other: "Seen") -> bool:
        return self.head is other.head or self.patch.correlation(other.patch) > _UNCHANGED

    def has_pose_of(self, other: "Seen") -> bool:
        turns = [yaw(each.face.landmarks) if each.face.landmarks else 0 for each in (self, other)]
        return max(abs(turns[0] - turns[1]), abs(self.face.roll - other.face.roll)) < _SAME_POSE


@dataclass(eq=False)
class Track:
    person: int
    last: Seen
    began: float
    decided_at: float  # until then, the person may turn out to be one who was seen before
    shown: Seen | None = None  # to the gallery, last
    asked_at: float = -math.inf  # of the gallery, last
    smoothed: tuple[np.ndarray, float] | None = None  # the scores so far, and their time
    _velocity: complex = 0j
    _usual_change: float = 0.0
    _glances: deque[Seen] = field(default_factory=lambda: deque(maxlen=_GLANCES))

    def misplacement(self, seen: Seen) -> float:
        """Return how far a face lies from where this one was expected, in face heights."""
        expected = self.last.centre + self._velocity * min(seen.time - self.last.time, MEMORY)
        return abs(seen.centre - expected) / self.last.height + abs(math.log(seen.height / self.last.height))

    def may_become(self, seen: Seen, change: float, time_before: float) -> bool:
        if self.last.time < time_before:  # it was out of sight, and someone else may have taken its place
            return change < _SAME
        speed = abs(self._velocity) / self.last.height
        allowed = _SAME + _DRIFT * min(seen.time - time_before, 1) + _FOR_SPEED * speed
        allowed = min(max(allowed, _LIVELY * self._usual_change), _MOST_CHANGE)
        if not (seen.is_cut_off or self.last.is_cut_off):
            return change < allowed
        # Half a head tells little, so the track is checked when it is whole again.
        is_another = seen.is_clear and self._glances and seen.look.difference(self._glances[-1].look) > allowed
        return self.misplacement(seen) < _AT_THE_EDGE and not is_another

    def extend(self, seen: Seen, change: float) -> None:
        if seen.time > self.last.time:
            self._velocity += 0.3 * ((seen.centre - self.last.centre) / (seen.time - self.last.time) - self._velocity)
        self._usual_change += 0.3 * (min(change, _MOST_CHANGE) - self._usual_change)
        self.last = seen

    def dissolved_since(self) -> float | None:
        """Return the time after which the head has become another's, if it has."""
        now = self.last
        if now.face.unreadable or (self._glances and now.time < self._glances[-1].time + _GLANCE_INTERVAL):
            return None
        self._glances.append(now)
        then = self._glances[0]
        comparable = now.time - then.time < 2 * _GLANCES * _GLANCE_INTERVAL and now.has_pose_of(then)
        return (
            then.time if comparable and not now.is_like(then) and now.look.difference(then.look) > _DISSOLVED else None
        )

    def smooth(self, scores: np.ndarray, time: float, seconds: float) -> np.ndarray:
        """Average exponentially, with `seconds` as the time constant."""
        if seconds and self.smoothed is not None:
            earlier, then = self.smoothed
            scores = scores + (earlier - scores) * math.exp((then - time) / seconds)
        self.smoothed = scores, time
        return scores


def continued(tracks: list[Track], seen: list[Seen], time_before: float) -> dict[int, Track]:
    """Extend tracks by a frame's faces, first by those that have hardly changed. Return each face's track."""
    placed = ((track.misplacement(each), index, track) for index, each in enumerate(seen) for track in tracks)
    near = sorted((pair for pair in placed if pair[0] < _REACH), key=lambda pair: pair[0])
    pairs: dict[int, Track] = {}

    def is_open(index: int, track: Track) -> bool:
        return index not in pairs and track not in pairs.values()

    for _, index, track in near:
        if is_open(index, track) and seen[index].is_like(track.last):
            pairs[index] = track
            track.extend(seen[index], _SAME / 3)
    changes = [
        (seen[index].look.difference(track.last.look), off, index, track)
        for off, index, track in near
        if is_open(index, track)
    ]
    for change, _, index, track in sorted(changes, key=lambda each: each[0] + 0.1 * each[1]):
        if is_open(index, track) and track.may_become(seen[index], change, time_before):
            pairs[index] = track
            track.extend(seen[index], change)
    return pairs
