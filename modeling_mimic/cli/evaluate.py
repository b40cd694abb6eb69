"""Score models on data sets, and write results.json, predictions.csv and report.html for each."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..text import markdown_table, printable
from .arguments import DATASET_HELP, MODEL_HELP, add_crop_argument, add_reading_arguments, reading_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help=f"{MODEL_HELP}; several are compared")
    parser.add_argument("--data", required=True, action="append", metavar="PATH|HUB_ID", help="repeat it to score each")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--dataset", action="append", default=[], metavar="NAME", help=DATASET_HELP)
    parser.add_argument(
        "--split",
        choices=("train", "validation", "test", "all"),
        help="default: test; without one, what the model did not train on",
    )
    add_crop_argument(parser)
    add_reading_arguments(parser)


def run(args: Namespace) -> None:
    from ..data.layouts import with_names
    from ..evaluation.comparison import compare_models
    from ..evaluation.evaluator import evaluate_model
    from ..evaluation.metrics import headline

    options = {"split": args.split, "crop": args.crop} | reading_options(args)
    if len(args.models) == len(args.data) == 1:
        ((data, dataset),) = with_names(args.data, args.dataset)
        results = evaluate_model(args.models[0], data, args.output, dataset, **options)
        print(f"{results['split']}: {headline(results)}\nreport: {args.output / 'report.html'}")
        return
    comparison = compare_models(args.models, args.data, args.output, args.dataset, **options)
    print(_table(comparison["rows"]), *map(_difference, comparison["differences"]), sep="\n")
    print(f"picture: {args.output / 'comparison.png'}")


def _table(rows: list[dict[str, Any]]) -> str:
    def cells(row: dict[str, Any]) -> list[str]:
        accuracy = f"{row['accuracy']:.1%} ({row['accuracy_low']:.1%} to {row['accuracy_high']:.1%})"
        leaked = "unknown" if row["leaked_images"] is None else str(row["leaked_images"])
        return [
            row["model"],
            row["data"],
            row["split"],
            f"{row['images']:,}",
            accuracy,
            f"{row['mean_recall']:.1%}",
            leaked,
        ]

    header = ["Model", "Data", "Split", "Images", "Accuracy", "Mean recall", "Copies of training images"]
    return markdown_table([header, *map(cells, rows)])


def _difference(row: dict[str, Any]) -> str:
    line = printable(f"{row['data']}: {row['model']} minus {row['minus']}: ")
    if row["difference"] is None:
        return line + "they were scored on no common image"
    line += f"{100 * row['difference']:+.1f} points on {row['images']:,} images"
    if row["low"] is None:
        return line
    return f"{line} (95% interval {100 * row['low']:+.1f} to {100 * row['high']:+.1f}, by {row['resampled_by']})"
