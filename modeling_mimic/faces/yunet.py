"""YuNet (Wu et al., 2023) through ONNX Runtime: a search at reduced size, then a close look at each doubtful face."""

import cmath
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..onnx_runtime import open_session
from . import pose
from .crop import cut_square, shrink
from .geometry import Detection, covers_any, distinct
from .yunet_file import rewritten_graph

_STRIDES = (8, 16, 32)
_COARSE_SIDE, _FINEST_SIDE = 320, 1280
_LARGEST_FACE = 400  # pixels; the network's boxes on larger faces are wrong
# Scores. A close look flatters, so a face that only it vouches for needs more.
_CANDIDATE, _ACCEPTED, _CONFIRMED, _CERTAIN = 0.12, 0.6, 0.78, 0.85
# Pixels, the face heights that they span, and the score needed. A tighter look takes anything for a face.
_CLOSE_LOOK = (160, 1.6, _CONFIRMED)
_FOLLOWING = (64, 1.6, 0.7)
# Second opinions. A face on its side scores up to 0.92 in a search, and rarely 0.88 in a level look.
_BEYOND_DOUBT, _SURELY_UPRIGHT = 0.925, 0.88
# The mean of both scores. Animals and things are taken for frontal faces, and real ones score higher than profiles.
_CLEAR_IN_FRONT, _CLEAR_FROM_THE_SIDE, _FRONTAL = 0.8, 0.76, 0.6
_TURNED, _TURNED_MARGIN, _TILTED = 0.8, 0.02, 0.87
_GREY_LOOK = 96  # pixels; in fewer, the network often loses a grey face
_OTHER_ANGLES = (-1, 1, 2, 4, 6)  # eighths of a turn, clockwise
_SKIN_TINT = np.array([0.68, 0.8, 1], np.float32).reshape(3, 1, 1)  # BGR; the network is far less sure of grey faces
FRAMING = 0.92  # FER2013's side, in box heights


