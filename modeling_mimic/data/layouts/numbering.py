"""What each data set's label numbers mean."""

from ...errors import MimicError
from ...labels import EXPRESSIONS

FER2013 = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
RAFDB = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")  # from 1
AFFECTNET = ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt")
CKPLUS = ("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")

_ORDERS = {
    "fer2013": FER2013,
    "ferplus": EXPRESSIONS,
    "affectnet7": AFFECTNET,
    "affectnet8": AFFECTNET,
    "ckplus": CKPLUS,
}


_OWN_DATA = ("folder", "csv", "parquet")  # asked for by name, these take numbers as class names


def class_names(written: set[str], dataset: str | None) -> dict[str, str | None]:
    """Map labels as written to class names, None for those left out. Bare numbers need the data set's name."""
    names: dict[str, str | None] = {label: label for label in written}
    if written and dataset not in _OWN_DATA and all(label.isdecimal() for label in written):
        numbers = {int(label) for label in written}
        if dataset == "rafdb" and (0 in numbers) != (7 in numbers):  # some copies count from 0
            order = dict(enumerate(RAFDB, 0 if 0 in numbers else 1))
        elif dataset in _ORDERS:
            order = dict(enumerate(_ORDERS[dataset]))
        else:
            raise MimicError(
                f"the classes are bare numbers ({min(numbers)} to {max(numbers)}), and data sets order them "
                "differently; say whose numbers they are with --dataset (folder, csv or parquet if your own)"
            )
        if unknown := numbers - order.keys():
            raise MimicError(f"{dataset} has no class number {max(unknown)}")
        names = {label: order[int(label)] for label in written}
    if dataset == "affectnet7":
        return {label: None if (name or "").casefold() == "contempt" else name for label, name in names.items()}
    return names
