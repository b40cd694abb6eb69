"""A folder's note of the annotated copies in it, so that a later run does not score them as photos."""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_NOTE = ".annotated-by-mimic-fer"


def note_copy(file: Path) -> None:
    with open(file.with_name(_NOTE), "a", encoding="ascii") as note:
        print(_entry(file), file=note)


def without_copies(files: list[str]) -> list[str]:
    """A copy is known by its name and size, so a photo that took its place counts again."""
    noted_in = cache(_noted_in)

    def is_copy(file: str) -> bool:
        noted = noted_in(os.path.dirname(file))
        return bool(noted) and os.path.isfile(file) and _entry(Path(file)) in noted

    return [file for file in files if not is_copy(file)]


def _entry(file: Path) -> str:
    return json.dumps([file.name, file.stat().st_size])


def _noted_in(folder: str) -> set[str]:
    with suppress(FileNotFoundError):
        return set(Path(folder, _NOTE).read_text("ascii", "replace").splitlines())
    return set()
