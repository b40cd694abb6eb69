"""`Analyzer`: find the faces in photos and video, and score each one's expression."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from ..errors import MimicError
from ..faces.crop import crop_face
from ..faces.detection import load_detector
from ..faces.geometry import Detection, whole_pixels
from ..images import ImageLike, decode
from .classifier import Classifier
from .inputs import Input, expand
from .results import Face, Result
from .video.tracking import FaceFollower, Tracker

__all__ = ["Analyzer", "Face", "Result"]

Source = str | os.PathLike[str]
_MOST_READERS = 8
_HELD_PIXELS = 20_000_000  # of pictures that wait for a batch to fill


@dataclass
class _Located:
    """A picture whose faces are cut out but not yet scored."""

    result: Result
    image: np.ndarray | None = None
    detections: list[Detection] = field(default_factory=list)
    boxes: list[list[int]] = field(default_factory=list)
    crops: list[np.ndarray] = field(default_factory=list)


class Analyzer:
    """`model` is `nano`, a folder or a Hub id. `cropped=True` takes each whole picture for one face."""

    def __init__(
        self,
        model: str | Path = "nano",
        detector: str | Path | None = None,
        cropped: bool = False,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.classifier = Classifier(model, device, threads)
        self.detector = None if cropped else load_detector(detector)
        self._readers = threads or min(os.cpu_count() or 1, _MOST_READERS)

    @property
    def classes(self) -> list[str]:
        return self.classifier.classes

    def __call__(self, image: ImageLike) -> list[Face]:
        """Return the faces of one image, from left to right. An unreadable image raises `MimicError`."""
        try:
            pixels = decode(image)
        except MimicError as error:
            raise (
                MimicError(f"{os.fspath(image)}: {error}") if isinstance(image, str | os.PathLike) else error
            ) from None
        return self._score([self._locate(Result(""), pixels)])[0].result.faces

    def run(self, inputs: Source | Iterable[Source], smoothing: float = 0.0) -> Iterator[Result]:
        """Yield a result for each image and video frame, in order. A bad file gives an error result, and no more."""
        sources = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        return (result for result, _ in self.with_pictures(expand(sources), smoothing))

    def with_pictures(self, inputs: list[Input], smoothing: float = 0.0) -> Iterator[tuple[Result, np.ndarray | None]]:
        """As `run`, with the picture that each result is about."""
        if not smoothing >= 0:
            raise MimicError(f"smoothing must be 0 or more seconds, not {smoothing}")
        for kind, group in groupby(inputs, key=lambda item: item.kind):
            if kind in ("image", "error"):
                yield from self._in_batches(self._read_images(list(group)))
            else:
                for item in group:
                    yield from self._in_batches(self._read_frames(item), Tracker(smoothing), live=kind == "camera")

    def _locate(self, result: Result, image: np.ndarray, detections: list[Detection] | None = None) -> _Located:
        height, width = image.shape[:2]
        if self.detector is None:
            return _Located(
                result, image, [Detection((0, 0, width, height), 1, height)], [[0, 0, width, height]], [image]
            )
        result.detector = self.detector.name
        detections = self.detector(image) if detections is None else detections
        boxes = [whole_pixels(face.box, width, height) for face in detections]
        return _Located(
            result,
            image,
            detections,
            boxes,
            [crop_face(image, face, self.classifier.backend.size) for face in detections],
        )

    def _failed(self, source: str, error: object) -> _Located:
        return _Located(
            Result(source, status="error", error=str(error), detector=self.detector.name if self.detector else None)
        )

    def _read_image(self, item: Input) -> _Located:
        try:
            return (
                self._failed(item.source, item.error)
                if item.error
                else self._locate(Result(item.source), decode(item.source))
            )
        except MimicError as error:
            return self._failed(item.source, error)

    def _read_images(self, items: list[Input]) -> Iterator[_Located]:
        # Decoding and detection release the GIL. Face crops are too quick to read for threads to pay.
        if self._readers == 1 or len(items) == 1 or self.detector is None:
            yield from map(self._read_image, items)
            return
        with ThreadPoolExecutor(self._readers) as pool:
            reading: deque[Future[_Located]] = deque()
            for item in items:
                reading.append(pool.submit(self._read_image, item))
                if len(reading) > self._readers:
                    yield reading.popleft().result()
            yield from (future.result() for future in reading)

    def _read_frames(self, item: Input) -> Iterator[_Located]:
        from .video.frames import read_camera, read_video  # PyAV is slow to import

        frames = (
            read_video(item.source) if item.kind == "video" else read_camera(int(item.source.partition(":")[2] or 0))
        )
        follow = FaceFollower(self.detector) if self.detector else None
        try:
            for index, (image, time) in enumerate(frames):
                yield self._locate(
                    Result(item.source, index, round(time, 6)), image, follow(image, time) if follow else None
                )
        except MimicError as error:
            yield self._failed(item.source, error)

    def _in_batches(
        self, pictures: Iterator[_Located], tracker: Tracker | None = None, live: bool = False
    ) -> Iterator[tuple[Result, np.ndarray | None]]:
        batch: list[_Located] = []
        held = 0
        for picture in pictures:
            batch.append(picture)
            held += 0 if picture.image is None else picture.image.size // 3
            if live or len(batch) == self.classifier.backend.batch_size or held > _HELD_PIXELS:
                yield from ((scored.result, scored.image) for scored in self._score(batch, tracker))
                batch, held = [], 0
        yield from ((scored.result, scored.image) for scored in self._score(batch, tracker))

    def _score(self, batch: list[_Located], tracker: Tracker | None = None) -> list[_Located]:
        rows = iter(self.classifier([crop for picture in batch for crop in picture.crops]))
        for picture in batch:
            result, time = picture.result, picture.result.time or 0.0
            people = tracker.identify(picture.detections, time) if tracker else []
            for index, box in enumerate(picture.boxes):
                person, scores = (
                    (people[index], tracker.smooth(people[index], next(rows), time)) if tracker else (None, next(rows))
                )
                named = dict(zip(self.classes, scores.tolist(), strict=True))
                result.faces.append(Face(box, person, self.classes[scores.argmax()], named))
                result.status = "ok"
        return batch
