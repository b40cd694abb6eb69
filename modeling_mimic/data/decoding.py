"""Decoding a listing once, on all cores, into the files that a `FaceSet` opens."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from ..errors import MimicError
from ..files import write_json
from ..images import open_image, resize
from ..labels import positions
from .cropping import Cropper
from .face_set import COLUMNS_FILE, INFO_FILE, PIXELS_FILE
from .listing import Listing, Sample

MAX_FAILED_SHARE = 0.05  # of any one split; a score on what is left would mislead
_CHUNK = 128
_PARALLEL_FROM = 4  # chunks; fewer are done before workers would have started


@dataclass(frozen=True)
class Decoder:
    side: int
    channels: int
    cropper: Cropper

    def __call__(self, samples: list[Sample]) -> list[np.ndarray | str]:
        """Return each sample's pixels, or the reason why it has none."""
        return [self._decode(sample) for sample in samples]

    def _decode(self, sample: Sample) -> np.ndarray | str:
        if isinstance(sample.image, np.ndarray) and sample.image.shape == (self.side, self.side, self.channels):
            return sample.image
        try:
            face = self.cropper(sample.image, sample.box, self.side)
        except MimicError as error:
            return str(error)
        return resize(face, self.side, self.side)[..., : self.channels].copy()


def storage_shape(samples: Iterable[Sample], size: int) -> tuple[int, int]:
    """Return the side and channels to store: small images of one size stay as they are, and so does grey."""
    sides: set[int] = set()
    grey = True
    for sample in samples:
        if isinstance(sample.image, np.ndarray):
            shape, is_grey = sample.image.shape[:2], sample.image.shape[2:] in ((), (1,))
        else:
            try:
                with open_image(sample.image) as image:
                    shape, is_grey = image.size, image.mode in ("L", "I", "I;16")
            except MimicError:
                continue
        sides.update([size] if sample.box else [min(side, size) for side in shape])
        grey &= is_grey
        if not grey and (len(sides) > 1 or size in sides):
            break
    return sides.pop() if len(sides) == 1 else size, 1 if grey else 3


def write_faces(listing: Listing, size: int, cropper: Cropper, info: dict[str, Any], folder: Path) -> None:
    side, channels = storage_shape(listing.samples, size)
    decoder = Decoder(size if cropper.detects else side, channels, cropper)
    kept: list[Sample] = []
    digests, skipped, grey = bytearray(), list(listing.skipped), True
    failures: Counter[str] = Counter()
    folder.mkdir()
    with open(folder / PIXELS_FILE, "wb") as file:
        for sample, pixels in _decode_all(listing.samples, decoder):
            if isinstance(pixels, str):
                skipped.append((sample.name, pixels))
                failures[sample.split] += 1
                continue
            content = pixels.tobytes()
            file.write(content)
            digests += hashlib.sha256(content).digest()[:8]
            grey = grey and (channels == 1 or bool((pixels == pixels[..., :1]).all()))
            kept.append(Sample(sample.name, "", sample.split, sample.label, sample.votes, subject=sample.subject))
    _refuse_if_too_many_failed(Counter(sample.split for sample in kept), failures, skipped)
    np.savez(folder / COLUMNS_FILE, digest=np.frombuffer(digests, np.uint64), **_label_columns(kept, listing.classes))
    described = {"side": decoder.side, "channels": channels, "grey": grey, "crop": cropper.description}
    described |= {"classes": listing.classes, "label_rule": listing.label_rule, "skipped": skipped}
    write_json(folder / INFO_FILE, info | described | {"names": [sample.name for sample in kept]})


def _decode_all(samples: Iterable[Sample], decoder: Decoder) -> Iterator[tuple[Sample, np.ndarray | str]]:
    remaining = iter(samples)
    chunks = iter(lambda: list(islice(remaining, _CHUNK)), [])
    first = list(islice(chunks, _PARALLEL_FROM))
    parallel = len(first) == _PARALLEL_FROM and not isinstance(first[0][0].image, np.ndarray)
    waiting = chain(first, chunks)
    total = len(samples) if isinstance(samples, list) else None
    with (
        Parallel(n_jobs=-1 if parallel else 1) as workers,
        tqdm(total=total, desc="decoding", unit=" images", delay=2, disable=None, leave=False) as progress,
    ):
        # In rounds, so that a slow disk cannot make decoded images pile up in memory.
        while chunk_round := list(islice(waiting, 4 * cpu_count())):
            for chunk, decoded in zip(chunk_round, workers(map(delayed(decoder), chunk_round)), strict=True):
                yield from zip(chunk, decoded, strict=True)
                progress.update(len(chunk))


def _refuse_if_too_many_failed(kept: Counter[str], failures: Counter[str], skipped: list[tuple[str, str]]) -> None:
    for split, failed in failures.items():
        total = failed + kept[split]
        if not kept[split] or failed > max(MAX_FAILED_SHARE * total, min(3, total // 4)):
            name, reason = skipped[-1]
            raise MimicError(f"{failed} of {total} {split} images cannot be used, such as {name}: {reason}")
    if not kept:
        raise MimicError("the data set has no images")


def _label_columns(samples: list[Sample], classes: list[str]) -> dict[str, Any]:
    names = list({sample.label for sample in samples if sample.label is not None})
    index: dict[str | None, int] = dict(zip(names, positions(names, classes), strict=True))
    labels = np.array([index.get(sample.label, -1) for sample in samples])
    votes = (labels[:, None] == np.arange(len(classes))).astype(np.float32)
    for row, sample in enumerate(samples):
        if sample.votes is not None:
            votes[row] = sample.votes
    votes /= np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
    splits, subjects = (np.array([getattr(sample, key) for sample in samples]) for key in ("split", "subject"))
    return {"label": labels, "votes": votes, "split": splits, "subject": subjects}
