"""Find the faces in photos, folders, videos or a camera, and score their expressions."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from ..errors import MimicError
from ..files import suffix
from ..text import printable
from .arguments import add_analyzer_arguments

_SMALLEST_PHOTO = 128  # pixels; a smaller picture without a face may be a tight crop
logger = logging.getLogger(__name__)
Item = TypeVar("Item")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="an image, a video, a folder, `camera`, `camera:1`, or `sample` for a sample photo",
    )
    add_analyzer_arguments(parser)
    parser.add_argument("--cropped", action="store_true", help="take each whole picture for one face")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each image or frame")
    parser.add_argument("--output", type=Path, metavar="F.csv|F.jsonl", help="write the results to a new file")
    parser.add_argument(
        "--annotate", type=Path, metavar="DIR", help="save annotated copies, and a plot over time for each video"
    )
    parser.add_argument(
        "--smooth", type=float, default=0.0, metavar="SECONDS", help="average each person's scores over about this long"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: a GPU where one helps")
    parser.add_argument("--threads", type=int, metavar="N", help="default: all cores")


def run(args: Namespace) -> int:
    from ..inference import writers
    from ..inference.analyzer import Analyzer
    from ..inference.inputs import expand

    formats = {".csv": writers.csv_rows, ".jsonl": writers.json_lines}
    if args.output and suffix(args.output) not in formats:
        raise MimicError(f"--output must end in .csv or .jsonl, not {args.output.name}")
    if args.output and args.output.exists() and args.output.stat().st_size:
        raise MimicError(f"{args.output} already exists; remove it or choose another --output")
    analyzer = Analyzer(args.model, args.detector, args.cropped, args.device, args.threads)
    inputs = list(expand(args.inputs))
    results = analyzer.with_pictures(inputs, args.smooth)
    if len(inputs) > 1 or inputs[0].kind != "image":
        results = _with_progress(results, len(inputs) if all(item.kind == "image" for item in inputs) else None, args)
    failed, hinted = False, False
    with ExitStack() as stack:
        outputs, annotator = [], None
        if args.annotate:
            from ..inference.annotation import Annotator

            annotator = stack.enter_context(Annotator(args.annotate, analyzer.classes))
        if args.output:
            args.output.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(open(args.output, "w", encoding="utf-8", errors="backslashreplace", newline=""))
            outputs.append(formats[suffix(args.output)](file, analyzer.classes))
        if args.json or not args.output:
            outputs.append((writers.json_lines if args.json else writers.readable_table)(sys.stdout, analyzer.classes))
        for result, photo in results:
            for write in outputs:
                write(result)
            if annotator:
                annotator.add(result, photo)
            failed |= result.status == "error"
            if result.error and (args.json or args.output):
                logger.error("%s", printable(f"{result.source}: {result.error}"))
            unread = all(face.unreadable for face in result.faces)
            if photo and unread and max(photo.size) <= _SMALLEST_PHOTO and not hinted:
                hinted = True
                name = printable(result.source)
                logger.warning("no face could be read in %s; if it is a face crop already, add --cropped", name)
    return int(failed)


def _with_progress(items: Iterator[Item], total: int | None, args: Namespace) -> Iterator[Item]:
    rows_on_screen = sys.stdout.isatty() and (args.json or not args.output)
    if rows_on_screen or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return iter(tqdm(items, total=total, unit=" pictures", delay=1))
