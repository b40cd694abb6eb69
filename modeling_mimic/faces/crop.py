"""The one face crop, for data preparation and inference."""

import math

import cv2
import numpy as np

from .geometry import Detection


def crop_face(image: np.ndarray, face: Detection, size: int) -> np.ndarray:
    """Return the face framed as in FER2013, with level eyes, as [size, size, 3]."""
    return cut_square(image, face.centre, face.side, face.roll, size)


def cut_square(
    image: np.ndarray,
    centre: tuple[float, float],
    side: float,
    roll: float,
    size: int,
    border: int = cv2.BORDER_REPLICATE,
    most_oversampling: int = 4,
) -> np.ndarray:
    """By default, edge pixels repeat beyond the image. Large squares are sampled finely, against aliasing."""
    samples = size * min(max(round(side / size + 0.25), 1), most_oversampling)
    cos, sin, middle = math.cos(roll) * side / samples, math.sin(roll) * side / samples, (samples - 1) / 2
    x, y = centre[0] - 0.5 - middle * (cos - sin), centre[1] - 0.5 - middle * (sin + cos)
    # OpenCV warps no image wider than 32,767 pixels, so it gets the surroundings only.
    left, top = (min(max(int(at - side), 0), extent - 1) for at, extent in zip(centre, image.shape[1::-1], strict=True))
    around = image[top : top + int(2 * side) + 2, left : left + int(2 * side) + 2]
    to_source = np.array([[cos, -sin, x - left], [sin, cos, y - top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(around, to_source, (samples, samples), flags=flags, borderMode=border)
    return square if samples == size else cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)


def shrink(image: np.ndarray, longest: float) -> np.ndarray:
    """Reduce to a longest side quickly: by halving, then by one linear step of less than a half."""
    scale = longest / max(image.shape[:2])
    if scale >= 1:
        return image
    target = tuple(max(round(extent * scale), 1) for extent in image.shape[1::-1])
    while image.shape[1] > 2 * target[0] and image.shape[0] > 2 * target[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, target, interpolation=cv2.INTER_LINEAR)
