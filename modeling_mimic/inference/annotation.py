"""Annotated copies of images and videos in a folder, with a timeline for each video.

No file is overwritten, and none has its name before it is whole.
"""

import filecmp
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..files import clear_drafts, draft_of, writing
from ..images import Photo
from .copies import note_copy
from .drawing import draw_faces
from .results import Result
from .summary.totals import VideoTotals
from .video.span import Span

if TYPE_CHECKING:
    from .video.copying import CameraCopy, FileCopy


class Annotator:
    """When `resuming`, a copy that is already there is not made a second time."""

    def __init__(
        self, folder: Path, span: Span | None = None, threads: int = 1, resuming: bool = False, timelines: bool = True
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._span, self._threads, self._resuming = folder, span or Span(), threads, resuming
        self._video: tuple[FileCopy | CameraCopy, VideoTotals] | None = None
        self._open, self._timelines = ExitStack(), timelines
        self.written: list[Path] = []  # the last source's files

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *rest: object) -> None:
        if error_type is None:
            self._finish_video()
        else:
            self._open.__exit__(error_type, *rest)  # type: ignore[arg-type]

    def add(self, result: Result, photo: Photo | None = None) -> None:
        if self._video and not self._video[1].goes_on_with(result):
            self._finish_video()
        with writing(self._folder):
            if result.frame is not None and self._video is None:
                self._begin_video(result, photo)
            if self._video and result.time is not None:
                self._video[0].add(result, photo)
                self._video[1].add(result)
            elif photo:
                self.written = []
                with self._new_file(Path(result.source).stem, ".jpg") as draft:
                    draw_faces(photo, result.faces).save(draft, "JPEG", quality=92)

    def cut_short(self) -> None:
        """End the video's copy with the last result, and not where the video does."""
        self._finish_video(whole=False)

    def _begin_video(self, result: Result, photo: Photo | None) -> None:
        from .video.copying import CameraCopy, FileCopy

        stem, self.written = Path(result.source).stem.replace(":", "-"), []
        clear_drafts(self._folder / f"{stem}.mp4")
        draft = self._open.enter_context(self._new_file(stem, ".mp4"))
        copy = CameraCopy(draft, photo.size) if photo else FileCopy(result.source, draft, self._span, self._threads)
        self._video = self._open.enter_context(closing(copy)), VideoTotals(result.source)

    def _finish_video(self, whole: bool = True) -> None:
        if self._video is None:
            return
        from .summary.timeline import save_timeline

        (copy, totals), self._video = self._video, None
        with writing(self._folder):
            with self._open:
                copy.finish(None if whole else totals.finished().end)
            if self._timelines:
                with self._new_file(f"{self.written[0].stem}-timeline", ".png") as draft:
                    save_timeline(totals.finished(), draft)

    @contextmanager
    def _new_file(self, stem: str, suffix: str) -> Iterator[Path]:
        draft = draft_of(self._folder / f"{stem}{suffix}")
        try:
            yield draft
            for path in (self._folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1)):
                if not path.exists() or (self._resuming and filecmp.cmp(draft, path, shallow=False)):
                    note_copy(draft.replace(path))
                    self.written.append(path)
                    break
        finally:
            draft.unlink(missing_ok=True)
