"""`Analyzer`: find the faces in photos and video, and score each one's expression."""

import functools
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, Literal

from ..errors import MimicError
from ..faces.detection import load_detector
from ..faces.finding import find_faces
from ..faces.given import checked_boxes, framed
from ..images import ImageLike, Photo, read_photo, whole_photo
from .classifier import Classifier
from .inputs import Input, expand, is_several, still_images
from .results import Face, Result
from .scoring import Picture, Scorer
from .video.span import Span
from .workers import ahead, default_workers, in_order

__all__ = ["Analyzer", "Face", "Result"]

_BURSTS_AHEAD = 4


class Analyzer:
    """Finds faces and scores their expressions.

    Args:
        model: `nano`, a model's folder or a Hub id.
        detector: a YuNet file or `cascade`; by default MIMIC_FER_DETECTOR, else YuNet from the Hub.
        cropped: take each whole picture for one face.
        device: `cpu` or `cuda`; by default a GPU where one helps.
        threads: by default, all cores.
        channels: the order of the colours in arrays; `bgr` reads OpenCV's. Files and PIL images need none.
    """

    def __init__(
        self,
        model: str | Path = "nano",
        detector: str | Path | None = None,
        cropped: bool = False,
        device: str | None = None,
        threads: int | None = None,
        channels: Literal["rgb", "bgr"] = "rgb",
    ) -> None:
        if channels not in ("rgb", "bgr"):
            raise MimicError(f"channels must be rgb or bgr, not {channels!r}")
        if threads is not None and threads < 0:
            raise MimicError(f"threads must be 1 or more, not {threads}")
        self.classifier = Classifier(model, device, threads)
        self.detector = None if cropped else load_detector(detector)
        self._scorer = Scorer(self.classifier, self.detector, str(model))
        self._threads, self._bgr = threads or default_workers(), channels == "bgr"
        self._arguments = (model, self.detector and self.detector.source, cropped, device, threads, channels)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, self._arguments

    @property
    def classes(self) -> list[str]:
        """The model's classes, in the order of each face's scores."""
        return self.classifier.classes

    def __call__(self, image: ImageLike, boxes: Sequence[Sequence[float]] | None = None) -> list[Face]:
        """Return the faces of one image, from left to right. An image that cannot be decoded raises `MimicError`.

        With `boxes`, each [x, y, width, height] in pixels, return one scored face for each, in their order.
        """
        photo = self._read(image)
        # A bare result, since a full one would hash the weights for a digest that is not returned.
        picture = self._locate(Result(""), photo) if boxes is None else self._in_boxes(photo, boxes)
        return self._scorer.scored(picture).faces

    def result(self, image: ImageLike | Photo, source: str = "<image 0>") -> Result:
        """As calling the analyzer, with all that a row of `predict --json` holds. `source` names the image there."""
        return self._scorer.scored(self._locate(self._scorer.result(source), self._read(image)))

    def batch(self, images: Iterable[ImageLike]) -> list[list[Face]]:
        """Return each image's faces, using all threads. One that cannot be decoded raises `MimicError`."""
        if not is_several(images):
            raise MimicError("batch takes a list of images; for one image, call the analyzer")
        found = []
        for result, _ in self._photos(still_images(images, self._bgr)):
            if result.error:
                raise MimicError(f"{result.source}: {result.error}")
            found.append(result.faces)
        return found

    def stream(self, smoothing: float = 0.0) -> Callable[[ImageLike, float], Result]:
        """Return `step(frame, time)`, which analyses the next frame of one video and gives its faces their ids.

        `time` is in seconds and must not fall. `smoothing` is the time constant of each person's scores, in seconds.
        """
        from .video.stream import Frame, VideoAnalysis

        analysis = VideoAnalysis(self._scorer, "<stream>", _checked(smoothing))
        number, latest = -1, -math.inf

        def step(frame: ImageLike, time: float) -> Result:
            nonlocal number, latest
            if not isinstance(time, Real) or not math.isfinite(time):
                raise MimicError(f"time must be a number of seconds, not {time!r}")
            if time < latest:
                raise MimicError(f"time fell from {latest} to {time} s; begin a new stream for another video")
            photo = self._read(frame)
            number, latest = number + 1, float(time)
            return analysis.step(Frame(number, latest, photo.pixels), photo)

        return step

    def run(
        self,
        inputs: ImageLike | Iterable[ImageLike],
        smoothing: float = 0.0,
        start: float = 0.0,
        end: float | None = None,
        fps: float | None = None,
    ) -> Iterator[Result]:
        """Yield a result for each image and video frame, in order. A bad file gives an error result, and no more.

        Of each video, the frames from `start` up to `end` seconds are taken, and at most `fps` of each second.
        """
        sources: Any = inputs if is_several(inputs) else [inputs]
        pictures = self.with_pictures(expand(sources, self._bgr), smoothing, Span(start, end, fps))
        return (result for result, _ in pictures)

    def with_pictures(
        self, inputs: Iterable[Input], smoothing: float = 0.0, span: Span | None = None
    ) -> Generator[tuple[Result, Photo | None], None, None]:
        """As `run`, with the picture that each result is about, unless that is a frame of a file."""
        _checked(smoothing)
        for kind, group in groupby(inputs, key=lambda item: item.kind):
            if kind in ("image", "error"):
                yield from self._photos(group)
                continue
            for item in group:
                yield from (self._video if kind == "video" else self._camera)(item, smoothing, span or Span())

    def _read(self, image: ImageLike | Photo) -> Photo:
        try:
            return read_photo(image, self._bgr)
        except MimicError as error:
            if isinstance(image, str | os.PathLike):
                raise MimicError(f"{os.fspath(image)}: {error}") from None
            raise

    def _locate(self, result: Result, photo: Photo) -> Picture:
        if self.detector is None:
            return self._scorer.whole(result, photo)
        return self._scorer.cut_out(result, photo, find_faces(self.detector, photo.pixels))

    def _in_boxes(self, photo: Photo, boxes: Sequence[Sequence[float]]) -> Picture:
        given = checked_boxes(boxes, *photo.size)
        reduced: Any = [tuple(value / photo.reduction for value in box) for box in given]
        picture = self._scorer.cut_out(Result(""), photo, framed(self.detector, photo.pixels, reduced))
        for face, box in zip(picture.result.faces, given, strict=True):
            face.box, face.confidence = [round(value) for value in box], face.confidence or None
        return picture

    def _found_in(self, item: Input) -> Picture:
        if item.error:
            return self._scorer.failed(item.source, item.error)
        try:
            photo = item.photo or read_photo(item.source)
        except MimicError as error:
            return self._scorer.failed(item.source, error)
        return self._locate(self._scorer.result(item.source), photo)

    def _photos(self, items: Iterable[Input]) -> Iterator[tuple[Result, Photo | None]]:
        # Face crops are too quick to read for threads to pay.
        readers = self._threads if self._threads > 1 and self.detector else 0
        for batch in self._scorer.batches(in_order(self._found_in, items, readers, 2 * readers)):
            yield from ((self._scorer.labelled(picture), picture.photo) for picture in self._scorer.classify(batch))

    def _video(self, item: Input, smoothing: float, span: Span) -> Iterator[tuple[Result, None]]:
        from .video.frames import read_video, share_of_burst  # PyAV is slow to import
        from .video.resuming import frames_after
        from .video.stream import VideoAnalysis

        analysis = VideoAnalysis(self._scorer, item.source, smoothing)
        count = _BURSTS_AHEAD if self._threads > 1 else 0
        reading = item.source, span, self._threads, count + 2
        frames = frames_after(item.done, analysis, *reading) if item.done else read_video(*reading)
        with closing(ahead(frames, count, share_of_burst)) as fetched:
            yield from ((result, None) for result in analysis.run(fetched, self._threads))

    def _camera(self, item: Input, smoothing: float, span: Span) -> Iterator[tuple[Result, Photo | None]]:
        from .video.camera import read_camera
        from .video.stream import VideoAnalysis

        analysis = VideoAnalysis(self._scorer, item.source, smoothing)
        try:
            for frame in read_camera(int(item.source.partition(":")[2] or 0), span):
                yield analysis.step(frame), whole_photo(frame.pixels)
        except MimicError as error:
            yield self._scorer.failed(item.source, error).result, None


def _checked(smoothing: float) -> float:
    if not smoothing >= 0:
        raise MimicError(f"smoothing must be 0 or more seconds, not {smoothing}")
    return smoothing


@functools.lru_cache(maxsize=1)
def _unpickled(*arguments: Any) -> Analyzer:
    """A pool sends the analyzer with every task, and its worker need load the model only once."""
    return Analyzer(*arguments)
