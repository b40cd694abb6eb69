"""Results as the rows of a table: one for each face, and one for each picture without a face."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from ..errors import MimicError
from .results import LANDMARKS, Face, Result

if TYPE_CHECKING:
    import pandas

_PICTURE = ["source", "frame", "time", "status", "error", "detector"]
BOX = ["x", "y", "width", "height"]
POSE = ["confidence", "yaw", "roll"]
POINTS = [f"{name}_{axis}" for name in LANDMARKS for axis in "xy"]


def columns(classes: list[str]) -> list[str]:
    face = ["track", *BOX, "label", *(f"score_{name}" for name in classes), "unreadable", *POSE, *POINTS]
    return [*_PICTURE, *face, "model", "model_digest"]


def rows(result: Result, class_count: int) -> Iterator[list[object]]:
    picture = [getattr(result, column) for column in _PICTURE]
    no_face: list[object] = [None] * (len(BOX) + class_count + len(POSE) + len(POINTS) + 3)
    for cells in [_cells(face, class_count) for face in result.faces] or [no_face]:
        yield [*picture, *cells, result.model, result.model_digest]


def _cells(face: Face, class_count: int) -> list[object]:
    scores = face.scores.values() if face.scores else [None] * class_count
    points = chain(*face.landmarks) if face.landmarks else [None] * len(POINTS)
    return [face.track, *face.box, face.label, *scores, face.unreadable, face.confidence, face.yaw, face.roll, *points]


def to_dataframe(results: Iterable[Result]) -> "pandas.DataFrame":
    """Return results, such as those of `Analyzer.run`, with the rows and columns that `predict` writes to CSV."""
    try:
        import pandas
    except ImportError as error:
        raise MimicError("to_dataframe needs pandas: pip install pandas") from error
    listed = [results] if isinstance(results, Result) else list(results)
    if odd := [each for each in listed if not isinstance(each, Result)]:
        raise MimicError(f"to_dataframe takes results, as `Analyzer.run` gives them, not a {type(odd[0]).__name__}")
    kinds = {tuple(face.scores) for result in listed for face in result.faces if face.scores}
    if len(kinds) > 1:
        raise MimicError("the results come from models with different classes")
    classes = list(next(iter(kinds), ()))
    table = pandas.DataFrame([row for each in listed for row in rows(each, len(classes))], columns=columns(classes))
    whole = dict.fromkeys(["frame", "track", *BOX], "Int64")
    return table.astype(whole | dict.fromkeys(["time", *POSE, *POINTS], float))
