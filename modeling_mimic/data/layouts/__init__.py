"""Recognising a data set from its files. Each layout is a function `(tree, dataset) -> Source | None`."""

from pathlib import Path

from ...artifacts.folder import looks_like_hub_id
from ...errors import MimicError
from ..listing import Source, Tree
from . import affectnet, ckplus, columnar, fer2013, ferplus, folders, path_table, rafdb

DATASETS = ("fer2013", "ferplus", "rafdb", "affectnet7", "affectnet8", "ckplus", "folder", "csv", "parquet")

# The most particular layouts come first.
_LAYOUTS = (
    (ferplus.find, ("ferplus",)),
    (fer2013.find, ("fer2013", "ckplus")),
    (rafdb.find, ("rafdb",)),
    (affectnet.find, ("affectnet7", "affectnet8")),
    (ckplus.find, ("ckplus",)),
    (columnar.find, (*DATASETS[:6], "parquet")),
    (path_table.find, (*DATASETS[:6], "csv")),
    (folders.find, DATASETS[:7]),
)


def recognise(data: str, dataset: str | None, labelled: bool = True) -> tuple[Source, list[str]]:
    """Return the data set at a path or Hub id, and the stray files that lie in it."""
    if dataset is not None and dataset not in DATASETS:
        raise MimicError(f"dataset must be one of {', '.join(DATASETS)}, not {dataset!r}")
    path = Path(data).expanduser()
    if not path.exists():
        if looks_like_hub_id(data):
            return columnar.from_hub(data, dataset, labelled), []
        raise MimicError(f"the data path {data} does not exist")
    tree = Tree(path.resolve())
    strays = [tree.relative(file) for file in tree.strays]
    for find, names in _LAYOUTS:
        if find is folders.find and not labelled and tree.images:
            return folders.unlabelled(tree), strays
        if (dataset is None or dataset in names) and (source := find(tree, dataset)):
            return source, strays
    wanted = f"the {dataset} data set" if dataset else "class folders, a table of paths and labels, or a known data set"
    raise MimicError(f"{data} does not hold {wanted}")
