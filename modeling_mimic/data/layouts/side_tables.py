"""Tables and lists beside class folders that say no more than who is shown, or which split an image is in."""

import os
from pathlib import Path

from ...errors import MimicError
from ...files import suffix
from ...tables import find_header, read_table, text_lines
from ..listing import Listing, Sample, Tree
from ..meaning import split_meant, splits_mentioned
from .columns import image_column, label_column, names_a_grouping, read_grouping
from .matching import ImageIndex

_DEEPEST = 2  # folders above a table


def candidates(tree: Tree) -> list[str]:
    tables = (file for file in tree.others if suffix(file) in (".csv", ".tsv", ".txt"))
    return [file for file in tables if tree.relative(file).count("/") <= _DEEPEST and os.path.isfile(file)]


def split_of_table(relative: str) -> str | None:
    """Return the split that a table's name or folder gives, as `train_labels.csv` and `test/metadata.csv` do."""
    *folders, name = relative.split("/")
    in_name = splits_mentioned(Path(name).stem)
    return min(in_name) if len(in_name) == 1 else next(filter(None, map(split_meant, folders)), None)


def apply(tree: Tree, samples: list[Sample], listing: Listing) -> list[str]:
    """Give the samples their splits and subjects, and return the files that held some."""
    # Held-out lists come last, so that an image in two lists does not train.
    files = sorted(candidates(tree), key=lambda file: split_of_table(tree.relative(file)) not in (None, "train"))
    written = {file: found for file in files if (found := _rows(tree, file))}
    if not written:
        return []
    by_file = {str(sample.image): sample for sample in samples}
    index, used = ImageIndex(by_file), []
    for file, named in written.items():
        rows = [(index.matches(name), split, subject) for name, split, subject in named]
        if not any(matches and (split or subject) for matches, split, subject in rows):
            continue
        used.append(file)
        listing.understood.append(f"splits or subjects from {tree.relative(file)}")
        for matches, split, subject in rows:
            if len(matches) > 1:
                names = " and ".join(map(tree.relative, matches[:2]))
                raise MimicError(f"{file} names a file that may be {names}; give its folder too")
            for sample in map(by_file.__getitem__, matches):
                sample.split, sample.subject = split or sample.split, subject or sample.subject
    return used


def _rows(tree: Tree, file: str) -> list[tuple[str, str, str]]:
    reading, own_split = tree.reading, split_of_table(tree.relative(file))
    header = find_header(file, lambda columns: bool(image_column(columns, reading)))
    if header is None:
        lines = map(str.strip, text_lines(file, "replace")) if own_split else []
        return [(name, str(own_split), "") for line in lines if line for name in {line, line.rsplit(maxsplit=1)[0]}]
    image, label = str(image_column(header[2], reading)), label_column(header[2], reading)
    if label:
        return []
    try:
        rows = [row.cells for row in read_table(file, [image])]
    except MimicError:
        if own_split or any(map(names_a_grouping, header[2])):
            raise
        return []  # someone's notes
    others = [column for column in header[2] if column not in (image, label)]
    grouping = read_grouping(others, lambda column: [row[column] for row in rows], reading, file)
    splits, subjects = grouping.splits or [own_split or ""] * len(rows), grouping.subjects or [""] * len(rows)
    return list(zip((row[image] for row in rows), splits, subjects, strict=True))
