"""Publishing a model to the Hub."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..artifacts.folder import locate
from .repository import check_destination, published_files, require_valid_id, upload


@dataclass
class Pushed:
    files: dict[str, int]  # name and bytes
    url: str | None  # None after a dry run


def push(
    model: str | Path,
    repository: str,
    public: bool = False,
    dry_run: bool = False,
    token: str | None = None,
    outside: Sequence[str | Path] = (),
) -> Pushed:
    """Upload a fresh export in one commit. A public repository, new or not, needs `public=True`.

    `dry_run` only lists the files, and `outside` is as for `export`.
    """
    require_valid_id(repository)
    source = locate(model)
    if not dry_run:
        check_destination(repository, public, token)  # before the slow export
    from .exporting import export

    with tempfile.TemporaryDirectory() as scratch:
        folder = export(source, Path(scratch) / "export", repository, outside=outside)
        files = {name: file.stat().st_size for name, file in published_files(folder).items()}
        return Pushed(files, None if dry_run else upload(folder, repository, public, token, "Upload model"))
