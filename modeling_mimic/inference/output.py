"""The file that a job's rows go to. Whenever the job stops, it holds whole rows, and the job can go on from them."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import FileLock, Timeout

from ..errors import MimicError
from ..files import read_json, suffix, write_json, writing
from ..text import from_csv_text
from . import writers
from .inputs import Input
from .results import Result
from .rows import columns
from .saved import read_results

_FORMATS = {".csv": writers.csv_rows, ".jsonl": writers.json_lines}


def require_usable(path: Path, resume: bool) -> None:
    if suffix(path) not in _FORMATS:
        raise MimicError(f"--output must end in .csv or .jsonl, not {path.name}")
    if not resume and path.exists() and path.stat().st_size:
        advice = "add --resume to go on with it," if _beside(path, "job").exists() else "remove it"
        raise MimicError(f"{path} already exists; {advice} or choose another --output")


class _Record(NamedTuple):
    start: int  # in bytes
    end: int
    cells: dict[str, Any]


class OutputFile:
    """`settings` are all that shapes the rows. They lie in a hidden file beside this one until the job is done."""

    def __init__(self, path: Path, classes: list[str], settings: dict[str, Any]) -> None:
        self._path, self._classes, self._settings = path, classes, settings
        self._format, self._note = _FORMATS[suffix(path)](classes), _beside(path, "job")
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = _beside(self._path, "lock")
        try:
            self._held.enter_context(FileLock(lock).acquire(blocking=False))
        except Timeout as error:
            raise MimicError(f"another job is writing to {self._path}") from error
        self._file = self._held.enter_context(open(self._path, "ab", buffering=0))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._held.close()
        with suppress(OSError):
            _beside(self._path, "lock").unlink(missing_ok=True)
            if error_type is None:
                self._note.unlink()

    def begin(self) -> None:
        write_json(self._note, self._settings)
        if not self._path.stat().st_size:
            self._append(self._format.header)

    def write(self, result: Result) -> None:
        self._append(self._format.text(result))

    def resume(self, inputs: list[Input], replay: Callable[[Result, bool], None]) -> list[Input]:
        """Return what is left to do. `replay` gets each earlier result, and whether its video is to go on."""
        from .video.resuming import Done

        names = {_as_written(item.source): item for item in inputs}
        going_on = self._cut_last_result(names)
        done, video = set(), Done()
        for result in read_results(self._path) if self._path.stat().st_size else ():
            done.add(name := _as_written(result.source))
            result.source = names[name].source if name in names else result.source
            if name == going_on:
                video.add(result)
            replay(result, name == going_on)
        begun = [names[going_on]._replace(done=video if video.last else None)] if going_on else []
        done.add(going_on)
        return begun + [item for item in inputs if _as_written(item.source) not in done]

    def _cut_last_result(self, names: dict[str, Input]) -> str:
        """The last result may lack some of its rows, so it is done again. Return the name of its source."""
        end, ours, pictures = 0, False, list[_Record]()
        for record in self._records():
            end, source = record.end, record.cells.get("source")
            if source is None:
                continue
            ours |= _as_written(source) in names
            if pictures and source != pictures[-1].cells["source"]:
                pictures = []
            if not pictures or record.cells["time"] != pictures[-1].cells["time"] or record.cells["error"]:
                # The damage since the last whole frame will be met again, too.
                pictures = [*pictures, record] if pictures and pictures[-1].cells["error"] else [record]
        if pictures:
            self._require_same_job(pictures[0].cells, ours)
        name = _as_written(pictures[0].cells["source"]) if pictures else ""
        self._file.truncate(pictures[0].start if name in names else end)
        return name if name in names else ""

    def _require_same_job(self, row: dict[str, Any], shares_inputs: bool) -> None:
        earlier = {key: row.get(key) or None for key in ("model_digest", "detector")}
        for key, value in (earlier | (read_json(self._note) if self._note.exists() else {})).items():
            if value != self._settings.get(key):
                name, now = key.replace("_", " "), self._settings.get(key)
                raise MimicError(f"{self._path} was begun with {name} {value}, not {now}; choose another --output")
        if not shares_inputs:
            raise MimicError(f"{self._path} holds rows of other inputs, such as {row['source']}; name them as before")

    def _records(self) -> Iterator[_Record]:
        """Yield the whole lines, or for CSV rows. The header is one without cells."""
        start = end = 0
        with open(self._path, "rb") as file:

            def lines() -> Iterator[str]:
                nonlocal end
                for line in file:
                    if line.endswith(b"\n"):
                        end += len(line)
                        yield line.decode("utf-8", "replace")

            try:
                for cells in self._csv_cells(lines()) if self._format.header else map(_json_cells, lines()):
                    yield _Record(start, end, cells)
                    start = end
            except (ValueError, csv.Error) as error:
                raise MimicError(f"cannot go on with {self._path}: {error}") from error
            file.seek(0)
            if not start and not _may_begin_with(self._format.header or '{"source": ', file.read(4096)):
                raise MimicError(f"cannot go on with {self._path}: it holds no results")

    def _csv_cells(self, lines: Iterator[str]) -> Iterator[dict[str, Any]]:
        titles = columns(self._classes)
        for number, row in enumerate(csv.reader(lines)):
            if not number and row != titles:
                raise ValueError("its columns are not this model's and this release's")
            whole = number and len(row) == len(titles)
            if whole or not number:
                yield dict(zip(titles, map(from_csv_text, row), strict=True)) if whole else {}

    def _append(self, text: str) -> None:
        rest, size = text.encode("utf-8", "backslashreplace"), self._file.seek(0, 2)
        with writing(self._path):
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError:
                self._file.truncate(size)
                raise


def _json_cells(line: str) -> dict[str, Any]:
    row = json.loads(line) if line.strip() else None
    if row is not None and not (isinstance(row, dict) and {"source", "time", "error"} <= row.keys()):
        raise ValueError("it holds something other than results")
    return row or {}


def _may_begin_with(expected: str, content: bytes) -> bool:
    return all(ours == theirs for ours, theirs in zip(expected.encode(), content, strict=False))


def _as_written(source: str) -> str:
    return source.encode("utf-8", "backslashreplace").decode().strip()


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".{path.name}.{kind}")
