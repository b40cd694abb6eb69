"""A run's output folder. It belongs to one run: the same command continues it, and any other is refused."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

from ...artifacts.record import FORMAT, require_known_format
from ...errors import MimicError
from ...files import read_json, staged, write_json
from ..checkpoints import checkpoints_in
from .recipe import Recipe, stored_recipe

RESULTS_FILE = "results.json"
_IDENTITY_FILE = "identity.json"
_PROCESSES = "number of processes"


@dataclass(frozen=True)
class Identity:
    """What makes two runs the same. Recipes are compared by meaning, so a key that is added later orphans no run."""

    recipe: Recipe
    data: str | list[str]  # its content id; for a stream, its names
    processes: int

    @classmethod
    def load(cls, output: Path) -> Self | None:
        if (stored := _stored_identity(output)) is None:
            return None
        return cls(stored_recipe(stored["recipe"], stored["format"]), stored["data"], stored[_PROCESSES])

    def save(self, output: Path) -> None:
        sections = self.recipe.as_dict()
        content = {"format": FORMAT, "recipe": sections, "data": self.data, _PROCESSES: self.processes}
        write_json(output / _IDENTITY_FILE, content)
        with staged(output / "recipe.yaml") as draft:
            draft.write_text(yaml.safe_dump({"format": FORMAT} | sections, sort_keys=False), encoding="utf-8")

    def differences(self, other: Self) -> list[str]:
        same = {
            "recipe": _binding_part(self.recipe) == _binding_part(other.recipe),
            "data": self.data == other.data,
            _PROCESSES: self.processes == other.processes,
        }
        return [name for name, holds in same.items() if not holds]

    def is_that_of(self, output: Path) -> bool:
        """Tell whether a folder holds this recipe's run on this data, by however many processes."""
        stored = self.load(output)
        return stored is not None and set(self.differences(stored)) <= {_PROCESSES}


def _binding_part(recipe: Recipe) -> dict[str, Any]:
    sections = recipe.as_dict()
    del sections["training"]["views_per_pass"]  # a run that ran out of memory needs to change it
    del sections["data"]["edition"]  # where it matters, the data's content id differs
    return sections


def _stored_identity(output: Path) -> dict[str, Any] | None:
    if not (output / _IDENTITY_FILE).is_file():
        return None
    stored = read_json(output / _IDENTITY_FILE)
    if not isinstance(stored, dict) or not {"recipe", "data", _PROCESSES} <= stored.keys():
        raise MimicError(f"{output / _IDENTITY_FILE} is damaged, or not ours")
    require_known_format(stored.setdefault("format", 1), output)
    return stored


def format_of(output: Path) -> int:
    """Return the format in which the run in a folder began; today's for a new one."""
    return (_stored_identity(output) or {"format": FORMAT})["format"]


def require_usable(output: Path) -> None:
    """Refuse, before any slow work, a folder that holds a finished run or something else altogether."""
    if (output / RESULTS_FILE).exists():
        raise MimicError(f"{output} holds a finished run; choose another --output")
    if not output.exists() or (output / _IDENTITY_FILE).exists():
        return
    if not output.is_dir() or any(map(Path.is_file, output.rglob("[!.]*"))):
        raise MimicError(f"{output} is not empty and holds no run of ours; choose another --output")


@contextmanager
def claimed(output: Path, identity: Identity) -> Iterator[None]:
    """Hold the folder for this run."""
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise MimicError(f"another run is writing to {output}") from error
    with lock:
        require_usable(output)
        if (stored := Identity.load(output)) is None:
            identity.save(output)
        elif changed := identity.differences(stored):
            own = f", or go on with its own, {output / 'recipe.yaml'}" * (changed == ["recipe"])
            raise MimicError(
                f"{output} holds an unfinished run whose {changed[0]} differs; choose another --output{own}"
            )
        yield


def round_folder(output: Path, index: int) -> Path:
    return output / "checkpoints" / f"round-{index}"


def clear_checkpoints(output: Path) -> None:
    """Delete the checkpoints. Whatever loggers wrote beside them moves to `logs`."""
    for folder in (output / "checkpoints").glob("round-*"):
        for checkpoint in checkpoints_in(folder):
            shutil.rmtree(checkpoint)
        if any(folder.iterdir()):
            shutil.copytree(folder, output / "logs" / folder.name, symlinks=True, dirs_exist_ok=True)
    shutil.rmtree(output / "checkpoints")
