"""YuNet (Wu et al., 2023) through ONNX Runtime: a search at reduced size, then a close look at each candidate."""

import functools
import math
from pathlib import Path

import cv2
import numpy as np

from .crop import cut_square, shrink
from .geometry import Detection, distinct
from .runtime import open_session
from .yunet_file import with_free_input_size

_STRIDES = (8, 16, 32)
_COARSE_SIDE, _FINEST_SIDE = 320, 1280
_LARGEST_FACE = 400  # pixels; the network's boxes on larger faces are wrong
_CANDIDATE, _ACCEPTED = 0.4, 0.7  # scores
_CLOSE_LOOK = (96, 1.8)  # pixels, and face heights that they span
_FOLLOWING = (64, 1.6)
_FRAMING = 0.95  # FER2013's side, in box heights


class YuNet:
    name = "yunet"

    def __init__(self, file: Path, threads: int = 1) -> None:
        self.source = str(file)
        self._session = open_session(with_free_input_size(file), threads)

    def __call__(self, image: np.ndarray) -> list[Detection]:
        """Search at half size, which finds faces of about 20 pixels and up, and coarsely for very large faces."""
        fine = shrink(image, min(max(max(image.shape[:2]) / 2, _COARSE_SIDE), _FINEST_SIDE))
        levels = [fine, shrink(fine, _COARSE_SIDE)] if min(fine.shape[:2]) > _LARGEST_FACE else [fine]
        candidates = [
            face for level in levels for face in distinct(self._detect(level, image.shape[1] / level.shape[1]))
        ]
        looked_at = (self._look_closely(image, candidate, *_CLOSE_LOOK) or candidate for candidate in candidates)
        return distinct(face for face in looked_at if face.score >= _ACCEPTED)

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        """Find the last frame's faces again, looking only where they were."""
        return distinct(filter(None, (self._look_closely(image, face, *_FOLLOWING) for face in faces)))

    def _look_closely(self, image: np.ndarray, face: Detection, size: int, span: float) -> Detection | None:
        side, (x, y) = span * face.box[3], face.centre
        patch = cut_square(image, (x, y), side, 0, size)
        for found in self._detect(patch, side / size, (x - side / 2, y - side / 2), _ACCEPTED, limit=3):
            inside = 0 <= found.centre[0] < image.shape[1] and 0 <= found.centre[1] < image.shape[0]
            if inside and math.dist(found.centre, (x, y)) < 0.35 * face.box[3]:
                return found
        return None

    def _detect(
        self,
        image: np.ndarray,
        scale: float,
        origin: tuple[float, float] = (0, 0),
        threshold: float = _CANDIDATE,
        limit: int = 5000,
    ) -> list[Detection]:
        """Return the surest boxes, mapped to the full image."""
        height, width = (-(-extent // _STRIDES[-1]) * _STRIDES[-1] for extent in image.shape[:2])
        planes = np.zeros((1, 3, height, width), np.float32)
        planes[0, :, : image.shape[0], : image.shape[1]] = cv2.split(image)[::-1]  # it reads BGR
        rows = self._session.run(None, {"input": planes})[0][0]  # [cells, class + object + box + landmarks]
        scores = rows[:, 0] * rows[:, 1]
        chosen = np.flatnonzero(scores >= threshold**2)
        cells, detections = _cells(height, width), []
        for index in chosen[np.argsort(-scores[chosen])[:limit]].tolist():
            (column, row, stride), values = cells[index].tolist(), rows[index].tolist()
            unit = stride * scale
            x, y = origin[0] + (column + values[2]) * unit, origin[1] + (row + values[3]) * unit
            wide, high = math.exp(values[4]) * unit, math.exp(values[5]) * unit
            box = (x - wide / 2, y - high / 2, wide, high)
            detections.append(Detection(box, math.sqrt(values[0] * values[1]), _FRAMING * high, _roll(values[6:])))
        return detections


def _roll(landmarks: list[float]) -> float:
    """Join the line across eyes and mouth corners with the one from eyes to mouth, which holds in profile too."""
    right_eye, left_eye, _, right_lip, left_lip = map(complex, landmarks[::2], landmarks[1::2])
    across = left_eye - right_eye + left_lip - right_lip - 1j * (right_lip + left_lip - right_eye - left_eye)
    return math.atan2(across.imag, across.real)


@functools.lru_cache(maxsize=16)
def _cells(height: int, width: int) -> np.ndarray:
    """Return the column, row and stride of each of the network's output rows."""
    grids = (np.indices((height // stride, width // stride)).reshape(2, -1) for stride in _STRIDES)
    levels = zip(grids, _STRIDES, strict=True)
    return np.concatenate([np.stack([*grid[::-1], np.full_like(grid[0], stride)], axis=1) for grid, stride in levels])
