"""Write a stock checkpoint, an ONNX file checked against torch, and a model card."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .arguments import MODEL_HELP, add_outside_argument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--fp16", action="store_true", help="store the weights in half of the bytes")
    add_outside_argument(parser)


def run(args: Namespace) -> None:
    from ..hub.exporting import export

    print(export(args.model, args.output, fp16=args.fp16, outside=args.outside))
