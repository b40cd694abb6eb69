"""Images whose folders or file names give their labels, with splits and subjects wherever they are written."""

import os
from collections.abc import Collection

from ...errors import MimicError
from ...labels import EXPRESSIONS, canonical
from ..listing import Listing, Sample, Source, Tree
from ..reading import SKIP
from . import file_names, side_tables
from .levels import Folders, Place, read_places, read_splits
from .numbering import name_classes

_ALWAYS_CROPPED = ("ferplus", "rafdb")


def find(tree: Tree, dataset: str | None) -> Source | None:
    paths = [tuple(tree.relative(file).split("/")) for file in tree.images]
    named_like = file_names.dataset_named_like([parts[-1] for parts in paths])
    dataset = dataset or named_like
    if not (
        any(len(parts) > 1 for parts in paths) or (paths and (tree.reading.pattern or dataset in file_names.CODES))
    ):
        return None
    files = [*tree.images, *side_tables.candidates(tree)]
    return Source(dataset or "folder", lambda: _read(tree, paths, dataset, named_like), files)


def unlabelled(tree: Tree) -> Source:
    """Every image below a folder, for pre-training; held-out ones keep their split."""

    def read() -> Listing:
        paths = [tuple(tree.relative(file).split("/")) for file in tree.images]
        splits = read_splits({parts[:-1] for parts in paths}, tree.reading)
        samples = [
            Sample("/".join(parts), file, splits[parts[:-1]][0] or "")
            for file, parts in zip(tree.images, paths, strict=True)
        ]
        listing = Listing([], samples)
        _settle_splits(tree, samples, listing)
        listing.samples = [sample for sample in samples if sample.split != SKIP]
        return listing

    return Source("unlabelled", read, [*tree.images, *side_tables.candidates(tree)])


def _read(tree: Tree, paths: list[tuple[str, ...]], dataset: str | None, named_like: str | None) -> Listing:
    reading = tree.reading
    pattern = file_names.compiled(reading.pattern) if reading.pattern else None
    folders = {parts[:-1] for parts in paths}
    by_name = "label" in pattern.groupindex if pattern else named_like in file_names.CODES and not _has_classes(folders)
    places = _without_classes(folders, tree) if by_name else read_places(folders, reading)
    listing = Listing(
        [], [], "file names" if by_name else "class folders", True if dataset in _ALWAYS_CROPPED else None
    )
    samples = []
    for file, parts in zip(tree.images, paths, strict=True):
        name, place = "/".join(parts), places.get(parts[:-1], Place())
        named = file_names.read_name(parts[-1], named_like, pattern)
        label = named and (named.label if by_name else place.label)
        if place.split == SKIP:
            continue
        if named is None or not label:
            missing = "its name does not fit the pattern" if by_name or named is None else "it is in no class folder"
            listing.skipped.append((name, missing))
        elif dataset == "ferplus" and file_names.is_augmented(parts[-1]):
            listing.skipped.append((name, "an augmented copy, which may come from any split"))
        else:
            split = place.split or (named.split and _split_in_name(named.split, name, tree)) or ""
            samples.append(Sample(name, file, split, label, subject=place.subject or named.subject))
    if not samples:
        raise MimicError(
            f"no image in {tree.root} has a label: {listing.skipped[0][1] if listing.skipped else 'all are skipped'}"
        )
    if any(sample.subject for sample in samples):
        in_folders = any(place.subject for place in places.values())
        listing.understood.append(f"subjects from the {'folders' if in_folders else 'file names'}")
    used = _settle_splits(tree, samples, listing)
    listing.skipped += [(tree.relative(file), "it is not an image") for file in tree.others if file not in used]
    listing.classes, listing.samples = name_classes(samples, dataset, reading)
    return listing


def _has_classes(tree: Collection[Folders]) -> bool:
    return all(any(canonical(name) in EXPRESSIONS for name in folders) for folders in tree)


def _without_classes(folders: Collection[Folders], tree: Tree) -> dict[Folders, Place]:
    return {path: Place(split) for path, (split, _) in read_splits(folders, tree.reading).items()}


def _split_in_name(written: str, name: str, tree: Tree) -> str:
    if (split := tree.reading.split_of(written)) is None:
        raise MimicError(f"{name}: {written!r} is not train, validation or test; give --splits '{written}=test'")
    return split


def _settle_splits(tree: Tree, samples: list[Sample], listing: Listing) -> list[str]:
    """Tables outrank folders, and folders the known data sets' file names. Return the tables that were read."""
    by_folder = {sample.split for sample in samples} - {""}
    official = [file_names.official_split(os.path.basename(sample.name)) for sample in samples]
    in_test = {split for sample, split in zip(samples, official, strict=True) if sample.split == "test"}
    merged_tests = "validation" not in by_folder and in_test == {"validation", "test"}  # as Kaggle's FER2013 has them
    for sample, split in zip(samples, official, strict=True):
        if not sample.split or (merged_tests and sample.split == "test"):
            sample.split = split or "train"
    if by_folder or any(official):
        sources = ["the folders"] * bool(by_folder) + ["the file names"] * (merged_tests or not by_folder)
        listing.understood.append(f"splits from {' and '.join(sources)}")
    return side_tables.apply(tree, samples, listing)
