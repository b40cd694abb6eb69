"""FER2013's tables of pixels: fer2013.csv, icml_face_data.csv, train.csv, and CK+'s ckextended.csv."""

import os
from collections.abc import Iterator

import numpy as np

from ...files import suffix
from ...labels import ordered
from ...tables import Row, find_header, read_table
from ..listing import Listing, Sample, Source, Tree, split_named
from .numbering import FER2013

_SIDE = 48
_COLUMNS = ("emotion", "pixels")


def pixel_table(tree: Tree) -> str | None:
    known = tree.named("fer2013.csv", "icml_face_data.csv", "ckextended.csv")
    candidates = [file for file in tree.others if suffix(file) in (".csv", ".tsv", ".txt")]
    if not known and (tree.is_file or not tree.images):
        known = [file for file in candidates[:20] if find_header(file, set(_COLUMNS).issubset)]
    return known[0] if known else None


def find(tree: Tree, dataset: str | None) -> Source | None:
    if (table := pixel_table(tree)) is None:
        return None
    is_ck = dataset == "ckplus" or (dataset is None and os.path.basename(table).lower() == "ckextended.csv")
    classes = (*FER2013, "contempt") if is_ck else FER2013

    def read() -> Listing:
        return Listing(ordered(classes), list(read_samples(table, classes)))

    return Source("ckplus" if is_ck else "fer2013", read, [table])


def read_samples(table: str, classes: tuple[str, ...] = FER2013) -> Iterator[Sample]:
    for index, row in enumerate(read_table(table, _COLUMNS)):
        label = classes[row.whole_number("emotion", range(len(classes)))]
        yield Sample(f"row {index}", _pixels(row), usage(row), label)


def usage(row: Row) -> str:
    if (split := split_named(row.cells.get("usage", "train"))) is None:
        raise row.error(f"Usage is {row.cells['usage']!r}, not Training, PublicTest or PrivateTest")
    return split


def _pixels(row: Row) -> np.ndarray:
    try:
        values = np.fromstring(row.cells["pixels"], np.int64, sep=" ")
    except (ValueError, DeprecationWarning) as error:
        raise row.error("pixels holds something other than whole numbers") from error
    if values.size != _SIDE**2 or values.min() < 0 or values.max() > 255:
        raise row.error(f"pixels must be {_SIDE**2} numbers from 0 to 255; it has {values.size}")
    return values.astype(np.uint8).reshape(_SIDE, _SIDE, 1)
