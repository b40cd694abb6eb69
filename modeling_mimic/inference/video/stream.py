"""One video's frames, analysed in turn: for files, cameras and a caller's own loop alike."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2

from ...errors import MimicError
from ...faces.geometry import Detection
from ...images import Photo, resize, whole_photo
from ..results import Result
from ..scoring import Picture, Scorer
from ..workers import in_order
from .appearance import SIDE
from .following import FaceFollower, Sighting
from .frames import Frame, Gap
from .people import People
from .tracks import Track

_SQUARE_ENOUGH = 1.1  # faces differ by more, and so do those that the models trained on


@dataclass
class _Moment(Picture):
    tracks: list[Track] = field(default_factory=list)  # of the result's faces
    undecided_since: float = math.inf


class VideoAnalysis:
    def __init__(self, scorer: Scorer, source: str, smoothing: float) -> None:
        self.scorer, self.people = scorer, People()
        self._source, self._smoothing = source, smoothing
        self._follow = FaceFollower(scorer.detector) if scorer.detector else None

    def step(self, frame: Frame, photo: Photo | None = None) -> Result:
        """Analyse a frame at once. `photo` tells the full size of one that was decoded smaller."""
        moment = self._found(frame, photo)
        self.scorer.classify([moment])
        return self._finished(moment)

    def run(self, frames: Iterable[Frame | Gap], threads: int) -> Iterator[Result]:
        """As `step`, in batches. Rows wait while it is unsettled who a newcomer is, and then get the settled id."""
        waiting: deque[_Moment] = deque()
        batches = self.scorer.batches(self._moments(frames))
        for batch in in_order(self.scorer.classify, batches, threads - 1, threads):
            for moment in batch:
                assert isinstance(moment, _Moment)
                waiting.append(moment)
                while waiting and (waiting[0].result.time or 0) < moment.undecided_since:
                    yield self._finished(waiting.popleft())
        yield from map(self._finished, waiting)

    def sightings(self, photo: Photo, time: float) -> list[Sighting]:
        if self._follow:
            return self._follow(photo.pixels, time)
        height, width = photo.pixels.shape[:2]
        return [Sighting(Detection((0, 0, width, height), 1, height), resize(photo.pixels, SIDE, SIDE))]

    def _moments(self, frames: Iterable[Frame | Gap]) -> Iterator[_Moment]:
        try:
            for frame in frames:
                if isinstance(frame, Gap):
                    yield self._failed(frame.problem, frame.time)
                elif frame.wanted:
                    yield self._found(frame)
                else:
                    photo, _ = in_true_shape(frame)
                    self.people.identify(self.sightings(photo, frame.time), frame.time, len(photo.pixels))
        except MimicError as error:
            yield self._failed(str(error), None)

    def _failed(self, problem: str, time: float | None) -> _Moment:
        result = self.scorer.failed(self._source, problem, time).result
        return _Moment(result, undecided_since=self.people.undecided_since)

    def _found(self, frame: Frame, photo: Photo | None = None) -> _Moment:
        photo, stretch = (photo, 1.0) if photo else in_true_shape(frame)
        result = self.scorer.result(self._source, frame=frame.number, time=frame.time)
        sightings = self.sightings(photo, frame.time)
        if self._follow:
            picture = self.scorer.cut_out(result, photo, [sighting.face for sighting in sightings], stretch)
        else:
            picture = self.scorer.whole(result, photo._replace(pixels=photo.pixels.copy()))
        tracks = self.people.identify(sightings, frame.time, len(photo.pixels))
        return _Moment(result, None, picture.crops, [], tracks, self.people.undecided_since)

    def _finished(self, moment: _Moment) -> Result:
        faces, time = moment.result.faces, moment.result.time or 0.0
        for face, track in zip(faces, moment.tracks, strict=True):
            face.track = self.people.id_of(track)
        readable = (track for face, track in zip(faces, moment.tracks, strict=True) if not face.unreadable)
        moment.scores = [
            track.smooth(row, time, self._smoothing) for track, row in zip(readable, moment.scores, strict=True)
        ]
        return self.scorer.labelled(moment)


def in_true_shape(frame: Frame) -> tuple[Photo, float]:
    """Return the frame with square pixels, and by how much it was widened. Its `size` stays the stored one."""
    photo, shape = whole_photo(frame.pixels), float(frame.pixel_shape)
    if 1 / _SQUARE_ENOUGH <= shape <= _SQUARE_ENOUGH:
        return photo, 1.0
    width = max(round(photo.size[0] * shape), 1)
    return photo._replace(pixels=cv2.resize(frame.pixels, (width, photo.size[1]))), width / photo.size[0]
