"""From the faces found in pictures to scored results. Photos, videos and callers' frames all pass through here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..faces.crop import crop_face
from ..faces.detection import Detector
from ..faces.geometry import Detection
from ..images import Photo
from .classifier import Classifier
from .results import Face, Result

_HELD_PIXELS = 20_000_000  # of pictures that wait for a batch to fill
_HELD_PICTURES = 32


@dataclass
class Picture:
    """A picture on its way: its faces are in the result, and the readable ones are cut out to be scored."""

    result: Result
    photo: Photo | None = None
    crops: list[np.ndarray] = field(default_factory=list)
    scores: list[np.ndarray] = field(default_factory=list)  # of the crops


@dataclass(frozen=True)
class Scorer:
    classifier: Classifier
    detector: Detector | None  # None takes each whole picture for one face
    model: str

    def result(self, source: str, **known: Any) -> Result:
        detector = self.detector.name if self.detector else None
        return Result(source, detector=detector, model=self.model, model_digest=self.classifier.digest, **known)

    def failed(self, source: str, error: object, time: float | None = None) -> Picture:
        return Picture(self.result(source, time=time, status="error", error=str(error)))

    def cut_out(self, result: Result, photo: Photo, found: list[Detection], stretch: float = 1.0) -> Picture:
        """`stretch` is how much the pixels were widened; the result's boxes lie in the picture as it was before."""
        placed = (face.enlarged(photo.reduction) if photo.reduction > 1 else face for face in found)
        result.faces = [Face.at(face, *photo.size, stretch) for face in placed]
        size = self.classifier.backend.size
        return Picture(result, photo, [crop_face(photo.pixels, face, size) for face in found if not face.unreadable])

    def whole(self, result: Result, photo: Photo) -> Picture:
        result.faces = [Face([0, 0, *photo.size])]
        return Picture(result, photo, [photo.pixels])

    def batches(self, pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
        batch: list[Picture] = []
        crops = pixels = 0
        for picture in pictures:
            batch.append(picture)
            crops += len(picture.crops)
            pixels += sum(each.size for each in ([picture.photo.pixels] if picture.photo else picture.crops)) // 3
            if crops >= self.classifier.backend.batch_size or pixels > _HELD_PIXELS or len(batch) == _HELD_PICTURES:
                yield batch
                batch, crops, pixels = [], 0, 0
        if batch:
            yield batch

    def classify(self, batch: list[Picture]) -> list[Picture]:
        rows = iter(self.classifier([crop for picture in batch for crop in picture.crops]))
        for picture in batch:
            picture.scores, picture.crops = [next(rows) for _ in picture.crops], []
        return batch

    def labelled(self, picture: Picture) -> Result:
        result, classes = picture.result, self.classifier.classes
        for face, scores in zip((face for face in result.faces if not face.unreadable), picture.scores, strict=True):
            face.label, face.scores = classes[scores.argmax()], dict(zip(classes, scores.tolist(), strict=True))
        if result.faces:
            result.status = "ok"
        return result

    def scored(self, picture: Picture) -> Result:
        return self.labelled(self.classify([picture])[0])
