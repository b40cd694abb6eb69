"""Results as a table for people, JSON lines or CSV. Each row is written as it comes."""

import csv
import json
from collections.abc import Callable
from itertools import chain
from typing import TextIO

from ..text import csv_text, printable
from .results import LANDMARKS, Face, Result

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
    face_columns += [
        "unreadable",
        "confidence",
        "yaw",
        "roll",
        *(f"{name}_{axis}" for name in LANDMARKS for axis in "xy"),
    ]
    table.writerow([*columns, *face_columns, "model", "model_digest"])

    def face_cells(face: Face) -> list[object]:
        scores = face.scores.values() if face.scores else [None] * len(classes)
        points = chain(*face.landmarks) if face.landmarks else [None] * (2 * len(LANDMARKS))
        return [
            face.track,
            *face.box,
            face.label,
            *scores,
            face.unreadable,
            face.confidence,
            face.yaw,
            face.roll,
            *points,
        ]

    def write(result: Result) -> None:
        picture = [getattr(result, column) for column in columns]
        for cells in [face_cells(face) for face in result.faces] or [[None] * len(face_columns)]:
            table.writerow(map(csv_text, [*picture, *cells, result.model, result.model_digest]))
        stream.flush()

    return write


def readable_table(stream: TextIO, classes: list[str]) -> Writer:
    width = min(max(len("(outside frame)"), *map(len, classes)), 30)

    def line(label: str, score: str, box: str, person: object, place: str) -> None:
        print(printable(f"{label:<{width}}  {score:>5}  {box:<19}  {person:>6}  {place}"), file=stream, flush=True)

    def write(result: Result) -> None:
        place = result.source if result.time is None else f"{result.source} at {result.time:.2f} s"
        for face in result.faces:
            line(*face.reading(), " ".join(map(str, face.box)), face.track or "", place)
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
