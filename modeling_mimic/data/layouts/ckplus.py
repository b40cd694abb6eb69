"""CK+ as its authors send it. CK+48 is class folders, read by `folders.py`."""

from collections import defaultdict
from pathlib import Path

from ...errors import MimicError
from ...labels import ordered
from ...tables import text_lines
from ..listing import Listing, Sample, Source, Tree
from .numbering import CKPLUS

_PEAK_FRAMES = 3


def find(tree: Tree, dataset: str | None) -> Source | None:
    label_files = [file for file in tree.others if file.lower().endswith("_emotion.txt")]
    return Source("ckplus", lambda: _read(tree, label_files), label_files + tree.images) if label_files else None


def _read(tree: Tree, label_files: list[str]) -> Listing:
    frames = defaultdict(list)
    for file in tree.images:
        frames[_sequence(file)].append(file)
    samples = []
    for file in label_files:
        text = "".join(text_lines(file)).strip()
        try:
            label = dict(enumerate(CKPLUS))[int(float(text))]
        except (ValueError, KeyError, OverflowError) as error:
            raise MimicError(f"{file} holds {text[:20]!r}, not a label from 0 to 7") from error
        sequence = _sequence(file)
        for image in frames[sequence][-_PEAK_FRAMES:] or [file[: -len("_emotion.txt")] + ".png"]:
            samples.append(Sample(tree.relative(image), image, label=label, subject=sequence[0]))
    classes = ordered(sample.label or "" for sample in samples)
    return Listing(classes, samples, "the last three frames of each labelled sequence", cropped=False)


def _sequence(file: str) -> tuple[str, ...]:
    """Return the subject and the sequence number; the numbers alone repeat between subjects."""
    return tuple(Path(file).name.upper().split("_")[:2])
