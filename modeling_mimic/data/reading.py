"""What a user can say about a data set whose files do not explain themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..errors import MimicError
from .meaning import split_meant

SPLITS = ("train", "validation", "test")
SKIP = "skip"
NO_COLUMN = "none"
FOLDER_ROLES = ("class", "subject", "any")

# A run is known by its pixels, labels and splits, so a change to how they are found is a new edition.
Edition = Literal[1, 2]


@dataclass(frozen=True, kw_only=True)
class Reading:
    image_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None  # "none": no column is one
    subject_column: str | None = None  # "none": subjects are ignored, wherever they are written
    folders: str | None = None  # the role of each level but the splits', such as subject/class
    pattern: str | None = None  # of file names, such as {subject}_{label}_*
    labels: Mapping[str, str] = field(default_factory=dict)  # as written: the class, or "skip"
    splits: Mapping[str, str] = field(default_factory=dict)  # as written: train, validation, test or "skip"
    edition: Edition = 2  # 1 reads as release 0.1.0 did, for the runs that it began

    def __post_init__(self) -> None:
        if odd := [split for split in self.splits.values() if split not in (*SPLITS, SKIP)]:
            raise MimicError(f"--splits takes NAME=train, validation, test or skip, not {odd[0]!r}")
        roles = self.folders.split("/") if self.folders else ["class"]
        if set(roles) - set(FOLDER_ROLES) or roles.count("class") != 1:
            raise MimicError(f"--folders takes one class and any of subject and any, not {self.folders!r}")

    def renamed(self, label: str) -> str:
        return _looked_up(self.labels, label) or label

    def stated_split(self, written: str) -> str | None:
        return _looked_up(self.splits, written)

    def split_of(self, written: str) -> str | None:
        """Return the split that the user stated for a name or, failing that, the one that it means."""
        return self.stated_split(written) or split_meant(written)


def _looked_up(names: Mapping[str, str], written: str) -> str | None:
    wanted = written.strip().casefold()
    return next((meaning for name, meaning in names.items() if name.strip().casefold() == wanted), None)
