"""Reading back the CSV and JSON lines that `predict` wrote, in this release or an earlier one."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import fields
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from ..errors import MimicError
from ..files import suffix
from ..labels import canonical
from ..tables import Row, column_key, read_table, text_lines
from ..text import from_csv_text
from .results import Face, Result
from .rows import BOX, POINTS, POSE

_NEEDED = ("source", "time", "track", "label")
_RESULT_KEYS, _FACE_KEYS = ({field.name for field in fields(kind)} for kind in (Result, Face))


def read_results(file: str | os.PathLike[str]) -> Iterator[Result]:
    """Yield the results in a `.csv` or `.jsonl` file of `predict`."""
    path = os.fspath(file)
    if not os.path.isfile(path):
        raise MimicError(f"{path} is not a file")
    if suffix(path) not in (".csv", ".tsv", ".jsonl", ".json"):
        raise MimicError(f"{path} is not a .csv or .jsonl file of results; `predict --output` writes one")
    return _from_json_lines(path) if suffix(path).startswith(".json") else _from_table(path)


def _from_json_lines(file: str) -> Iterator[Result]:
    for number, line in enumerate(text_lines(file), 1):
        try:
            if line.strip():
                yield _from_json(json.loads(line))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise MimicError(f"{file}, line {number}: not a result as `predict` writes it ({error})") from error


def _from_json(row: dict[str, Any]) -> Result:
    faces = [Face(**{key: face[key] for key in face.keys() & _FACE_KEYS}) for face in row["faces"]]
    result = Result(**{key: row[key] for key in row.keys() & _RESULT_KEYS})
    result.faces = faces
    numbers = chain([result.time or 0], *([face.track or 0, *(face.scores or {}).values()] for face in faces))
    if not all(map(math.isfinite, numbers)):
        raise ValueError("a number is not finite")
    return result


def _from_table(file: str) -> Iterator[Result]:
    for _, group in groupby(map(_checked, read_table(file, _NEEDED)), key=_picture_of):
        first, *others = group
        cells, frame = first.cells, _number(first, "frame")
        result = Result(from_csv_text(cells["source"]), None if frame is None else int(frame), _number(first, "time"))
        for key in ("error", "detector", "model", "model_digest"):
            setattr(result, key, from_csv_text(cells.get(key, "")) or None)
        result.faces = [_face(row) for row in (first, *others) if any(map(row.cells.get, ("track", "label", "x")))]
        result.status = "error" if result.error else "ok" if result.faces else "no_face"
        yield result


def _checked(row: Row) -> Row:
    cells = row.cells = {key: "" if text == "NA" else text for key, text in row.cells.items()}  # as R saves them
    if cells.get("status", "ok").casefold() not in ("ok", "no_face", "error"):
        raise row.error(f"status is {cells['status']!r}, so this is no row of results; remove it")
    if cells.get("frame") and not cells["time"]:
        raise row.error("a frame has no time")
    if not cells["label"] and any(text for key, text in cells.items() if key.startswith("score_")):
        raise row.error("a face has scores, but no label")
    return row


def _picture_of(row: Row) -> tuple[str | None, ...]:
    return tuple(map(row.cells.get, ("source", "frame", "time", "error")))


def _face(row: Row) -> Face:
    track, box = _number(row, "track"), [int(_number(row, key) or 0) for key in BOX]
    face = Face(box, None if track is None else int(track), unreadable=row.cells.get("unreadable") or None)
    face.confidence, face.yaw, face.roll = (_number(row, key) for key in POSE)
    if row.cells.get(POINTS[0]):
        points = [_number(row, key) or 0.0 for key in POINTS]
        face.landmarks = [points[index : index + 2] for index in range(0, len(points), 2)]
    if label := from_csv_text(row.cells["label"]):
        named = _classes(tuple(row.titles.items()))
        if not all(map(row.cells.get, named.values())):
            raise row.error("a face has a label, but not all of its scores")
        face.scores = {name: _number(row, key) or 0.0 for name, key in named.items()}
        face.label = label if label in named else next((n for n in named if column_key(n) == column_key(label)), None)
        if face.label is None:
            raise row.error(f"the label {label!r} has no column of scores")
    return face


@lru_cache(maxsize=1)
def _classes(titles: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """Return each class's column."""
    return {canonical(title[len("score_") :]): key for key, title in titles if key.startswith("score_")}


def _number(row: Row, column: str) -> float | None:
    if not (text := row.cells.get(column)):
        return None
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise row.error(f"{column} is {text!r}, not a number")
    return number
