"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

MODEL_HELP = "`nano`, `nano-1`, a model or run folder, or a Hub id"
DATASET_HELP = (
    "if not recognised: fer2013, ferplus, rafdb, affectnet7, affectnet8, ckplus, kdef, jaffe, "
    "folder, csv, parquet or yolo"
)
_READING = {
    "image_column": "the table's column of images or their paths",
    "label_column": "its column of labels",
    "split_column": "its column of splits, or `none`",
    "subject_column": "its column of who is shown; `none` ignores subjects, wherever they are written",
    "folders": "what each level of folders but the splits' is, from class, subject and any: subject/class",
    "pattern": "what file names hold: '{subject}_{label}_*', or '{subject:2}??{label:1}*' by position",
}
_RENAMING = {
    "labels": "the class that a written label stands for, or `skip`: a=neutral b=happiness",
    "splits": "the split that a folder or cell stands for, or `skip`: extra=train 2=test",
}


def add_run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        metavar="RECIPE",
        help="a YAML file, or mimic-base, mimic-large, mimic-tiny, mimic-dinov2, mimic-paper, mae-pretrain, nano, "
        "nano-finetune, nano-1, lbp-cnn, lbp-cnn-paper, multi-granularity or multi-granularity-paper",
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
    add_reading_arguments(parser)


def add_reading_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for data that does not explain itself")
    for name, text in _READING.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=name.rpartition("_")[2].upper(), help=text)
    for name, text in _RENAMING.items():
        group.add_argument(f"--{name}", action="extend", nargs="+", default=[], type=_pair, metavar="A=B", help=text)


def _pair(text: str) -> tuple[str, str]:
    written, equals, meaning = text.rpartition("=")
    if not (equals and meaning):
        raise ArgumentTypeError(f"write WRITTEN=MEANING, not {text!r}")
    return written, meaning


def reading_options(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _READING} | {name: dict(getattr(args, name)) for name in _RENAMING}


def overrides(args: Namespace) -> list[str]:
    return args.set + ([] if args.max_steps is None else [f"training.max_steps={args.max_steps}"])


def add_crop_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--crop",
        choices=("auto", "detect", "none"),
        default="auto",
        help="whether to find and crop the faces first (default: where the faces have room around them)",
    )


def add_outside_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--outside",
        action="append",
        default=[],
        metavar="PATH",
        help="a data set that the model did not train on, whose scores go into the card; repeat it for several",
    )


def seconds(text: str) -> float:
    """Read `90`, `1:30` or `0:01:30.5`."""
    parts = text.split(":")
    if len(parts) > 3 or (len(parts) > 1 and "-" in text):
        raise ValueError(text)
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def add_summary_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for a summary")
    group.add_argument("--bin", type=seconds, default=10.0, metavar="S", help="the length of a time bin (default: 10)")
    group.add_argument(
        "--shortest-episode",
        type=seconds,
        default=0.3,
        metavar="S",
        help="a label that lasts less joins its neighbours' episode (default: 0.3)",
    )
    group.add_argument("--thumbnails", action="store_true", help="show each person's face in the timeline")


def add_analyzer_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="nano", help=f"{MODEL_HELP} (default: nano)")
    parser.add_argument(
        "--detector",
        metavar="FILE",
        help="a YuNet ONNX file, or `cascade` (default: MIMIC_FER_DETECTOR, else YuNet from the Hub)",
    )
