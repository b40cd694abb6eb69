"""Getting from a data set's picture to its face, with the crop that inference uses."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from ..errors import MimicError
from ..images import ImageLike, decode, decode_square, read_photo
from .framing import needed_cropping_in_edition_1, needs_cropping
from .listing import Listing, Sample
from .reading import Edition

if TYPE_CHECKING:
    from ..faces.detection import Detector

CropMode = Literal["auto", "detect", "none"]
NO_FACE = "no face was found"
_WHOLE_PICTURE = 0.8  # of its area; a box that large only says that the picture is a crop


@functools.cache
def _detector(source: str | None) -> "Detector":
    from ..faces.detection import load_detector  # OpenCV is slow to import, and most data sets need none

    return load_detector(source, threads=1)


def best_detector(asked: str | None) -> "Detector":
    from ..faces.detection import available_detector

    return _detector(available_detector(asked))


@dataclass(frozen=True)
class Cropper:
    """Cuts out the box that the data set gives or, with a detector, the largest face."""

    detects: bool = False
    reason: str = ""
    detector_source: str | None = None  # of the one that crops, or that decided against it
    detector_name: str | None = None
    edition: Edition = 2

    @classmethod
    def choose(cls, listing: Listing, mode: CropMode, asked: str | None, edition: Edition) -> Self:
        if mode == "none" or (mode == "auto" and listing.cropped):
            return cls(reason="as asked" if mode == "none" else "the data set is known to be framed", edition=edition)
        detector = best_detector(asked)
        detects, reason = True, "as asked" if mode == "detect" else "the data set is known to hold whole photos"
        if mode == "auto" and listing.cropped is None:
            detects, reason = (needed_cropping_in_edition_1 if edition == 1 else needs_cropping)(listing, detector)
        return cls(detects, reason, detector.source, detector.name, edition)

    def described(self) -> dict[str, str | None]:
        crop = self.detector_name if self.detects else "none"
        return {"crop": crop, "crop_reason": self.reason, "detector": self.detector_name}

    def __call__(self, source: ImageLike, sample: Sample, side: int) -> np.ndarray:
        if self.detects and (sample.box is None or sample.box_in_shares):
            return self._detected_face(source, sample, side)
        if sample.box is None or (sample.box_in_shares and sample.box[2] * sample.box[3] > _WHOLE_PICTURE):
            return decode_square(source, side)
        image = decode(source)
        left, top, width, height = map(round, _in_pixels(sample, image))
        image = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if not image.size:
            raise MimicError("the face box lies outside the image")
        return image

    def _detected_face(self, source: ImageLike, sample: Sample, side: int) -> np.ndarray:
        """A data set vouches for its faces, so an unreadable one is cut out too. A given box tells which is meant."""
        from ..faces.crop import crop_face
        from ..faces.finding import find_faces
        from ..faces.geometry import Detection, overlap

        detector = _detector(self.detector_source)
        image = decode(source) if self.edition == 1 else read_photo(source).pixels
        faces = detector(image) if self.edition == 1 else find_faces(detector, image)
        if sample.box is not None:
            box = _in_pixels(sample, image)
            faces = [face for face in faces if overlap(face.box, box) > 0.5] or [Detection(box, 1, max(box[2:]))]
        if not faces:
            raise MimicError(NO_FACE)
        return crop_face(image, max(faces, key=lambda face: face.side), side)


def _in_pixels(sample: Sample, image: np.ndarray) -> tuple[float, float, float, float]:
    assert sample.box is not None
    (x, y, width, height), (down, across) = sample.box, image.shape[:2] if sample.box_in_shares else (1, 1)
    return x * across, y * down, width * across, height * down
