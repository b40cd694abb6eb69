"""The work of `predict`: each result goes to the screen, the output file, the annotated copies and the summary."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import cv2

from ..errors import MimicError
from ..files import suffix
from ..images import Photo
from ..inference import writers
from ..inference.analyzer import Analyzer
from ..inference.inputs import Input, expand
from ..inference.results import Result
from ..inference.video.span import Span
from ..inference.workers import default_workers
from ..text import printable

if TYPE_CHECKING:
    from ..inference.annotation import Annotator
    from ..inference.output import OutputFile
    from ..inference.summary.saving import Summary

_SMALLEST_PHOTO = 128  # pixels; a smaller picture without a face may be a tight crop
logger = logging.getLogger(__name__)


def predict(args: Namespace) -> int:
    span, inputs = Span(args.start, args.end, args.fps), list(expand(args.inputs))
    _require_sensible_output(args, inputs)
    summary = _summary(args, inputs) if args.summary else None
    analyzer = Analyzer(args.model, args.detector, args.cropped, args.device, args.threads)
    # Our own threads fill the cores, except around the cascade, which runs one search at a time.
    cv2.setNumThreads((args.threads or -1) if analyzer.detector and analyzer.detector.name == "cascade" else 1)
    with ExitStack() as stack:
        job = _Job(args, analyzer, span, summary, stack)
        remaining = job.begin(inputs)
        results: Iterator[tuple[Result, Photo | None]] = analyzer.with_pictures(remaining, args.smooth, span)
        rows_on_screen = sys.stdout.isatty() and job.screen
        if sys.stderr.isatty() and not rows_on_screen and (len(inputs) > 1 or inputs[0].kind != "image"):
            from ..inference.progress import with_progress

            results = with_progress(results, inputs, span, job.earlier)
        try:
            for result, photo in results:
                job.add(result, photo)
        except KeyboardInterrupt:
            if not (job.latest and job.latest.source in (item.source for item in inputs if item.kind == "camera")):
                raise
            job.status = 130  # that is how a camera ends, so its files are finished
        if summary:
            summary.save(args.summary, f"{args.summary.stem}-", args.thumbnails)
    return job.status


class _Job:
    def __init__(
        self, args: Namespace, analyzer: Analyzer, span: Span, summary: "Summary | None", stack: ExitStack
    ) -> None:
        self._args, self._summary, self._hinted = args, summary, False
        self.status = self.earlier = 0
        self.latest: Result | None = None
        self._file: OutputFile | None = None
        self._annotator: Annotator | None = None
        if args.output:
            from ..inference import output

            settings = {
                "model_digest": analyzer.classifier.digest,
                "detector": analyzer.detector and analyzer.detector.name,
            }
            settings |= {f"--{name}": getattr(args, name) for name in ("start", "end", "fps", "smooth")}
            self._file = stack.enter_context(output.OutputFile(args.output, analyzer.classes, settings))
        if args.annotate:
            from ..inference import annotation

            threads = args.threads or default_workers()
            self._annotator = stack.enter_context(annotation.Annotator(args.annotate, span, threads, args.resume))
        shown = writers.json_lines if args.json else None if args.output or args.summary else writers.readable_table
        self.screen = shown(analyzer.classes) if shown else None

    def begin(self, inputs: list[Input]) -> list[Input]:
        """Return the inputs that are left to do."""
        if self._file:
            inputs = self._file.resume(inputs, self._replay) if self._args.resume else inputs
            self._file.begin()
        if self.screen:
            sys.stdout.write(self.screen.header)
        return inputs

    def add(self, result: Result, photo: Photo | None) -> None:
        # The copy comes first, so that a source whose rows are followed by another's is done in every way.
        if self._annotator:
            self._annotator.add(result, photo)
        if self._file:
            self._file.write(result)
        if self.screen:
            print(self.screen.text(result), end="", flush=True)
        self._count(result)
        if result.error and (self._args.json or not self.screen):
            logger.error("%s", printable(f"{result.source}: {result.error}"))
        unread = all(face.unreadable for face in result.faces)
        if photo and unread and max(photo.size) <= _SMALLEST_PHOTO and not self._hinted:
            self._hinted, name = True, printable(result.source)
            logger.warning("no face could be read in %s; if it is a face crop already, add --cropped", name)

    def _replay(self, result: Result, goes_on: bool) -> None:
        self.earlier += 1
        if self._annotator and goes_on:
            self._annotator.add(result)
        self._count(result)

    def _count(self, result: Result) -> None:
        self.latest, self.status = result, self.status or int(result.status == "error")
        if self._summary:
            self._summary.add(result)


def _require_sensible_output(args: Namespace, inputs: list[Input]) -> None:
    if args.resume and not args.output:
        raise MimicError("--resume goes on from the rows in --output; give the same --output as before")
    if args.resume and any(item.kind == "camera" for item in inputs):
        raise MimicError("a camera cannot be resumed; choose another --output")
    if args.output:
        from ..inference.output import require_usable

        require_usable(args.output, args.resume)


def _summary(args: Namespace, inputs: list[Input]) -> "Summary":
    from ..inference.summary.saving import Summary, files_beside

    if suffix(args.summary) != ".csv":
        raise MimicError(f"--summary must end in .csv, not {args.summary.name}")
    if not (videos := [item.source for item in inputs if item.kind in ("video", "camera")]):
        raise MimicError("--summary is of the people in videos, and no input is a video")
    ours = not args.summary.exists() or args.summary.read_bytes().startswith(b"source,person,")
    for file in files_beside(args.summary, f"{args.summary.stem}-", videos):
        if args.output and file.resolve() == args.output.resolve():
            raise MimicError(f"--output and --summary would both write {file}")
        if file.exists() and not (ours and args.resume and args.output.exists()):
            raise MimicError(f"{file} already exists; remove it or choose another --summary")
    args.summary.parent.mkdir(parents=True, exist_ok=True)  # now, rather than fail after hours
    return Summary(args.bin, args.shortest_episode)
