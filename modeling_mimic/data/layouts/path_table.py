"""Tables of image paths and labels, with optional split and subject columns."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ...errors import MimicError
from ...files import suffix
from ..listing import Listing, Sample, Source, Tree, split_named
from ..tables import find_header, read_table
from . import folders

_PATHS = ("path", "image", "file", "filename", "file_name", "filepath", "file_path", "image_path", "image_name", "pth")
LABEL_COLUMNS = ("label", "labels", "emotion", "expression", "class")


def _first(names: tuple[str, ...], columns: Collection[str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _is_header(columns: Collection[str]) -> bool:
    return bool(_first(_PATHS, columns) and _first(LABEL_COLUMNS, columns))


def find(tree: Tree, dataset: str | None) -> Source | None:
    candidates = [file for file in tree.others if suffix(file) in (".csv", ".tsv") and "/" not in tree.relative(file)]
    headers = {file: header[2] for file in candidates if (header := find_header(file, _is_header))}
    if tree.is_file and candidates and not headers:
        raise MimicError(f"{candidates[0]} needs a header with a path column and a label column, such as `path,label`")
    if not headers:
        return None
    if dataset is None and (repack := folders.find(tree, None)) and repack.dataset != "folder":
        return repack  # Kaggle's RAF-DB has such tables beside its class folders
    if len(headers) > 1 and not all(map(_split_in_name, headers)):
        raise MimicError(f"{tree.root} has several label tables ({', '.join(map(tree.relative, headers))}); name one")
    samples = [sample for file, columns in headers.items() for sample in _read(file, columns)]
    _find_moved_images(samples, tree)

    def read() -> Listing:
        return Listing(*folders.name_classes(samples, dataset), "a table of labels", cropped=None)

    return Source(dataset or "csv", read, [*headers, *(str(sample.image) for sample in samples)])


def _split_in_name(file: str) -> str | None:
    return next(filter(None, map(split_named, re.split(r"[\W_]", Path(file).stem))), None)


def _read(file: str, columns: list[str]) -> list[Sample]:
    path_column, label_column = _first(_PATHS, columns) or "", _first(LABEL_COLUMNS, columns) or ""
    split_column, default_split = _first(("split", "usage", "set"), columns), _split_in_name(file) or "train"
    samples = []
    for row in read_table(file, (path_column, label_column)):
        name, label = row.cells[path_column].replace("\\", "/"), row.cells[label_column]
        if not name or not label:
            raise row.error(f"the {label_column if name else path_column} is empty")
        if (split := split_named(row.cells[split_column]) if split_column else default_split) is None:
            raise row.error(f"{split_column} is {row.cells[split_column or '']!r}, not train, validation or test")
        image = os.path.join(os.path.dirname(file), name)
        samples.append(Sample(name, image, split, label, subject=row.cells.get("subject", "").casefold()))
    return samples


def _find_moved_images(samples: list[Sample], tree: Tree) -> None:
    """Tables often give bare names, or another letter case, for images in subfolders. Only a unique match counts."""
    missing = [sample for sample in samples if not os.path.exists(str(sample.image))]
    by_name = defaultdict(list)
    for file in (Tree(Path(tree.root)) if tree.is_file else tree).images if missing else []:
        by_name[os.path.basename(file).casefold()].append(file)
    for sample in missing:
        wanted = "/" + sample.name.casefold()
        matches = [
            file for file in by_name[wanted.rpartition("/")[2]] if Path(file).as_posix().casefold().endswith(wanted)
        ]
        if len(matches) == 1:
            sample.image = matches[0]
