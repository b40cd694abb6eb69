"""Recognising a data set from its files. Each layout is a function `(tree, dataset) -> Source | None`."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ...artifacts.folder import looks_like_hub_id
from ...errors import MimicError
from ..listing import Source, Tree
from ..reading import Reading
from . import affectnet, ckplus, columnar, edition_1, fer2013, ferplus, folders, path_table, rafdb, yolo

PUBLISHED = ("fer2013", "ferplus", "rafdb", "affectnet7", "affectnet8", "ckplus", "kdef", "jaffe")
DATASETS = (*PUBLISHED, "folder", "csv", "parquet", "yolo")

# The most particular layouts come first.
_KNOWN = (
    (ferplus.find, ("ferplus",)),
    (fer2013.find, ("fer2013", "ckplus")),
    (rafdb.find, ("rafdb",)),
    (affectnet.find, ("affectnet7", "affectnet8")),
    (ckplus.find, ("ckplus",)),
    (columnar.find, (*PUBLISHED, "parquet")),
)
_GENERAL = {
    1: ((edition_1.find_tables, (*PUBLISHED, "csv")), (edition_1.find_folders, (*PUBLISHED, "folder"))),
    2: (
        (yolo.find, (*PUBLISHED, "yolo")),
        (path_table.find, (*PUBLISHED, "csv")),
        (folders.find, (*PUBLISHED, "folder")),
    ),
}
_UNLABELLED = {1: edition_1.unlabelled, 2: folders.unlabelled}


def recognise(data: str, dataset: str | None, reading: Reading, labelled: bool = True) -> tuple[Source, list[str]]:
    """Return the data set at a path or Hub id, and the stray files that lie in it."""
    if dataset is not None and dataset not in DATASETS:
        raise MimicError(f"dataset must be one of {', '.join(DATASETS)}, not {dataset!r}")
    path = Path(data).expanduser()
    if not path.exists():
        if looks_like_hub_id(data):
            return columnar.from_hub(data, dataset, labelled, reading), []
        raise MimicError(f"the data path {data} does not exist")
    tree = Tree(path.resolve(), reading)
    strays = [tree.relative(file) for file in tree.strays]
    for find, names in (*_KNOWN, *_GENERAL[reading.edition]):
        if "folder" in names and not labelled and tree.images:
            return _UNLABELLED[reading.edition](tree), strays
        if (dataset is None or dataset in names) and (source := find(tree, dataset)):
            return source, strays
    wanted = f"the {dataset} data set" if dataset else "class folders, a table of paths and labels, or a known data set"
    hint = "; if the labels are in the file names, give --pattern" if tree.images and not dataset else ""
    raise MimicError(f"{data} does not hold {wanted}{hint}")


def with_names(sources: Sequence[Any], datasets: Sequence[str]) -> list[tuple[Any, str | None]]:
    """Pair each `--data` with its `--dataset`."""
    if len(datasets) not in (0, len(sources)):
        raise MimicError("give --dataset once for each --data, or not at all")
    return list(zip_longest(sources, datasets))
