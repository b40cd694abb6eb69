"""Inspect a data set, or convert it for `datasets`."""

import json
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..errors import MimicError
from ..files import require_empty, staged, suffix
from ..text import printable
from .arguments import DATASET_HELP, add_crop_argument, add_reading_arguments, reading_options

_SHEET_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".pdf")
_COUNTS = {
    "images": "images",
    "labelled": "with a label",
    "subjects": "subjects",
    "subjects_in_train": "  of them in training too",
    "blank": "blank",
    "copies_within": "repeats within the split",
    "near_copies_within": "near copies within the split",
    "copies_of_train": "copies of training images",
    "labelled_copies_of_train": "  of them with a label",
    "near_copies_of_train": "near copies of training images",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action")
    inspect = actions.add_parser("inspect", help="show the splits, subjects, classes, crop, skipped files and copies")
    convert = actions.add_parser("convert", help="write a `datasets` folder or Parquet files")
    for action in (inspect, convert):
        action.add_argument("path", metavar="PATH|HUB_ID", help="the data set")
        action.add_argument("--dataset", metavar="NAME", help=DATASET_HELP)
        action.add_argument("--size", type=int, default=224, help="largest side to keep (default: 224)")
        add_crop_argument(action)
        add_reading_arguments(action)
    inspect.add_argument("--json", action="store_true", help="print JSON")
    inspect.add_argument("--sheet", type=Path, metavar="F.png", help="save a contact sheet")
    convert.add_argument("--output", required=True, type=Path, metavar="DIR", help="a new folder")
    convert.add_argument("--parquet", action="store_true", help="write Parquet files")


def run(args: Namespace) -> None:
    (_inspect if args.action == "inspect" else _convert)(args)


def _inspect(args: Namespace) -> None:
    from ..data.audit import audit
    from ..data.contact_sheet import contact_sheet
    from ..data.preparation import prepare
    from ..data.reading import Reading

    if args.sheet and suffix(args.sheet) not in _SHEET_SUFFIXES:
        raise MimicError(f"--sheet must end in {', '.join(_SHEET_SUFFIXES)}, not {args.sheet.name}")
    if args.sheet and os.path.lexists(args.sheet):
        raise MimicError(f"{args.sheet} already exists; remove it or choose another --sheet")
    faces = prepare(args.path, args.dataset, args.size, args.crop, reading=Reading(**reading_options(args)), quiet=True)
    findings = audit(faces)
    print(json.dumps(findings) if args.json else "\n".join(map(printable, _describe(findings))))
    if args.sheet:
        with staged(args.sheet) as draft:
            contact_sheet(faces).save(draft)


def _describe(findings: dict[str, Any]) -> list[str]:
    from ..data.preparation import crop_decision

    splits = findings["splits"]
    rows = {title: [split.get(key) for split in splits.values()] for key, title in _COUNTS.items()}
    classes = {
        f"  {name}": [split["classes"][name] for split in splits.values()]
        for name in next(iter(splits.values()))["classes"]
    }

    def line(title: str, cells: list[Any]) -> str:
        return f"{title:<32}" + "".join(f"{'' if cell is None else cell:>12}" for cell in cells)

    lines = [
        f"{findings['dataset']}; labels: {findings['label_rule']}",
        *findings["understood"],
        crop_decision(findings),
    ]
    lines += ["training will carve a validation split from a tenth of these"] * (
        "validation" not in splits and "train" in splits
    )
    lines.append(line("", list(splits)))
    lines += [line(title, cells) for title, cells in rows.items() if any(cell is not None for cell in cells)]
    lines += ["classes", *(line(title, cells) for title, cells in classes.items())]
    lines.append(f"groups of identical images with conflicting labels: {findings['conflicting_groups']}")
    return [
        *lines,
        f"skipped files: {len(findings['skipped'])}",
        *(f"  {file['name']}: {file['reason']}" for file in findings["skipped"]),
    ]


def _convert(args: Namespace) -> None:
    from ..data.builders import load_faces

    require_empty(args.output)
    splits = load_faces(args.path, args.dataset, args.size, args.crop, **reading_options(args))
    with staged(args.output) as draft:
        if args.parquet:
            for name, split in splits.items():
                split.to_parquet(draft / f"{name}.parquet")
        else:
            splits.save_to_disk(draft)
    print(args.output)
