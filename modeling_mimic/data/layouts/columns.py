"""Which of a table's columns hold the image, the label, the split and the subject."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ...errors import MimicError
from ..meaning import split_meant, words
from ..reading import NO_COLUMN, Reading

# Without their punctuation, and the likeliest first.
_IMAGES = (
    "path image file filename filepath imagepath imagename pth img imgbytes imagebytes imagefile imagefilename imgpath "
    "imgname imgfile fname photo picture jpg png imageid"
).split()
_LABELS = "label labels emotion expression class cls labelname classname emotionlabel category target".split()
_SPLIT = re.compile(r"(data|dataset)?(split|partition|subset|usage|set)s?(name|type|id)?")
_MAYBE_SPLIT = re.compile(r"(k|cv)?fold(id|no|number|index)?|.*(split|partition).*")
_PERSON = "subject|subj|person|participant|actor|identity|individual|volunteer|patient|speaker|user"
_SUBJECT = re.compile(rf"(id)?({_PERSON})s?(id|no|nr|num|number|name|code|idx|index)?|pid|sid|subid")
_MAYBE_SUBJECT = re.compile(
    rf"id|name|who|(group|session|video|clip|sequence|model|child|face)(id|name|no)?|.*({_PERSON}).*"
)
_ABOUT_A_PERSON = re.compile(r".*(age|sex|gender|race|ethnicity|count|rating|score)")
_TRUTH = {"1": True, "true": True, "yes": True, "y": True, "x": True}
_TRUTH |= {"0": False, "false": False, "no": False, "n": False, "": False}

Values = Callable[[str], list[str]]  # a column's cells; none for a column of images or lists


def _bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _first(names: list[str], columns: Collection[str]) -> str | None:
    by_name = {_bare(column): column for column in reversed(list(columns))}
    return next((by_name[name] for name in names if name in by_name), None)


def image_column(columns: Collection[str], reading: Reading) -> str | None:
    return _first([_bare(reading.image_column)] if reading.image_column else _IMAGES, columns)


def label_column(columns: Collection[str], reading: Reading) -> str | None:
    return _first([_bare(reading.label_column)] if reading.label_column else _LABELS, columns)


def names_a_grouping(column: str) -> bool:
    return bool(_SPLIT.fullmatch(_bare(column)) or _SUBJECT.fullmatch(_bare(column)))


def _named(title: str, columns: Collection[str], origin: str) -> str:
    if (column := _first([_bare(title)], columns)) is None:
        raise MimicError(f"{origin} has no column {title!r}; it has {', '.join(columns)}")
    return column


@dataclass
class Grouping:
    """Each row's split and subject, where a column gives them."""

    splits: list[str] | None = None
    subjects: list[str] | None = None
    understood: tuple[str, ...] = ()


def read_grouping(columns: Collection[str], values: Values, reading: Reading, origin: str) -> Grouping:
    """`columns` are those beside the image's and the label's. One whose meaning is unclear stops the reading."""
    split, splits = _splits(columns, values, reading, origin)
    subject = _subject_column([column for column in columns if column not in split], values, reading, origin)
    understood = [f"splits from the column {', '.join(split)}"] * bool(split)
    understood += [f"subjects from the column {subject}"] * bool(subject)
    return Grouping(splits, values(subject) if subject else None, tuple(understood))


def _splits(
    columns: Collection[str], values: Values, reading: Reading, origin: str
) -> tuple[list[str], list[str] | None]:
    if reading.split_column == NO_COLUMN:
        return [], None
    if reading.split_column:
        columns = [_named(reading.split_column, columns, origin)]
    flags = {column: split for column in columns if (split := _flagged_split(column, values(column)))}
    named = {
        column: _translated(column, values(column), reading, origin)
        for column in columns
        if column not in flags and (reading.split_column or _is_about_splits(column, set(values(column))))
    }
    if flags:
        named[", ".join(flags)] = _from_flags(flags, values)
    if len({tuple(splits) for splits in named.values()}) > 1:
        raise MimicError(f"{origin}: the columns {' and '.join(named)} give different splits; use --split-column")
    return list(named), next(iter(named.values()), None)


def _is_about_splits(column: str, written: set[str]) -> bool:
    if not written - {""}:
        return False
    by_title = _SPLIT.fullmatch(_bare(column)) or _MAYBE_SPLIT.fullmatch(_bare(column))
    return bool(by_title) or (
        len(written) <= 8 and 2 * sum(map(bool, map(split_meant, written))) >= len(written - {""})
    )


def _translated(column: str, cells: list[str], reading: Reading, origin: str) -> list[str]:
    meant = {cell: reading.split_of(cell) or "" for cell in dict.fromkeys(cells)}
    if odd := [cell for cell, split in meant.items() if not split]:
        raise MimicError(
            f"{origin}: the column {column} looks like a split, but {odd[0]!r} is not train, validation or test; "
            f"say what it is with --splits '{odd[0]}=test', or give --split-column none"
        )
    return [meant[cell] for cell in cells]


def _flagged_split(column: str, cells: list[str]) -> str | None:
    """Return the split of a yes-or-no column such as `is_test`."""
    is_flag = cells and {cell.casefold().removesuffix(".0") for cell in set(cells)} <= _TRUTH.keys()
    title = " ".join(word for word in words(column) if word not in ("is", "in", "for", "use", "flag"))
    return split_meant(re.sub("^is", "", title)) if is_flag else None


def _from_flags(flags: dict[str, str], values: Values) -> list[str]:
    unflagged = "test" if "train" in flags.values() else "train"
    rows = zip(*(values(column) for column in flags), strict=True)
    marked = (
        {split for split, cell in zip(flags.values(), row, strict=True) if _TRUTH[cell.casefold().removesuffix(".0")]}
        for row in rows
    )
    return [next((split for split in ("test", "validation", "train") if split in row), unflagged) for row in marked]


def _subject_column(columns: list[str], values: Values, reading: Reading, origin: str) -> str | None:
    if reading.subject_column:
        return None if reading.subject_column == NO_COLUMN else _named(reading.subject_column, columns, origin)
    filled = {column: cells for column in columns if any(cells := values(column))}
    sure = [column for column in filled if _SUBJECT.fullmatch(_bare(column))]
    if sure and len({len(set(filled[column])) for column in sure}) == 1:  # an id and a name say the same
        return sure[0]
    unclear = sure or [column for column, cells in filled.items() if _may_be_subjects(column, cells)]
    if unclear:
        raise MimicError(
            f"{origin}: the column {' or '.join(unclear)} may say who is shown; to keep each on one side of a split, "
            f"give --subject-column '{unclear[0]}', and otherwise --subject-column none"
        )
    return None


def _may_be_subjects(column: str, cells: list[str]) -> bool:
    repeats = 1 < len(set(cells)) <= 0.9 * len(cells)
    return repeats and bool(_MAYBE_SUBJECT.fullmatch(_bare(column))) and not _ABOUT_A_PERSON.fullmatch(_bare(column))
