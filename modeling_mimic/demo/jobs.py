"""The demo's videos. Each is analysed on a thread of its own, in a folder that goes when its page does."""

import logging
import secrets
import shutil
import threading
import time
from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from ..errors import MimicError
from ..files import suffix, writing
from ..inference.analyzer import Analyzer
from ..inference.annotation import Annotator
from ..inference.inputs import Input
from ..inference.progress import expected_results
from ..inference.summary.saving import Summary
from ..inference.video.span import Span
from ..inference.writers import csv_rows
from ..text import folder_name
from .people import shown_people

SMOOTHING = 0.3  # seconds
_UNCLAIMED = 60  # seconds for which an upload waits for its page to watch it
logger = logging.getLogger(__name__)


class Job:
    """`report` is replaced, never changed, whenever there is news."""

    def __init__(self, analyzer: Analyzer, name: str, folder: Path) -> None:
        self._analyzer, self._name, self._folder = analyzer, name, folder
        self.upload = folder / f"video{folder_name('x' + suffix(name), 12)[1:]}"
        self.report: dict[str, Any] = {"state": "running", "done": 0, "total": None}
        self.files: dict[str, Path] = {}
        self._stopped, self._discarded = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._live, daemon=True)
        self._started = threading.Event()

    def wait_to_be_watched(self) -> None:
        self._thread.start()

    def start(self) -> None:
        self._started.set()

    def stop(self) -> None:
        """End the analysis, and keep what it has found."""
        self._stopped.set()

    def discard(self) -> None:
        for event in (self._discarded, self._stopped, self._started):
            event.set()

    def join(self) -> None:
        self._thread.join()

    def _live(self) -> None:
        try:
            if self._started.wait(_UNCLAIMED):
                self.report = self._outcome()
                self._discarded.wait()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _outcome(self) -> dict[str, Any]:
        try:
            return self._analysed()
        except MimicError as error:
            return {"state": "failed", "error": str(error).replace(str(self.upload), self._name)}
        except Exception as error:  # the page must not wait for ever
            logger.exception("the analysis of a video failed")
            return {"state": "failed", "error": f"the analysis failed: {error}"}

    def _analysed(self) -> dict[str, Any]:
        item, summary, table = Input(str(self.upload), "video"), Summary(), csv_rows(self._analyzer.classes)
        total, done, problems, began = expected_results(item, Span()), 0, list[str](), time.monotonic()
        rows = self._folder / "faces.csv"
        with (
            writing(self._folder),
            closing(self._analyzer.with_pictures([item], SMOOTHING)) as results,
            Annotator(self._folder / "annotated", timelines=False) as annotator,
            open(rows, "w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            file.write(table.header)
            for result, _ in results:
                annotator.add(result)
                file.write(table.text(named := replace(result, source=self._name)))
                summary.add(named)
                problems += filter(None, [result.error])
                done += not result.error
                self.report = {"state": "running", "done": done, "total": total, "seconds": time.monotonic() - began}
                if stopped := self._stopped.is_set():
                    annotator.cut_short()
                    break
        if not done or self._discarded.is_set():
            raise MimicError(problems[0] if problems else "the video was discarded")
        self.report = {"state": "finishing"}
        narrow, tables = self._folder / "timeline-narrow.png", self._folder / "summary"
        shown = shown_people(summary.videos[0].finished(), self.upload, narrow)
        summary.save(tables / "people.csv")
        self.files = {file.name: file for file in (rows, narrow, *tables.glob("*.csv"))} | {
            "annotated.mp4": annotator.written[0],
            "episodes.eaf": next(tables.glob("*.eaf")),
            "timeline.png": next(tables.glob("*.png")),
        }
        ending = {"stopped": stopped, "done": done, "total": total, "problems": problems[:5]}
        return {"state": "finished", **ending, **shown}


class Jobs:
    def __init__(self, analyzer: Analyzer, folder: Path) -> None:
        self._analyzer, self._folder = analyzer, folder
        self._jobs: dict[str, Job] = {}
        self._ever: list[Job] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for job in self._ever:
            job.discard()
        for job in self._ever:
            job.join()

    def get(self, key: str) -> Job | None:
        return self._jobs.get(key)

    async def receive(self, name: str, pieces: AsyncIterator[bytes]) -> str:
        (folder := self._folder / (key := secrets.token_hex(16))).mkdir()
        job = Job(self._analyzer, name, folder)
        try:
            with open(job.upload, "wb") as file:
                async for piece in pieces:
                    with writing(folder):
                        file.write(piece)
        except BaseException:
            shutil.rmtree(folder)
            raise
        self._jobs[key] = job
        self._ever.append(job)
        job.wait_to_be_watched()
        return key

    def discard(self, key: str) -> None:
        if job := self._jobs.pop(key, None):
            job.discard()
