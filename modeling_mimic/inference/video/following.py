"""Finding the faces of each frame cheaply: by their own pixels where those match, else by the detector."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...faces.detection import Detector
from ...faces.geometry import Detection, covers_any, distinct, overlap
from ...faces.reading import judged
from .appearance import SIDE, SPAN, cut_head
from .scene import Scene, Search

_MARGIN, _RIM = 2, 5  # pixels around a head's patch, and those of it that lie outside the face
_MATCHES = 0.88  # correlation with the face as it was last detected
_RESTLESS = 0.05  # of the face's variance
_STILL = 0.04  # of a face's height
_SMALL = 1 / 30  # of the frame's long side: a face that a quick search may miss


class Sighting(NamedTuple):
    face: Detection
    head: np.ndarray


@dataclass
class _Followed:
    detected: Detection
    template: np.ndarray  # grey
    latest: Sighting
    window: np.ndarray  # around the face, when it was last matched
    restless: float  # the squared change of that window, from which it is matched again

    @classmethod
    def at(cls, image: np.ndarray, face: Detection) -> "_Followed":
        window = cut_head(image, face, _MARGIN)
        head = window[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        template = cv2.cvtColor(head[_RIM:-_RIM, _RIM:-_RIM], cv2.COLOR_RGB2GRAY)
        restless = _RESTLESS * window.size * cv2.meanStdDev(template)[1].item() ** 2
        return cls(face, template, Sighting(face, head), window, restless)

    def move(self, image: np.ndarray) -> bool:
        """Shift the face to where its pixels lie now. Fail if they have changed, or if it needs judging anew."""
        face = self.latest.face
        window = cut_head(image, face, _MARGIN)
        if cv2.norm(window, self.window, cv2.NORM_L2SQR) <= self.restless:
            return True
        self.window = window
        fit = cv2.matchTemplate(cv2.cvtColor(window, cv2.COLOR_RGB2GRAY), self.template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(fit)
        if best < _MATCHES or not (0 < column < len(fit) - 1 and 0 < row < len(fit) - 1):
            return False
        peak = complex(column + _peak(fit[row, column - 1 : column + 2]), row + _peak(fit[row - 1 : row + 2, column]))
        shift = peak - (_MARGIN + _RIM) * (1 + 1j)
        face = face.moved(shift * SPAN * face.box[3] / SIDE)
        is_still = abs(complex(*face.centre) - complex(*self.detected.centre)) < _STILL * face.box[3]
        if not is_still and (face.unreadable not in (None, "too_small") or _touches_edge(face, image)):
            return False
        middle = (len(window) - 1) / 2
        self.latest = Sighting(
            face, cv2.getRectSubPix(window, (SIDE, SIDE), (middle + shift.real, middle + shift.imag))
        )
        return True


class FaceFollower:
    """It keeps no frame, so a caller may fill the same array anew."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._followed: list[_Followed] = []
        self._scene, self._shape = Scene(), (0, 0)

    def __call__(self, image: np.ndarray, time: float) -> list[Sighting]:
        """Return the faces from left to right."""
        if image.shape[:2] != self._shape:
            self._followed, self._scene, self._shape = [], Scene(), (image.shape[0], image.shape[1])
        before = [followed.latest.face for followed in self._followed]
        search = self._scene.search_due(image, time, before)
        held = [] if search == "thorough" else [followed for followed in self._followed if followed.move(image)]
        if not search and len(held) == len(before):
            return sorted((followed.latest for followed in held), key=lambda sighting: sighting.face.box)
        known = [followed.latest.face for followed in held]
        loose = [face for face in before if not covers_any(face, known)]
        found = [] if search == "thorough" else self._found_again(image, loose, known)
        if search != "thorough" and len(found) + len(held) < len(before):
            search = _search_for([face for face in loose if not covers_any(face, found)], image)
        if search:
            self._scene.note(search, time)
            new = self._detector.search(image, known + found, quick=search == "quick")
            readable = [face for face in before if not face.unreadable]
            found += [judged(self._detector, image, face, followed=covers_any(face, readable)) for face in new]
        if search == "thorough":
            missed = [face for face in loose if not any(overlap(face.box, other.box) for other in found)]
            found += self._found_again(image, missed, known + found)
        kept = {id(face) for face in distinct(known + found)}
        followed = held + [_Followed.at(image, face) for face in found]
        self._followed = sorted((each for each in followed if id(each.latest.face) in kept), key=_place)
        return [each.latest for each in self._followed]

    def _found_again(self, image: np.ndarray, faces: list[Detection], known: list[Detection]) -> list[Detection]:
        """A face that was in doubt is judged in full again."""
        doubted = [face.box for face in faces if face.unreadable]
        return [
            judged(self._detector, image, face, followed=not any(overlap(face.box, box) for box in doubted))
            for face in self._detector.follow(image, faces)
            if not covers_any(face, known)
        ]


def _place(followed: _Followed) -> tuple[float, ...]:
    return followed.latest.face.box


def _search_for(lost: list[Detection], image: np.ndarray) -> Search:
    return "thorough" if any(face.box[3] < _SMALL * max(image.shape[:2]) for face in lost) else "quick"


def _peak(values: np.ndarray) -> float:
    """Return where the parabola through three values peaks, from the middle one."""
    left, middle, right = values.tolist()
    return (left - right) / (2 * min(left + right - 2 * middle, -1e-6))


def _touches_edge(face: Detection, image: np.ndarray) -> bool:
    x, y, width, height = face.box
    return min(x, y, image.shape[1] - x - width, image.shape[0] - y - height) < 0
