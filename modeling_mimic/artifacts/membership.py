"""Which images a run had in which split, as digests of their pixels and files. It holds no name, and is not pushed."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..errors import MimicError, first_line

MEMBERSHIP_FILE = "splits.npz"
FORMAT_1_FILE = "training_digests.npy"  # the training split alone

Membership = dict[str, np.ndarray]


def save_membership(folder: Path, membership: Membership) -> None:
    np.savez(folder / MEMBERSHIP_FILE, **membership)  # type: ignore[arg-type]


def read_membership(folder: Path) -> Membership:
    """Return the splits that are known; none for a model that was trained elsewhere, or came from the Hub."""
    try:
        if (folder / MEMBERSHIP_FILE).is_file():
            with np.load(folder / MEMBERSHIP_FILE, allow_pickle=False) as stored:
                return dict(stored)
        if (folder / FORMAT_1_FILE).is_file():
            return {"train": np.load(folder / FORMAT_1_FILE, allow_pickle=False)}
    except (ValueError, EOFError, BadZipFile) as error:
        raise MimicError(f"the record of the splits in {folder} is damaged: {first_line(error)}") from error
    return {}
