"""Class folders, with or without split folders above them. Repacks of the known data sets are told by file names."""

import re

from ...errors import MimicError
from ...labels import ordered
from ..listing import Listing, Sample, Source, Tree, split_named
from .numbering import class_names

_FILE_NAMES = {
    "fer2013": re.compile(r"(Training|PublicTest|PrivateTest)_\d+\.", re.IGNORECASE),
    "ferplus": re.compile(r"fer\d{7}\.", re.IGNORECASE),
    "rafdb": re.compile(r"(train|test)_\d+_aligned\.", re.IGNORECASE),
    "ckplus": re.compile(r"(S\d{3})_\d{3}_\d{8}\.", re.IGNORECASE),
}
# FER+'s file numbers tell the official split where a repack has merged the two test splits.
_FIRST_PUBLIC_TEST, _FIRST_PRIVATE_TEST = 28638, 32220


def find(tree: Tree, dataset: str | None) -> Source | None:
    paths = [tree.relative(file).split("/") for file in tree.images]
    if not any(len(parts) > 1 for parts in paths):
        return None
    if dataset is None:
        probes = [parts[-1] for parts in paths[:: max(len(paths) // 200, 1)] if not _is_augmented(parts[-1])]
        matching = (
            name for name, form in _FILE_NAMES.items() if 2 * sum(map(bool, map(form.match, probes))) > len(probes)
        )
        dataset = next(matching, None)
    return Source(dataset or "folder", lambda: _read(tree, paths, dataset), tree.images)


def unlabelled(tree: Tree) -> Source:
    """Every image below a folder, for pre-training; those in validation and test folders keep that split."""

    def read() -> Listing:
        samples = []
        for file in tree.images:
            name = tree.relative(file)
            *folders, base = name.split("/")
            split = next(filter(None, map(split_named, folders)), "train")
            samples.append(Sample(name, file, _official_split(base, split)))
        return Listing([], samples)

    return Source("unlabelled", read, tree.images)


def _read(tree: Tree, paths: list[list[str]], dataset: str | None) -> Listing:
    listing = Listing([], [], "class folders", cropped=None if dataset in (None, "folder") else True)
    has_splits = any(split_named(folder) for parts in paths for folder in parts[:-2])
    depth = _wrapping_depth(paths)
    samples = []
    for file, parts in zip(tree.images, paths, strict=True):
        name, folders, split = "/".join(parts), parts[depth:-1], "train"
        if has_splits:
            at = next((index for index, folder in enumerate(parts[:-1]) if split_named(folder)), len(parts) - 1)
            split, folders = split_named(parts[at]) or "", parts[at + 1 : -1]
        if not folders or (not has_splits and split_named(folders[0])):
            listing.skipped.append((name, "it is in no class folder" + " of a split" * has_splits))
        elif dataset == "ferplus" and _is_augmented(parts[-1]):
            listing.skipped.append((name, "an augmented copy, which may come from any split"))
        else:
            subject = found[1].upper() if (found := _FILE_NAMES["ckplus"].match(parts[-1])) else ""
            samples.append(Sample(name, file, _official_split(parts[-1], split), folders[0], subject=subject))
    if not samples:
        raise MimicError(f"the images in {tree.root} are in no class folders")
    listing.classes, listing.samples = name_classes(samples, dataset)
    return listing


def name_classes(samples: list[Sample], dataset: str | None) -> tuple[list[str], list[Sample]]:
    """Translate labels as written. AffectNet has no public test set, so its validation set is what we report on."""
    names = class_names({sample.label or "" for sample in samples}, dataset)
    is_affectnet = (dataset or "").startswith("affectnet") and all(sample.split != "test" for sample in samples)
    for sample in samples:
        sample.label = names[sample.label or ""]
        if is_affectnet and sample.split == "validation":
            sample.split = "test"
    return ordered(filter(None, names.values())), [sample for sample in samples if sample.label]


def _wrapping_depth(paths: list[list[str]]) -> int:
    """Count the folders, such as an archive's own, that hold everything else."""
    depth = 0
    nested = [parts for parts in paths if len(parts) > 1]
    while all(len(parts) > depth + 2 for parts in nested) and len({parts[depth] for parts in nested}) == 1:
        depth += 1
    return depth


def _is_augmented(file_name: str) -> bool:
    return file_name.lower().startswith("augmented_")


def _official_split(file_name: str, split: str) -> str:
    if usage := _FILE_NAMES["fer2013"].match(file_name):
        return split_named(usage[1]) or split
    if _FILE_NAMES["ferplus"].match(file_name):
        number = int(file_name[3:10])
        return "train" if number < _FIRST_PUBLIC_TEST else "validation" if number < _FIRST_PRIVATE_TEST else "test"
    return split
