"""Class folders and tables as release 0.1.0 read them. Its runs are known by the splits that they then had."""

import os
import re
from pathlib import Path

from ...files import suffix
from ...tables import find_header, read_table
from ..listing import Listing, Sample, Source, Tree, split_named
from .file_names import CODES, FORMS, dataset_named_like, is_augmented, official_split
from .matching import ImageIndex
from .numbering import name_classes

_PATHS = ("path", "image", "file", "filename", "file_name", "filepath", "file_path", "image_path", "image_name", "pth")
_LABELS = ("label", "labels", "emotion", "expression", "class")


def _first(names: tuple[str, ...], columns: list[str]) -> str:
    return next((name for name in names if name in columns), "")


def _repack(tree: Tree) -> str | None:
    named_like = dataset_named_like([os.path.basename(file) for file in tree.images])
    return named_like if named_like not in CODES and any("/" in tree.relative(file) for file in tree.images) else None


def find_folders(tree: Tree, dataset: str | None) -> Source | None:
    paths, dataset = [tree.relative(file).split("/") for file in tree.images], dataset or _repack(tree)
    nested = [parts for parts in paths if len(parts) > 1]

    def read() -> Listing:
        has_splits, depth, samples = any(split_named(folder) for parts in paths for folder in parts[:-2]), 0, []
        while all(len(parts) > depth + 2 for parts in nested) and len({parts[depth] for parts in nested}) == 1:
            depth += 1
        for file, parts in zip(tree.images, paths, strict=True):
            folders, split = parts[depth:-1], "train"
            if has_splits:
                at = next((index for index, folder in enumerate(parts[:-1]) if split_named(folder)), len(parts) - 1)
                split, folders = split_named(parts[at]) or "", parts[at + 1 : -1]
            in_class = folders and (has_splits or not split_named(folders[0]))
            if in_class and not (dataset == "ferplus" and is_augmented(parts[-1])):
                subject = found[1].upper() if (found := FORMS["ckplus"].match(parts[-1])) else ""
                split = official_split(parts[-1]) or split
                samples.append(Sample("/".join(parts), file, split, folders[0], subject=subject))
        cropped = None if dataset in (None, "folder") else True
        return Listing(*name_classes(samples, dataset, tree.reading), "class folders", cropped)

    return Source(dataset or "folder", read, tree.images) if nested else None


def unlabelled(tree: Tree) -> Source:
    def sample(file: str) -> Sample:
        *folders, name = tree.relative(file).split("/")
        split = official_split(name) or next(filter(None, map(split_named, folders)), "train")
        return Sample(tree.relative(file), file, split)

    return Source("unlabelled", lambda: Listing([], list(map(sample, tree.images))), tree.images)


def find_tables(tree: Tree, dataset: str | None) -> Source | None:
    files = [file for file in tree.others if suffix(file) in (".csv", ".tsv") and "/" not in tree.relative(file)]
    found = {
        file: find_header(file, lambda cells: bool(_first(_PATHS, [*cells]) and _first(_LABELS, [*cells])))
        for file in files
    }
    headers = {file: header[2] for file, header in found.items() if header}
    if not headers:
        return None
    if dataset is None and _repack(tree):
        return find_folders(tree, None)
    index = ImageIndex((Tree(Path(tree.root)) if tree.is_file else tree).images)
    samples = [sample for file, columns in headers.items() for sample in _rows(file, columns, index)]
    listing = Listing(*name_classes(samples, dataset, tree.reading), "a table of labels", cropped=None)
    return Source(dataset or "csv", lambda: listing, [*headers, *(str(sample.image) for sample in samples)])


def _rows(file: str, columns: list[str], index: ImageIndex) -> list[Sample]:
    path, label, split_column = (_first(names, columns) for names in (_PATHS, _LABELS, ("split", "usage", "set")))
    own_split = next(filter(None, map(split_named, re.split(r"[\W_]", Path(file).stem))), "train")
    samples = []
    for row in read_table(file, (path, label)):
        name = row.cells[path].replace("\\", "/")
        image = os.path.join(os.path.dirname(file), name)
        if not os.path.exists(image) and len(matches := index.matches(name)) == 1:
            image = matches[0]
        if (split := split_named(row.cells[split_column]) if split_column else own_split) is None:
            raise row.error(f"{split_column} is {row.cells[split_column]!r}, not train, validation or test")
        samples.append(Sample(name, image, split, row.cells[label], subject=row.cells.get("subject", "").casefold()))
    return samples
