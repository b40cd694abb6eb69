"""Arguments that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

MODEL_HELP = "`nano`, `nano-1`, a model or run folder, or a Hub id"
DATASET_HELP = "if not recognised: fer2013, ferplus, rafdb, affectnet7, affectnet8, ckplus, folder, csv or parquet"


def add_run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        metavar="RECIPE",
        help="a YAML file, or mimic-base, mimic-large, mimic-tiny, mimic-dinov2, mimic-paper, mae-pretrain, nano, "
        "nano-finetune, nano-1, lbp-cnn or multi-granularity",
    )
    parser.add_argument(
        "--data", required=True, action="append", metavar="PATH|HUB_ID", help="repeat it to train on several data sets"
    )
    parser.add_argument(
        "--output", required=True, type=Path, metavar="DIR", help="the same command resumes an unfinished run there"
    )
    parser.add_argument("--dataset", action="append", default=[], metavar="NAME", help=DATASET_HELP)
    parser.add_argument("--max-steps", type=int, metavar="N", help="train for this many steps, not the recipe's epochs")
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="override recipe keys, such as training.epochs=5",
    )


def overrides(args: Namespace) -> list[str]:
    return args.set + ([] if args.max_steps is None else [f"training.max_steps={args.max_steps}"])


def add_crop_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--crop",
        choices=("auto", "detect", "none"),
        default="auto",
        help="whether to find and crop the faces first (default: where the images are whole photos)",
    )


def add_analyzer_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="nano", help=f"{MODEL_HELP} (default: nano)")
    parser.add_argument(
        "--detector",
        metavar="FILE",
        help="a YuNet ONNX file, or `cascade` (default: MIMIC_FER_DETECTOR, else YuNet from the Hub)",
    )
