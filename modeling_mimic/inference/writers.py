"""Results as a table for people, JSON lines or CSV. Each row is written as it comes."""

import csv
import json
from collections.abc import Callable
from typing import TextIO

from ..text import csv_text, printable
from .results import Result

Writer = Callable[[Result], None]


def json_lines(stream: TextIO, classes: list[str]) -> Writer:
    def write(result: Result) -> None:
        print(json.dumps(result, default=vars), file=stream, flush=True)

    return write


def csv_rows(stream: TextIO, classes: list[str]) -> Writer:
    """One row for each face; a picture without one still gets its row."""
    table = csv.writer(stream)
    columns = ["source", "frame", "time", "status", "error", "detector"]
    face_columns = ["track", "x", "y", "width", "height", "label", *(f"score_{name}" for name in classes)]
    table.writerow(columns + face_columns)

    def write(result: Result) -> None:
        faces = [[face.track, *face.box, face.label, *face.scores.values()] for face in result.faces]
        for cells in faces or [[None] * len(face_columns)]:
            table.writerow(map(csv_text, [*(getattr(result, column) for column in columns), *cells]))
        stream.flush()

    return write


def readable_table(stream: TextIO, classes: list[str]) -> Writer:
    width = min(max(len("expression"), *map(len, classes)), 30)

    def line(label: str, score: str, box: str, person: object, place: str) -> None:
        print(printable(f"{label:<{width}}  {score:>5}  {box:<19}  {person:>6}  {place}"), file=stream, flush=True)

    def write(result: Result) -> None:
        place = result.source if result.time is None else f"{result.source} at {result.time:.2f} s"
        for face in result.faces:
            line(face.label, f"{face.scores[face.label]:.0%}", " ".join(map(str, face.box)), face.track or "", place)
        if not result.faces:
            line(
                "error" if result.error else "no face",
                "",
                "",
                "",
                f"{place}: {result.error}" if result.error else place,
            )

    line("expression", "score", "x y width height", "person", "source")
    return write
