"""Annotated copies of images and videos in a folder, with a timeline for each video. No file is overwritten."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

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

    def add(self, result: Result, image: np.ndarray | None) -> None:
        if not result.frame:
            self._finish_video()
        if image is None:
            return
        picture = draw_faces(image, result.faces)
        if result.time is None:
            picture.save(self._unused(Path(result.source).stem, ".jpg"), quality=92)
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
            timeline.save(self._unused(f"{path.stem}-timeline", ".png"))

    def _unused(self, stem: str, suffix: str) -> Path:
        paths = (self._folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        return next(path for path in paths if not path.exists())
