"""Videos that the benchmarks and tests make from photos."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from modeling_mimic.inference.video.encoding import VideoWriter
from modeling_mimic.inference.video.frames import Frame, read_video


def pixels_of(video: str | Path) -> list[np.ndarray]:
    return [frame.pixels for frame in read_video(str(video)) if isinstance(frame, Frame)]


def film(path: Path, frames: Iterable[np.ndarray], rate: float = 25) -> Path:
    rest = iter(frames)
    first = next(rest)
    with closing(VideoWriter(path, first.shape[1], first.shape[0], rate)) as writer:
        writer.write(first, 0)
        for index, frame in enumerate(rest, 1):
            writer.write(frame, index / rate)
    return path


def on_grey(*placed: tuple[np.ndarray, float, float], size: tuple[int, int] = (480, 360)) -> np.ndarray:
    """Lay pictures on one plain background, each with its top left corner at x and y."""
    frame = np.full((size[1], size[0], 3), 128, np.uint8)
    for picture, x, y in placed:
        shift = np.array([[1, 0, x], [0, 1, y]], float)
        cv2.warpAffine(picture, shift, size, frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def cuts(portraits: Sequence[np.ndarray], frames_each: int) -> Iterator[np.ndarray]:
    """Show each portrait in the same place, swaying a little."""
    for portrait in portraits:
        for step in range(frames_each):
            yield on_grey((portrait, 110 + 3 * math.sin(step / 3), 50))


def panning(photo: np.ndarray, count: int, size: tuple[int, int] = (1920, 1080)) -> Iterator[np.ndarray]:
    """Let a camera wander over a photo, as a hand would at 30 frames a second."""
    scale = 1.1 * size[0] / photo.shape[1]
    large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for step in range(count):
        x, y = 0.05 * size[0] * (1 + 0.8 * math.sin(step / 23)), 0.185 * size[1] * (1 + 0.2 * math.sin(step / 14))
        yield on_grey((large, -x, -y), size=size)
