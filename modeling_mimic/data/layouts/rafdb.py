"""RAF-DB's basic set as its authors send it. The Kaggle form is class folders, read by `folders.py`."""

import os
import re
from pathlib import Path

from ...labels import ordered
from ...tables import Row, text_lines
from ..listing import Listing, Sample, Source, Tree
from .numbering import RAFDB


def find(tree: Tree, dataset: str | None) -> Source | None:
    label_files = tree.named("list_patition_label.txt", "list_partition_label.txt")
    if not label_files:
        return None
    label_file = min(label_files, key=lambda file: "compound" in tree.relative(file).lower())
    if tree.is_file:
        tree = Tree(Path(label_file).parents[1])
    return Source("rafdb", lambda: _read(tree, label_file), [label_file, *tree.images])


def _read(tree: Tree, label_file: str) -> Listing:
    images = {_key(file): file for file in sorted(tree.images, key=lambda file: _preference(tree.relative(file)))}
    cropped = any("aligned" in tree.relative(file).lower() for file in images.values())
    samples: list[Sample] = []
    for number, line in enumerate(text_lines(label_file), 1):
        cells = [cell for cell in re.split(r"[\s,;\"]+", line) if cell]
        row = Row(label_file, number, dict(zip(("image", "label"), cells, strict=False)))
        found = re.match(r"(train|test)_\d+", cells[0].lower()) if cells else None
        if not cells or (not found and not samples):  # an empty row, a title or a header
            continue
        if not found or len(cells) != 2:
            raise row.error("expected a file name and a label, such as `train_00001.jpg 5`")
        if cells[1].isdecimal() and int(cells[1]) > len(RAFDB):
            raise row.error(f"label {cells[1]} belongs to the compound set; only the basic set, 1 to 7, is read")
        label = RAFDB[row.whole_number("label", range(1, len(RAFDB) + 1)) - 1]
        samples.append(Sample(cells[0], images.get(found[0], os.path.join(tree.root, cells[0])), found[1], label))
    return Listing(ordered(RAFDB), samples, cropped=cropped)


def _key(file: str) -> str:
    return Path(file).stem.lower().removesuffix("_aligned")


def _preference(name: str) -> tuple[bool, ...]:
    """Of several copies of an image, the official aligned one of the basic set wins."""
    name = name.lower()
    return "compound" not in name, "aligned" in name, "aligned/" in name
