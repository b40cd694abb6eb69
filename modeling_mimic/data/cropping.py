"""Getting from a data set's picture to its face, with the crop that inference uses."""

import functools
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from ..errors import MimicError
from ..images import ImageLike, decode, read_photo
from .listing import Listing

if TYPE_CHECKING:
    from ..faces.detection import Detector

CropMode = Literal["auto", "detect", "none"]
# A run is known by its pixels, so a change to the crop is a new edition. The first searched each photo as it lay.
CropEdition = Literal[1, 2]
_PROBES = 16
_LARGEST_THUMBNAIL = 128  # pixels; nothing this small is taken for an uncropped photo


@functools.cache
def _detector(name: str | None) -> "Detector":
    from ..faces.detection import load_detector  # OpenCV is slow to import, and most data sets need none

    return load_detector(name, threads=1)


@dataclass(frozen=True)
class Cropper:
    """Cuts out the box that the data set gives or, with a detector, the largest face."""

    detector: str | None = None
    description: str = "none"
    edition: CropEdition = 2

    @classmethod
    def choose(cls, listing: Listing, mode: CropMode, detector: str | None, edition: CropEdition) -> Self:
        if mode == "auto" and listing.cropped is None:
            detects = _mostly_uncropped(listing, detector)
        else:
            detects = mode == "detect" or (mode == "auto" and not listing.cropped)
        return cls(_detector(detector).source, _detector(detector).name, edition) if detects else cls()

    @property
    def detects(self) -> bool:
        return self.detector is not None

    def __call__(self, source: ImageLike, box: tuple[float, float, float, float] | None, side: int) -> np.ndarray:
        if box is None:
            return self._largest_face(source, side) if self.detects else decode(source)
        left, top, width, height = map(round, box)
        image = decode(source)[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if not image.size:
            raise MimicError("the face box lies outside the image")
        return image

    def _largest_face(self, source: ImageLike, side: int) -> np.ndarray:
        """A data set vouches for its faces, so an unreadable one is cut out too."""
        from ..faces.crop import crop_face
        from ..faces.finding import find_faces

        detector = _detector(self.detector)
        image = decode(source) if self.edition == 1 else read_photo(source).pixels
        faces = detector(image) if self.edition == 1 else find_faces(detector, image)
        if not faces:
            raise MimicError(f"{self.description} found no face (`crop` set to none keeps whole images)")
        return crop_face(image, max(faces, key=lambda face: face.side), side)


def _mostly_uncropped(listing: Listing, detector: str | None) -> bool:
    """Tell whether most probed images show a face that fills less than half of the picture's height or width."""
    samples = listing.samples
    spread = samples[:: max(len(samples) // _PROBES, 1)] if isinstance(samples, list) else samples
    verdicts = []
    for sample in islice(spread, _PROBES):
        try:
            image = decode(sample.image)
        except MimicError:
            continue
        longest = max(image.shape[:2])
        heights = [face.box[3] for face in _detector(detector)(image)] if longest > _LARGEST_THUMBNAIL else []
        verdicts.append(bool(heights) and max(heights) < longest / 2)
    return 2 * sum(verdicts) > len(verdicts)
