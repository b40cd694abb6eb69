"""AffectNet's manually annotated part: whole photos with CSV files, or crops with `.npy` labels."""

import functools
import io
import os
from pathlib import Path

import numpy as np

from ...errors import MimicError, first_line
from ...images import read_bytes
from ...tables import find_header, read_table
from ..listing import Listing, Sample, Source, Tree, split_named
from .numbering import AFFECTNET, name_classes

_BOX = ("face_x", "face_y", "face_width", "face_height")
_COLUMNS = ("subdirectory_filepath", *_BOX, "facial_landmarks", "expression", "valence", "arousal")
_REQUIRED = ("subdirectory_filepath", *_BOX, "expression")


def find(tree: Tree, dataset: str | None) -> Source | None:
    name = dataset or "affectnet8"
    tables = tree.named("training.csv", "validation.csv")
    if tables and (dataset or any(find_header(table, set(_REQUIRED).issubset) for table in tables)):
        return Source(name, lambda: _read_tables(tree, tables, name), tables + tree.images)
    if arrays := [file for file in tree.others if file.endswith("_exp.npy")]:
        return Source(name, lambda: _read_arrays(tree, arrays, name), arrays + tree.images)
    return None


def _read_tables(tree: Tree, tables: list[str], dataset: str) -> Listing:
    manual = (file for file in tree.images if "automatically_annotated" not in tree.relative(file).lower())
    images = {"/".join(file.lower().split(os.sep)[-2:]): file for file in manual}
    samples, skipped = [], []
    for split, table in {split_named(Path(table).stem): table for table in reversed(tables)}.items():
        for row in read_table(table, _REQUIRED, headerless=_COLUMNS):
            name, number = row.cells["subdirectory_filepath"], row.whole_number("expression", range(11))
            if number >= len(AFFECTNET):  # none, uncertain, no face
                continue
            if any(row.cells[column].upper() in ("NULL", "") for column in _BOX):
                skipped.append((name, "its face box is NULL"))
                continue
            try:
                x, y, width, height = (float(row.cells[column]) for column in _BOX)
            except ValueError as error:
                raise row.error(f"the face box is not four numbers: {error}") from error
            image = images.get(name.lower().replace("\\", "/"), os.path.join(tree.root, name))
            samples.append(Sample(name, image, split or "train", AFFECTNET[number], box=(x, y, width, height)))
    return Listing(*name_classes(samples, dataset, tree.reading), skipped=skipped)


def _read_arrays(tree: Tree, arrays: list[str], dataset: str) -> Listing:
    images = {os.path.splitext(file)[0]: file for file in tree.images}
    samples = []
    for file in arrays:
        annotations, name = os.path.split(file)
        home = os.path.dirname(annotations)
        try:
            number = _number_in(read_bytes(file))
        except (ValueError, EOFError, MimicError) as error:
            raise MimicError(f"{file} does not hold one label number: {first_line(error)}") from error
        if not 0 <= number < len(AFFECTNET):
            raise MimicError(f"{file} holds label {number}; this release has 0 to 7")
        if (split := split_named(os.path.basename(home))) is None:
            raise MimicError(f"{home} is neither train_set nor val_set")
        stem = os.path.join(home, "images", name.removesuffix("_exp.npy"))
        image = images.get(stem, stem + ".jpg")
        samples.append(Sample(tree.relative(image), image, split, AFFECTNET[number]))
    return Listing(*name_classes(samples, dataset, tree.reading))


@functools.lru_cache(maxsize=64)
def _number_in(array_file: bytes) -> int:
    """Cached, since NumPy's header takes longer to parse than the image beside it to decode."""
    return int(np.load(io.BytesIO(array_file), allow_pickle=False).item())