class YuNet:
    name = "yunet"

    def __init__(self, file: Path, threads: int = 1) -> None:
        self.source = str(file)
        self._session = open_session(rewritten_graph(file), threads)

    def __call__(self, image: np.ndarray) -> list[Detection]:
        """Search, and before saying that there is no face, search again at a larger size."""
        faces, longest = self.search(image), max(image.shape[:2])
        if faces or longest > _FINEST_SIDE:
            return faces
        return self._search(image, [image if longest > _COARSE_SIDE else cv2.resize(image, None, fx=2, fy=2)])

    def search(self, image: np.ndarray, known: Sequence[Detection] = (), quick: bool = False) -> list[Detection]:
        """Search at half size, which finds faces of about 20 pixels and up, and coarsely for very large faces."""
        side = min(max(image.shape[:2]) / 2, _FINEST_SIDE)
        fine = shrink(image, max(side / 2 if quick else side, _COARSE_SIDE))
        levels = [fine, shrink(fine, _COARSE_SIDE)] if min(fine.shape[:2]) > _LARGEST_FACE else [fine]
        return self._search(image, levels, known)

    def _search(self, image: np.ndarray, levels: list[np.ndarray], known: Sequence[Detection] = ()) -> list[Detection]:
        candidates = (
            face
            for level in levels
            for face in distinct(self._detect(level, image.shape[1] / level.shape[1]))
            if not covers_any(face, known)
        )
        looked_at = (
            face if face.score >= _CERTAIN else self._look_closely(image, face, *_CLOSE_LOOK) or face
            for face in candidates
        )
        return distinct(face for face in looked_at if face.score >= _ACCEPTED)

    def follow(self, image: np.ndarray, faces: list[Detection]) -> list[Detection]:
        """Find the last frame's faces again, looking only where they were."""
        return distinct(filter(None, (self._look_closely(image, face, *_FOLLOWING) for face in faces)))

    def second_opinion(self, image: np.ndarray, face: Detection, followed: bool) -> Detection:
        """Look again with the eyes level and, in doubt, at other angles: the network takes any face for upright."""
        if face.score >= (_CLEAR_IN_FRONT if followed else _BEYOND_DOUBT):
            return face
        level = self._look_at_an_angle(image, face, 0)
        if level.score < _TURNED <= face.score and _is_grey(image):
            level = self._look_at_an_angle(image, face, 0, _GREY_LOOK)
        if level.score < _SURELY_UPRIGHT:
            looks = {eighths: self._look_at_an_angle(image, face, eighths * math.pi / 4) for eighths in _OTHER_ANGLES}
            eighths = max(looks, key=lambda eighths: looks[eighths].score)
            better = looks[eighths].score > max(level.score, _TURNED) + _TURNED_MARGIN
            if better and eighths % 2 == 0:
                return replace(face, unreadable="not_upright", quarter_turns=eighths // 2)
            if better and looks[eighths].score >= _TILTED:
                return looks[eighths]
        needed = _CLEAR_IN_FRONT if pose.frontality(face.landmarks) > _FRONTAL else _CLEAR_FROM_THE_SIDE
        return face if (face.score + level.score) / 2 >= needed else replace(face, unreadable="unclear")

    def _look_at_an_angle(
        self, image: np.ndarray, face: Detection, angle: float, size: int = _FOLLOWING[0]
    ) -> Detection:
        """Return the face as found in a patch that is turned by its roll and `angle`; without a score if it is not."""
        height, roll = face.box[3], face.roll + angle
        side = _FOLLOWING[1] * height
        patch = cut_square(image, face.centre, side, roll, size, cv2.BORDER_CONSTANT)  # smeared edges confuse it
        for found in self._detect(patch, side / size, (-side / 2, -side / 2)):
            if math.hypot(*found.centre) < 0.35 * height and 0.6 < found.box[3] / height < 1.6:
                points = (complex(*found.centre), *found.landmarks)
                centre, *landmarks = (complex(*face.centre) + point * cmath.rect(1, roll) for point in points)
                box = (centre.real - found.box[2] / 2, centre.imag - found.box[3] / 2, *found.box[2:])
                return Detection(box, found.score, found.side, roll + found.roll, tuple(landmarks))
        return replace(face, score=0.0)

    def _look_closely(
        self, image: np.ndarray, face: Detection, size: int, span: float, threshold: float
    ) -> Detection | None:
        side, (x, y) = span * face.box[3], face.centre
        patch = cut_square(image, (x, y), side, 0, size)
        for found in self._detect(patch, side / size, (x - side / 2, y - side / 2), threshold):
            inside = 0 <= found.centre[0] < image.shape[1] and 0 <= found.centre[1] < image.shape[0]
            if inside and math.dist(found.centre, (x, y)) < 0.5 * face.box[3]:
                return found
        return None

    def _detect(
        self,
        image: np.ndarray,
        scale: float,
        origin: tuple[float, float] = (0, 0),
        threshold: float = _CANDIDATE,
    ) -> Iterator[Detection]:
        """Yield the boxes, surest first, mapped to the full image."""
        height, width = (-(-extent // _STRIDES[-1]) * _STRIDES[-1] for extent in image.shape[:2])
        planes = np.zeros((1, 3, height, width), np.float32)
        planes[0, :, : image.shape[0], : image.shape[1]] = cv2.split(image)[::-1]  # it reads BGR
        if _is_grey(image):
            planes *= _SKIN_TINT
        rows = self._session.run(None, {"input": planes})[0][0]  # [cells, class + object + box + landmarks]
        doubt = 1 + np.exp(-rows[:, :2].clip(min=-20))
        scores = (doubt[:, 0] * doubt[:, 1]) ** -0.5  # the geometric mean of two sigmoids
        chosen = np.flatnonzero(scores >= threshold)
        cells = _cells(height, width)
        for index in chosen[np.argsort(-scores[chosen])].tolist():
            (column, row, stride), values = cells[index].tolist(), rows[index].tolist()
            unit = stride * scale
            x, y = origin[0] + (column + values[2]) * unit, origin[1] + (row + values[3]) * unit
            wide, high = math.exp(values[4]) * unit, math.exp(values[5]) * unit
            box = (x - wide / 2, y - high / 2, wide, high)
            offsets = list(map(complex, values[6::2], values[7::2]))
            landmarks = tuple(complex(*origin) + (complex(column, row) + offset) * unit for offset in offsets)
            yield Detection(box, float(scores[index]), FRAMING * high, pose.roll(offsets), landmarks)


def _is_grey(image: np.ndarray) -> bool:
    probes = image[::16, ::16]
    return probes[..., 0].tobytes() == probes[..., 2].tobytes()


@functools.lru_cache(maxsize=16)
def _cells(height: int, width: int) -> np.ndarray:
    """Return the column, row and stride of each of the network's output rows."""
    grids = (np.indices((height // stride, width // stride)).reshape(2, -1) for stride in _STRIDES)
    levels = zip(grids, _STRIDES, strict=True)
    return np.concatenate([np.stack([*grid[::-1], np.full_like(grid[0], stride)], axis=1) for grid, stride in levels])
