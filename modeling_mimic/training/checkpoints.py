"""Telling a whole checkpoint from one whose writing or deletion was cut short."""

import re
from pathlib import Path

from ..errors import MimicError
from ..files import read_json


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
