"""Where prepared data is kept. Several machines may share the cache, each with its own copy of a source."""

import hashlib
import shutil
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..files import cache_folder
from .face_set import FaceSet

_OTHERS_KEEP = 7 * 24 * 3600  # seconds for which another machine's use protects an entry


@contextmanager
def locked_entry(slot: str, content: str) -> Iterator[Path]:
    """Yield the folder for one content of the source that `slot` names. The other ranks wait here."""
    entry = cache_folder() / "data" / f"{slot}-{content}"
    entry.mkdir(parents=True, exist_ok=True)
    (entry / _own_mark()).touch()
    with FileLock(entry / "lock"):
        yield entry


def remove_outdated(entry: Path) -> None:
    """Delete a locked entry's abandoned drafts, and its source's earlier contents that no one else needs."""
    for draft in entry.glob("*/.partial-*"):
        shutil.rmtree(draft, ignore_errors=True)
    for other in set(entry.parent.glob(f"{entry.name.partition('-')[0]}-*")) - {entry}:
        with suppress(Timeout, OSError):
            with FileLock(other / "lock", timeout=0):
                outdated = not _used_elsewhere(other)
            if outdated:
                for folder in (other, *(mark.parent for mark in entry.parent.glob(f"*/made-from-{other.name}"))):
                    shutil.rmtree(folder)


def note_parts(entry: Path, parts: Iterable[Path]) -> None:
    """An entry that holds the images of others goes when one of them does."""
    for part in parts:
        (entry / f"made-from-{part.name}").touch()


def entry_of(faces: FaceSet) -> Path:
    return faces.pixels.path.parents[2]


def _own_mark() -> str:
    return f"used-by-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:12]}"


def _used_elsewhere(entry: Path) -> bool:
    marks = (mark for mark in entry.glob("used-by-*") if mark.name != _own_mark())
    return any(time.time() - mark.stat().st_mtime < _OTHERS_KEEP for mark in marks)
