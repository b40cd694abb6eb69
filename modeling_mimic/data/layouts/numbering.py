"""What each data set's label numbers mean."""

from collections.abc import Mapping

from ...errors import MimicError
from ...labels import EXPRESSIONS, ordered
from ..listing import Sample
from ..reading import SKIP, Reading

FER2013 = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
_FER2013_TRAINING = (3995, 436, 4097, 7215, 4830, 3171, 4965)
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


def name_classes(samples: list[Sample], dataset: str | None, reading: Reading) -> tuple[list[str], list[Sample]]:
    """Translate labels as written. AffectNet has no public test set, so its validation set is what we report on."""
    samples = [sample for sample in samples if sample.split != SKIP]
    names = class_names({sample.label or "" for sample in samples}, dataset, reading)
    is_affectnet = (dataset or "").startswith("affectnet") and all(sample.split != "test" for sample in samples)
    for sample in samples:
        sample.label = names[sample.label or ""]
        if is_affectnet and sample.split == "validation":
            sample.split = "test"
    return ordered(filter(None, names.values())), [sample for sample in samples if sample.label]


def fer2013_order(training_counts: Mapping[str, int]) -> dict[str, str]:
    """Copies of FER2013 number its classes in two orders. The counts of its training split tell them by name."""
    by_count = dict(zip(_FER2013_TRAINING, FER2013, strict=True))
    is_fer2013 = sorted(training_counts.values()) == sorted(by_count) and all(map(str.isdecimal, training_counts))
    return {number: by_count[count] for number, count in training_counts.items()} if is_fer2013 else {}


def class_names(written: set[str], dataset: str | None, reading: Reading) -> dict[str, str | None]:
    """Map labels as written to class names, None for those left out. Bare numbers need the data set's name."""
    names: dict[str, str | None] = {label: reading.renamed(label) for label in written}
    written = {label for label in written if names[label] == label}
    names = {label: None if name == SKIP and label not in written else name for label, name in names.items()}
    is_numbered = all(label.isdecimal() for label, name in names.items() if name)
    if written and dataset not in _OWN_DATA and is_numbered:
        numbers = {int(label) for label in written}
        if dataset == "rafdb" and (0 in numbers) != (7 in numbers):  # some copies count from 0
            order = dict(enumerate(RAFDB, 0 if 0 in numbers else 1))
        elif dataset in _ORDERS:
            order = dict(enumerate(_ORDERS[dataset]))
        else:
            raise MimicError(
                f"the classes are bare numbers ({min(numbers)} to {max(numbers)}), and data sets order them "
                "differently; say whose numbers they are with --dataset (folder, csv or parquet if your own), "
                "or name them with --labels 0=anger 1=..."
            )
        if unknown := numbers - order.keys():
            raise MimicError(f"{dataset} has no class number {max(unknown)}")
        names |= {label: order[int(label)] for label in written}
    if dataset == "affectnet7":
        return {label: None if (name or "").casefold() == "contempt" else name for label, name in names.items()}
    return names
