"""Checkpoints: telling a whole one from one that was cut short, and the layout that a resumed training keeps."""

import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ..artifacts.record import FORMAT, require_known_format
from ..errors import MimicError
from ..files import read_json, write_json
from .optim.optimization import Group

_LAYOUT_FILE = "layout.json"


@dataclass(frozen=True)
class Layout:
    """What the trainer chose at the first step. Each checkpoint holds it, so that any release resumes the same way."""

    groups: list[Group]
    cpu_bf16: bool
    pads_batches: bool = False  # whether a batch that is larger than the data is filled with repeats

    @property
    def trained(self) -> set[str]:
        return {name for group in self.groups for name in group["params"]}

    def save(self, checkpoint: Path) -> None:
        write_json(checkpoint / _LAYOUT_FILE, {"format": FORMAT, **asdict(self)})

    @classmethod
    def load(cls, checkpoint: Path) -> Self | None:
        """Return None for a checkpoint of format 1."""
        if not (checkpoint / _LAYOUT_FILE).exists():
            return None
        stored = read_json(checkpoint / _LAYOUT_FILE)
        require_known_format(stored.pop("format", None), checkpoint)
        return cls(**stored)


def is_complete(checkpoint: Path) -> bool:
    """The trainer writes its state last, after every rank has written everything else."""
    try:
        read_json(checkpoint / "trainer_state.json")
    except (OSError, MimicError):
        return False
    return all(any(checkpoint.glob(pattern)) for pattern in ("optimizer*", "scheduler.pt", "rng_state*"))


def checkpoints_in(folder: Path) -> list[Path]:
    """List a run's checkpoints, whole or not, oldest first."""
    numbered = (re.fullmatch(r"checkpoint-(\d+)", path.name) for path in folder.glob("checkpoint-*"))
    return [folder / found[0] for found in sorted(filter(None, numbered), key=lambda found: int(found[1]))]


def checkpoint_to_resume(folder: Path, request: str | bool | None) -> Path | None:
    """`True` asks for the last whole checkpoint, if there is one."""
    if request is True:
        return next(filter(is_complete, reversed(checkpoints_in(folder))), None)
    if request and not is_complete(Path(request)):
        raise MimicError(f"{request} is not a whole checkpoint")
    if not request and checkpoints_in(folder):
        raise MimicError(f"{folder} holds another run; resume it, or choose another output_dir")
    return Path(request) if request else None


def remove_broken_checkpoints(folder: Path) -> None:
    for checkpoint in checkpoints_in(folder):
        if not is_complete(checkpoint):
            shutil.rmtree(checkpoint, ignore_errors=True)
