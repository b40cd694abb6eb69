"""Tables of image paths and labels, with optional split and subject columns."""

import os
from collections.abc import Collection
from pathlib import Path

from ...errors import MimicError
from ...files import suffix, walk
from ...images import is_image
from ...tables import find_header, read_table
from ..listing import Listing, Sample, Source, Tree
from ..meaning import names_a_person
from ..reading import NO_COLUMN
from . import file_names, folders, side_tables
from .columns import image_column, label_column, read_grouping
from .levels import read_splits
from .matching import ImageIndex
from .numbering import name_classes

_IMAGE_FOLDERS = ("images", "imgs", "img", "photos", "faces")


def find(tree: Tree, dataset: str | None) -> Source | None:
    headers = _label_tables(tree)
    if not headers:
        return None
    named_like = file_names.dataset_named_like([os.path.basename(file) for file in tree.images])
    if dataset is None and named_like == "rafdb" and (repack := folders.find(tree, None)):
        return repack  # Kaggle's copy has such tables beside its class folders
    listing = Listing([], [], "a table of labels", cropped=True if dataset == "rafdb" else None)
    samples = [sample for file, columns in headers.items() for sample in _read(tree, file, columns, listing)]
    if all("/" in tree.relative(file) for file in headers) and 2 * len(samples) < len(tree.images):
        return None  # someone's notes on a few images, in a subfolder
    _find_moved_images(samples, tree)

    def read() -> Listing:
        _add_what_paths_say(samples, tree, listing)
        side_tables.apply(tree, samples, listing)
        listing.classes, listing.samples = name_classes(samples, dataset, tree.reading)
        return listing

    return Source(dataset or "csv", read, [*side_tables.candidates(tree), *(str(sample.image) for sample in samples)])


def _label_tables(tree: Tree) -> dict[str, list[str]]:
    """Return the tables that lie nearest to the top, with their columns."""

    def is_header(columns: Collection[str]) -> bool:
        return bool(image_column(columns, tree.reading) and label_column(columns, tree.reading))

    candidates = [file for file in side_tables.candidates(tree) if tree.is_file or suffix(file) != ".txt"]
    headers = {file: header[2] for file in candidates if (header := find_header(file, is_header))}
    if not headers and candidates and (tree.is_file or tree.reading.image_column or tree.reading.label_column):
        raise MimicError(
            f"{candidates[0]} needs a header with a path column and a label column, such as `path,label`; "
            "--image-column and --label-column name others"
        )
    top = min((file.count(os.sep) for file in headers), default=0)
    headers = {file: columns for file, columns in headers.items() if file.count(os.sep) == top}
    if len(headers) > 1 and not all(side_tables.split_of_table(tree.relative(file)) for file in headers):
        raise MimicError(f"{tree.root} has several label tables ({', '.join(map(tree.relative, headers))}); name one")
    return headers


def _read(tree: Tree, file: str, columns: list[str], listing: Listing) -> list[Sample]:
    path, label = str(image_column(columns, tree.reading)), str(label_column(columns, tree.reading))
    rows = list(read_table(file, (path, label)))
    if empty := next((row for row in rows if not row.cells[path] or not row.cells[label]), None):
        raise empty.error(f"the {label if empty.cells[path] else path} is empty")
    others = [column for column in columns if column not in (path, label)]
    grouping = read_grouping(others, lambda column: [row.cells[column] for row in rows], tree.reading, file)
    own_split = side_tables.split_of_table(tree.relative(file)) or ""
    understood = [*grouping.understood, *["splits from the tables' names"] * bool(own_split and not grouping.splits)]
    listing.understood += [line for line in understood if line not in listing.understood]
    splits, subjects = grouping.splits or [own_split] * len(rows), grouping.subjects or [""] * len(rows)
    samples, home = [], os.path.dirname(file)
    for row, split, subject in zip(rows, splits, subjects, strict=True):
        name = row.cells[path].replace("\\", "/")
        samples.append(
            Sample(name, os.path.normpath(os.path.join(home, name)), split, row.cells[label], subject=subject)
        )
    return samples


def _find_moved_images(samples: list[Sample], tree: Tree) -> None:
    """Tables often give bare names, or paths from elsewhere. Only a unique match counts."""
    missing = [sample for sample in samples if not os.path.isfile(str(sample.image))]
    if not missing:
        return
    images = Tree(Path(tree.root)).images if tree.is_file else tree.images
    if not images:  # as with `data/labels.csv` beside `images/`
        beside = (folder for name in _IMAGE_FOLDERS if (folder := Path(tree.root).parent / name).is_dir())
        images = [file for folder in beside for file in walk(folder) if is_image(file)]
    index = ImageIndex(images)
    for sample in missing:
        sample.image = index.only_match(sample.name, sample.split, sample.label or "") or sample.image


def _add_what_paths_say(samples: list[Sample], tree: Tree, listing: Listing) -> None:
    """Where no column gives the splits or the subjects, the images' own folders and names may."""
    files = [str(sample.image) for sample in samples]
    inside = all(file.startswith(tree.root + os.sep) for file in files)
    top = tree.root if inside else os.path.commonpath([os.path.dirname(file) for file in files])
    paths = [tuple(file[len(top) :].strip(os.sep).split(os.sep)) for file in files]
    if not any(sample.split for sample in samples):
        by_folder = {parts[:-1] for parts in paths} if tree.reading.split_column != NO_COLUMN else set()
        splits = {above: split for above, (split, _) in read_splits(by_folder, tree.reading).items()}
        listing.understood += ["splits from the folders"] * any(splits.values())
        for sample, parts in zip(samples, paths, strict=True):
            sample.split = splits.get(parts[:-1]) or "train"
    if not any(sample.subject for sample in samples):
        pattern = file_names.compiled(tree.reading.pattern) if tree.reading.pattern else None
        named_like = file_names.dataset_named_like([parts[-1] for parts in paths])
        for sample, (*above, name) in zip(samples, paths, strict=True):
            named = file_names.read_name(name, named_like, pattern)
            sample.subject = next(filter(names_a_person, above), named.subject if named else "")
        listing.understood += ["subjects from the paths"] * any(sample.subject for sample in samples)
