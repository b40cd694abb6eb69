"""What a layout's reader hands over: where each image is, and what is known about it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..files import walk
from ..images import is_image
from .reading import Reading

_SPLIT_NAMES = {
    "train": ("train", "training", "train_set", "fer2013train"),
    "validation": ("validation", "valid", "val", "dev", "val_set", "publictest", "fer2013valid"),
    "test": ("test", "testing", "eval", "evaluation", "test_set", "privatetest", "fer2013test"),
}
_SPLIT_OF = {name: split for split, names in _SPLIT_NAMES.items() for name in names}


def split_named(name: str) -> str | None:
    """Read a split's name as the published data sets spell it; `meaning.py` reads people's own."""
    return _SPLIT_OF.get(name.strip().casefold())


@dataclass(slots=True)
class Sample:
    name: str
    image: str | bytes | np.ndarray
    split: str = "train"
    label: str | None = None
    votes: Sequence[float] | None = None  # for each of the listing's classes; the label alone if None
    box: tuple[float, float, float, float] | None = None  # x, y, width, height of the face
    subject: str = ""
    box_in_shares: bool = False  # of the image's width and height, not in pixels
    origin: int | None = None  # the digest of the file that it came from, if `image` is no longer that file


@dataclass
class Listing:
    classes: list[str]
    samples: Iterable[Sample]  # can be iterated more than once
    label_rule: str = "the data set's own labels"
    cropped: bool | None = True  # whether the images are face crops already; None if the layout does not tell
    skipped: list[tuple[str, str]] = field(default_factory=list)  # name and reason
    understood: list[str] = field(default_factory=list)  # where its splits and subjects were read, for the user


@dataclass
class Replayable:
    """Samples too large to hold in memory, generated anew for each pass."""

    generate: Callable[[], Iterator[Sample]]

    def __iter__(self) -> Iterator[Sample]:
        return self.generate()


@dataclass
class Source:
    """A recognised data set that has not been read yet."""

    dataset: str
    read: Callable[[], Listing]
    files: Sequence[str] = ()  # a change to any of them invalidates the cache
    revision: str = ""  # the same, for sources that are not files


class Tree:
    """The files at a path, listed once for all the layouts that look at them."""

    def __init__(self, path: Path, reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        self.is_file = path.is_file()
        self.root = str(path.parent if self.is_file else path)
        self.strays: list[str] = []
        self.files = [str(path)] if self.is_file else list(walk(path, self.strays))

    @cached_property
    def images(self) -> list[str]:
        return [file for file in self.files if is_image(file)]

    @cached_property
    def others(self) -> list[str]:
        images = set(self.images)
        return [file for file in self.files if file not in images]

    def named(self, *names: str) -> list[str]:
        """Return the label files with one of these lower-case names, in the names' order, shallowest first."""
        found = [file for file in self.others if os.path.basename(file).lower() in names]
        return sorted(found, key=lambda file: (file.count(os.sep), names.index(os.path.basename(file).lower())))

    def relative(self, file: str) -> str:
        return file.removeprefix(self.root).lstrip(os.sep).replace(os.sep, "/")
