"""The one reader of tables, however a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from .errors import MimicError

_SEPARATORS = (",", ";", "\t", "|")
_HEADER_WITHIN = 20  # lines


def column_key(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


@dataclass(slots=True)
class Row:
    file: str
    line: int
    cells: dict[str, str]
    titles: dict[str, str] = field(default_factory=dict)  # each column's, as it is written

    def error(self, problem: str) -> MimicError:
        return MimicError(f"{self.file}, line {self.line}: {problem}")

    def whole_number(self, column: str, allowed: range) -> int:
        text = self.cells[column]
        with suppress(ValueError):
            if (number := float(text.replace(",", "."))).is_integer() and int(number) in allowed:
                return int(number)
        raise self.error(f"{column} is {text!r}, not a whole number from {allowed[0]} to {allowed[-1]}")


def text_lines(file: str, errors: str = "strict") -> Iterator[str]:
    try:
        with open(file, encoding="utf-8-sig", errors=errors, newline="") as lines:
            yield from lines
    except UnicodeDecodeError as error:
        raise MimicError(f"{file} is not UTF-8 text; save it as UTF-8") from error


def find_header(file: str, accepts: Callable[[Collection[str]], bool]) -> tuple[int, str, list[str]] | None:
    """Return the line number, separator and column keys of the first line that `accepts` takes for the header.

    Any file may be asked; one that cannot be read has none.
    """
    with suppress(OSError):
        for number, line in enumerate(islice(text_lines(file, "replace"), _HEADER_WITHIN), 1):
            for separator in _SEPARATORS:
                titles = next(csv.reader([line[:4096]], delimiter=separator, skipinitialspace=True), [])
                if accepts(columns := [column_key(title) for title in titles]):
                    return number, separator, columns
    return None


def read_table(file: str, required: Sequence[str], headerless: Sequence[str] = ()) -> Iterator[Row]:
    """Yield the rows under the header that has the `required` columns, passing over titles and empty rows.

    `headerless` names the columns of a format that may come without a header.
    """
    header = find_header(file, set(required).issubset)
    if header is None and headerless and (first := find_header(file, lambda cells: len(cells) >= len(headerless))):
        header = first[0] - 1, first[1], list(headerless)
    if header is None:
        raise MimicError(f"{file} has no header with the columns {', '.join(required)}")
    start, separator, columns = header
    if twice := [column for column in required if columns.count(column) > 1]:
        raise MimicError(f"{file} has more than one column named {twice[0]}")
    needed = max(columns.index(column) for column in required) + 1
    line = next(islice(text_lines(file), max(start - 1, 0), None))
    written = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    titles = {column: title.strip() for column, title in zip(columns, written, strict=False)}
    reader = csv.reader(islice(text_lines(file), start, None), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            named = dict(zip(columns, cells + [""] * len(columns), strict=False))
            row = Row(file, start + reader.line_num, named, titles)
            if any(cells) and (len(cells) < needed or any(cells[len(columns) :])):
                raise row.error(f"{len(cells)} cells where {len(columns)} are expected")
            if any(cells):
                yield row
    except csv.Error as error:
        raise MimicError(f"{file}, line {start + reader.line_num}: {error}") from error
