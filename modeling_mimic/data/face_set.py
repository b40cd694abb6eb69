"""A decoded data set: uint8 images in a memory-mapped file, with their labels and splits."""

import hashlib
import mmap
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import MimicError
from ..files import read_json
from ..images import decode
from ..labels import positions

PIXELS_FILE, COLUMNS_FILE, INFO_FILE = "pixels.u8", "columns.npz", "info.json"


class PixelFile:
    """Images [count, side, side, channels] on disk."""

    def __init__(self, path: Path, side: int, channels: int) -> None:
        self.path, self.side, self.channels = path, side, channels
        with open(path, "rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._images = np.frombuffer(self._map, np.uint8).reshape(-1, side, side, channels)

    def __reduce__(self) -> tuple[Any, ...]:
        return PixelFile, (self.path, self.side, self.channels)

    def __len__(self) -> int:
        return len(self._images)

    def take(self, rows: np.ndarray) -> np.ndarray:
        images = self._images.take(rows, axis=0)
        if hasattr(mmap, "MADV_DONTNEED"):  # the page cache keeps the pages; our resident size does not grow
            self._map.madvise(mmap.MADV_DONTNEED)
        return images


@dataclass(frozen=True)
class FaceSet:
    """Some or all images of a data set. Indexing with a mask or indices gives another `FaceSet`."""

    pixels: PixelFile
    classes: list[str]
    info: dict[str, Any]  # dataset, label_rule, fingerprint, crop, grey, skipped, strays
    # row: in `pixels`; label: -1 if there is none; votes: [images, classes]; digest: equal for identical pixels;
    # origin: equal for identical files
    columns: dict[str, np.ndarray] = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> Self:
        info = read_json(folder / INFO_FILE)
        with np.load(folder / COLUMNS_FILE, allow_pickle=False) as stored:
            columns = dict(stored)
        columns["row"] = np.arange(len(columns["label"]))
        columns["name"] = np.array(info.pop("names"), dtype=object)
        pixels = PixelFile(folder / PIXELS_FILE, info["side"], info["channels"])
        if len(pixels) != len(columns["row"]):
            raise MimicError(f"the prepared data in {folder} is damaged; delete that folder")
        return cls(pixels, info["classes"], info, columns)

    def __len__(self) -> int:
        return len(self.columns["row"])

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return replace(self, columns={name: values[chosen] for name, values in self.columns.items()})

    @property
    def labels(self) -> np.ndarray:
        return self.columns["label"]

    @property
    def votes(self) -> np.ndarray:
        return self.columns["votes"]

    @property
    def digests(self) -> np.ndarray:
        return self.columns["digest"]

    def marks(self) -> np.ndarray:
        """Return the numbers by which these images are known again, in another data set or at another size."""
        return np.union1d(self.digests, self.columns["origin"])

    def among(self, marks: np.ndarray) -> np.ndarray:
        return np.isin(self.digests, marks) | np.isin(self.columns["origin"], marks)

    def content_id(self) -> str:
        """Identify these images, labels and splits, wherever their files lie."""
        content = self.digests.tobytes() + self.labels.tobytes() + self.columns["split"].astype("U10").tobytes()
        return hashlib.sha256(content + repr(self.classes).encode()).hexdigest()[:16]

    def images(self) -> np.ndarray:
        return self.pixels.take(self.columns["row"])

    def rgb(self) -> list[np.ndarray]:
        return [decode(image) for image in self.images()]

    def batches(self, size: int) -> list[Self]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    def split(self, name: str) -> Self:
        return self[self.columns["split"] == name]

    def with_columns(self, **columns: np.ndarray) -> Self:
        return replace(self, columns=self.columns | columns)

    def labelled(self) -> Self:
        return self[self.labels >= 0]

    def trainable(self) -> Self:
        """Keep the images that have votes, with or without a majority."""
        return self[self.votes.sum(axis=1) > 0]

    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.labelled().labels, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def in_order_of(self, classes: list[str]) -> Self:
        """Renumber by name. Images of a class that `classes` lacks lose their label."""
        places = np.array([*positions(self.classes, classes), -1])
        votes = self.votes @ (places[:-1, None] == np.arange(len(classes))).astype(np.float32)
        votes /= np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
        return replace(self.with_columns(label=places[self.labels], votes=votes), classes=list(classes))
