"""`Analyzer`: find the faces in photos and video, and score each one's expression."""

import functools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MimicError
from ..faces.crop import crop_face
from ..faces.detection import load_detector
from ..faces.finding import find_faces
from ..faces.geometry import Detection
from ..images import ImageLike, Photo, read_photo, whole_photo
from .classifier import Classifier, default_workers
from .inputs import Input, expand
from .results import Face, Result
from .video.tracking import FaceFollower, Tracker

__all__ = ["Analyzer", "Face", "Result"]

_HELD_PIXELS = 20_000_000  # of pictures that wait for a batch to fill


@dataclass
class _Picture:
    """A picture on its way: its faces are in the result, and the readable ones are cut out but not yet scored."""

    result: Result
    photo: Photo | None = None
    detections: list[Detection] = field(default_factory=list)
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
        self._readers = threads or default_workers()
        self._model = str(model)
        self._arguments = (model, self.detector and self.detector.source, cropped, device, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, self._arguments

    @property
    def classes(self) -> list[str]:
        return self.classifier.classes

    def __call__(self, image: ImageLike) -> list[Face]:
        """Return the faces of one image, from left to right. An image that cannot be decoded raises `MimicError`."""
        try:
            photo = read_photo(image)
        except MimicError as error:
            if isinstance(image, str | os.PathLike):
                raise MimicError(f"{os.fspath(image)}: {error}") from None
            raise
        return self._score([self._locate(Result(""), photo)])[0].result.faces

    def run(self, inputs: ImageLike | Iterable[ImageLike], smoothing: float = 0.0) -> Iterator[Result]:
        """Yield a result for each image and video frame, in order. A bad file gives an error result, and no more."""
        sources: Any = inputs if _is_several(inputs) else [inputs]
        return (result for result, _ in self.with_pictures(expand(sources), smoothing))

    def with_pictures(self, inputs: Iterable[Input], smoothing: float = 0.0) -> Iterator[tuple[Result, Photo | None]]:
        """As `run`, with the picture that each result is about."""
        if not smoothing >= 0:
            raise MimicError(f"smoothing must be 0 or more seconds, not {smoothing}")
        for kind, group in groupby(inputs, key=lambda item: item.kind):
            if kind in ("image", "error"):
                yield from self._in_batches(self._read_images(group))
            else:
                for item in group:
                    yield from self._in_batches(self._read_frames(item), Tracker(smoothing), live=kind == "camera")

    def _result(self, source: str, **known: Any) -> Result:
        detector = self.detector.name if self.detector else None
        return Result(source, detector=detector, model=self._model, model_digest=self.classifier.digest, **known)

    def _locate(self, result: Result, photo: Photo, detections: list[Detection] | None = None) -> _Picture:
        width, height = photo.size
        if self.detector is None:
            result.faces = [Face([0, 0, width, height])]
            return _Picture(result, photo, [Detection((0, 0, width, height), 1, height)], [photo.pixels])
        if detections is None:
            detections = find_faces(self.detector, photo.pixels)
        result.faces = [Face.at(face.enlarged(photo.reduction), width, height) for face in detections]
        size = self.classifier.backend.size
        crops = [crop_face(photo.pixels, face, size) for face in detections if not face.unreadable]
        return _Picture(result, photo, detections, crops)

    def _failed(self, source: str, error: object) -> _Picture:
        return _Picture(self._result(source, status="error", error=str(error)))

    def _read_image(self, item: Input) -> _Picture:
        if item.error:
            return self._failed(item.source, item.error)
        try:
            photo = item.photo or read_photo(item.source)
        except MimicError as error:
            return self._failed(item.source, error)
        return self._locate(self._result(item.source), photo)

    def _read_images(self, items: Iterable[Input]) -> Iterator[_Picture]:
        # Decoding and detection release the GIL. Face crops are too quick to read for threads to pay.
        if self._readers == 1 or self.detector is None:
            yield from map(self._read_image, items)
            return
        with ThreadPoolExecutor(self._readers) as pool:
            reading: deque[Future[_Picture]] = deque()
            for item in items:
                reading.append(pool.submit(self._read_image, item))
                if len(reading) > self._readers:
                    yield reading.popleft().result()
            yield from (future.result() for future in reading)

    def _read_frames(self, item: Input) -> Iterator[_Picture]:
        from .video.frames import read_camera, read_video  # PyAV is slow to import

        frames = (
            read_video(item.source) if item.kind == "video" else read_camera(int(item.source.partition(":")[2] or 0))
        )
        follow = FaceFollower(self.detector) if self.detector else None
        try:
            for index, (image, time) in enumerate(frames):
                result = self._result(item.source, frame=index, time=round(time, 6))
                yield self._locate(result, whole_photo(image), follow(image, time) if follow else None)
        except MimicError as error:
            yield self._failed(item.source, error)

    def _in_batches(
        self, pictures: Iterator[_Picture], tracker: Tracker | None = None, live: bool = False
    ) -> Iterator[tuple[Result, Photo | None]]:
        batch: list[_Picture] = []
        held = 0
        for picture in pictures:
            batch.append(picture)
            held += picture.photo.pixels.size // 3 if picture.photo else 0
            if live or len(batch) == self.classifier.backend.batch_size or held > _HELD_PIXELS:
                yield from ((scored.result, scored.photo) for scored in self._score(batch, tracker))
                batch, held = [], 0
        yield from ((scored.result, scored.photo) for scored in self._score(batch, tracker))

    def _score(self, batch: list[_Picture], tracker: Tracker | None = None) -> list[_Picture]:
        rows = iter(self.classifier([crop for picture in batch for crop in picture.crops]))
        for picture in batch:
            result, time = picture.result, picture.result.time or 0.0
            people = tracker.identify(picture.detections, time) if tracker else []
            for index, face in enumerate(result.faces):
                result.status, face.track = "ok", people[index] if people else None
                if not face.unreadable:
                    scores = tracker.smooth(people[index], next(rows), time) if tracker else next(rows)
                    face.label = self.classes[scores.argmax()]
                    face.scores = dict(zip(self.classes, scores.tolist(), strict=True))
        return batch


def _is_several(inputs: object) -> bool:
    if isinstance(inputs, np.ndarray):
        return inputs.ndim not in (2, 3)  # a stack of images, or an array of paths
    return isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) and not hasattr(inputs, "read")


@functools.lru_cache(maxsize=1)
def _unpickled(*arguments: Any) -> Analyzer:
    """A pool sends the analyzer with every task, and its worker need load the model only once."""
    return Analyzer(*arguments)
