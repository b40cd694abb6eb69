"""Find the faces in photos, folders, videos or a camera, and score their expressions."""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .arguments import add_analyzer_arguments, add_summary_arguments, seconds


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
    parser.add_argument("--resume", action="store_true", help="go on from the rows that --output holds")
    parser.add_argument(
        "--summary",
        type=Path,
        metavar="F.csv",
        help="write a row for each person in the videos, and beside it time bins, episodes and timelines",
    )
    parser.add_argument("--start", type=seconds, default=0.0, metavar="S", help="begin each video here: 90, or 1:30")
    parser.add_argument("--end", type=seconds, metavar="S", help="end each video here")
    parser.add_argument("--fps", type=float, metavar="N", help="score at most this many frames of each second")
    parser.add_argument(
        "--annotate", type=Path, metavar="DIR", help="save annotated copies, and a plot over time for each video"
    )
    parser.add_argument(
        "--smooth", type=float, default=0.0, metavar="SECONDS", help="average each person's scores over about this long"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: a GPU where one helps")
    parser.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    add_summary_arguments(parser)


def run(args: Namespace) -> int:
    # Looking for garbage among the imported modules, now and at exit, would be an eighth of a first photo's time.
    gc.disable()
    try:
        from .predicting import predict
    finally:
        gc.freeze()
        gc.enable()
    return predict(args)
