"""A run's output folder. It belongs to one run: the same command continues it, and any other is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from ...errors import MimicError
from ...files import read_json, staged, write_json

RESULTS_FILE = "results.json"
_IDENTITY_FILE = "identity.json"


def require_usable(output: Path) -> None:
    """Refuse, before any slow work, a folder that holds a finished run or something else altogether."""
    if (output / RESULTS_FILE).exists():
        raise MimicError(f"{output} holds a finished run; choose another --output")
    ours = (output / _IDENTITY_FILE).exists()
    if output.exists() and not ours and (not output.is_dir() or any(map(Path.is_file, output.rglob("[!.]*")))):
        raise MimicError(f"{output} is not empty and holds no run of ours; choose another --output")


@contextmanager
def claimed(output: Path, identity: dict[str, Any]) -> Iterator[None]:
    """Hold the folder for the run with this recipe, data and number of processes."""
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise MimicError(f"another run is writing to {output}") from error
    with lock:
        require_usable(output)
        if (output / _IDENTITY_FILE).exists():
            stored = read_json(output / _IDENTITY_FILE)
            if changed := [key for key in identity if stored.get(key) != identity[key]]:
                raise MimicError(
                    f"{output} holds an unfinished run whose {changed[0]} differs; choose another --output"
                )
        write_json(output / _IDENTITY_FILE, identity)
        with staged(output / "recipe.yaml") as draft:
            draft.write_text(yaml.safe_dump(identity["recipe"], sort_keys=False), encoding="utf-8")
        yield
