"""YOLO's layout: `data.yaml` names the classes, and each image in `images/` has its boxes in `labels/`."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from ...errors import MimicError, first_line
from ...tables import text_lines
from ..listing import Listing, Sample, Source, Tree
from ..meaning import person_in, split_meant
from .levels import read_splits
from .numbering import name_classes


def find(tree: Tree, dataset: str | None) -> Source | None:
    described = tree.named("data.yaml", "data.yml", "dataset.yaml")
    if described and tree.is_file:
        tree = Tree(Path(tree.root), tree.reading)
    label_files = {file for file in tree.others if file.endswith(".txt")}
    if not described or not any(_label_file(file) in label_files for file in tree.images):
        return None
    files = [described[0], *sorted(label_files), *tree.images]
    return Source(dataset or "yolo", lambda: _read(tree, described[0], label_files, dataset), files)


def _label_file(image: str) -> str:
    before, found, after = os.path.splitext(image)[0].rpartition(f"{os.sep}images{os.sep}")
    return f"{before}{os.sep}labels{os.sep}{after}.txt" if found else f"{after}.txt"


def _read(tree: Tree, described: str, label_files: set[str], dataset: str | None) -> Listing:
    description = _description(described)
    names = description["names"]
    classes = {
        str(number): str(name) for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }
    paths = [tuple(tree.relative(file).split("/")) for file in tree.images]
    stated = dict(_stated_places(description, os.path.dirname(described)))
    by_folder = read_splits({parts[:-1] for parts in paths if stated.keys().isdisjoint(parts)}, tree.reading)
    listing = Listing([], [], "YOLO boxes", cropped=None, understood=["splits from data.yaml and the folders"])
    samples = []
    for file, parts in zip(tree.images, paths, strict=True):
        name = "/".join(parts)
        split = next((stated[part] for part in reversed(parts) if part in stated), None) or by_folder[parts[:-1]][0]
        try:
            faces = list(_faces(_label_file(file), classes)) if _label_file(file) in label_files else []
        except (MimicError, OSError) as error:
            listing.skipped.append((name, str(error).replace(tree.root + os.sep, "")))
            continue
        listing.skipped += [(name, "it has no box")] * (not faces)
        for number, (label, box) in enumerate(faces, 1):
            own_name = f"{name} #{number}" if len(faces) > 1 else name
            samples.append(Sample(own_name, file, split or "train", label, None, box, person_in(parts[-1]), True))
    if not samples:
        raise MimicError(f"no image has a usable box: {': '.join(listing.skipped[0])}")
    listing.classes, listing.samples = name_classes(samples, dataset, tree.reading)
    return listing


def _description(file: str) -> dict[str, Any]:
    import yaml

    try:
        description = yaml.safe_load("".join(text_lines(file)))
    except yaml.YAMLError as error:
        raise MimicError(f"{file} is not valid YAML: {first_line(error)}") from error
    if not isinstance(description, dict) or not isinstance(description.get("names"), list | dict):
        raise MimicError(f"{file} has no `names` for its classes")
    return description


def _stated_places(description: dict[str, Any], home: str) -> Iterator[tuple[str, str]]:
    """Yield a folder's or an image's name, and its split. The rest of a path is often of another machine.

    A folder that is named like a split is that split: people point `val` at `train` when they have no other.
    """
    for key in ("train", "test", "val", "valid", "validation"):
        entries = description.get(key) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            parts = [part for part in PurePosixPath(str(entry).replace("\\", "/")).parts if part != "images"]
            listed = os.path.join(home, *parts[-1:])
            if listed.endswith(".txt") and os.path.isfile(listed):
                yield from ((os.path.basename(line.strip()), str(split_meant(key))) for line in text_lines(listed))
            elif parts and not split_meant(parts[-1]) and parts[-1] not in (".", ".."):
                yield parts[-1], str(split_meant(key))


def _faces(file: str, classes: dict[str, str]) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
    for line in filter(str.strip, text_lines(file)):
        try:
            number, x, y, width, height = map(float, line.split())
            label = classes[f"{number:g}"]
        except (ValueError, KeyError) as error:
            raise MimicError(f"{file} holds {line.strip()[:40]!r}, not a class of data.yaml and a box") from error
        if not (0 <= x <= 1 and 0 <= y <= 1 and 0 < width < 2 and 0 < height < 2):
            raise MimicError(f"{file} holds a box that is not in shares of the image")
        yield label, (x - width / 2, y - height / 2, width, height)
