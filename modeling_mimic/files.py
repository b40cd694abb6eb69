"""Listing and writing files so that an interruption never leaves something that looks complete."""

import glob
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import MimicError, first_line

_DRAFT_ENDING = 56  # characters, of up to four bytes each


def is_stray(name: str) -> bool:
    """Tell whether a file or folder is one that operating systems and archivers leave behind."""
    return name.startswith(".") or name.casefold() in ("__macosx", "thumbs.db", "desktop.ini")


def walk(folder: str | Path, strays: list[str] | None = None, _above: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the files below a folder in sorted order. Strays are passed over and added to `strays`."""
    real = os.path.realpath(folder)
    if real in _above:  # a link to a parent
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if is_stray(entry.name):
            if strays is not None:
                strays.append(entry.path)
        elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # a link may lead to itself
            yield from walk(entry.path, strays, (*_above, real))
        elif entry.is_symlink() or entry.is_file():
            yield entry.path
        elif strays is not None:  # reading a pipe or a device may never end
            strays.append(entry.path)


def suffix(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()


def cache_folder() -> Path:
    return Path(os.environ.get("MIMIC_FER_CACHE") or Path.home() / ".cache" / "mimic-fer")


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MimicError(f"{folder} already exists and is not an empty folder; choose another output")


def draft_of(target: Path) -> Path:
    """Return a hidden name to write under. It ends as the target does, and fits wherever that name does."""
    return target.with_name(f".partial-{os.urandom(4).hex()}-{target.name[-_DRAFT_ENDING:]}")


def clear_drafts(target: Path) -> None:
    """Delete what killed jobs left of this target."""
    for draft in target.parent.glob(f".partial-????????-{glob.escape(target.name[-_DRAFT_ENDING:])}"):
        _delete(draft)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to create; it takes the name `target` only if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(target)
    try:
        yield draft
        draft.replace(target)
    finally:
        _delete(draft)


def write_json(path: Path, content: Any) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise MimicError(f"{path} is damaged: {error}") from error


@contextmanager
def writing(target: str | Path) -> Iterator[None]:
    """Turn a failed write into one line. torch and safetensors report a full disk with errors of their own."""
    try:
        yield
    except MimicError:
        raise
    except Exception as error:
        raise write_failure(target, error) from error


def write_failure(target: str | Path, error: Exception) -> MimicError:
    existing = next(folder for folder in (Path(target).absolute(), *Path(target).absolute().parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    reason = getattr(error, "strerror", None) or first_line(error)
    return MimicError(f"cannot write {target} (its disk has {free / 1e6:,.0f} MB of space left): {reason}")
