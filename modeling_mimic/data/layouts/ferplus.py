"""FER+: ten votes for each FER2013 image, in fer2013new.csv or in Microsoft's folders with label.csv."""

import os
from pathlib import Path

from ...errors import MimicError
from ...labels import EXPRESSIONS
from ...tables import Row, read_table
from ..listing import Listing, Sample, Source, Tree, split_named
from . import fer2013

_VOTE_COLUMNS = (*EXPRESSIONS, "unknown", "nf")
_VOTES_FILE = "fer2013new.csv"


def find(tree: Tree, dataset: str | None) -> Source | None:
    if tree.is_file and (dataset == "ferplus" or tree.named(_VOTES_FILE)):
        tree = Tree(Path(tree.root))  # votes and pixels lie side by side
    votes, table = tree.named(_VOTES_FILE), fer2013.pixel_table(tree)
    if votes and table:
        return Source("ferplus", lambda: _join(table, votes[0]), [table, votes[0]])
    label_files = [file for file in tree.named("label.csv") if Path(file).parent.name.lower().startswith("fer2013")]
    if label_files and tree.images:
        return Source("ferplus", lambda: _read_folders(tree, label_files), label_files + tree.images)
    if (votes or label_files) and not tree.images:
        raise MimicError(f"{tree.root} has FER+'s votes but no images; put fer2013.csv beside {_VOTES_FILE}")
    return None


def read_votes(row: Row) -> tuple[str | None, list[int]]:
    """Return the label by Microsoft's majority rule, and the votes that train: none if most saw no expression."""
    votes = [row.whole_number(column, range(101)) for column in _VOTE_COLUMNS]
    counted = [count if count > 1 else 0 for count in votes]
    top = counted.index(max(counted))
    label = EXPRESSIONS[top] if 2 * counted[top] > sum(counted) and top < len(EXPRESSIONS) else None
    named = votes[: len(EXPRESSIONS)]
    return label, named if label or 2 * sum(named) >= sum(votes) else [0] * len(named)


def _join(table: str, votes_file: str) -> Listing:
    rows = list(read_table(votes_file, ("usage", *_VOTE_COLUMNS)))
    samples = list(fer2013.read_samples(table))
    if len(rows) != len(samples):
        raise MimicError(f"{votes_file} has {len(rows)} rows but {table} has {len(samples)}; they join by position")
    for sample, row in zip(samples, rows, strict=True):
        if fer2013.usage(row) != sample.split:
            raise row.error(f"its Usage differs from the same row of {table}; was one of them sorted?")
        sample.label, sample.votes = read_votes(row)
    return Listing(list(EXPRESSIONS), samples, f"majority vote, from {_VOTES_FILE}")


def _read_folders(tree: Tree, label_files: list[str]) -> Listing:
    samples = []
    for file in label_files:
        folder = os.path.dirname(file)
        if (split := split_named(os.path.basename(folder))) is None:
            raise MimicError(f"{folder} is not FER2013Train, FER2013Valid or FER2013Test")
        for row in read_table(file, ("image_name", *_VOTE_COLUMNS), headerless=("image_name", "box", *_VOTE_COLUMNS)):
            image = os.path.join(folder, row.cells["image_name"])
            samples.append(Sample(tree.relative(image), image, split, *read_votes(row)))
    return Listing(list(EXPRESSIONS), samples, "majority vote, from label.csv")
