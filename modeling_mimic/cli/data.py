"""Inspect a data set, or convert it for `datasets`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ..files import require_empty, staged
from ..text import printable
from .arguments import DATASET_HELP, add_crop_argument

_COUNTS = {
    "images": "images",
    "labelled": "with a label",
    "blank": "blank",
    "copies_within": "repeats within the split",
    "near_copies_within": "near copies within the split",
    "copies_of_train": "copies of training images",
    "labelled_copies_of_train": "  of them with a label",
    "near_copies_of_train": "near copies of training images",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action")
    inspect = actions.add_parser("inspect", help="count classes, unreadable and blank images, copies and conflicts")
    convert = actions.add_parser("convert", help="write a `datasets` folder or Parquet files")
    for action in (inspect, convert):
        action.add_argument("path", metavar="PATH|HUB_ID")
        action.add_argument("--dataset", metavar="NAME", help=DATASET_HELP)
        action.add_argument("--size", type=int, default=224, help="largest side to keep (default: 224)")
        add_crop_argument(action)
    inspect.add_argument("--json", action="store_true")
    inspect.add_argument("--sheet", type=Path, metavar="F.png", help="save a contact sheet")
    convert.add_argument("--output", required=True, type=Path, metavar="DIR")
    convert.add_argument("--parquet", action="store_true")


def run(args: Namespace) -> None:
    (_inspect if args.action == "inspect" else _convert)(args)


def _inspect(args: Namespace) -> None:
    from ..data.audit import audit
    from ..data.contact_sheet import contact_sheet
    from ..data.preparation import prepare

    faces = prepare(args.path, args.dataset, args.size, args.crop)
    findings = audit(faces)
    print(json.dumps(findings) if args.json else "\n".join(map(printable, _describe(findings))))
    if args.sheet:
        contact_sheet(faces).save(args.sheet)


def _describe(findings: dict[str, Any]) -> list[str]:
    splits = findings["splits"]
    rows = {title: [split.get(key) for split in splits.values()] for key, title in _COUNTS.items()}
    classes = {
        f"  {name}": [split["classes"][name] for split in splits.values()]
        for name in next(iter(splits.values()))["classes"]
    }

    def line(title: str, cells: list[Any]) -> str:
        return f"{title:<32}" + "".join(f"{'' if cell is None else cell:>12}" for cell in cells)

    lines = [f"{findings['dataset']}; labels: {findings['label_rule']}", line("", list(splits))]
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
    splits = load_faces(args.path, args.dataset, args.size, args.crop)
    with staged(args.output) as draft:
        if args.parquet:
            for name, split in splits.items():
                split.to_parquet(draft / f"{name}.parquet")
        else:
            splits.save_to_disk(draft)
    print(args.output)
