"""Going on with a video from a stopped run's rows. People's looks are not stored, so they are cut out again."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ...faces.geometry import Detection
from ..results import Face, Result
from .appearance import cut_head
from .following import Sighting
from .frames import Frame, Gap, Video
from .gallery import MOST_PEOPLE, MOST_VIEWS
from .scene import THOROUGH_INTERVAL
from .span import SLACK, Span
from .stream import VideoAnalysis, in_true_shape
from .tracks import CLEAR


@dataclass
class _Sample:
    """A few of one person's rows, evenly spread, and the last."""

    kept: list[tuple[float, Face]] = field(default_factory=list)
    last: list[tuple[float, Face]] = field(default_factory=list)
    interval: float = 0.5

    def add(self, time: float, face: Face) -> None:
        self.last = [(time, face)]
        if not self.kept or time >= self.kept[-1][0] + self.interval:
            self.kept.append((time, face))
        if len(self.kept) >= MOST_VIEWS:
            self.kept, self.interval = self.kept[::2], 2 * self.interval


class Done:
    """What has to be remembered of one video's rows."""

    def __init__(self) -> None:
        self.last: Result | None = None
        self.highest_id = 0
        self._samples: dict[int, _Sample] = {}  # whoever was seen longest ago comes first

    def add(self, result: Result) -> None:
        if result.frame is None or result.time is None:
            return
        self.last = result
        for face in result.faces:
            self.highest_id = max(self.highest_id, face.track or 0)
            if face.track and face.unreadable in CLEAR:
                self._samples[face.track] = self._samples.pop(face.track, _Sample())
                self._samples[face.track].add(result.time, face)

    def faces_by_time(self) -> list[tuple[float, list[Face]]]:
        by_time = defaultdict(list)
        for sample in list(self._samples.values())[-MOST_PEOPLE:]:
            for time, face in dict(sample.kept + sample.last).items():
                by_time[time].append(face)
        return sorted(by_time.items(), key=lambda entry: entry[0])


def frames_after(
    done: Done, analysis: VideoAnalysis, path: str, span: Span, threads: int, buffers: int
) -> Iterator[Frame | Gap]:
    """Bring the analysis to where the stopped run was, and then yield the frames after its last row."""
    assert done.last is not None and done.last.time is not None and done.last.frame is not None
    until = done.last.time
    analysis.people.reserve_ids(done.highest_id)
    with Video(path, threads, buffers) as video:
        for time, faces in done.faces_by_time():
            if time < until and (frame := video.frame_at(time)):
                _recall(analysis, frame, faces, in_sight=False)
    with Video(path, threads, buffers) as video:
        # From the thorough search before the last, so that faces are followed as they were.
        frames = video.frames(span, since=math.floor(until / THOROUGH_INTERVAL - 1) * THOROUGH_INTERVAL)
        offset = 0
        for each in frames:
            if each.time > until + SLACK / 20:
                rest = chain([each], frames)
                yield from (f._replace(number=f.number + offset) if isinstance(f, Frame) else f for f in rest)
            elif isinstance(each, Frame):
                analysis.sightings(in_true_shape(each)[0], each.time)
                if each.time > until - SLACK / 20:
                    offset = done.last.frame - each.number
                    _recall(analysis, each, done.last.faces, in_sight=True)


def _recall(analysis: VideoAnalysis, frame: Frame, faces: list[Face], in_sight: bool) -> None:
    photo, stretch = in_true_shape(frame)
    for face in faces:
        x, y, width, height = face.box
        found = Detection((x, y, width, max(height, 1)), 1, height, unreadable=face.unreadable).widened(stretch)  # type: ignore[arg-type]
        sighting = Sighting(found, cut_head(photo.pixels, found))
        if analysis.scorer.detector is None:
            [sighting] = analysis.sightings(photo, frame.time)
        track = analysis.people.recall(face.track or 0, sighting, frame.time, len(photo.pixels), in_sight)
        if face.scores:
            track.smoothed = np.array(list(face.scores.values())), frame.time
