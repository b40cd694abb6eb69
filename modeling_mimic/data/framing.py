"""Whether a data set's images are face crops already, judged by where the faces lie in some of them."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..errors import MimicError
from ..images import decode, read_photo, resize
from .listing import Listing, Sample

if TYPE_CHECKING:
    from ..faces.detection import Detector

_PROBES = 32
_SMALLEST_PROBE = 128  # pixels; a detector needs about as many
_TIGHT = {"yunet": 0.78, "cascade": 0.74}  # of the picture's longer side, that the crop of a face fills
_PHOTO = 0.55  # no crop is this loose
_ENOUGH = 0.25  # of the probes; a crop survives being cropped again far better than a photo survives going uncropped


def needs_cropping(listing: Listing, detector: "Detector") -> tuple[bool, str]:
    """Return whether most faces have room around them, or a good part are in whole photos, and the counts."""
    fills = []
    for sample in _spread(listing, _PROBES):
        try:
            image = read_photo(sample.image).pixels
        except MimicError:
            continue
        if (scale := _SMALLEST_PROBE / max(image.shape[:2])) > 1:
            image = resize(image, *(max(round(extent * scale), 1) for extent in image.shape[1::-1]))
        fills.append(_largest_side(detector, image) / max(image.shape[:2]))
    found, loose, photos = (
        sum(0 < fill < most for fill in fills) for most in (math.inf, _TIGHT[detector.name], _PHOTO)
    )
    telling = loose if 2 * loose > found else photos
    reason = f"of {len(fills)} probed images, {loose} have room around the face, and {len(fills) - found} show none"
    return telling >= max(_ENOUGH * len(fills), 1), reason


def _largest_side(detector: "Detector", image: np.ndarray) -> float:
    from ..faces.finding import find_faces  # OpenCV is slow to import, and most data sets need none

    return max((face.side for face in find_faces(detector, image) if face.unreadable != "unclear"), default=0)


def needed_cropping_in_edition_1(listing: Listing, detector: "Detector") -> tuple[bool, str]:
    verdicts = []
    for sample in _spread(listing, 16):
        try:
            image = decode(sample.image)
        except MimicError:
            continue
        longest = max(image.shape[:2])
        heights = [face.box[3] for face in detector(image)] if longest > 128 else []
        verdicts.append(bool(heights) and max(heights) < longest / 2)
    return 2 * sum(verdicts) > len(verdicts), "as release 0.1.0 decided"


def _spread(listing: Listing, count: int) -> Iterator[Sample]:
    samples = listing.samples
    return islice(samples[:: max(len(samples) // count, 1)] if isinstance(samples, list) else samples, count)
