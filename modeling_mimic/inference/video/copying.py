"""Annotated copies of a video file and of a camera's frames. Each takes results in turn."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...images import Photo, whole_photo
from ..drawing import draw_faces
from ..results import Face, Result
from .encoding import Colours, VideoWriter
from .frames import Frame, Video
from .sound import Sound, count_sounds
from .span import SLACK, Span


class FileCopy:
    """It decodes the video again, so it has every frame and the sound, whichever frames were analysed, and when."""

    def __init__(self, source: str, target: Path, span: Span, threads: int) -> None:
        self._span = span
        self._faces: list[Face] = []
        with ExitStack() as files:
            video = files.enter_context(Video(source, threads, buffers=1))
            self._frames = (each for each in video.frames(replace(span, fps=None)) if isinstance(each, Frame))
            self._next: Frame | None = (first := next(self._frames))
            self._start = first.time
            size, colours = first.pixels.shape[1::-1], Colours.of(video.first)
            self._writer = VideoWriter(target, size[0], size[1], video.rate, colours, first.pixel_shape)
            files.enter_context(closing(self._writer))
            self._sounds = [
                files.enter_context(closing(Sound(source, index, video.origin, self._start, self._writer.container)))
                for index in range(count_sounds(source))
            ]
            self._files = files.pop_all()

    def add(self, result: Result, photo: Photo | None) -> None:
        self._write_until((result.time or 0) - SLACK / 20)
        self._faces = result.faces

    def finish(self, end: float | None) -> None:
        end = end or self._span.end or math.inf
        self._write_until(end - SLACK)
        for sound in self._sounds:
            sound.finish(end - self._start)

    def close(self) -> None:
        self._files.close()

    def _write_until(self, time: float) -> None:
        while (frame := self._next) and frame.time < time:
            pixels = np.asarray(draw_faces(whole_photo(frame.pixels), self._faces)) if self._faces else frame.pixels
            self._writer.write(pixels, frame.time - self._start)
            for sound in self._sounds:
                sound.write_until(frame.time - self._start)
            self._next = next(self._frames, None)


class CameraCopy:
    def __init__(self, target: Path, size: tuple[int, int]) -> None:
        self._writer = VideoWriter(target, *size)

    def add(self, result: Result, photo: Photo | None) -> None:
        if photo:
            self._writer.write(np.asarray(draw_faces(photo, result.faces)), result.time or 0)

    def finish(self, end: float | None) -> None:
        """Every frame was written as it came."""

    def close(self) -> None:
        self._writer.close()
