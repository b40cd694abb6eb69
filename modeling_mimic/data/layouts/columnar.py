"""Anything that `datasets` holds: Parquet files, a saved folder, a Hub data set, or a `Dataset` in memory."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...errors import MimicError, first_line
from ...files import suffix
from ...images import decode
from ...labels import ordered, positions
from ..listing import Listing, Replayable, Sample, Source, Tree, split_named
from ..meaning import splits_mentioned
from ..reading import SKIP, Reading
from . import columns
from .numbering import class_names, fer2013_order


def find(tree: Tree, dataset: str | None) -> Source | None:
    saved = tree.named("dataset_dict.json", "state.json") and any(suffix(file) == ".arrow" for file in tree.others)
    parquet = [file for file in tree.others if suffix(file) == ".parquet"]
    if not saved and not parquet:
        return None

    def read() -> Listing:
        import datasets

        files: dict[str, list[str]] = {}
        for file in parquet:
            files.setdefault(_split_of_file(tree.relative(file), tree.reading), []).append(file)
        files.pop(SKIP, None)
        try:
            loaded = datasets.load_from_disk(tree.root) if saved else datasets.DatasetDict.from_parquet(files)
        except Exception as error:  # pyarrow's and `datasets`' errors share no base
            raise MimicError(f"cannot read the data in {tree.root}: {first_line(error.__cause__ or error)}") from error
        return read_splits(loaded if isinstance(loaded, Mapping) else {"train": loaded}, dataset, tree.reading)

    return Source(dataset or "parquet", read, tree.others)


def _split_of_file(path: str, reading: Reading) -> str:
    parts = re.split(r"[\W_]", path)
    if reading.edition == 1:
        return next(filter(None, map(split_named, parts)), "train")
    meant = filter(
        None,
        (
            *map(reading.stated_split, parts),
            *(min(splits_mentioned(name), default="") for name in reversed(path.split("/"))),
        ),
    )
    return next(meant, "train")


def load_from_hub(repository: str, **options: Any) -> Any:
    import datasets

    try:
        return datasets.load_dataset(repository, **options)
    except Exception as error:  # the client raises its own, its HTTP library's and the system's errors
        raise MimicError(
            f"data {repository} is no path here, and the Hub did not give it: {first_line(error)}"
        ) from error


def from_hub(repository: str, dataset: str | None, labelled: bool, reading: Reading) -> Source:
    splits = load_from_hub(repository)
    revision = repr([labelled, *((name, split._fingerprint) for name, split in splits.items())])
    return Source(dataset or repository, lambda: read_splits(splits, dataset, reading, labelled), revision=revision)


def from_dataset(table: Any, numbered: Sequence[str] | None) -> Source:
    """Wrap a user's `datasets.Dataset`. Labels that are bare numbers index `numbered`; None means no labels."""
    splits = {"train": table}
    revision = repr((table._fingerprint, numbered))
    as_given = Reading(split_column="none", subject_column="none")  # the script has split it already
    return Source(
        "dataset", lambda: read_splits(splits, None, as_given, numbered is not None, numbered), revision=revision
    )


def undecoded(table: Any, reading: Reading) -> tuple[Any, str]:
    """Return a table whose images come as stored, for our own decoder, and the name of their column."""
    import datasets

    typed = [name for name, feature in table.features.items() if isinstance(feature, datasets.Image)]
    named = columns.image_column(table.features, reading)
    column = typed[0] if typed and not reading.image_column else named
    if column is None:
        raise MimicError(f"the data set has no image column among {', '.join(table.features)}; give --image-column")
    return table.cast_column(column, datasets.Image(decode=False)) if column in typed else table, column


def image_source(cell: Any) -> Any:
    if isinstance(cell, dict):
        return cell["bytes"] or cell["path"]
    if isinstance(cell, list):
        return decode(np.array(cell))
    return cell or b""


