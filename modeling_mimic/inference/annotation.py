"""Annotated copies of images and videos in a folder, with a timeline for each video. No file is overwritten."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ..images import Photo
from .copies import note_copy
from .drawing import draw_faces
from .results import Result
from .video.timeline import Timeline

if TYPE_CHECKING:
    from .video.frames import VideoWriter


class Annotator:
    def __init__(self, folder: Path, classes: list[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._classes = folder, classes
        self._video: tuple[VideoWriter, Timeline, Path] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._finish_video()

    def add(self, result: Result, photo: Photo | None) -> None:
        if not result.frame:
            self._finish_video()
        if photo is None:
            return
        picture = draw_faces(photo, result.faces)
        if result.time is None:
            path = self._unused(Path(result.source).stem, ".jpg")
            picture.save(path, quality=92)
            note_copy(path)
            return
        if self._video is None:
            from .video.frames import VideoWriter

            path = self._unused(Path(result.source).stem.replace(":", "-"), ".mp4")
            self._video = VideoWriter(path, *picture.size), Timeline(self._classes), path
        self._video[0].write(np.asarray(picture), result.time)
        self._video[1].add(result)

    def _finish_video(self) -> None:
        if self._video is not None:
            (writer, timeline, path), self._video = self._video, None
            writer.close()
            note_copy(path)
            timeline.save(plot := self._unused(f"{path.stem}-timeline", ".png"))
            note_copy(plot)

    def _unused(self, stem: str, suffix: str) -> Path:
        paths = (self._folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        return next(path for path in paths if not path.exists())
