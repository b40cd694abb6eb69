"""From a path or Hub id to a `FaceSet`, through a cache that a changed source invalidates."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..files import staged
from ..labels import ordered
from ..text import printable
from .cache import entry_of, locked_entry, note_parts, remove_outdated
from .cropping import NO_FACE, CropMode, Cropper, best_detector
from .face_set import FaceSet
from .layouts import recognise
from .listing import Listing, Replayable, Sample, Source
from .meaning import spelt_alike
from .reading import NO_COLUMN, Reading

CACHE_FORMAT = 2
logger = logging.getLogger(__name__)


def prepare(
    data: str | Path,
    dataset: str | None = None,
    size: int = 224,
    crop: CropMode = "auto",
    detector: str | None = None,
    labelled: bool = True,
    reading: Reading | None = None,
    quiet: bool = False,
) -> FaceSet:
    """Decode a data set to at most `size` pixels a side. Its splits are as published; see `splits.py` for the rest."""
    reading = reading or Reading()
    source, strays = recognise(str(data), dataset, reading, labelled)
    place = repr((os.path.realpath(data), source.dataset))
    faces = prepare_source(
        source, size, crop, detector or os.environ.get("MIMIC_FER_DETECTOR"), place, reading, dataset
    )
    skipped = [*faces.info["skipped"], *([name, "a stray system file"] for name in strays)]
    faces = replace(faces, info=faces.info | {"skipped": skipped})
    if reading.edition == 1:
        faces = faces.with_columns(origin=faces.digests)  # it knew images by their pixels alone
    elif reading.subject_column == NO_COLUMN:
        faces = faces.with_columns(subject=np.full(len(faces), ""))
    else:
        faces = faces.with_columns(subject=spelt_alike(faces.columns["subject"]))
    if not quiet:
        announce(faces)
    return faces


def announce(faces: FaceSet) -> None:
    warn_of_skipped(faces.info["skipped"])
    if faces.info["detector"]:
        logger.info("%s", crop_decision(faces.info))


def crop_decision(info: dict[str, Any]) -> str:
    done = "the images are used as they are" if info["crop"] == "none" else f"the faces are cropped with {info['crop']}"
    return f"{done} ({info['crop_reason']})"


def warn_of_skipped(skipped: list[list[str]]) -> None:
    if skipped:
        examples = printable("; ".join(f"{name}: {reason}" for name, reason in skipped[:3]))
        faceless = sum(reason == NO_FACE for _, reason in skipped)
        count = f"{len(skipped)} files" + f", {faceless} of them without a face" * bool(faceless)
        logger.warning("skipped %s (%s); `mimic-fer data inspect` names them all", count, examples)


def prepare_source(
    source: Source,
    size: int,
    crop: CropMode = "none",
    detector: str | None = None,
    place: str = "",
    reading: Reading | None = None,
    stated_dataset: str | None = None,
) -> FaceSet:
    """`place` names the source whatever it holds, so that the copies of its earlier content can be deleted."""
    reading = reading or Reading()
    with locked_entry(_short_hash(place or source.revision), _fingerprint(source)) as entry:
        home = entry / _short_hash(repr((crop, detector, reading, stated_dataset)))
        folder = home / f"up-to-{size}"
        # Images stored at their own size serve every model that is at least as large.
        for other in sorted(home.glob("up-to-*")):
            faces = FaceSet.open(other)
            if faces.info["detector"] == "cascade" != best_detector(detector).name:
                shutil.rmtree(other)
            elif other == folder or faces.pixels.side < min(size + 1, int(other.name.removeprefix("up-to-"))):
                return faces
        from .decoding import write_faces

        remove_outdated(entry)
        listing = source.read()
        cropper = Cropper.choose(listing, crop, detector, reading.edition)
        info = {"dataset": source.dataset, "fingerprint": f"{entry.name}-{home.name}-{cropper.detector_name}"}
        with staged(folder) as draft:
            write_faces(listing, size, cropper, info, draft)
    return FaceSet.open(folder)


def merge(parts: Sequence[FaceSet], size: int) -> FaceSet:
    """Join data sets, row after row, matching their classes by name."""
    if len(parts) == 1:
        return parts[0]
    classes = ordered(name for part in parts for name in part.classes)

    def samples() -> Iterator[Sample]:
        for part in parts:
            for batch in part.in_order_of(classes).batches(256):
                columns = (batch.columns[key] for key in ("name", "split", "label", "votes", "origin"))
                for image, name, split, label, votes, origin in zip(batch.images(), *columns, strict=True):
                    named = classes[label] if label >= 0 else None
                    yield Sample(name, image, str(split), named, votes, origin=int(origin))

    rule = "; ".join(dict.fromkeys(part.info["label_rule"] for part in parts))
    revision = _short_hash(repr([(part.info["fingerprint"], part.content_id()) for part in parts]))
    name = "+".join(part.info["dataset"] for part in parts)
    listing = Listing(classes, Replayable(samples), rule)
    joined = prepare_source(Source(name, lambda: listing, revision=revision), size)
    note_parts(entry_of(joined), map(entry_of, parts))
    crops = {key: "; ".join(dict.fromkeys(part.info[key] for part in parts)) for key in ("crop", "crop_reason")}
    skipped = [file for part in parts for file in part.info["skipped"]]
    return replace(joined, info=joined.info | crops | {"skipped": skipped})


def _short_hash(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:12]


def _fingerprint(source: Source) -> str:
    digest = hashlib.sha256(repr((CACHE_FORMAT, source.dataset, source.revision)).encode())
    for file in source.files:
        try:
            status = os.stat(file)
            digest.update(ascii((file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        except OSError:
            digest.update(ascii((file, "missing")).encode())
    return digest.hexdigest()[:16]
