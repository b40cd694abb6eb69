"""Who is who in one video. A person may have many tracks, and is known again by their looks."""

import math

from ...faces.geometry import overlap
from .following import Sighting
from .gallery import MOST_PEOPLE, Gallery
from .tracks import MEMORY, Seen, Track, continued

_PROBATION, _LONGEST_PROBATION = 2.0, 10.0  # seconds from a newcomer's first clear sight, and from the very first
_RECOGNITION_INTERVAL, _VIEW_INTERVAL = 0.2, 0.5  # seconds


class People:
    """Ids count from 1. Where it is in doubt whether someone was seen before, they get a new one."""

    def __init__(self) -> None:
        self._gallery = Gallery()
        self._tracks: list[Track] = []
        self._last_seen: dict[int, float] = {}
        self._count = 0
        self._ids: dict[int, int] = {}
        self._time = -math.inf

    @property
    def undecided_since(self) -> float:
        """The time from which a track's `person` may still change."""
        return min((track.began for track in self._tracks if self._time < track.decided_at), default=math.inf)

    def identify(self, sightings: list[Sighting], time: float, frame_height: int) -> list[Track]:
        self._tracks = [track for track in self._tracks if track.last.time >= min(time - MEMORY, self._time)]
        seen = [Seen(sighting, time, frame_height) for sighting in sightings]
        pairs, self._time = continued(self._tracks, seen, self._time), time
        for index, track in list(pairs.items()):
            if (since := track.dissolved_since()) is not None:
                self._gallery.forget(track.person, since)
                self._tracks.remove(pairs.pop(index))
        self._last_seen.update((track.person, time) for track in pairs.values())
        tracks = [pairs.get(index) or self._begin(each) for index, each in enumerate(seen)]
        for track in tracks:
            self._ask_gallery(track)
            self._show_to_gallery(track, seen)
        if len(self._last_seen) > 2 * MOST_PEOPLE:
            known = {*self._gallery, *(track.person for track in self._tracks)}
            self._last_seen = {person: self._last_seen[person] for person in known}
        return tracks

    def recall(self, person: int, sighting: Sighting, time: float, frame_height: int, in_sight: bool) -> Track:
        """Learn a person from an earlier run's row. One `in_sight` is followed on from there."""
        track = Track(person, Seen(sighting, time, frame_height), time, decided_at=time)
        if track.last.is_clear:
            self._gallery.show(person, sighting.head, track.last.look, time)
        self._last_seen[person], self._time = time, time
        self._tracks += [track] * in_sight
        return track

    def reserve_ids(self, highest: int) -> None:
        self._count, self._ids = highest, {person: person for person in range(1, highest + 1)}

    def id_of(self, track: Track) -> int:
        """Ids are given as rows are written, so that a newcomer who turned out to be known leaves no gap in them."""
        return self._ids.setdefault(track.person, len(self._ids) + 1)

    def _begin(self, seen: Seen) -> Track:
        track = Track(0, seen, seen.time, seen.time + _LONGEST_PROBATION)
        self._tracks.append(track)
        if not any(self._was_away(person, track) for person in self._gallery):
            track.decided_at = seen.time
        self._ask_gallery(track)
        if not track.person:
            track.person = self._count = self._count + 1
        self._last_seen[track.person] = seen.time
        return track

    def _was_away(self, person: int, track: Track) -> bool:
        """Two faces in one frame are two people."""
        return self._last_seen[person] < track.began

    def _ask_gallery(self, track: Track) -> None:
        seen = track.last
        if seen.time >= track.decided_at or seen.time < track.asked_at + _RECOGNITION_INTERVAL or not seen.is_clear:
            return
        track.asked_at, track.decided_at = seen.time, min(track.decided_at, seen.time + _PROBATION)
        if person := self._gallery.recognise(seen.look, lambda person: self._was_away(person, track)):
            self._gallery.merge(track.person, into=person)
            self._tracks = [other for other in self._tracks if other.person != person]
            track.person, track.decided_at, self._last_seen[person] = person, seen.time, seen.time

    def _show_to_gallery(self, track: Track, everyone: list[Seen]) -> None:
        seen, shown = track.last, track.shown
        if not seen.is_clear or (shown and (seen.time < shown.time + _VIEW_INTERVAL or seen.is_like(shown))):
            return
        if not any(other is not seen and overlap(other.face.box, seen.face.box) for other in everyone):
            self._gallery.show(track.person, seen.head, seen.look, seen.time)
            track.shown = seen
