"""What each level of a tree of folders means: a split, a class, a subject or nothing."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ...errors import MimicError
from ...labels import EXPRESSIONS, canonical
from ..meaning import names_a_person, splits_mentioned
from ..reading import SKIP, Reading

Folders = tuple[str, ...]  # those above an image, from the top
_MOST_GUARDED = ("train", "validation", "test", SKIP)  # `train/val/` validates, and `test/train/` never trains


@dataclass
class Place:
    split: str | None = None
    label: str | None = None
    subject: str = ""


def read_splits(tree: Collection[Folders], reading: Reading) -> dict[Folders, tuple[str | None, Folders]]:
    """Return the split that each path lies in, and its other folders. An unclear folder stops the reading."""
    siblings: dict[Folders, set[str]] = defaultdict(set)
    for folders in tree:
        for depth, name in enumerate(folders):
            siblings[folders[:depth]].add(name)
    meant = {above: _splits_among(names, above, reading) for above, names in siblings.items()}
    found = {}
    for folders in tree:
        splits = [meant[folders[:depth]].get(name) for depth, name in enumerate(folders)]
        rest = tuple(name for name, split in zip(folders, splits, strict=True) if not split)
        found[folders] = max(filter(None, splits), key=_MOST_GUARDED.index, default=None), rest
    return found


def _splits_among(names: set[str], above: Folders, reading: Reading) -> dict[str, str]:
    """`train_clean` beside `test_clean` is a split. Alone among other folders, it may be anything."""
    meant = {name: split for name in names if (split := reading.split_of(name))}
    hinted = {name: splits_mentioned(name) for name in sorted(names - meant.keys()) if splits_mentioned(name)}
    kinds = [*meant.values(), *(split for splits in hinted.values() for split in splits)]
    for name, splits in hinted.items():
        if len(splits) == 1 and len(set(kinds)) > 1 and kinds.count(min(splits)) == 1:
            meant[name] = min(splits)
        elif len(names) > 1 and not reading.folders:
            raise _unclear_split("/".join([*above, name]), "; if it is a class, give --folders class")
    return meant


def _unclear_split(folder: str, otherwise: str = "") -> MimicError:
    name = folder.rpartition("/")[2]
    return MimicError(
        f"the folder {folder} looks like a split, but not clearly which; "
        f"give --splits '{name}=train' (or validation, test or skip){otherwise}"
    )


def read_places(tree: Collection[Folders], reading: Reading) -> dict[Folders, Place]:
    """Return the meaning of each path of class folders. One without a label or a needed split has no place."""
    splits = read_splits(tree, reading)
    has_splits = any(split for split, _ in splits.values())
    inside = {
        folders: rest
        for folders, (split, rest) in splits.items()
        if rest and split != SKIP and (split or not has_splits)
    }
    wrapping = _wrapping_depth(set(inside.values()))
    label_level, subject_level = _roles({rest[wrapping:] for rest in inside.values()}, reading)
    places = {folders: Place(SKIP) for folders, (split, _) in splits.items() if split == SKIP}
    for folders, rest in inside.items():
        levels = dict(enumerate(rest[wrapping:]))
        places[folders] = Place(splits[folders][0], levels.get(label_level), levels.get(subject_level, ""))
    _refuse_classes_outside_splits(set(tree) - places.keys(), places)
    return places


def _wrapping_depth(tree: set[Folders]) -> int:
    """Count the folders, such as an archive's own, that hold everything else."""
    depth = 0
    while all(len(folders) > depth + 1 for folders in tree) and len({folders[depth] for folders in tree}) == 1:
        depth += 1
    return depth


def _roles(tree: set[Folders], reading: Reading) -> tuple[int, int]:
    """Return the levels of the classes and of the subjects; -1 where there are no subjects."""
    if reading.folders:
        stated = reading.folders.split("/")
        return stated.index("class"), stated.index("subject") if "subject" in stated else -1
    levels = [
        {folders[depth] for folders in tree if len(folders) > depth} for depth in range(max(map(len, tree), default=1))
    ]
    of_people = [len(levels) > 1 and all(map(names_a_person, names)) for names in levels]
    known = [sum(canonical(reading.renamed(name)) in EXPRESSIONS for name in names) for names in levels]
    label = known.index(max(known)) if any(known) else of_people.index(False) if False in of_people else 0
    subject = next((depth for depth, is_people in enumerate(of_people) if is_people and depth != label), -1)
    for depth, names in enumerate(levels):
        if (
            depth not in (label, subject)
            and len(names) > 1
            and (depth < label or subject < 0)
            and _crosses(tree, depth, label)
        ):
            roles = [
                "class" if level == label else "{}" if level == depth else "any"
                for level in range(max(depth, label) + 1)
            ]
            as_subjects, as_nothing = ("/".join(roles).format(role) for role in ("subject", "any"))
            raise MimicError(
                f"the folders {', '.join(sorted(names)[:3])} hold several classes, and may be subjects or splits; "
                f"give --folders {as_subjects}, or {as_nothing}, or name them with --splits"
            )
    return label, subject


def _crosses(tree: set[Folders], depth: int, label: int) -> bool:
    pairs = {(folders[depth], folders[label]) for folders in tree if len(folders) > max(depth, label)}
    return len(pairs) > len({name for name, _ in pairs})


def _refuse_classes_outside_splits(unplaced: set[Folders], places: dict[Folders, Place]) -> None:
    classes = {canonical(place.label) for place in places.values() if place.label}
    for folders in sorted(unplaced):
        others = [name for name in folders if canonical(name) not in classes]
        if 0 < len(others) < len(folders):
            raise _unclear_split("/".join(folders[: folders.index(others[-1]) + 1]))
