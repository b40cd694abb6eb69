"""Anything that `datasets` holds: Parquet files, a saved folder, a Hub data set, or a `Dataset` in memory."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import MimicError, first_line
from ...files import suffix
from ...images import decode
from ...labels import ordered, positions
from ..listing import Listing, Replayable, Sample, Source, Tree, split_named
from .numbering import class_names
from .path_table import LABEL_COLUMNS


def find(tree: Tree, dataset: str | None) -> Source | None:
    saved = tree.named("dataset_dict.json", "state.json") and any(suffix(file) == ".arrow" for file in tree.others)
    parquet = [file for file in tree.others if suffix(file) == ".parquet"]
    if not saved and not parquet:
        return None

    def read() -> Listing:
        import datasets

        files: dict[str, list[str]] = {}
        for file in parquet:
            words = re.split(r"[\W_]", tree.relative(file))
            files.setdefault(next(filter(None, map(split_named, words)), "train"), []).append(file)
        try:
            loaded = datasets.load_from_disk(tree.root) if saved else datasets.DatasetDict.from_parquet(files)
        except Exception as error:  # pyarrow's and `datasets`' errors share no base
            raise MimicError(f"cannot read the data in {tree.root}: {first_line(error.__cause__ or error)}") from error
        return read_splits(loaded if isinstance(loaded, Mapping) else {"train": loaded}, dataset)

    return Source(dataset or "parquet", read, tree.others)


def load_from_hub(repository: str, **options: Any) -> Any:
    import datasets

    try:
        return datasets.load_dataset(repository, **options)
    except Exception as error:  # the client raises its own, its HTTP library's and the system's errors
        raise MimicError(
            f"data {repository} is no path here, and the Hub did not give it: {first_line(error)}"
        ) from error


def from_hub(repository: str, dataset: str | None, labelled: bool) -> Source:
    splits = load_from_hub(repository)
    revision = repr([labelled, *((name, split._fingerprint) for name, split in splits.items())])
    return Source(dataset or repository, lambda: read_splits(splits, dataset, labelled), revision=revision)


def from_dataset(table: Any, numbered: Sequence[str] | None) -> Source:
    """Wrap a user's `datasets.Dataset`. Labels that are bare numbers index `numbered`; None means no labels."""
    splits = {"train": table}
    revision = repr((table._fingerprint, numbered))
    return Source("dataset", lambda: read_splits(splits, None, numbered is not None, numbered), revision=revision)


def image_column(features: Mapping[str, Any]) -> str:
    typed = [name for name, feature in features.items() if type(feature).__name__ == "Image"]
    named = [name for name in ("image", "img", "path", "file") if name in features]
    if not typed + named:
        raise MimicError(f"the data set has no image column among {', '.join(features)}")
    return (typed + named)[0]


def undecoded(table: Any) -> tuple[Any, str]:
    """Return a table whose images come as stored, for our own decoder, and the name of their column."""
    import datasets

    column = image_column(table.features)
    typed = isinstance(table.features[column], datasets.Image)
    return table.cast_column(column, datasets.Image(decode=False)) if typed else table, column


def image_source(cell: Any) -> Any:
    if isinstance(cell, dict):
        return cell["bytes"] or cell["path"]
    if isinstance(cell, list):
        return decode(np.array(cell))
    return cell or b""


def read_splits(
    splits: Mapping[str, Any], dataset: str | None, labelled: bool = True, numbered: Sequence[str] | None = None
) -> Listing:
    if odd := [name for name in splits if split_named(name) is None and len(splits) > 1]:
        raise MimicError(f"the split {odd[0]!r} is not train, validation or test")
    labels = {name: _labels(table, dataset, numbered) if labelled else ({}, "") for name, table in splits.items()}
    classes = ordered(name for names, _ in labels.values() for name in names.values() if name)

    def samples() -> Iterator[Sample]:
        for split, table in splits.items():
            names, label_column = labels[split]
            has_votes = "votes" in table.features and names
            vote_order = positions(classes, (name or "" for name in names.values()))
            table, column = undecoded(table.with_format(None))
            for index, row in enumerate(table):
                yield Sample(
                    f"{split} row {index}",
                    image_source(row[column]),
                    split_named(split) or "train",
                    names.get(row.get(label_column)),
                    _votes(row["votes"], vote_order, len(names)) if has_votes else None,
                    subject=str(row.get("subject") or ""),
                )

    return Listing(classes, Replayable(samples), cropped=None)


def _votes(votes: list[float], order: list[int], count: int) -> list[float]:
    if len(votes) != count or min(votes) < 0:
        raise MimicError(f"votes must be {count} numbers of 0 or more, one for each class, not {votes}")
    return [votes[place] if place >= 0 else 0 for place in order]


def _labels(table: Any, dataset: str | None, numbered: Sequence[str] | None) -> tuple[dict[Any, str | None], str]:
    """Return the class name of each stored value, and the label column."""
    columns = {name.casefold(): name for name in table.features}
    column = next((columns[name] for name in LABEL_COLUMNS if name in columns), None)
    if column is None:
        raise MimicError(f"the data set has no label column among {', '.join(table.features)}")
    if declared := getattr(table.features[column], "names", None):
        written = dict(enumerate(declared))
    else:
        written = {value: str(value).strip() for value in sorted(set(table.unique(column)) - {None, -1, ""})}
    if numbered and all(label.isdecimal() for label in written.values()):
        if beyond := [label for label in written.values() if int(label) >= len(numbered)]:
            raise MimicError(f"the data has label {beyond[0]}, but the model has {len(numbered)} classes")
        by_number: dict[Any, str | None] = dict(enumerate(numbered))
        return by_number | {value: numbered[int(label)] for value, label in written.items()}, column
    names = class_names(set(written.values()), dataset)
    return {value: names[label] for value, label in written.items()}, column