def read_splits(
    splits: Mapping[str, Any],
    dataset: str | None,
    reading: Reading,
    labelled: bool = True,
    numbered: Sequence[str] | None = None,
) -> Listing:
    meant = {name: reading.split_of(name) for name in splits}
    if odd := [name for name, split in meant.items() if split is None and len(splits) > 1]:
        raise MimicError(f"the split {odd[0]!r} is not train, validation or test; give --splits '{odd[0]}=test'")
    if labelled and not numbered and not reading.labels and reading.edition > 1 and "train" in splits:
        counts = Counter(_cells(splits["train"], _label_column(splits["train"], reading)))
        reading = replace(reading, labels=fer2013_order(counts))
    labels = {
        name: _labels(table, dataset, reading, numbered) if labelled else ({}, "") for name, table in splits.items()
    }
    classes = ordered(name for names, _ in labels.values() for name in names.values() if name)
    groupings = {name: _grouping(table, labels[name][1], reading, name) for name, table in splits.items()}

    def samples() -> Iterator[Sample]:
        for part, table in splits.items():
            (names, label_column), grouping = labels[part], groupings[part]
            has_votes = "votes" in table.features and names
            vote_order = positions(classes, (name or "" for name in names.values()))
            table, column = undecoded(table.with_format(None), reading)
            for index, row in enumerate(table):
                # A held-out part stays held out, whatever its column says.
                split = grouping.splits[index] if grouping.splits and meant[part] in (None, "train") else meant[part]
                if split != SKIP:
                    yield Sample(
                        f"{part} row {index}",
                        image_source(row[column]),
                        split or "train",
                        names.get(row.get(label_column)),
                        _votes(row["votes"], vote_order, len(names)) if has_votes else None,
                        subject=grouping.subjects[index] if grouping.subjects else "",
                    )

    understood = dict.fromkeys(line for grouping in groupings.values() for line in grouping.understood)
    return Listing(classes, Replayable(samples), cropped=None, understood=list(understood))


def _grouping(table: Any, label_column: str, reading: Reading, part: str) -> columns.Grouping:
    if reading.edition == 1:
        return columns.Grouping(
            subjects=[str(cell or "") for cell in table["subject"]] if "subject" in table.features else None
        )
    image = undecoded(table, reading)[1]
    others = [name for name in table.features if name not in (image, label_column)]
    return columns.read_grouping(others, cache(partial(_cells, table)), reading, f"the {part} split")


def _cells(table: Any, column: str) -> list[str]:
    """Return a column of plain values as text, with a `ClassLabel`'s names for its numbers."""
    feature = table.features[column]
    if type(feature).__name__ not in ("Value", "ClassLabel") or "binary" in feature.dtype:
        return []
    names = dict(enumerate(getattr(feature, "names", ())))
    cells = table.select_columns(column).with_format("arrow")[:][column].to_pylist()
    return ["" if cell is None else str(names.get(cell, cell)).strip() for cell in cells]


def _label_column(table: Any, reading: Reading) -> str:
    if (column := columns.label_column(table.features, reading)) is None:
        raise MimicError(f"the data set has no label column among {', '.join(table.features)}; give --label-column")
    return column


def _votes(votes: list[float], order: list[int], count: int) -> list[float]:
    if len(votes) != count or min(votes) < 0:
        raise MimicError(f"votes must be {count} numbers of 0 or more, one for each class, not {votes}")
    return [votes[place] if place >= 0 else 0 for place in order]


def _labels(
    table: Any, dataset: str | None, reading: Reading, numbered: Sequence[str] | None
) -> tuple[dict[Any, str | None], str]:
    """Return the class name of each stored value, and the label column."""
    column = _label_column(table, reading)
    if declared := getattr(table.features[column], "names", None):
        written = dict(enumerate(declared))
    else:
        written = {value: str(value).strip() for value in sorted(set(table.unique(column)) - {None, -1, ""})}
    if numbered and all(label.isdecimal() for label in written.values()):
        if beyond := [label for label in written.values() if int(label) >= len(numbered)]:
            raise MimicError(f"the data has label {beyond[0]}, but the model has {len(numbered)} classes")
        by_number: dict[Any, str | None] = dict(enumerate(numbered))
        return by_number | {value: numbered[int(label)] for value, label in written.items()}, column
    names = class_names(set(written.values()), dataset, reading)
    return {value: names[label] for value, label in written.items()}, column
