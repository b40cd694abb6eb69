"""Results as text: a table for people, JSON lines or CSV. One result's rows are one piece, to be written at once."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..text import csv_text, printable
from .results import Result
from .rows import columns, rows


class Format(NamedTuple):
    header: str
    text: Callable[[Result], str]


def json_lines(classes: list[str]) -> Format:
    return Format("", lambda result: json.dumps(result, default=vars) + "\n")


def csv_rows(classes: list[str]) -> Format:
    return Format(csv_lines([columns(classes)]), lambda result: csv_lines(rows(result, len(classes))))


def csv_lines(table: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(map(csv_text, row) for row in table)
    return text.getvalue()


def readable_table(classes: list[str]) -> Format:
    width = min(max(len("(outside frame)"), *map(len, classes)), 30)

    def line(label: str, score: str, box: str, person: object, place: str) -> str:
        return printable(f"{label:<{width}}  {score:>5}  {box:<19}  {person:>6}  {place}") + "\n"

    def text(result: Result) -> str:
        place = result.source if result.time is None else f"{result.source} at {result.time:.2f} s"
        if result.error:
            return line("error", "", "", "", f"{result.source}: {result.error}")
        lines = (line(*face.reading(), " ".join(map(str, face.box)), face.track or "", place) for face in result.faces)
        return "".join(lines) or line("no face", "", "", "", place)

    return Format(line("expression", "score", "x y width height", "person", "source"), text)
