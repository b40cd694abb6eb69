"""Score a model on a data set, and write results.json and report.html."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .arguments import DATASET_HELP, MODEL_HELP, add_crop_argument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--data", required=True, metavar="PATH|HUB_ID")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    parser.add_argument("--dataset", metavar="NAME", help=DATASET_HELP)
    parser.add_argument(
        "--split",
        choices=("train", "validation", "test", "all"),
        help="default: test; without one, what the model did not train on",
    )
    add_crop_argument(parser)


def run(args: Namespace) -> None:
    from ..evaluation.evaluator import evaluate_model
    from ..evaluation.metrics import headline

    results = evaluate_model(args.model, args.data, args.output, args.dataset, args.split, args.crop)
    print(f"{results['split']}: {headline(results)}\nreport: {args.output / 'report.html'}")
