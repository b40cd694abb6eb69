"""Following people through a video: when to search the whole frame, who is who, and smoothing their scores."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...faces.detection import Detector
from ...faces.geometry import Detection, distinct, overlap, whole_pixels
from ...faces.reading import judged

SEARCH_INTERVAL = 0.33  # seconds; someone who joins others is noticed within it
_STILL = 0.33  # mean change of a face's pixels, in their standard deviations: a shift of under 3% of its size
_MEMORY = 1.5  # seconds for which a person who is out of sight keeps their id
_REACH = 1.5  # face heights between where a person was expected and where they may be found


class FaceFollower:
    """Searches a whole frame only at intervals, when a face is lost, or while there is none.

    In between it looks where the faces were, unless their pixels have hardly changed since it last looked.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._faces: list[Detection] = []
        self._last_seen = np.zeros(0)
        self._searched_at = -math.inf

    def __call__(self, image: np.ndarray, time: float) -> list[Detection]:
        due = not 0 <= time - self._searched_at < SEARCH_INTERVAL or not self._faces
        if (
            not due
            and image.shape == self._last_seen.shape
            and all(self._is_still(face, image) for face in self._faces)
        ):
            return self._faces
        faces = [] if due else self._followed(image, self._faces)
        if due or len(faces) < len(self._faces):
            found = [judged(self._detector, image, face) for face in self._detector.search(image)]
            missed = [face for face in self._faces if not any(overlap(face.box, other.box) for other in found)]
            faces, self._searched_at = distinct(found + self._followed(image, missed)), time
        self._faces, self._last_seen = faces, image
        return faces

    def _followed(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        """A face that was in doubt is judged in full again."""
        doubted = [face.box for face in faces if face.unreadable]
        return [
            judged(self._detector, image, face, followed=not any(overlap(face.box, box) for box in doubted))
            for face in self._detector.follow(image, faces)
        ]

    def _is_still(self, face: Detection, image: np.ndarray) -> bool:
        x, y, width, height = whole_pixels(face.box, *image.shape[1::-1])
        before, after = (frame[y : y + height, x : x + width] for frame in (self._last_seen, image))
        contrast = float(cv2.meanStdDev(before)[1].sum())
        return cv2.norm(before, after, cv2.NORM_L1) < _STILL * contrast * width * height


@dataclass
class _Track:
    centre: complex
    height: float
    seen_at: float
    velocity: complex = 0j
    scores: np.ndarray | None = None
    scored_at: float = 0.0


class Tracker:
    """Gives each face the id of the person expected nearest to it. It goes by motion, not by looks."""

    def __init__(self, smoothing: float = 0.0) -> None:
        self._smoothing = smoothing
        self._tracks: dict[int, _Track] = {}
        self._people = 0

    def identify(self, faces: list[Detection], time: float) -> list[int]:
        self._tracks = {person: track for person, track in self._tracks.items() if time - track.seen_at <= _MEMORY}
        pairs = sorted(
            (_mismatch(track, face, time), index, person)
            for index, face in enumerate(faces)
            for person, track in self._tracks.items()
        )
        people: dict[int, int] = {}
        for mismatch, index, person in pairs:
            if mismatch < _REACH and index not in people and person not in people.values():
                people[index] = person
        for index, face in enumerate(faces):
            centre = complex(*face.centre)
            if index not in people:
                people[index] = self._people = self._people + 1
            track = self._tracks.setdefault(people[index], _Track(centre, face.box[3], time))
            if time > track.seen_at:
                track.velocity += 0.3 * ((centre - track.centre) / (time - track.seen_at) - track.velocity)
            track.centre, track.height, track.seen_at = centre, face.box[3], time
        return [people[index] for index in range(len(faces))]

    def smooth(self, person: int, scores: np.ndarray, time: float) -> np.ndarray:
        """Average exponentially, with `smoothing` seconds as the time constant."""
        track = self._tracks[person]
        if self._smoothing and track.scores is not None:
            scores = scores + (track.scores - scores) * math.exp(-abs(time - track.scored_at) / self._smoothing)
        track.scores, track.scored_at = scores, time
        return scores


def _mismatch(track: _Track, face: Detection, time: float) -> float:
    expected = track.centre + track.velocity * (time - track.seen_at)
    return abs(complex(*face.centre) - expected) / track.height + abs(math.log(face.box[3] / track.height))
