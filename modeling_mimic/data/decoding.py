"""Decoding a listing once, on all cores, into the files that a `FaceSet` opens."""

import hashlib
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from PIL import Image
from tqdm import tqdm

from ..errors import MimicError
from ..files import write_json
from ..images import MAX_PIXELS, open_image, read_bytes, resize
from ..labels import positions
from ..text import encodable
from .cropping import NO_FACE, Cropper
from .face_set import COLUMNS_FILE, INFO_FILE, PIXELS_FILE
from .listing import Listing, Sample

MAX_FAILED_SHARE = 0.05  # of any one split; a score on what is left would mislead
_CHUNK = 256
_PARALLEL_FROM = 4  # chunks; fewer are done before workers would have started


Form = tuple[tuple[int, ...], bool]  # an image's sides, and whether it is grey


class Decoded(NamedTuple):
    pixels: np.ndarray
    digest: int
    origin: int  # the digest of the file, which outlasts another size or crop
    form: Form


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], sys.byteorder)


@dataclass(frozen=True)
class Decoder:
    side: int
    channels: int
    cropper: Cropper

    def __call__(self, samples: list[Sample]) -> list[Decoded | str]:
        """Return each sample's pixels, or the reason why it has none."""
        return [self._decode(sample) for sample in samples]

    def _decode(self, sample: Sample) -> Decoded | str:
        if isinstance(sample.image, np.ndarray) and sample.image.shape == (self.side, self.side, self.channels):
            digest = _digest(sample.image.tobytes())
            return Decoded(sample.image, digest, sample.origin or digest, _form(sample, sample.image))
        try:
            source = read_bytes(sample.image) if isinstance(sample.image, str) else sample.image
            with _opened(source) as image:
                form = _form(sample, image)
                face = self.cropper(source if self.cropper.detects else image, sample, self.side)
        except MimicError as error:
            return str(error)
        pixels = np.ascontiguousarray(resize(face, self.side, self.side)[..., : self.channels])
        return Decoded(pixels, _digest(pixels.tobytes()), sample.origin or _digest(bytes(source)), form)


def _opened(source: str | bytes | np.ndarray) -> AbstractContextManager[Any]:
    return nullcontext(source) if isinstance(source, np.ndarray) else open_image(source)


def _form(sample: Sample, image: Image.Image | np.ndarray) -> Form:
    if isinstance(image, np.ndarray):
        sides, grey = image.shape[:2], image.shape[2:] in ((), (1,))
    else:
        sides, grey = image.size, image.mode in ("L", "I", "I;16")
    return (sides if sample.box is None or sample.box_in_shares else (MAX_PIXELS,)), grey


def _forms(samples: Iterable[Sample]) -> Iterator[Form]:
    for sample in samples:
        with suppress(MimicError), _opened(sample.image) as image:
            yield _form(sample, image)


def _storage_shape(forms: Iterable[Form], size: int) -> tuple[int, int]:
    """Return the side and channels to store: small images of one size stay as they are, and so does grey."""
    sides: set[int] = set()
    all_grey = True
    for own_sides, grey in forms:
        sides.update(min(side, size) for side in own_sides)
        all_grey &= grey
        if not all_grey and (len(sides) > 1 or size in sides):
            break
    return sides.pop() if len(sides) == 1 else size, 1 if all_grey else 3


def write_faces(listing: Listing, size: int, cropper: Cropper, info: dict[str, Any], folder: Path) -> None:
    """Guess how to store the images from the first few, since opening each twice would take half as long again."""
    folder.mkdir()
    may_guess = cropper.edition > 1  # in edition 1, an image that turned out unusable had a say too
    first = islice(listing.samples, _CHUNK)
    if not (may_guess and _write_if_alike(listing, size, cropper, info, folder, set(_forms(first)))):
        _write_if_alike(listing, size, cropper, info, folder, set(_forms(listing.samples)))


def _write_if_alike(
    listing: Listing, size: int, cropper: Cropper, info: dict[str, Any], folder: Path, forms: set[Form]
) -> bool:
    """Give up at an image that needs another storage than these forms do."""
    side, channels = _storage_shape(forms, size)
    decoder = Decoder(size if cropper.detects else side, channels, cropper)
    kept: list[Sample] = []
    digests, origins, skipped, grey = array("Q"), array("Q"), list(listing.skipped), True
    failures: dict[str, list[tuple[str, str]]] = defaultdict(list)
    with open(folder / PIXELS_FILE, "wb") as file:
        for sample, decoded in _decode_all(listing.samples, decoder):
            if isinstance(decoded, str):
                skipped.append((sample.name, decoded))
                failures[sample.split].append(skipped[-1])
                continue
            if decoded.form not in forms and _storage_shape([*forms, decoded.form], size) != (side, channels):
                return False
            file.write(decoded.pixels.tobytes())
            digests.append(decoded.digest)
            origins.append(decoded.origin)
            grey = grey and (channels == 1 or bool((decoded.pixels == decoded.pixels[..., :1]).all()))
            kept.append(sample if isinstance(sample.image, str) else replace(sample, image=""))
    _refuse_if_too_many_failed(Counter(sample.split for sample in kept), failures)
    hashes: dict[str, Any] = {"digest": np.array(digests, np.uint64), "origin": np.array(origins, np.uint64)}
    np.savez(folder / COLUMNS_FILE, **hashes, **_label_columns(kept, listing.classes))
    described: dict[str, Any] = {"side": decoder.side, "channels": channels, "grey": grey, **cropper.described()}
    described |= {"classes": list(map(encodable, listing.classes)), "label_rule": listing.label_rule}
    described |= {"skipped": skipped, "understood": listing.understood, "names": [sample.name for sample in kept]}
    write_json(folder / INFO_FILE, info | described)
    return True


def _decode_all(samples: Iterable[Sample], decoder: Decoder) -> Iterator[tuple[Sample, Decoded | str]]:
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


def _refuse_if_too_many_failed(kept: Counter[str], failures: dict[str, list[tuple[str, str]]]) -> None:
    for split, failed in failures.items():
        total = len(failed) + kept[split]
        damaged = [failure for failure in failed if failure[1] != NO_FACE]
        if len(damaged) > max(MAX_FAILED_SHARE * total, min(3, total // 4), 1):
            name, reason = damaged[-1]
            raise MimicError(f"{len(damaged)} of {total} {split} images cannot be used, such as {name}: {reason}")
        if (faceless := len(failed) - len(damaged)) > max(total / 2, 1):
            raise MimicError(
                f"{NO_FACE} in {faceless} of {total} {split} images; if they are crops, set --crop (data.crop) to none"
            )
    if not kept:
        examples = [": ".join(failed[-1]) for failed in failures.values()]
        raise MimicError("; ".join(["the data set has no usable image", *examples[:1]]))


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
