"""Finding the image that a table means, by as much of its path as the table gives."""

import os
from collections import defaultdict
from collections.abc import Iterable

from ...labels import match_key
from ..meaning import split_meant


class ImageIndex:
    def __init__(self, files: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in files:
            name = os.path.basename(file).casefold()
            for key in (name, os.path.splitext(name)[0]):
                self._by_name[key].append(file)

    def matches(self, written: str) -> list[str]:
        """Return the files whose paths end most like this one, in any letter case, with or without the suffix."""
        *folders, name = written.replace("\\", "/").casefold().split("/")
        files = self._by_name.get(name, [])
        for depth, folder in enumerate(reversed(folders), 2):
            alike = [file for file in files if file.casefold().split(os.sep)[-depth:][0] == folder]
            if not alike and depth == 2 and folder != ".":
                return []  # another folder's file of that name is another image
            files = alike or files
        return files

    def only_match(self, written: str, split: str, label: str) -> str | None:
        """Of several files with one name, the row's own split and label may tell which folder is meant."""
        files = self.matches(written)
        for meaning, wanted in ((split_meant, split), (match_key, match_key(label))):
            if len(files) > 1:
                files = [file for file in files if wanted in map(meaning, file.split(os.sep)[-4:-1])] or files
        return files[0] if len(files) == 1 else None
