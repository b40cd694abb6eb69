"""Readers of the face sets that no shipped model trains on. Each is split by person into two halves."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from modeling_mimic.errors import MimicError
from modeling_mimic.labels import canonical

HALVES = ("choosing", "reporting")
_TAIWANESE = dict(zip("abcdefg", "neutral happiness sadness anger disgust fear surprise".split(), strict=True))


class Portrait(NamedTuple):
    file: Path
    label: str
    person: str


class WiderFace(NamedTuple):
    box: tuple[int, int, int, int]
    valid: bool
    plain: bool  # typical pose, and no occlusion


def find(root: Path, pattern: str) -> Path:
    """Look in `root` itself and in the clones within it."""
    for depth in range(3):
        if found := sorted(root.glob("*/" * depth + pattern)):
            return found[0]
    raise MimicError(f"{root} holds no {pattern}")


def taiwanese(root: Path) -> Iterator[Portrait]:
    for file in find(root, "Taiwanese/faces_256x256").glob("*.jpg"):
        if file.name[4] in _TAIWANESE:
            yield Portrait(file, _TAIWANESE[file.name[4]], file.name[:2])


def ckplus(root: Path) -> Iterator[Portrait]:
    for file in find(root, "CK+48").glob("*/*.png"):
        yield Portrait(file, canonical(file.parent.name), file.name[:4])


def muxspace(root: Path) -> Iterator[Portrait]:
    legend = find(root, "data/legend.csv")
    with open(legend, encoding="utf-8", newline="") as rows:
        labels = {row["image"]: canonical(row["emotion"]) for row in csv.DictReader(rows)}
    for name, label in labels.items():
        if (file := legend.parents[1] / "images" / name).is_file():
            yield Portrait(file, label, re.sub(r"[_\d]*\.\w+$", "", name))


SETS: dict[str, Callable[[Path], Iterator[Portrait]]] = {each.__name__: each for each in (taiwanese, ckplus, muxspace)}
SHOWS = {
    "taiwanese": "Taiwanese adults, posed, in colour portraits",
    "ckplus": "Adults in the United States, posed, in grey crops (CK+)",
    "muxspace": "Public figures in news photos and film stills, nearly all neutral or happy",
}
CROPPED = ("ckplus",)


def half(root: Path, name: str, which: str) -> list[Portrait]:
    """People go to the two halves in turn, in the order of their names."""
    portraits = sorted(SETS[name](root))
    people = set(sorted({portrait.person for portrait in portraits})[HALVES.index(which) :: 2])
    return [portrait for portrait in portraits if portrait.person in people]


def wider(root: Path) -> Iterator[tuple[Path, list[WiderFace]]]:
    """Yield the photos of WIDER FACE's training set that are there, with their faces."""
    index = find(root, "wider_face_split/wider_face_train_bbx_gt.txt")
    for name, *lines in map(str.splitlines, re.split(r"\n(?=.*\.jpg)", index.read_text().strip())):
        if (file := index.parents[1] / "WIDER_train" / "images" / name).is_file():
            rows = (map(int, line.split()) for line in lines[1:])
            yield (
                file,
                [
                    WiderFace((x, y, width, height), not invalid, not occlusion and not pose)
                    for x, y, width, height, _, _, _, invalid, occlusion, pose in rows
                ],
            )
